"""One task's checkout of one repository: making it, bringing it news, and pushing it."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from bot.domain.errors import StationError
from bot.domain.nofollow import open_folder
from bot.repos import commits
from bot.repos.git import Git, GitError, Remote
from bot.repos.mirror import MIRRORS, PULL, Mirror

CHECKOUTS = "checkouts"

_CONFIG = """\
[core]
\thooksPath = /dev/null
[gc]
\tauto = 0
[user]
\tname = OpenStation
\temail = openstation@localhost
"""
_ATTRIBUTES = "* !filter !diff !merge\n"  # These outrank the repository's, which so can name no program.


@dataclass(frozen=True)
class Checkout:
    """A task's working copy of a repository, inside its space."""

    mirror: Mirror
    task: str  # Its owner.

    @property
    def name(self) -> str:
        return f"{self.mirror.name}-{self.task}"

    @property
    def path(self) -> str:
        """Its path from the space."""
        return f"{CHECKOUTS}/{self.name}"

    @property
    def branch(self) -> str:
        """The one branch of the remote that it can write."""
        return f"openstation/{self.task}"

    def exists(self) -> bool:
        with suppress(OSError), open_folder(self.mirror.space, self.path):
            return True
        return False

    async def provide(self, remote: Remote, start: str | None = None) -> bool:
        """Make the checkout, and return true. One that exists keeps its files, and gains the new commits."""
        async with self._in_use():
            await self.mirror.fetch(remote, start)
            refs = await self.mirror.refs()
            first = self._first_commit(refs, remote, start)
            async with self.mirror.scratch() as git:
                await _configure(git, refs)
                if await asyncio.to_thread(self.exists):
                    await asyncio.to_thread(self._refresh, git.directory)
                    return False
                await git("symbolic-ref", "HEAD", f"refs/heads/{self.branch}")
                if first:
                    await git("reset", "--quiet", "--hard", first)
                await asyncio.to_thread(self._install, git.directory.parent)
                return True

    async def push(self, remote: Remote) -> str:
        """Make `branch` on the remote end at the checkout's HEAD, and return that commit. Never forced."""
        if self.branch == remote.default_branch:
            raise StationError(f"{self.branch} has become the default branch, which is never pushed to.")
        async with self._in_use():
            await self.mirror.fetch(remote)
            refs = await self.mirror.refs()
            async with self.mirror.scratch() as git:
                tip, packs = await asyncio.to_thread(self._take_commits, git.directory)
                for pack in packs:
                    await git("index-pack", str(pack))
                await self._check(git, tip, refs, remote)
                refspec = f"{tip}:refs/heads/{self.branch}"
                await git(
                    "push", "--quiet", "--no-recurse-submodules", "--", remote.url, refspec, remote=remote
                )
            with suppress(GitError):  # It only tells a later sweep that this work is safe.
                await self.mirror.fetch(remote)
        return tip

    @asynccontextmanager
    async def _in_use(self) -> AsyncIterator[None]:
        try:
            async with self.mirror.locked():
                await asyncio.to_thread((self.mirror.uses / self.task).touch)
                yield
        except (OSError, RecursionError) as error:
            cause = error.strerror if isinstance(error, OSError) else "Folders are nested too deeply"
            raise StationError(
                f"{self.path} cannot be used: {cause}. It and its .git must be plain folders, not links."
            ) from error

    def _first_commit(self, refs: Mapping[str, str], remote: Remote, start: str | None) -> str | None:
        """Return the commit to start at: what it has pushed, else the one asked for, if any."""
        asked = start or remote.default_branch
        named = [f"refs/remotes/origin/{asked.removeprefix('origin/')}", f"refs/tags/{asked}"]
        if PULL.fullmatch(asked):
            named = [f"refs/remotes/{asked}"]
        found = next((refs[ref] for ref in named if ref in refs), None)
        if start and not found:
            raise StationError(f"The repository has no branch or tag {start!r}. For a pull request: pull/12.")
        return refs.get(f"refs/remotes/origin/{self.branch}", found)

    async def _check(self, git: Git, tip: str, refs: Mapping[str, str], remote: Remote) -> None:
        try:
            known = "".join(f"^{id}\n" for id in refs.values())
            await git("rev-list", "--quiet", "--objects", "--stdin", stdin=f"{tip}^{{commit}}\n{known}")
        except GitError:
            raise StationError(
                "Some of the commits' objects are not in the checkout's own .git, so nothing was pushed."
            ) from None
        default = refs.get(f"refs/remotes/origin/{remote.default_branch}")
        pushed = refs.get(f"refs/remotes/origin/{self.branch}")
        if default and not await git("rev-list", "-1", tip, f"^{default}"):
            raise StationError(f"There is nothing to push: {remote.default_branch} has it all. Commit first.")
        if pushed and await git("rev-list", "-1", pushed, f"^{tip}"):
            raise StationError(
                f"{self.branch} has commits that HEAD lacks, and a push is never forced. "
                f"Call checkout again, merge origin/{self.branch}, and push."
            )

    def _install(self, tree: Path) -> None:
        with open_folder(self.mirror.space, CHECKOUTS, create=True) as checkouts:
            partial = f".{self.name}"
            checkouts.remove(partial)
            with checkouts.folder(partial, create=True) as folder:
                folder.copy_in(tree)
            checkouts.rename(partial, self.name)

    def _refresh(self, fresh: Path) -> None:
        with open_folder(self.mirror.space, f"{self.path}/.git") as dot_git:
            with dot_git.folder("objects") as objects:
                objects.copy_in(fresh / "objects", replace=False)
            with dot_git.folder("refs/remotes", create=True) as remotes:
                remotes.remove("origin")  # A deleted branch `a` would be in the way of a new `a/b`.
            with dot_git.folder("refs") as refs:
                refs.copy_in(fresh / "refs")

    def _take_commits(self, into: Path) -> tuple[str, list[Path]]:
        with open_folder(self.mirror.space, f"{self.path}/.git") as dot_git:
            return commits.head(dot_git), commits.copy_objects(dot_git, into / "objects")


def latest_checkout(root: Path, folder: str, task: str) -> str | None:
    """Return the path from the space of the checkout that this task owns, and that was used last."""
    uses = sorted((root / MIRRORS / folder).glob(f"*/uses/{task}"), key=lambda use: -use.stat().st_mtime)
    owned = (Checkout(Mirror(root, folder, use.parent.parent.name, {}), task) for use in uses)
    return next((checkout.path for checkout in owned if checkout.exists()), None)


async def _configure(git: Git, refs: Mapping[str, str]) -> None:
    await asyncio.to_thread(_write_config, git.directory)
    await git("update-ref", "--stdin", stdin="".join(f"update {ref} {id}\n" for ref, id in refs.items()))


def _write_config(dot_git: Path) -> None:
    with (dot_git / "config").open("a") as config:
        config.write(_CONFIG)
    (dot_git / "info").mkdir(exist_ok=True)
    (dot_git / "info/attributes").write_text(_ATTRIBUTES)

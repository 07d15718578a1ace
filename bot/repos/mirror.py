"""The station's copy of a remote. Each space has its own, and it holds nothing but what the remote sent."""

import asyncio
import fcntl
import os
import re
import shutil
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

from bot.repos.git import Git, Remote
from bot.workspace.model import SPACES, STATE

MIRRORS = Path(STATE, "repos")
PULL = re.compile(r"pull/[0-9]{1,10}")


class Mirror:
    """A bare copy of one remote for one space, from which checkouts are made."""

    def __init__(self, root: Path, folder: str, repo: str, environ: Mapping[str, str]) -> None:
        """Work out the paths of a space's mirror of a repository.

        `folder` is the space's, below `spaces/`. `repo` is `owner/name`.
        """
        self.name = repo.lower().replace("/", "+")
        self.space = root / SPACES / folder
        self.home = root / MIRRORS / folder / self.name
        self.uses = self.home / "uses"  # An empty file for each task with a checkout, touched at each use.
        self.git = Git(self.home / "mirror.git", environ)
        self.packs = self.git.directory / "objects/pack"

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[None]:
        """Hold the lock for all work on the mirror or its checkouts. It keeps out other processes too."""
        while not (lock := await self._try_lock_in_thread()):
            await asyncio.sleep(0.05)
        with lock:
            yield

    async def fetch(self, remote: Remote, start: str | None = None) -> None:
        """Fetch every branch and tag, and the pull request if `start` names one."""
        wanted = ["+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*"]
        if start and PULL.fullmatch(start):
            wanted.append(f"+refs/{start}/head:refs/remotes/{start}")
        await self.git("init", "--quiet", "--bare", "--template=")
        await self.git(
            "fetch", "--quiet", "--prune", "--no-recurse-submodules", "--", remote.url, *wanted, remote=remote
        )

    async def refs(self) -> dict[str, str]:
        listing = await self.git("for-each-ref", "--format=%(refname) %(objectname)")
        return {ref: id for ref, _, id in (line.partition(" ") for line in listing.split("\n") if line)}

    @asynccontextmanager
    async def scratch(self) -> AsyncIterator[Git]:
        """Yield a temporary repository with the mirror's objects, no refs, and an empty work tree."""
        tree = Path(await asyncio.to_thread(tempfile.mkdtemp, prefix="scratch-", dir=self.home))
        try:
            git = Git(tree / ".git", self.git.environ)
            await git("init", "--quiet", "--template=")
            await asyncio.to_thread(self._share_packs, git)
            yield git
        finally:
            await asyncio.to_thread(shutil.rmtree, tree, ignore_errors=True)

    async def _try_lock_in_thread(self) -> ExitStack | None:
        trying = asyncio.get_running_loop().run_in_executor(None, self._try_lock)
        try:
            return await asyncio.shield(trying)
        except asyncio.CancelledError:  # The thread carries on, and may yet take the lock.
            trying.add_done_callback(_release)
            raise

    def _try_lock(self) -> ExitStack | None:
        """Take the lock, which closing the result releases. None if someone else has it."""
        self.uses.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            lock = stack.enter_context((self.home / "lock").open("w"))
            if not _take(lock.fileno()):
                return None
            self._clear_what_a_kill_left()
            return stack.pop_all()

    def _share_packs(self, git: Git) -> None:
        for pack in self.packs.glob("pack-*"):
            _share(pack, git.directory / "objects/pack" / pack.name)

    def _clear_what_a_kill_left(self) -> None:
        for folder in self.home.glob("scratch-*"):
            shutil.rmtree(folder, ignore_errors=True)
        for lock in self.git.directory.rglob("*.lock"):
            lock.unlink(missing_ok=True)


def _release(trying: asyncio.Future[ExitStack | None]) -> None:
    if not trying.exception() and (lock := trying.result()):
        lock.close()


def _take(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _share(file: Path, other: Path) -> None:
    try:
        os.link(file, other)
    except OSError:  # Some volumes have no hard links.
        shutil.copy(file, other)

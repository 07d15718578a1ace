"""Loads the workspace as it was at a git revision."""

import os
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from bot.domain.errors import StationError
from bot.workspace.loader import survey
from bot.workspace.model import MANIFEST, Workspace

_LINK_MODE = "120000"


def load_revision(root: Path, revision: str) -> Workspace:
    """Load a revision, rooted where the workspace is now so that paths compare. Git's files are untouched."""
    with tempfile.TemporaryDirectory(prefix="openstation-") as scratch:
        copy = _check_out(root, revision, Path(scratch))
        if not (copy / MANIFEST).exists():
            raise StationError(f"This folder had no {MANIFEST} at {revision}. Name a later revision.")
        found = survey(copy)
    # What a directory overlaps depends on where the workspace is, and this was only a copy.
    # A plugin that has since been removed may well have been uninstalled too.
    excused = ("permissions.additionalDirectories.", "plugins.")
    errors = [error for error in found.errors if not error.key.startswith(excused)]
    if errors:
        heading = f"The workspace does not load at {revision}. Name a revision at which it does."
        raise StationError("\n".join([heading, *map(str, errors)]))
    return replace(found.workspace, root=root)


def _check_out(root: Path, revision: str, scratch: Path) -> Path:
    def git(*words: str, folder: Path = root, failure: str = f"Git cannot read {revision}.") -> str:
        # An index of its own. `git archive` would leave out whatever is marked export-ignore.
        environment = {**os.environ, "GIT_INDEX_FILE": str(scratch / "index")}
        try:
            done = subprocess.run(
                ["git", *words], cwd=folder, env=environment, capture_output=True, check=False
            )
        except FileNotFoundError as error:
            raise StationError("--diff needs git. Install it, and put it on the PATH.") from error
        if done.returncode:
            raise StationError(f"{failure}\n{done.stderr.decode(errors='replace')}".strip())
        return os.fsdecode(done.stdout).removesuffix("\n")

    untracked = f"--diff needs a git repository around {root}. Run `git init` there, and commit."
    top = Path(git("rev-parse", "--show-toplevel", failure=untracked)).resolve()
    unknown = f"There is no revision {revision!r}. Name a commit, a branch or a tag, such as HEAD."
    found = git("rev-parse", "--verify", "--quiet", "--end-of-options", revision, failure=unknown)
    git("read-tree", found)
    has_links = any(entry.startswith(_LINK_MODE) for entry in git("ls-files", "--stage", "-z").split("\0"))
    # A link may lead anywhere in the repository; without one, the workspace's own folder is enough.
    git("checkout-index", "--all", f"--prefix={scratch / 'tree'}/", folder=top if has_links else root)
    return scratch / "tree" / root.relative_to(top)

"""Changing several of a workspace's files, all or nothing."""

import fcntl
import os
import stat
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from bot.domain.atomic import replacing
from bot.domain.errors import StationError
from bot.workspace.loader import survey
from bot.workspace.model import Problem
from bot.workspace.text import real

Changes = Mapping[str, bytes | None]  # By path in the workspace, in the order of writing. None removes.


class ChangeRefused(StationError):
    """A change to the workspace that was turned down, with nothing written."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"{reason}\nNothing was changed.")


@contextmanager
def exclusively(root: Path) -> Iterator[None]:
    """Lock the workspace, so that two commands do not each rewrite the manifest that both had read."""
    folder = os.open(root, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network disks have no locks.
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def apply(root: Path, changes: Changes, *, tolerated: Collection[Problem] = ()) -> list[Problem]:
    """Write the changes if the workspace would load with them, and return the problems that it then has."""
    after = survey(root, changes)
    known = {(problem.file, problem.key) for problem in tolerated}
    if errors := [error for error in after.errors if (error.file, error.key) not in known]:
        raise ChangeRefused("\n".join(["The workspace would not load:", *map(str, errors)]))
    done: dict[Path, bytes | None] = {}
    try:
        for file, content in changes.items():
            path = root / file
            previous = path.read_bytes() if path.exists() else None
            _put(path, content)
            done[path] = previous
    except BaseException as error:
        for path, previous in reversed(done.items()):
            _put(path, previous)
        if isinstance(error, OSError):
            raise ChangeRefused(f"Cannot write {file}: {error.strerror}.") from error
        raise
    return list(after.problems)


def _put(path: Path, content: bytes | None) -> None:
    """Write or remove one file. A running station never reads half of it."""
    if content is None:
        path.unlink(missing_ok=True)
        return
    path = real(path)  # A link stays a link.
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path, draft=f".{path.name}.new") as file:
        if path.exists():
            os.fchmod(file.fileno(), stat.S_IMODE(path.stat().st_mode))
        file.write(content)

"""The folders that one engine process keeps its files in, and the removal of those that a kill left."""

import fcntl
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# Not under the state folder: the sandbox makes sockets here, and a socket's path is at most 104 bytes.
TEMPORARY = Path("/tmp").resolve() / f"openstation-{os.getuid()}"


class Scratch:
    """One process's home folder and temporary folder.

    Both folders stay locked while they are in use, which is how other stations know to leave them.
    """

    def __init__(self, state: Path) -> None:
        self._locks: dict[Path, int] = {}
        self.home = self._claim(state / "engine")
        self.temporary = self._claim(TEMPORARY)
        self.config = self.home / "config"

    def adopt(self, text: str) -> str:
        """Put these folders in the place of an earlier process's, wherever a text names those."""
        for folder in (self.home, self.temporary):
            parent = folder.parent.name
            text = re.sub(rf"/{parent}/\w{{{len(folder.name)}}}\b", f"/{parent}/{folder.name}", text)
        return text

    def wipe(self, session: str) -> None:
        """Remove all that is named after a conversation, and every temporary file. Sockets stay."""
        named = [path for path in _below(self.home) if path.name.startswith(session)]
        for path in (*named, *_below(self.temporary)):
            if path.is_file():
                path.unlink(missing_ok=True)
            elif path.name.startswith(session):
                _remove(path)

    def remove(self) -> None:
        while self._locks:
            folder, lock = self._locks.popitem()
            _remove(folder)
            os.close(lock)

    def _claim(self, parent: Path) -> Path:
        with _locked(parent):
            folder = Path(tempfile.mkdtemp(prefix="", dir=parent))
            self._locks[folder] = os.open(folder, os.O_RDONLY)
            fcntl.flock(self._locks[folder], fcntl.LOCK_EX)
        return folder


def sweep(state: Path) -> None:
    """Remove the scratch folders that have been abandoned."""
    for parent in (state / "engine", TEMPORARY):
        with _locked(parent):
            abandoned = [folder for folder in parent.iterdir() if _is_abandoned(folder)]
        for folder in abandoned:
            _remove(folder)


@contextmanager
def _locked(parent: Path) -> Iterator[None]:
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = os.open(parent, os.O_RDONLY | os.O_NOFOLLOW)
    try:
        if os.fstat(lock).st_uid != os.getuid():
            raise PermissionError(f"{parent} belongs to another user. Remove it.")
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
    finally:
        os.close(lock)


def _is_abandoned(folder: Path) -> bool:
    with suppress(OSError):
        lock = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        finally:
            os.close(lock)
    return False


def _below(folder: Path) -> list[Path]:
    """List everything below a folder.

    Claude Code tidies up after a reset too, and `rglob` fails if a folder goes while it looks.
    """
    return [Path(parent, name) for parent, folders, files in os.walk(folder) for name in (*folders, *files)]


def _remove(folder: Path) -> None:
    for parent, names, _ in os.walk(folder):  # A command may have left folders that are read-only.
        for path in (Path(parent, name) for name in names):
            with suppress(OSError):
                if not path.is_symlink():
                    path.chmod(stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)

"""File access in a folder that someone untrusted can rearrange at any moment.

The station runs outside the sandbox, so a link planted in a space would lend the agent the station's reach.
Every path is therefore opened one name at a time, following no link, and only regular files are read.
"""

import errno
import hashlib
import os
import socket
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from posixpath import basename, dirname, join

from bot.notes import layout

_DIRECTORY = os.O_RDONLY | os.O_DIRECTORY
_CAUTIOUS = os.O_NOFOLLOW | os.O_NONBLOCK  # Opening a FIFO would otherwise wait for ever.
_ABSENT = {
    errno.ENOENT,
    errno.ENOTDIR,
    errno.ELOOP,
    errno.ENXIO,
    errno.EOPNOTSUPP,
    errno.EACCES,
    errno.ENAMETOOLONG,
}


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


@dataclass(frozen=True)
class File:
    data: bytes
    status: os.stat_result
    whole: bool


@contextmanager
def _unless_absent() -> Iterator[None]:
    """Passing trouble, such as too many open files, is raised: it must not read as a deleted note."""
    try:
        yield
    except OSError as error:
        if error.errno not in _ABSENT:
            raise


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root
        # One name will do, as a host's writers take turns, and what a kill leaves is then cleared next time.
        self.scratch = f".openstation-{digest(socket.gethostname().encode())[:8]}.tmp"

    def status(self, path: str) -> os.stat_result | None:
        with _unless_absent(), self._directory(dirname(path)) as parent:
            return os.lstat(basename(path), dir_fd=parent)
        return None

    def read(self, path: str, limit: int) -> File | None:
        """At most `limit` bytes, or None if no regular file is there."""
        with _unless_absent(), self._open(path, os.O_RDONLY) as descriptor:
            status = os.fstat(descriptor)
            if stat.S_ISREG(status.st_mode):
                with os.fdopen(descriptor, "rb", closefd=False) as file:
                    return File(file.read(min(limit, status.st_size)), status, status.st_size <= limit)
        return None

    def walk(self, path: str, entering: Callable[[str, int], None]) -> Iterator[tuple[str, os.stat_result]]:
        """Every note below `path`. `entering` gets each folder and its descriptor before it is listed."""
        folders = []
        with _unless_absent(), self._directory(path) as descriptor:
            entering(path, descriptor)
            prefix = join(path, "")
            for entry in list(os.scandir(descriptor)):
                if entry.is_dir(follow_symlinks=False):
                    folders.append(prefix + entry.name)
                elif entry.is_file(follow_symlinks=False) and layout.is_note(entry.name):
                    try:
                        yield prefix + entry.name, entry.stat(follow_symlinks=False)
                    except FileNotFoundError:
                        continue
        for folder in filter(layout.holds_notes, folders):
            yield from self.walk(folder, entering)

    def stage(self, path: str, data: bytes) -> None:
        """Put `data` safely on disk beside `path`, for `publish` to move into place."""
        self.unstage(path)
        previous = self.status(path)
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with (
            self._directory(dirname(path), create=True) as parent,
            os.fdopen(os.open(self.scratch, flags, 0o666, dir_fd=parent), "wb") as file,
        ):
            if previous and stat.S_ISREG(previous.st_mode):
                os.fchmod(file.fileno(), previous.st_mode & 0o666)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())

    def unstage(self, path: str) -> None:
        self.remove(join(dirname(path), self.scratch))

    def publish(self, path: str, *, replace: bool) -> None:
        """Move what was staged into place. Without `replace`, a taken name raises FileExistsError."""
        with self._directory(dirname(path)) as parent:
            if not replace and self._link(basename(path), parent):
                os.unlink(self.scratch, dir_fd=parent)
            else:
                os.rename(self.scratch, basename(path), src_dir_fd=parent, dst_dir_fd=parent)
            os.fsync(parent)

    def write(self, path: str, data: bytes) -> None:
        self.stage(path, data)
        self.publish(path, replace=True)

    def append(self, path: str, addition: Callable[[bytes], bytes | None]) -> bool:
        """Add what `addition` makes of the file's last bytes. False if it must be rewritten instead."""
        with _unless_absent(), self._open(path, os.O_RDWR | os.O_APPEND) as descriptor:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode) or status.st_nlink > 1:  # Its other name may be anywhere.
                return False
            if data := addition(os.pread(descriptor, 8192, max(0, status.st_size - 8192))):
                written = os.write(descriptor, data)
                os.fsync(descriptor)
                return written == len(data)
        return False

    def remove(self, path: str) -> None:
        if self.status(path):
            with self._directory(dirname(path)) as parent:
                os.unlink(basename(path), dir_fd=parent)
                os.fsync(parent)

    def _link(self, name: str, parent: int) -> bool:
        """Unlike a rename, a link never overwrites. False on a volume that has no hard links."""
        try:
            os.link(self.scratch, name, src_dir_fd=parent, dst_dir_fd=parent, follow_symlinks=False)
        except OSError as error:
            if error.errno not in (errno.EPERM, errno.EOPNOTSUPP, errno.ENOTSUP, errno.ENOSYS):
                raise
            return False
        return True

    @contextmanager
    def _open(self, path: str, flags: int) -> Iterator[int]:
        with self._directory(dirname(path)) as parent:
            descriptor = os.open(basename(path), flags | _CAUTIOUS, dir_fd=parent)
        try:
            yield descriptor
        finally:
            os.close(descriptor)

    @contextmanager
    def _directory(self, path: str, *, create: bool = False) -> Iterator[int]:
        if create and not self.root.is_dir():
            self.root.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(self.root, _DIRECTORY)  # The root is the operator's, and may be a link.
        try:
            for name in filter(None, path.split("/")):
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(name, dir_fd=descriptor)
                        os.fsync(descriptor)
                parent, descriptor = descriptor, os.open(name, _DIRECTORY | _CAUTIOUS, dir_fd=descriptor)
                os.close(parent)
            yield descriptor
        finally:
            os.close(descriptor)

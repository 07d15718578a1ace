"""A folder in a space, held by its descriptor: no link that the agent plants or swaps in is ever followed."""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex
from typing import BinaryIO

_FOLDER = os.O_RDONLY | os.O_DIRECTORY


@dataclass(frozen=True)
class Untrusted:
    """Where a link or a file stands in place of a folder, each method raises `OSError`."""

    descriptor: int

    @contextmanager
    def folder(self, path: str, *, create: bool = False) -> Iterator["Untrusted"]:
        descriptor = os.dup(self.descriptor)
        try:
            for name in filter(None, path.split("/")):
                if name == "..":
                    raise OSError(errno.EINVAL, "It leads out of its folder", path)
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(name, dir_fd=descriptor)
                parent, descriptor = descriptor, os.open(name, _FOLDER | os.O_NOFOLLOW, dir_fd=descriptor)
                os.close(parent)
            yield Untrusted(descriptor)
        finally:
            os.close(descriptor)

    @contextmanager
    def file(self, path: str) -> Iterator[BinaryIO]:
        above, _, name = path.rpartition("/")
        with self.folder(above) as parent:
            # Opening a FIFO would otherwise wait for ever.
            descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent.descriptor)
        try:
            if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                raise OSError(errno.EINVAL, "Not a regular file", path)
            with os.fdopen(descriptor, "rb", closefd=False) as file:
                yield file
        finally:
            os.close(descriptor)

    def text(self, path: str, limit: int) -> str:
        """The start of a file, or nothing if there is none."""
        with suppress(FileNotFoundError), self.file(path) as file:
            return file.read(limit).decode(errors="replace")
        return ""

    def has(self, name: str) -> bool:
        return os.access(name, os.F_OK, dir_fd=self.descriptor, follow_symlinks=False)

    def walk(self) -> Iterator[tuple[str, os.stat_result]]:
        """Everything below here but the folders themselves."""
        with os.scandir(self.descriptor) as listing:
            entries = list(listing)
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                with self.folder(entry.name) as inner:
                    yield from ((f"{entry.name}/{path}", status) for path, status in inner.walk())
            else:
                yield entry.name, os.lstat(entry.name, dir_fd=self.descriptor)

    def link_target(self, path: str) -> bytes:
        above, _, name = path.rpartition("/")
        with self.folder(above) as parent:
            return os.readlink(os.fsencode(name), dir_fd=parent.descriptor)

    def copy_in(self, source: Path, *, replace: bool = True) -> None:
        """Add the contents of one of the station's own folders. Each file appears whole."""
        # Backwards, so that a pack comes before the index by which git finds it.
        for path in sorted(source.iterdir(), reverse=True):
            if path.is_symlink():
                os.symlink(path.readlink(), path.name, dir_fd=self.descriptor)
            elif path.is_dir():
                with self.folder(path.name, create=True) as inner:
                    inner.copy_in(path, replace=replace)
            elif replace or not self.has(path.name):
                self._copy_file(path)

    def rename(self, old: str, new: str) -> None:
        os.rename(old, new, src_dir_fd=self.descriptor, dst_dir_fd=self.descriptor)

    def remove(self, name: str) -> None:
        if not self.has(name):
            return
        if stat.S_ISDIR(os.lstat(name, dir_fd=self.descriptor).st_mode):
            shutil.rmtree(name, dir_fd=self.descriptor)
        else:
            os.unlink(name, dir_fd=self.descriptor)

    def _copy_file(self, source: Path) -> None:
        # Never written in place, since what is there may be a link. Git passes over a name like this one.
        partial, flags = f".{token_hex(8)}.lock", os.O_WRONLY | os.O_CREAT | os.O_EXCL
        descriptor = os.open(partial, flags, source.stat().st_mode & 0o777, dir_fd=self.descriptor)
        with os.fdopen(descriptor, "wb") as copy, source.open("rb") as original:
            shutil.copyfileobj(original, copy)
        self.rename(partial, source.name)


@contextmanager
def entered(space: Path, path: str, *, create: bool = False) -> Iterator[Untrusted]:
    """A folder below a space. The space itself is the operator's, and may be a link."""
    if create:
        space.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(space, _FOLDER)
    try:
        with Untrusted(descriptor).folder(path, create=create) as folder:
            yield folder
    finally:
        os.close(descriptor)

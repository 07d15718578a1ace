"""Writing a file so that it appears whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from typing import BinaryIO


@contextmanager
def replacing(
    path: Path, *, draft: str | None = None, mode: int = 0o666, dir_fd: int | None = None, sync: bool = True
) -> Iterator[BinaryIO]:
    """Yield a new file beside `path`, and rename it into place unless the block fails.

    `draft` is its name until then. A link at `path` is replaced, not followed.
    """
    # The default is hidden, and git passes over such a name inside `.git`.
    draft_path = path.with_name(draft or f".{token_hex(8)}.lock")
    try:
        with drafting(draft_path, mode=mode, dir_fd=dir_fd, sync=sync) as file:
            yield file
        os.replace(draft_path, path, src_dir_fd=dir_fd, dst_dir_fd=dir_fd)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft_path, dir_fd=dir_fd)
        raise


@contextmanager
def drafting(
    path: Path, *, mode: int = 0o666, dir_fd: int | None = None, sync: bool = True
) -> Iterator[BinaryIO]:
    """Yield a new file for the caller to rename later. With `sync`, it is on disk once the block ends."""
    with suppress(FileNotFoundError):
        os.unlink(path, dir_fd=dir_fd)  # A kill may have left one.
    # Exclusive, so that it is never written through a link.
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=dir_fd)
    with os.fdopen(descriptor, "wb") as file:
        yield file
        if sync:
            file.flush()
            os.fsync(descriptor)

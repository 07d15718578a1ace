"""Which paths in a space have changed since we last asked.

Linux queues an inotify event before the write that caused it returns. Emptying the queue just before a search
therefore shows every earlier edit, at no cost for each note. Watching libraries deliver events later, from a
thread, and cannot promise that. Wherever we cannot be sure, the answer is "look at everything".
"""

import ctypes
import fcntl
import os
import struct
import sys
import termios
from collections.abc import Iterator
from pathlib import Path
from posixpath import join

EVERYTHING = ""

# MODIFY, ATTRIB, CLOSE_WRITE, MOVED_FROM, MOVED_TO, CREATE and DELETE; then DELETE_SELF.
_EVENTS = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400
_OVERFLOW, _IGNORED, _IS_DIRECTORY = 0x4000, 0x8000, 0x40000000
_EVENT = struct.Struct("iIII")
_LOCAL = {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs", "overlay"}


def may_be_shared(path: Path) -> bool:
    """Return whether this is Linux, and `path` is on a volume that could change unseen by the kernel."""
    try:
        mounts = Path("/proc/self/mounts").read_text(errors="replace").splitlines()
    except OSError:
        return False
    target, deepest, kind = f"{os.path.realpath(path)}/", "", ""
    for mount in mounts:
        point, filesystem = mount.split(" ")[1:3]
        point = join(point.replace("\\040", " "), "")
        if target.startswith(point) and len(point) >= len(deepest):
            deepest, kind = point, filesystem
    return kind not in _LOCAL


class Watch:
    """Follows a space's folders through inotify, where the system has it."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._queue: int | None = None
        self._folders: dict[int, str] = {}
        self._identity: tuple[int, int] | None = None
        self._libc = ctypes.CDLL(None)

    def changes(self) -> tuple[set[str], set[str]]:
        """Return the folders to scan and the files to read.

        The folders must be given to `add` as they are entered.
        """
        identity = self._identify()
        if self._queue is None or identity != self._identity:
            return self._restart(identity)
        folders: set[str] = set()
        files: set[str] = set()
        for watch, mask, name in _drain(self._queue):
            if mask & _OVERFLOW or (mask & _IGNORED and self._folders.pop(watch, None) == EVERYTHING):
                return self._restart(identity)
            if name and watch in self._folders:
                (folders if mask & _IS_DIRECTORY else files).add(join(self._folders[watch], name))
        return folders, files

    def add(self, folder: str, descriptor: int) -> None:
        if self._queue is None:
            return
        opened = f"/proc/self/fd/{descriptor}"  # By name, the folder could turn into a link first.
        watch = self._libc.inotify_add_watch(self._queue, opened.encode(), _EVENTS)
        elsewhere = self._identity and os.fstat(descriptor).st_dev != self._identity[0]
        if watch < 0 or (elsewhere and may_be_shared(Path(opened))):
            self.close()
        else:
            self._folders[watch] = folder

    def close(self) -> None:
        if self._queue is not None:
            os.close(self._queue)
        self._queue, self._folders = None, {}

    def _identify(self) -> tuple[int, int] | None:
        try:
            status = self._root.stat()
        except FileNotFoundError:
            return None
        return status.st_dev, status.st_ino

    def _restart(self, identity: tuple[int, int] | None) -> tuple[set[str], set[str]]:
        self.close()
        self._identity = identity
        if sys.platform == "linux" and identity and not may_be_shared(self._root):
            queue = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
            self._queue = queue if queue >= 0 else None
        return {EVERYTHING}, set()


def _drain(queue: int) -> Iterator[tuple[int, int, str]]:
    # One read of all that is queued now: a busy writer could keep a loop going for ever.
    queued = struct.unpack("i", fcntl.ioctl(queue, termios.FIONREAD, bytes(4)))[0]
    data, at = os.read(queue, queued) if queued else b"", 0
    while at < len(data):
        watch, mask, _, length = _EVENT.unpack_from(data, at)
        at += _EVENT.size + length
        yield watch, mask, os.fsdecode(data[at - length : at].rstrip(b"\0"))

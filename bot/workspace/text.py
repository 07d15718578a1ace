"""Reading a text file however an editor saved it, within limits that no honest file comes near."""

import os
import stat
from pathlib import Path

from bot.domain.encoding import encoding_of

MAX_BYTES = 1 << 20
MAX_DEPTH = 32
MAX_VALUES = 100_000
MAX_KEY = 500  # Characters in a key together with its parents.


class Unreadable(Exception):
    """A file from which nothing can be learnt. The text gives the cause and the fix."""

    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line


def read_text(path: Path, *, follow_link: bool = True) -> str:
    """Return the file's text, with no byte order mark and with plain newlines."""
    return decode(read_bytes(path, follow_link=follow_link))


def read_bytes(path: Path, *, follow_link: bool = True) -> bytes:
    flags = os.O_NONBLOCK | (0 if follow_link else os.O_NOFOLLOW)  # Opening a named pipe would wait for ever.
    try:
        with open(path, "rb", opener=lambda name, mode: os.open(name, mode | flags)) as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise Unreadable("This is not an ordinary file. Put a text file in its place.")
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Unreadable(f"Cannot be read: {error.strerror}. Put a readable file there.") from error
    if len(data) > MAX_BYTES:
        raise Unreadable("The file is over the limit of 1 MB. Make it smaller.")
    return data


def decode(data: bytes) -> str:
    try:
        text = data.decode(encoding_of(data))
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise Unreadable("This is not text in any known encoding. Save it as UTF-8.")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def check_limits(line: int, *, depth: int = 0, values: int = 0, key: str = "") -> None:
    if depth > MAX_DEPTH:
        raise Unreadable(f"Nested more than {MAX_DEPTH} deep. Flatten it.", line)
    if values > MAX_VALUES:
        raise Unreadable(f"The file comes to over {MAX_VALUES:,} values. Make it smaller.", line)
    if len(key) > MAX_KEY:
        raise Unreadable(f"A key, with its parents, is over {MAX_KEY} characters. Shorten it.", line)


def real(path: Path) -> Path:
    """Resolve a path as `Path.resolve` does, but without raising for a loop of links."""
    return Path(os.path.realpath(path))

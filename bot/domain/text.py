"""Keeping other people's text inert."""

import re

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Without control characters, which would steer a terminal, and halves of surrogate pairs."""
    return _CONTROLS.sub("", text)


def one_line(text: str, limit: int) -> str:
    line = " ".join(printable(text).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def plain(text: str) -> str:
    """Markdown that reads as exactly this text."""
    return re.sub(r"([\\`*_\[\]<>~|&#])", r"\\\1", text)

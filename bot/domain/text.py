"""Keeping other people's text inert."""

import re

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Without control characters, which would steer a terminal, and halves of surrogate pairs."""
    return _CONTROLS.sub("", text)

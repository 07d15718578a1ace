"""Keeping text from acting as markup, in the ways that Slack and Discord share."""

import re

from bot.domain.text import printable

ZERO_WIDTH_SPACE = "\u200b"

_NEWLINE = re.compile("\r\n|[\r\x0b\x0c\x85\u2028\u2029]")
_OVERRIDE = re.compile("[\u202d\u202e]")
_GROUP_MENTION = re.compile(r"@(?=everyone|here|channel)", re.IGNORECASE)
_BACKTICKS = re.compile("`{3,}")


def clean(text: str) -> str:
    """Return text with one kind of newline, and no control characters or overrides that reverse it."""
    return _OVERRIDE.sub("", printable(_NEWLINE.sub("\n", text)))


def without_group_mentions(text: str, *, at: str = "@" + ZERO_WIDTH_SPACE) -> str:
    return _GROUP_MENTION.sub(at, text)


def without_fences(text: str) -> str:
    """Return text that cannot open or close a code block.

    Three backticks open or close a code block anywhere in a line, and nothing escapes them inside one.
    """
    return _BACKTICKS.sub(lambda run: ZERO_WIDTH_SPACE.join(run[0]), text)

"""Keeping text from acting as markup, in the ways that Slack and Discord share."""

import re
import unicodedata

from bot.domain.text import printable

ZERO_WIDTH_SPACE = "\u200b"

_NEWLINE = re.compile("\r\n|[\r\x0b\x0c\x85\u2028\u2029]")
_OVERRIDE = re.compile("[\u202d\u202e]")
_GROUP_MENTION = re.compile(r"@(?=everyone|here|channel)", re.IGNORECASE)
_BACKTICKS = re.compile("`{3,}")
# Unicode files these as letters, marks and symbols, yet they draw nothing.
_UNSEEN = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)


def clean(text: str) -> str:
    """With one kind of newline, and without control characters or the overrides that reverse text."""
    return _OVERRIDE.sub("", printable(_NEWLINE.sub("\n", text)))


def without_group_mentions(text: str, *, at: str = "@" + ZERO_WIDTH_SPACE) -> str:
    return _GROUP_MENTION.sub(at, text)


def without_fences(text: str) -> str:
    """Three backticks open or close a code block anywhere in a line, and nothing escapes them inside one."""
    return _BACKTICKS.sub(lambda run: ZERO_WIDTH_SPACE.join(run[0]), text)


def reveal(text: str) -> str:
    """With each character that a reader could not see, or tell from a space, spelled as `⟨U+202E⟩`."""
    return text.translate({ord(char): f"⟨U+{ord(char):04X}⟩" for char in set(text) if _is_hidden(char)})


def _is_hidden(char: str) -> bool:
    return char not in " \t\n" and (unicodedata.category(char)[0] in "CZ" or bool(_UNSEEN.match(char)))

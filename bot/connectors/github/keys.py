"""Hides a part's key at the start of each of the bot's comments, since GitHub deduplicates nothing."""

import re

_MARK = re.compile(r"\A<!-- openstation:([\w-]+) -->\s*")


def marked(key: str, text: str) -> str:
    """Return a comment's text with its key in front, in a hidden HTML comment."""
    return f"<!-- openstation:{key} -->\n\n{text}"


def key_of(body: str) -> str | None:
    return found[1] if (found := _MARK.match(body)) else None


def unmarked(body: str) -> str:
    """Return a comment's body without the hidden mark that holds its key."""
    return _MARK.sub("", body)

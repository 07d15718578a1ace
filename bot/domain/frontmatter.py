"""Splits a Markdown file into its YAML frontmatter and its body."""

import re
import sys
from typing import NamedTuple


class Fences(NamedTuple):
    """The lines that open and close frontmatter in one kind of file."""

    opening: re.Pattern[str]
    closing: re.Pattern[str]
    limit: int = sys.maxsize  # How far into the text to look for them.


class Sections(NamedTuple):
    """A file's parts. `head` is None if no frontmatter opens it, or if that is never closed."""

    opening: str
    head: str | None
    body: str


def split_at(fences: Fences, text: str) -> Sections:
    opening = fences.opening.match(text, 0, fences.limit)
    if not opening:
        return Sections("", None, text)
    closing = fences.closing.search(text, opening.end(), fences.limit)
    if not closing:
        return Sections(opening[0], None, text)
    return Sections(opening[0], text[opening.end() : closing.start()], text[closing.end() :])

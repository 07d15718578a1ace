"""Markdown files that open with YAML between two `---` lines."""

import re

from bot.workspace.text import Unreadable

OPENING = re.compile(r"\s*+(?:<!--.*?-->\s*+)?-{3,}[^\S\n]*\n", re.DOTALL)
CLOSING = re.compile(r"^-{3,}[^\S\n]*$", re.MULTILINE)


def split_frontmatter(text: str) -> tuple[str | None, str]:
    """The frontmatter, padded so that its lines keep their numbers, and the body."""
    opening = OPENING.match(text)
    if not opening:
        return None, text.strip()
    padding = "\n" * opening[0].count("\n")
    closing = CLOSING.search(text, opening.end())
    if not closing:
        raise Unreadable("The frontmatter is never closed. Add a line of --- after it.", len(padding))
    return padding + text[opening.end() : closing.start()], text[closing.end() :].strip()

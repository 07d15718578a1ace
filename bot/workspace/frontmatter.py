"""The frontmatter of charters, profiles, daemons and skills, where leaving it unclosed is an error."""

import re

from bot.domain.frontmatter import Fences, split_at
from bot.workspace.text import Unreadable

OPENING = re.compile(r"\s*+(?:<!--.*?-->\s*+)?-{3,}[^\S\n]*\n", re.DOTALL)
CLOSING = re.compile(r"^-{3,}[^\S\n]*$", re.MULTILINE)


def split_frontmatter(text: str) -> tuple[str | None, str]:
    """Return the frontmatter, padded so that its lines keep their numbers, and the body."""
    opening, head, body = split_at(Fences(OPENING, CLOSING), text)
    if not opening:
        return None, body.strip()
    padding = "\n" * opening.count("\n")
    if head is None:
        raise Unreadable("The frontmatter is never closed. Add a line of --- after it.", len(padding))
    return padding + head, body.strip()

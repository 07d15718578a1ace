"""Whom a comment is for."""

import re
from collections.abc import Iterator

from bot.connectors.trackers.comments import parse
from bot.domain.signals import Addressee


def addressed(markdown: str, handle: str) -> tuple[Addressee, str]:
    """The addressee, and the text without a leading mention of the bot."""
    mention = rf"(?<![\w/@])@{re.escape(handle)}(?![\w/-]|\.\w)"
    text = markdown.replace("\r\n", "\n").strip()
    if leading := re.match(rf"{mention}[\s,:]*", text, re.IGNORECASE):
        return Addressee.BOT, text[leading.end() :]
    if "@" in text and any(re.search(mention, words, re.IGNORECASE) for words in _own_words(text)):
        return Addressee.BOT, text
    return Addressee.OTHER if re.match(r"@\w", text) else Addressee.NOBODY, text


def _own_words(markdown: str) -> Iterator[str]:
    """A mention in code or in a quotation calls nobody."""
    quotes = 0
    for block in parse(markdown):
        quotes += block.nesting if block.tag == "blockquote" else 0
        if not quotes:
            yield from (span.content for span in block.children or () if span.type == "text")

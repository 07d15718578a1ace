"""Writes the model's Markdown back as plain CommonMark, cut into messages."""

import re

from bot.connectors.markup.blocks import read
from bot.connectors.markup.emphasis import Emphasis
from bot.connectors.markup.inert import without_fences
from bot.connectors.markup.model import Line, Span
from bot.connectors.markup.splitter import Splitter
from bot.domain.text import plain, utf16_length

_SMALLEST_LIMIT = 200  # A message needs room for its fences, quote signs and indent, and then some text.

_EMPHASIS = Emphasis({"strike": "~~", "bold": "**", "italic": "*"}, clash=lambda *pair: pair == ("`", "`"))
_OPENS_BLOCK = re.compile(r"^(\d+(?=[.)](?:\s|$))|(?=[-+=]))")


def split(markdown: str, limit: int) -> list[str]:
    if limit < _SMALLEST_LIMIT:
        raise ValueError(f"A limit of {limit} leaves no room for text. Give {_SMALLEST_LIMIT} or more.")
    return Splitter(limit, utf16_length, _line, lambda fence: "```" + fence.language).split(read(markdown))


def _line(line: Line) -> str:
    if line.fence:
        return without_fences(line.text)
    # A `!` is escaped only before a link, which it would turn into an image.
    text = _OPENS_BLOCK.sub(r"\1\\", _EMPHASIS.write(line.spans, _span)).replace("![", "\\![")
    words = [line.marker, "#" * line.heading if text else "", text]
    return "> " * line.quotes + " " * line.indent + " ".join(filter(None, words))


def _span(span: Span) -> str:
    text = plain(span.text)
    if span.code and span.text.strip():
        ticks = "`" * (1 + max(map(len, re.findall("`+", span.text)), default=0))
        text = f"{ticks} {span.text} {ticks}" if "`" in span.text else f"`{span.text}`"
    return f"[{text}](<{span.url}>)" if span.url else text

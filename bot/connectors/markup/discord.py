"""Discord's Markdown, for a message's `content`."""

import re

from bot.connectors.markup.blocks import read
from bot.connectors.markup.emphasis import Emphasis, bold
from bot.connectors.markup.inert import (
    ZERO_WIDTH_SPACE,
    clean,
    without_fences,
    without_group_mentions,
)
from bot.connectors.markup.links import autolinked
from bot.connectors.markup.model import Line, Span
from bot.connectors.markup.splitter import Splitter
from bot.domain.text import reveal, utf16_length

_LIMIT = 2000 - 120  # UTF-16 units, less room for a status line.
_DEEPEST_HEADING = 3

_EMPHASIS = Emphasis(
    {"strike": "~~", "bold": "**", "italic": "*"}, clash=lambda left, right: left == right and left in "*~`"
)
_SPECIAL = re.compile(r"[\\*_~`|\[]|<(?=\S)|(?<=\w):(?=//)")
_BLOCK_START = re.compile(r"^(\s*)(?=[#>]|[-+](?:[\s#]|$))|^(\s*\d+)(?=[.)](?:\s|$))")
# Escapes do not work in a link's label, and a label with an emoji or a mention is not made a link.
_UNFIT_LABEL = re.compile(r"[\\*~`|\[\]<@\u2600-\u27bf\ufe0f\U0001f000-\U0001faff]|_(?![A-Za-z0-9])")


def split(markdown: str) -> list[str]:
    """Render Markdown as Discord messages, in order. There are none if it is blank."""
    return Splitter(_LIMIT, utf16_length, _line, lambda fence: f"```{fence.language}").split(read(markdown))


def escape(text: str) -> str:
    """Escape plain text, so that Discord shows it as it is."""
    return "\n".join(_line(Line(tuple(autolinked(line)))) for line in clean(text).split("\n"))


def literal(text: str) -> str:
    """Return a code block that hides nothing of the text, however long that makes it."""
    return f"```\n{_without_mentions(without_fences(reveal(text))) or ' '}\n```"


def _line(line: Line) -> str:
    if line.fence:
        return _without_mentions(without_fences(line.text))
    spans = bold(line.spans) if line.heading > _DEEPEST_HEADING else line.spans
    text = _BLOCK_START.sub(r"\1\2\\", _without_mentions(_EMPHASIS.write(spans, _span)))
    if text and 0 < line.heading <= _DEEPEST_HEADING:
        text = f"{'#' * line.heading} {text}"
    quote = "> " + "│ " * (line.quotes - 1) if line.quotes else ""
    return quote + " " * line.indent + (f"{line.marker} {text}" if line.marker else text)


def _span(span: Span) -> str:
    if span.url:
        return _link(span)
    if not span.code or not span.text.strip():
        return _escaped(span.text)
    if "`" not in span.text:
        return f"`{span.text}`"
    return "`` " + re.sub("(?<=`)(?=`)", ZERO_WIDTH_SPACE, span.text) + " ``"


def _link(span: Span) -> str:
    """Write a link in Discord's markup.

    Angle brackets keep Discord from fetching the address for a preview.
    """
    if span.url.lower().startswith("mailto:"):  # Discord masks only web addresses.
        address = span.url.partition(":")[2]
        return _escaped(span.text if span.text == address else f"{span.text} ({address})")
    if "://" in span.text:
        return f"<{span.url}>"
    if _UNFIT_LABEL.search(span.text):
        return f"{_escaped(span.text)} (<{span.url}>)"
    return f"[{span.text}](<{span.url.replace('(', '%28').replace(')', '%29')}>)"


def _escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


def _without_mentions(text: str) -> str:
    """Break the mentions in a text, so that it pings nobody.

    Discord finds mentions before it reads Markdown, so neither a backslash nor code stops one.
    """
    return without_group_mentions(text).replace("<@", f"<@{ZERO_WIDTH_SPACE}")

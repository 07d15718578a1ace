"""Slack's mrkdwn, for a message's `text`."""

import html
import re
from collections.abc import Sequence
from functools import partial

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

_LIMIT = 4000 - 200  # UTF-8 bytes, which is what `chat.update` counts, less room for a status line.

_SOFT_HYPHEN = "\u00ad"
_BACKTICK_LOOKALIKE = "\u02cb"
# Marks inside a word, as in snake_case, or between spaces, as in 2 * 3, format nothing.
_LOOSE_MARKS = re.compile(r"(?<=[^\W_])[*_~]++(?=[^\W_])|(?<= )[*_~](?= )|([*_~]+)")


def split(markdown: str) -> list[str]:
    """Render Markdown as Slack messages, in order. There are none if it is blank."""
    return Splitter(_LIMIT, lambda text: len(text.encode()), _line, lambda _: "```").split(read(markdown))


def escape(text: str) -> str:
    """Escape plain text, so that Slack shows it as it is."""
    return "\n".join(_line(Line(tuple(autolinked(line)))) for line in clean(text).split("\n"))


def entities(text: str) -> str:
    """Escape `&`, `<` and `>`, which gives plain text as Slack itself would have sent it."""
    return html.escape(text, quote=False)


def _line(line: Line) -> str:
    if line.fence:
        return _verbatim(line.text)
    spans = bold(line.spans) if line.heading else line.spans
    text = _EMPHASIS.write(spans, partial(_span, paired=_paired_marks(spans)))
    if text.lstrip().startswith("&gt;"):  # Escaped or not, it would start a quote.
        text = ZERO_WIDTH_SPACE + text
    marker = ("◦" if line.indent else "•") if line.marker == "-" else line.marker
    quote = "> " + "│ " * (line.quotes - 1) if line.quotes else ""
    return quote + "  " * line.indent + (f"{marker} {text}" if marker else text)


def _span(span: Span, paired: set[str]) -> str:
    if span.url:
        url, label = entities(span.url), _verbatim(span.text.replace("`", _BACKTICK_LOOKALIKE))
        return f"<{url}>" if span.text == span.url else f"<{url}|{label}>"
    if span.code:
        return (
            f"`{_verbatim(span.text.replace('`', _BACKTICK_LOOKALIKE))}`" if span.text.strip() else span.text
        )
    text = span.text.replace("`", _BACKTICK_LOOKALIKE) if "`" in paired else span.text
    return _LOOSE_MARKS.sub(partial(_disarmed, paired=paired), _verbatim(text))


def _paired_marks(spans: Sequence[Span]) -> set[str]:
    """Return the marks that could find a partner in this line. The rest are left alone, to copy cleanly."""
    text = " ".join(span.text for span in spans)
    paired = {_EMPHASIS.marks[style] for span in spans for style in span.styles}
    paired.update(mark for mark in "*_~" if mark in text and _opens_and_closes(mark, text))
    if text.count("`") + any(span.code for span in spans) > 1:
        paired.add("`")
    return paired


def _opens_and_closes(mark: str, text: str) -> bool:
    opener = re.search(rf"(?<![^\W_])[{mark}]", text)
    return bool(opener and re.search(rf"[{mark}](?![^\W_])", text[opener.end() :]))


def _disarmed(run: re.Match[str], paired: set[str]) -> str:
    """Put soft hyphens around a run of marks that could find a partner.

    mrkdwn has no escapes, but a mark between soft hyphens is no longer at the edge of a word.
    """
    if not run[1] or paired.isdisjoint(run[1]):
        return run[0]
    return _SOFT_HYPHEN + _SOFT_HYPHEN.join(run[1]) + _SOFT_HYPHEN


def _verbatim(text: str) -> str:
    return without_group_mentions(without_fences(entities(text)))


def _clash(left: str, right: str) -> bool:
    """Return whether two neighbouring characters need an invisible gap between them.

    Slack sees a mark only next to a space or Western punctuation.
    """
    opens = right in "*_~`" and not (left.isspace() or left in "([{\"'")
    closes = left in "*_~`" and not (right.isspace() or right in ".,:;!?)]}\"'")
    return opens or closes


_EMPHASIS = Emphasis({"strike": "~", "bold": "*", "italic": "_"}, _clash)

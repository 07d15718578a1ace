"""Putting a platform's marks around styled spans, where its parser will see them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from bot.connectors.markup.inert import ZERO_WIDTH_SPACE
from bot.connectors.markup.model import Span, Style


@dataclass(frozen=True)
class Emphasis:
    """One platform's marks for bold, italic and the like, and the writing of spans with them."""

    marks: Mapping[Style, str]
    """Outermost first."""
    clash: Callable[[str, str], bool]
    """Whether two neighbouring characters, one of them a mark, need an invisible gap between them."""

    def write(self, spans: Iterable[Span], write_span: Callable[[Span], str]) -> str:
        return self._nest([self._safe(span) for span in spans], list(self.marks), write_span)

    def _safe(self, span: Span) -> Span:
        """Return a span of code or a link without each style whose mark it holds.

        Code and links cannot escape a mark, so they do without the style that it would end.
        """
        if not (span.styles and (span.code or span.url)):
            return span
        kept = (style for style in span.styles if self.marks[style][0] not in span.text + span.url)
        return replace(span, styles=frozenset(kept))

    def _nest(self, spans: Sequence[Span], styles: Sequence[Style], write_span: Callable[[Span], str]) -> str:
        used = frozenset[Style]().union(*(span.styles for span in spans))
        styles = [style for style in styles if style in used]
        if not styles:
            return self._join(map(write_span, _merged(spans)))
        style, *inner = styles
        return self._join(
            _wrapped(self._nest(list(run), inner, write_span), self.marks[style] if styled else "")
            for styled, run in groupby(spans, lambda span: style in span.styles)
        )

    def _join(self, texts: Iterable[str]) -> str:
        joined = ""
        for text in filter(None, texts):
            joined += ZERO_WIDTH_SPACE + text if joined and self.clash(joined[-1], text[0]) else text
        return joined


def bold(spans: Iterable[Span]) -> tuple[Span, ...]:
    return tuple(replace(span, styles=span.styles | {"bold"}) for span in spans)


def _merged(spans: Iterable[Span]) -> Iterator[Span]:
    """Join plain neighbours into one span, so that escaping sees what the platform will."""
    for plain, group in groupby(spans, lambda span: not (span.code or span.url)):
        run = list(group)
        yield from [Span("".join(span.text for span in run))] if plain and len(run) > 1 else run


def _wrapped(text: str, mark: str) -> str:
    """Put a mark on each side of a text.

    A mark counts only when it touches a word, so spaces stay outside.
    """
    core = text.strip()
    if not (core and mark):
        return text
    gap = ZERO_WIDTH_SPACE if core.endswith("\\" + mark[0]) else ""  # Or the escaped mark would close it.
    return text.replace(core, mark + core + gap + mark, 1)

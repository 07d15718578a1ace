"""Turns the parser's inline tokens into spans."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import takewhile

from markdown_it.token import Token

from bot.connectors.markup.inert import clean
from bot.connectors.markup.links import link
from bot.connectors.markup.model import Span, Style

_STYLES: dict[str, Style] = {"strong": "bold", "em": "italic", "s": "strike"}
_BREAKS = ("softbreak", "hardbreak")


def read_spans(inline: Token) -> list[tuple[Span, ...]]:
    """Return the spans of each line. Chat keeps the writer's line breaks."""
    lines: list[list[Span]] = [[]]
    depths: Counter[Style] = Counter()
    styles: frozenset[Style] = frozenset()
    tokens = iter(inline.children or ())
    for token in tokens:
        if token.tag in _STYLES:
            depths[_STYLES[token.tag]] += token.nesting
            styles = frozenset(+depths)
        elif token.type in _BREAKS:
            lines.append([])
        elif token.type == "link_open":
            label = list(takewhile(lambda inner: inner.type != "link_close", tokens))
            lines[-1] += _link(token, label, styles)
        elif token.type == "image":
            lines[-1] += _link(token, token.children or [], styles)
        elif token.type == "bare_url":
            lines[-1] += link(Span(token.content, styles), token.content)
        elif token.content:
            lines[-1].append(Span(_one_line(token.content), styles, code=token.type == "code_inline"))
    return [tuple(span for span in line if span.text) for line in lines]


def _link(token: Token, label: list[Token], styles: frozenset[Style]) -> list[Span]:
    target = _one_line(str(token.attrs.get("href") or token.attrs.get("src") or ""))
    spans = link(Span(_one_line("".join(_words(label))), styles), target)
    if title := token.attrs.get("title"):
        spans.append(Span(_one_line(f" ({title})"), styles))
    return spans


def _words(tokens: Iterable[Token]) -> Iterator[str]:
    for token in tokens:
        if token.children:
            yield from _words(token.children)
        else:
            yield " " if token.type in _BREAKS else token.content


def _one_line(text: str) -> str:
    """Return text cleaned again, and on one line.

    An entity such as `&#10;` can bring back what cleaning the source took out.
    """
    return clean(text).replace("\n", " ")

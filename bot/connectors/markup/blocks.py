"""Turns Markdown into lines: lists, quotes and headings become properties of the lines inside them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from markdown_it.token import Token

from bot.connectors.markup.inert import clean
from bot.connectors.markup.inlines import read_spans
from bot.connectors.markup.model import Line, Span, code_lines
from bot.connectors.markup.parser import parse
from bot.connectors.markup.tables import read_table

_RULE = Line((Span("─" * 20),))
_CHECKBOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}
_INFO = re.compile(r"(?:([A-Za-z0-9_+#.-]{1,30})(?:\s+|$))?(.*)")


def read(markdown: str) -> list[Line]:
    """Parse Markdown into the lines to show.

    An answer that is all markup, such as `#`, is shown as it was written.
    """
    source = clean(markdown).removeprefix("\ufeff")
    lines = _Reader(source).read()
    if all(line.blank for line in lines):
        return [Line((Span(text),)) for text in source.split("\n")]
    return lines


@dataclass
class _List:
    start: int
    items: int = 0
    marker: str = ""

    def advance(self, written: str) -> None:
        """Move to the next item, and set its marker.

        Numbers stay as they were written, unless they only repeat the first.
        """
        if written:
            self.marker = f"{self.start + self.items if int(written) == self.start else written}."
        else:
            self.marker = "-"
        self.items += 1


class _Reader:
    def __init__(self, markdown: str) -> None:
        self.source = markdown.split("\n")
        self.tokens = iter(parse(markdown))
        self.lines: list[Line] = []
        self.lists: list[_List] = []
        self.quotes = 0
        self.marker = ""  # Of an item that has no line yet.

    def read(self) -> list[Line]:
        for token in self.tokens:
            self._keep_gap(token)
            match token.type:
                case "blockquote_open" | "blockquote_close":
                    self.quotes += token.nesting
                case "bullet_list_open" | "ordered_list_open":
                    self._show_marker()
                    self.lists.append(_List(int(token.attrs.get("start", 1))))
                case "bullet_list_close" | "ordered_list_close":
                    self.lists.pop()
                case "list_item_open":
                    self.lists[-1].advance(token.info)
                    self.marker = self.lists[-1].marker
                case "list_item_close":
                    self._show_marker()
                case _:
                    self._add(self._leaf(token))
        return self.lines

    def _leaf(self, token: Token) -> list[Line]:
        match token.type:
            case "heading_open":
                return [Line(spans, heading=int(token.tag[1])) for spans in read_spans(next(self.tokens))]
            case "inline":
                first, *rest = read_spans(token)
                return [Line(_with_checkbox(first) if self.marker else first), *map(Line, rest)]
            case "fence" | "code_block":
                return list(_code(token))
            case "table_open":
                return read_table(takewhile(lambda inner: inner.type != "table_close", self.tokens))
            case "hr":
                return [_RULE]
        return []

    def _add(self, block: list[Line]) -> None:
        for index, line in enumerate(block):
            if line.fence or line.marker:
                self._show_marker()
            if not line.fence:
                line = self._nested(line)
            self.lines.append(line if index else replace(line, opens_block=True))

    def _nested(self, line: Line) -> Line:
        marker, self.marker = self.marker, ""
        around = self.lists[:-1] if marker else self.lists
        indent = line.indent + sum(len(outer.marker) + 1 for outer in around)
        return replace(line, quotes=self.quotes, indent=indent, marker=marker or line.marker)

    def _show_marker(self) -> None:
        if self.marker:
            self._add([Line()])

    def _keep_gap(self, token: Token) -> None:
        """Add a blank line before a block if the source has one there.

        Blocks are as far apart as the writer put them, which later text cannot change.
        """
        if not (token.map and self.lines) or self.lines[-1].blank:
            return
        above = self.source[token.map[0] - 1]
        if not above.strip("> \t"):
            self.lines.append(Line(quotes=min(self.quotes, above.count(">"))))


def _with_checkbox(spans: tuple[Span, ...]) -> tuple[Span, ...]:
    if spans and not spans[0].code and (box := _CHECKBOXES.get(spans[0].text[:4])):
        return (replace(spans[0], text=box + spans[0].text[4:]), *spans[1:])
    return spans


def _code(token: Token) -> Iterator[Line]:
    """Read a code block.

    Whatever follows the language, such as a file's name, becomes a caption.
    """
    language, caption = _INFO.findall(token.info.strip())[0]
    if not token.content:  # The fence has only just opened, or was never meant as one.
        caption = token.markup + token.info if token.info or len(token.markup) > 3 else ""
    if caption:
        yield Line((Span(caption),))
    yield from code_lines(token.content, language)

"""A document as chat platforms see one: lines of styled spans, with no nesting."""

from dataclasses import dataclass
from typing import Literal

Style = Literal["strike", "bold", "italic"]


@dataclass(frozen=True, slots=True)
class Span:
    """A run of text in one style."""

    text: str
    styles: frozenset[Style] = frozenset()
    code: bool = False
    url: str = ""
    """Of a safe scheme, and percent-encoded so that no platform finds markup in it."""


@dataclass(frozen=True, slots=True)
class Fence:
    """A code block, which all of its lines share."""

    language: str = ""


@dataclass(frozen=True, slots=True)
class Line:
    """One line of a message, with its place in lists, quotes and code blocks."""

    spans: tuple[Span, ...] = ()
    quotes: int = 0
    indent: int = 0
    """In columns: the width of the markers of the list items around it."""
    marker: str = ""
    """On the first line of a list item, `-` or a number such as `3.`."""
    heading: int = 0
    fence: Fence | None = None
    opens_block: bool = False

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)

    @property
    def blank(self) -> bool:
        return not (self.marker or self.text.strip())


def code_lines(code: str, language: str = "") -> list[Line]:
    """Return the lines of a code block.

    Never quoted or indented: neither platform nests a code block reliably.
    """
    fence = Fence(language)
    return [Line((Span(text),), fence=fence) for text in code.strip("\n").split("\n") if code.strip()]

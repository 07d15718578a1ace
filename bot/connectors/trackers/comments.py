"""The model's Markdown as comments that ping nobody, close nothing and load nothing.

Both platforms render Markdown themselves, so it is passed on as written, with a zero-width space put into
whatever would act. Code is left exact: nothing acts there, and people copy it.
"""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

from bot.connectors.markup.inert import ZERO_WIDTH_SPACE, clean
from bot.connectors.markup.links import BARE_URL

LONGEST = 65_000  # Characters. GitHub takes 65,536.
_PIECE = LONGEST // 2 - 500  # Room for a break after every other character, and for a fence.

_AT = r"(?:@|&#0*64;|&#x0*40;|&commat;)"
_REFERENCE = r"(?:https?://|(?:[\w.-]{1,99}/[\w.-]{1,99})?#\d|[a-z]{1,9}-\d)"
_CLOSING = rf"(?<![a-z])[cfr](?=(?:los|ix|esolv|omplet)(?:e[sd]?|ing)?[\W_]{{1,9}}{_REFERENCE})"
_ACTIVE = re.compile(  # Each match ends where the break goes.
    "|".join(
        (
            rf"(?<![a-z0-9]){_AT}(?=\S)",
            r"/pro(?=files/)",  # Linear makes a mention of a profile's address.
            r"<(?!https?://)(?=[a-z/!?])",  # HTML.
            r"!(?=\[|approve|deny)",  # An image, or a decision that is not the card's.
            r"^ {0,3}/(?=[a-z])",  # A command for another bot.
            r"\bd(?=uplicate of)",
            _CLOSING,
        )
    ),
    re.IGNORECASE | re.MULTILINE | re.ASCII,
)
_MARK = re.compile("\ue000([0-9]+)\ue001")
_FENCE = re.compile(r" {0,3}(`{3,20}(?=[^`]*$)|~{3,20})")

_parse = MarkdownIt("commonmark", {"html": False}).enable("table").parse


def split(markdown: str) -> list[str]:
    return [inert(piece) for piece in _pieces(clean(markdown)) if piece.strip()]


def inert(markdown: str) -> str:
    """Return Markdown that pings nobody, closes nothing and loads nothing. Code is left exact."""
    text = clean(markdown).replace("\ue000", "")
    # Each break is tried as a numbered mark, and the parser then shows which of them fell in code.
    marked = _ACTIVE.sub(lambda match: f"{match[0]}\ue000{match.end()}\ue001", text)
    in_code = set(_marks_in_code(marked, text)) if marked != text else set()
    marked = _MARK.sub(lambda mark: "" if int(mark[1]) in in_code else "\ue000", marked)
    # A break would spoil an address, as in https://example.com/@maya.
    marked = BARE_URL.sub(lambda url: url[0].replace("@\ue000", "%40"), marked)
    return marked.replace("\ue000", ZERO_WIDTH_SPACE).strip("\n")


def closing_nothing(text: str) -> str:
    """Return text whose closing keywords close no issue.

    For what may become a commit's message, where a closing keyword acts even in code.
    """
    return re.sub(_CLOSING, rf"\g<0>{ZERO_WIDTH_SPACE}", text, flags=re.IGNORECASE)


def _marks_in_code(marked: str, text: str) -> Iterator[int]:
    for block in _parse(marked):
        if block.type in ("fence", "code_block"):
            yield from map(int, _MARK.findall(block.content))
        for span in block.children or ():
            if span.type == "code_inline":
                # Where a span runs on to a line that opens with HTML, the platform would end it there.
                marks = map(int, _MARK.findall(span.content))
                yield from (at for at in marks if "`" in text[text.rfind("\n", 0, at) + 1 : at])


def _pieces(markdown: str) -> Iterator[str]:
    """Cut Markdown into pieces, between lines where possible.

    A code block that is cut is closed, and opened again.
    """
    piece, fence = "", ""
    for line in re.findall(rf"[^\n]{{0,{_PIECE - 1}}}\n|[^\n]{{1,{_PIECE}}}", markdown):
        if len(piece) + len(line) > _PIECE and piece.strip() != fence:
            yield f"{piece.rstrip()}\n{fence}"
            piece = fence and f"{fence}\n"
        piece += line
        if found := _FENCE.match(line):
            closes = fence and found[1].startswith(fence) and line.strip() == found[1]
            fence = "" if closes else fence or found[1]
    yield piece

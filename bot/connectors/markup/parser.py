"""CommonMark with tables and strikethrough, amended wherever it would lose text, misread chat or crawl."""

import re
import unicodedata

from markdown_it import MarkdownIt, rules_block, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit, getLine
from markdown_it.rules_inline import StateInline

from bot.connectors.markup.links import BARE_URL, trimmed

_LINK_LABEL = re.compile(r"\[(?:[^\[\]]|\[[^\[\]]*+\])*+\]\(")
_DUNDER = re.compile(r"__[a-z]+__(?=\.\w|\()")


class _Parser(MarkdownIt):
    """Leaves addresses as they were written, for `links` to judge and encode."""

    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read a block as a paragraph once it is nested too deep.

    The parser drops whatever is nested past its limit, so stop nesting one list item short of it.
    """
    return state.level + 2 >= state.md.options.maxNesting and rules_block.paragraph(state, start, end, silent)


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse a table, keeping a row's surplus cells in its last cell.

    The parser would drop them, as after a pipe in code.
    """
    first = len(state.tokens)
    if not rules_block.table(state, start, end, silent):
        return False
    cells = []
    for token in state.tokens[first:]:
        if token.type == "inline":
            cells.append(token)
        elif token.type == "tr_close" and cells[-1].map:
            written = escapedSplit(getLine(state, cells[-1].map[0]).strip().removeprefix("|"))
            cells[-1].content = "|".join(written[len(cells) - 1 :]).removesuffix("|").strip()
            cells = []
    return True


def _table_ends(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Return whether a table ends before this line.

    Prose right under a table is no row, and short rows may not be padded out into a flood of cells.
    """
    if state.parentType != "table":
        return False
    return "|" not in getLine(state, line) or len(state.tokens) > 1000 + 2 * state.bMarks[line]


def _link(state: StateInline, silent: bool) -> bool:
    """Parse a link, if a label lies ahead.

    Looking ahead first spares the parser a slow search from each of many brackets.
    """
    return bool(_LINK_LABEL.match(state.src, state.pos)) and rules_inline.link(state, silent)


def _image(state: StateInline, silent: bool) -> bool:
    return bool(_LINK_LABEL.match(state.src, state.pos + 1)) and rules_inline.image(state, silent)


def _bare_url(state: StateInline, silent: bool) -> bool:
    """Parse a bare address whole, before its underscores can be read as emphasis.

    Rules first see its colon.
    """
    if silent or state.linkLevel or not state.src.startswith("://", state.pos):
        return False
    scheme = "https" if state.src.endswith("s", 0, state.pos) else "http"
    start = state.pos - len(scheme)
    if not state.pending.endswith(scheme) or not (match := BARE_URL.match(state.src, start, state.posMax)):
        return False
    url = trimmed(match[0])
    state.pending = state.pending.removesuffix(scheme)
    state.push("bare_url", "", 0).content = url
    state.pos = start + len(url)
    return True


def _dunder(state: StateInline, silent: bool) -> bool:
    """Parse a name in double underscores as text: `__init__.py` is a name, not a bold "init"."""
    if silent or not (match := _DUNDER.match(state.src, state.pos, state.posMax)):
        return False
    state.push("text", "", 0).content = match[0]
    state.pos = match.end()
    return True


def _emphasis(state: StateInline, silent: bool) -> bool:
    """Parse emphasis marks, with exceptions between digits and beside wide characters.

    `2*3*4` is arithmetic, and Chinese or Japanese puts no space between punctuation and emphasis.
    """
    start, known = state.pos, len(state.delimiters)
    if not rules_inline.emphasis.tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
    for delimiter in state.delimiters[known:]:
        if before.isdigit() and after.isdigit():
            delimiter.open = delimiter.close = False
        elif state.src[start] == "*" and (_is_wide(before) or _is_wide(after)):
            delimiter.open, delimiter.close = not after.isspace(), not before.isspace()
    return True


def _is_wide(char: str) -> bool:
    return unicodedata.east_asian_width(char) in ("W", "F")


def _build() -> MarkdownIt:
    parser = _Parser("commonmark", {"html": False}).enable(["table", "strikethrough"])
    # A definition would vanish from the answer, and change the messages that were sent before it.
    parser.disable("reference")
    parser.block.ruler.before("blockquote", "too_deep", _too_deep)
    parser.block.ruler.at("table", _table, {"alt": ["paragraph"]})
    parser.block.ruler.push("table_ends", _table_ends, {"alt": ["blockquote"]})  # The chain that tables ask.
    parser.inline.ruler.at("link", _link)
    parser.inline.ruler.at("image", _image)
    parser.inline.ruler.at("emphasis", _emphasis)
    parser.inline.ruler.before("emphasis", "dunder", _dunder)
    parser.inline.ruler.after("text", "bare_url", _bare_url)
    parser.parse("*Compile* the rules now, so that threads share a parser that no longer changes.")
    return parser


parse = _build().parse

"""Neither platform has tables: a narrow one is aligned in a code block, and a wide one becomes a list."""

from collections.abc import Iterable, Iterator
from itertools import chain

from markdown_it.token import Token
from wcwidth import width

from bot.connectors.markup.emphasis import bold
from bot.connectors.markup.inlines import read_spans
from bot.connectors.markup.model import Line, Span, code_lines

Cell = tuple[Span, ...]
Row = list[Cell]

_WIDEST_GRID = 60  # Columns. A code block wraps its lines, which ruins a grid, and threads are narrow.
_LONGEST_LABEL = 60


def read_table(tokens: Iterable[Token]) -> list[Line]:
    rows: list[Row] = []
    alignments = []
    for token in tokens:
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "th_open":
            alignments.append(str(token.attrs.get("style", "")).removeprefix("text-align:"))
        elif token.type == "inline":
            rows[-1].append(tuple(chain(*read_spans(token))))

    columns = list(zip(*rows, strict=True))
    widths = [max(width(_text(cell)) for cell in column) for column in columns]
    lost_in_code = any(span.url or "strike" in span.styles for row in rows for span in chain(*row))
    if sum(widths) + 3 * (len(widths) - 1) <= _WIDEST_GRID and not lost_in_code:
        return _grid(rows, widths, alignments)
    if all(_is_brief(label) and any(cells) for label, *cells in columns):
        return [line for row in rows[1:] for line in _record(rows[0], row)]
    return [_run_on(bold(cell) for cell in rows[0]), *map(_run_on, rows[1:])]


def _grid(rows: list[Row], widths: list[int], alignments: list[str]) -> list[Line]:
    header, *body = (" | ".join(map(_padded, row, widths, alignments)).rstrip() for row in rows)
    rule = "-+-".join("-" * columns for columns in widths)
    return code_lines("\n".join([header, rule, *body]))


def _padded(cell: Cell, columns: int, alignment: str) -> str:
    spare = columns - width(_text(cell))
    left = {"right": spare, "center": spare // 2}.get(alignment, 0)
    return " " * left + _text(cell) + " " * (spare - left)


def _record(header: Row, row: Row) -> Iterator[Line]:
    """Yield one list item for the row, with a labelled line for each cell."""
    fields = [
        (*bold((*label, Span(": "))), *cell) if label else cell
        for label, cell in zip(header, row, strict=True)
        if cell
    ]
    for index, field in enumerate(fields):
        yield Line(field, indent=2) if index else Line(field, marker="-", opens_block=True)


def _run_on(row: Iterable[Cell]) -> Line:
    """Write a row with no labels, for a header that cannot serve as them."""
    return Line(tuple(span for cell in row for span in (Span(" | "), *cell))[1:])


def _text(cell: Cell) -> str:
    return "".join(span.text for span in cell).replace("\t", " ")


def _is_brief(label: Cell) -> bool:
    return sum(len(span.text) + len(span.url) for span in label) <= _LONGEST_LABEL

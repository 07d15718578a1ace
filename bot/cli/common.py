"""What every command shares: finding the workspace, and printing."""

import json
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from bot.domain.errors import StationError

AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON.")]
AgentName = Annotated[str | None, typer.Option("--agent", "-a", help="The agent that answers.")]


def workspace_root(context: typer.Context) -> Path:
    """Return the folder that was named on the command line, else the nearest one upward with a manifest."""
    named: Path | None = context.find_root().obj
    candidates = [named.resolve()] if named else [Path.cwd(), *Path.cwd().parents]
    for folder in candidates:
        if (folder / "openstation.yaml").exists():
            return folder
    where = f"in {named}" if named else "in this folder or above it"
    raise StationError(
        f"There is no openstation.yaml {where}. Name one with -w, or make one with `openstation init`."
    )


def print_json(value: object) -> None:
    print(json_text(value), flush=True)


def json_text(value: object) -> str:
    """Return a value as JSON. It is all ASCII, so that no locale or terminal can trip on it."""
    return json.dumps(value, default=_as_text)


def _as_text(value: object) -> str:
    return value.isoformat() if isinstance(value, date) else str(value)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print rows as a table.

    Cells are plain text: neither markup nor terminal escapes in them have any effect.
    """
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from bot.domain.text import printable

    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable("" if cell is None else str(cell))) for cell in row))
    console = Console(emoji=False, highlight=False)  # Both are slow to set up, and cells have neither.
    if not console.is_terminal:
        console.width = 10_000  # A pipe wants one line for each row.
    console.print(table)

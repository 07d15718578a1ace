"""`openstation check`."""

from dataclasses import asdict
from pathlib import Path

import typer

from bot.cli.common import AsJson, print_json, workspace_root
from bot.domain.errors import StationError

app = typer.Typer()


@app.command()
def check(context: typer.Context, as_json: AsJson = False) -> None:
    """Load everything, and report every problem. Exits 1 if any is an error."""
    from bot.workspace.loader import survey

    try:
        root = workspace_root(context)
    except StationError:
        root = context.find_root().obj or Path()  # The loader reports a missing manifest like any problem.
    found = survey(root)
    if as_json:
        print_json({"problems": [asdict(problem) for problem in found.problems]})
    else:
        for problem in found.problems:
            print(problem)
        counts = f"{_count(len(found.errors), 'error')}, {_count(len(found.workspace.warnings), 'warning')}."
        print(counts if found.problems else "No problems.")
    raise typer.Exit(1 if found.errors else 0)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"

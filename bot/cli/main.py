"""`openstation [WORKSPACE] COMMAND`."""

import io
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Annotated

import typer

from bot.cli import (
    agents,
    audit,
    backup,
    check,
    connect,
    daemons,
    dev,
    doctor,
    explain,
    init,
    notes,
    people,
    run,
    serve,
    tasks,
    test,
    usage,
    why,
)
from bot.domain.errors import StationError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for module in (init, dev, run, serve, check, explain, test, doctor, why, usage, audit, backup):
    app.add_typer(module.app)
app.add_typer(agents.app, name="agents", no_args_is_help=True)
app.add_typer(tasks.app, name="tasks", no_args_is_help=True)
app.add_typer(daemons.app, name="daemons", no_args_is_help=True)
app.add_typer(connect.app, name="connect", no_args_is_help=True)
app.add_typer(people.app, name="people", no_args_is_help=True)
app.add_typer(notes.app, name="notes", no_args_is_help=True)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"openstation {version('openstation')}")
        raise typer.Exit


@app.callback()
def options(
    context: typer.Context,
    workspace: Annotated[
        Path | None,
        typer.Option(
            "--workspace", "-w", help="The workspace's folder, which may also come before the command."
        ),
    ] = None,
    _: Annotated[
        bool, typer.Option("--version", is_eager=True, callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Ordinary Claude Code agents in Slack, Discord and the terminal."""
    context.obj = workspace


def hoist_workspace(words: list[str], commands: Collection[str]) -> list[str]:
    """Turn a leading folder, or a `-w` after the command, into the top-level option."""
    if words and words[0] not in commands and (Path(words[0]).is_dir() or "/" in words[0]):
        return ["-w", *words]
    for at, word in enumerate(words[: words.index("--")] if "--" in words else words):
        if word in ("-w", "--workspace") and at + 1 < len(words):
            return [*words[at : at + 2], *words[:at], *words[at + 2 :]]
        if word.startswith("--workspace="):
            return [word, *words[:at], *words[at + 1 :]]
    return words


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The locale may have no letter for someone's name.
    command = typer.main.get_group(app)
    try:
        command.main(hoist_workspace(sys.argv[1:], command.commands), prog_name="openstation")
    except StationError as error:
        sys.exit(str(error))

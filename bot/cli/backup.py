"""`openstation backup` and `restore`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.common import AsJson, print_json, workspace_root
from bot.domain.errors import StationError
from bot.domain.text import printable

if TYPE_CHECKING:
    from sqlalchemy import URL

app = typer.Typer()


@app.command()
def backup(
    context: typer.Context,
    file: Annotated[
        Path | None, typer.Argument(help="A file or a folder. Default: .openstation/state/backups/")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Save the database, every space and the notes' history. The station may be serving."""
    from bot.app.backup.saving import back_up

    root = workspace_root(context)
    with _database(root, failure="No backup was made") as url:
        saved = back_up(root, url, file)
    if as_json:
        print_json({"file": saved.file, "files": saved.files, "leftOut": saved.left_out})
        return
    print(f"Saved the database and {saved.files} file(s) in {saved.file}")
    for name in saved.left_out:
        print(f"Left out, as a link, a secret or no readable file: {printable(name)}")


@app.command()
def restore(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="A file that `backup` made.")],
    resume: Annotated[
        bool,
        typer.Option("--resume", help="No station has run since the backup: finish its work, and catch up."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Replace the database and every space with a backup's. Stop the station first."""
    from bot.app.backup import restoring

    root = workspace_root(context)
    with _database(root, failure="Nothing was restored") as url:
        restored = restoring.restore(root, url, file, resume=resume)
    if as_json:
        print_json({"kept": restored.kept, "keptSchema": restored.kept_schema, "stopped": restored.stopped})
        return
    also = f", and in the database's schema {restored.kept_schema}" if restored.kept_schema else ""
    print(f"Restored. What was here before is kept in {restored.kept}{also}.")
    if restored.stopped:
        print(
            f"{restored.stopped} unfinished task(s) were stopped, as they may have been answered since. "
            "If no station has run since the backup, restore again with --resume."
        )


@contextmanager
def _database(root: Path, *, failure: str) -> Iterator["URL"]:
    from sqlalchemy.exc import DBAPIError

    from bot.store.connection import database_url, trouble
    from bot.workspace import read_environment

    url = database_url(root, read_environment(root))
    try:
        yield url
    except DBAPIError as error:
        raise StationError(f"{failure}. {trouble(url, error)}") from error
    except OSError as error:
        raise StationError(f"{failure}: {error}") from error

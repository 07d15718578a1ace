"""`openstation init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def init(
    context: typer.Context,
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="By default, the current folder.")
    ] = None,
) -> None:
    """Write a working workspace. Files that are already there are kept."""
    from bot.authoring.init import init_workspace, template_files, unignored

    folder = folder or context.find_root().obj or Path()
    written = init_workspace(folder)
    for name in template_files():
        print(f"{'wrote' if name in written else 'kept '} {name}")
    if missing := unignored(folder):
        print("\nYour .gitignore was kept. To keep secrets and notes out of git, add:", *missing, sep="\n  ")
    steps = [] if folder == Path() else [f"cd {shlex.quote(str(folder))}"]
    if not (folder / ".env").exists():
        steps.append("cp .env.example .env    # then put your ANTHROPIC_API_KEY in it")
    print("\nNext:", *steps, "openstation dev", sep="\n  ")

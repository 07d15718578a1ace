"""`openstation connect`."""

import typer

app = typer.Typer()

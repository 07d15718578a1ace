"""`openstation why`."""

import typer

app = typer.Typer()

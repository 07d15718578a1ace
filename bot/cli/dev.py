"""`openstation dev`."""

import asyncio
import logging
import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.common import AgentName, workspace_root

if TYPE_CHECKING:
    from bot.app.setup import Setup
    from bot.domain.signals import Author

app = typer.Typer()


@app.command()
def dev(
    context: typer.Context,
    agent: AgentName = None,
    role: Annotated[
        str, typer.Option("--as", help="Your role, and the profile for whoever has no other.")
    ] = "member",
    person: Annotated[str | None, typer.Option(help="Speak as this person from people.yaml.")] = None,
    channel: Annotated[str, typer.Option(help="Speak as if in this channel.")] = "repl",
) -> None:
    """Talk to an agent in the terminal. Piped input is one message a line."""
    from bot.app.logs import start_logging
    from bot.app.setup import Setup
    from bot.policy.selection import select
    from bot.turns.standing import keyboard_author
    from bot.workspace import load, read_environment

    workspace = load(workspace_root(context))
    selection = select(workspace, agent=agent, channel="repl", fallback_profile=role, only=[channel])
    setup = Setup(workspace, selection, read_environment(workspace.root))
    author = keyboard_author(workspace, role=role, person=person, login=os.environ.get("USER") or "you")
    start_logging(setup.secrets, level=logging.WARNING, as_json=False)
    asyncio.run(_run(setup, channel, author))


async def _run(setup: "Setup", channel: str, author: "Author") -> None:
    from bot.app.dev import converse
    from bot.app.running import running
    from bot.app.termination import until_signalled
    from bot.connectors.terminal.connector import Screen
    from bot.connectors.terminal.interactive import InteractiveScreen
    from bot.connectors.terminal.pipe import PipeScreen
    from bot.workspace.model import STATE

    async with running(setup, drain_seconds=0) as live:
        for warning in live.warnings():
            print(warning, file=sys.stderr)
        screen: Screen = PipeScreen()
        if sys.stdin.isatty():
            print(f"{setup.selection.agent} in {channel}. /help lists commands, and Ctrl-D leaves.\n")
            screen = InteractiveScreen(author.name, setup.workspace.root / STATE / "repl-history")
        await until_signalled(converse(live, channel, author, screen))

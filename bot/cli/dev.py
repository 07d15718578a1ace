"""`openstation dev`: talks to an agent in the terminal."""

import sys

import typer

from bot.cli.common import AgentName
from bot.cli.keyboard import Channel, Keyboard, Person, Role
from bot.domain.terminal import REPL_CHANNEL

app = typer.Typer()


@app.command()
def dev(
    context: typer.Context,
    agent: AgentName = None,
    role: Role = "member",
    person: Person = None,
    channel: Channel = REPL_CHANNEL,
) -> None:
    """Talk to an agent in the terminal. Piped input is one message a line."""
    keyboard = Keyboard.of(context, agent, channel=channel, role=role, person=person)
    if sys.stdin.isatty():
        print(f"{keyboard.setup.selection.agent} in {channel}. /help lists commands, and Ctrl-D leaves.")

    from bot.app.dev import converse

    keyboard.run(lambda live: converse(live, channel, keyboard.author, keyboard.screen()))

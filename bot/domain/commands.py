"""The chat commands, for whatever lists them: `!help`, completion and Discord's slash commands."""

from typing import NamedTuple


class Command(NamedTuple):
    name: str
    argument: str | None
    summary: str


COMMANDS = (
    Command("help", None, "List these commands"),
    Command("note", "text", "File a note in this space"),
    Command("search", "words", "Search this space's notes"),
    Command("stop", None, "Stop what the agent is doing here"),
    Command("new", None, "Start this conversation afresh"),
    Command("status", None, "Show what the agent is doing here"),
    Command("whoami", None, "Show your id, your roles and what you get here"),
)

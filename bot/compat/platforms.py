"""The released tables of platforms, tools and commands, rebuilt from the built-in declarations."""

from typing import NamedTuple

from bot.authoring.connect.wiring import crowd_of
from bot.workspace.extensions import BUILT_IN
from bot.workspace.rules import station_tools


class Command(NamedTuple):
    name: str
    argument: str | None
    summary: str


_REMOTE = BUILT_IN.remote_platforms

COMMANDS = tuple(Command(each.name, each.argument, each.summary) for each in BUILT_IN.commands.values())
STATION_TOOLS = station_tools()
PLATFORMS = tuple(_REMOTE)
PLACES = {name: (each.places.pattern, each.places.description) for name, each in _REMOTE.items()}
IDS = {name: (each.ids.pattern, each.ids.description) for name, each in _REMOTE.items()}
GROUPS = {name: tuple(each.groups) for name, each in _REMOTE.items()}
CROWDS = {name: crowd_of(_REMOTE[name]) for name in ("slack", "discord")}


def canonical(platform: str, id: str) -> str:
    return _REMOTE[platform].canonical(id) if platform in _REMOTE else id

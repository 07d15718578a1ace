"""Declares the terminal as a platform."""

from typing import TYPE_CHECKING

from bot.domain.errors import StationError
from bot.domain.plugins import PlatformContext, PlatformSpec, Plugin
from bot.policy.places import REPL

if TYPE_CHECKING:
    from bot.domain.connector import Connector


def _connect(context: PlatformContext) -> "Connector":
    """Refuse to make a connector, by raising `StationError`.

    The terminal's connector needs a screen and a speaker, which only the command that opens it has.
    """
    raise StationError("The terminal cannot be served. Run `openstation dev`.")


plugin = Plugin(platforms=(PlatformSpec(REPL, _connect, title="the terminal", groups=(), attended=True),))

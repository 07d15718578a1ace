"""The terminal as a connector, so that `dev` takes the same path as `serve`."""

from bot.connectors.terminal.connector import TerminalConnector

__all__ = ["TerminalConnector"]

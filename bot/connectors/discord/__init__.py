"""Discord, through discord.py. Start reading at `connector.py`."""

from bot.connectors.discord.connector import DiscordConnector

__all__ = ["DiscordConnector"]

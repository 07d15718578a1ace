"""Linear: each issue is one conversation, and its team is the place."""

from bot.connectors.linear.connector import LinearConnector

__all__ = ["LinearConnector"]

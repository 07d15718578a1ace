"""Slack. Events come in through `events` and `signals`; parts go out through `posts`."""

from bot.connectors.slack.connector import SlackConnector

__all__ = ["SlackConnector"]

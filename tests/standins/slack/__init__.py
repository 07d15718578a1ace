"""A Slack on loopback: the Web API, Socket Mode and signed HTTP events, with Slack's limits and scopes."""

from tests.standins.slack.standin import SlackStandIn

__all__ = ["SlackStandIn"]

"""Discord on loopback: the REST API, the gateway and the file host, with Discord's limits."""

from tests.standins.discord.standin import DiscordStandIn

__all__ = ["DiscordStandIn"]

"""The released methods of the engine's and the connectors' classes that have since been renamed."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # Importing them would load every platform's SDK for the sake of one.
    from discord.abc import Snowflake

    from bot.connectors.discord.directory import Directory, Location, Membership
    from bot.connectors.slack.rate_budget import RateBudget
    from bot.engine.calls import Calls
    from bot.engine.contract import CallResult


def expect(self: "Calls", id: str, fate: "CallResult") -> None:
    self.on_error(id, fate)


def spare(self: "RateBudget", *, keeping: int = 0) -> bool:
    return self.try_spend(keeping=keeping)


async def standing(self: "Directory", person: "Snowflake", location: "Location") -> "Membership":
    return await self.membership(person, location)

"""`serve`: every platform that the manifest names, each on its own feet."""

import asyncio
import logging

from bot.app.running import Running
from bot.app.setup import Setup
from bot.domain.clock import back_off
from bot.domain.connector import Connector
from bot.domain.errors import DeliveryError, StationError
from bot.domain.signals import BotId
from bot.policy.selection import Selection

log = logging.getLogger(__name__)


class BotTaken(StationError):
    """Two agents would each answer some of one bot's messages."""


def connectors_for(setup: Setup) -> list[Connector]:
    """A connector runs when a channel names its platform. Only then is its library imported."""
    manifest, only = setup.workspace.manifest, setup.selection.only
    served = [channel for name, channel in manifest.channels.items() if not only or name in only]
    connectors: list[Connector] = []
    if any(channel.slack for channel in served):
        from bot.connectors.slack import SlackConnector

        connectors.append(SlackConnector(manifest.slack, setup.environ))
    if any(channel.discord for channel in served):
        from bot.connectors.discord import DiscordConnector

        connectors.append(DiscordConnector(manifest.discord, setup.environ))
    if repos := [repo for channel in served for repo in channel.github]:
        from bot.connectors.github import GitHubConnector

        connectors.append(GitHubConnector(manifest.github, setup.environ, repos))
    if any(channel.linear for channel in served):
        from bot.connectors.linear import LinearConnector

        connectors.append(LinearConnector(manifest.linear, setup.environ))
    return connectors


async def serve(live: Running) -> None:
    """Runs until cancelled. Raises `StationError` once no connector is left that could work."""
    connectors = live.connectors
    failures: list[StationError] = []
    for each in asyncio.as_completed([live.start(_attend(live, connector)) for connector in connectors]):
        failures.append(failure := await each)
        if isinstance(failure, BotTaken) or len(failures) == len(connectors):
            raise StationError("\n".join(map(str, failures)))
        log.error("%s The other platforms are still served.", failure)
    await asyncio.Future()


async def _attend(live: Running, connector: Connector) -> StationError:
    try:
        bot = await _open(connector)
        await _claim(live, bot)
        intake = await live.plug_in(connector, bot)
        log.info("%s answers as %s.", _label(live.station.selection), bot)
        try:
            await connector.listen(intake)
        finally:
            intake.disconnected()
    except StationError as error:
        return error
    return StationError(f"The {connector.platform} connector has stopped. Restart the station.")


async def _open(connector: Connector) -> BotId:
    failures = 0
    while True:
        try:
            return await connector.open()
        except DeliveryError as error:
            failures += 1
            wait = error.retry_after or back_off(failures, first=1, longest=60)
            log.warning("%s is out of reach (%s). Trying again in %.0f s.", connector.platform, error, wait)
            await asyncio.sleep(wait)


async def _claim(live: Running, bot: BotId) -> None:
    ours = _label(live.station.selection)
    if theirs := await live.presence.claim(bot, ours):
        raise BotTaken(
            f"{theirs} already answers as {bot}, so {ours} cannot. To put several agents behind one bot, "
            "run one process with --route; or give this agent a bot token of its own with --env-file."
        )


def _label(selection: Selection) -> str:
    return f"{selection.agent} (--route)" if selection.route else selection.agent

"""Shows that a message is being worked on, with a reaction."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from slack_sdk.web.async_client import AsyncWebClient

from bot.connectors.background import Background
from bot.connectors.slack import ids
from bot.connectors.slack.api import once, retry_rate_limited
from bot.connectors.slack.rate_budget import RateBudget
from bot.domain.errors import DeliveryError
from bot.domain.signals import MessageId

log = logging.getLogger(__name__)

REACTION = "eyes"
GIVE_WAY_SECONDS = 0.1  # Too short to notice, and enough for the prompt to go first.
LINGER_SECONDS = 0.15  # The answer is stored and posted meanwhile.


class Progress:
    """Adds the reaction, and takes it off again."""

    def __init__(self, web: AsyncWebClient) -> None:
        self._web = web
        self._background = Background()
        self._removals = RateBudget(20)  # Slack lets us add more than we could take off again.

    @asynccontextmanager
    async def working(self, message: MessageId) -> AsyncIterator[None]:
        done = asyncio.Event()
        if self._removals.try_spend():
            self._background.start(self._react(message, done))
        try:
            yield
        finally:
            done.set()

    async def close(self) -> None:
        await self._background.stop(grace=1)

    async def _react(self, message: MessageId, done: asyncio.Event) -> None:
        channel, ts = ids.parse_message(message)
        await asyncio.sleep(GIVE_WAY_SECONDS)
        # It may be there despite an error: the response was lost, or a killed process left it.
        with suppress(DeliveryError):
            await once(self._web.reactions_add(channel=channel, timestamp=ts, name=REACTION))
        await done.wait()
        await asyncio.sleep(LINGER_SECONDS)
        try:
            await retry_rate_limited(self._web.reactions_remove, channel=channel, timestamp=ts, name=REACTION)
        except DeliveryError as error:
            log.debug("Could not take the reaction off %s. %s", message, error)

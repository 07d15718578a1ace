"""Showing that a message is being worked on: a reaction, or typing where the bot may not react."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from bot.connectors.background import Background
from bot.connectors.discord.client import Client
from bot.connectors.discord.errors import DiscordRefusal, attempt
from bot.connectors.discord.ids import Posted
from bot.domain.errors import DeliveryError
from bot.domain.signals import MessageId

log = logging.getLogger(__name__)

REACTION = "👀"
TYPING_SECONDS = 8  # Discord shows it for ten.


class Progress:
    """Marks a message while it is being worked on."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._background = Background()

    @asynccontextmanager
    async def working(self, message: MessageId) -> AsyncIterator[None]:
        done = asyncio.Event()
        self._background.start(self._show(message, done))
        try:
            yield
        finally:
            done.set()

    async def close(self) -> None:
        await self._background.stop(grace=1)  # Time to take the last reactions back.

    async def _show(self, message: MessageId, done: asyncio.Event) -> None:
        posted = Posted.parse(message)
        try:
            try:
                await self._react(posted, done)
            except DiscordRefusal:
                await self._type(posted.channel, done)
        except DeliveryError as error:
            log.debug("%s", error)

    async def _react(self, posted: Posted, done: asyncio.Event) -> None:
        with attempt("react", "add_reactions", "read_message_history"):
            await self._client.http.add_reaction(*posted, REACTION)
            await done.wait()
            await self._client.http.remove_own_reaction(*posted, REACTION)

    async def _type(self, channel: int, done: asyncio.Event) -> None:
        while not done.is_set():
            with attempt("show typing", "send_messages"):
                await self._client.http.send_typing(channel)
            with suppress(TimeoutError):
                await asyncio.wait_for(done.wait(), TYPING_SECONDS)

"""From the gateway to the inbox, in order and without loss.

Discord takes no acknowledgement and never sends an event twice, so whatever fails here is tried again here.
One queue finds each message's conversation; then each conversation has a lane, and holds up no other.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Collection
from functools import partial
from typing import TypeVar

import discord

from bot.connectors.background import Background
from bot.connectors.discord.client import Client
from bot.connectors.discord.directory import Directory, Location
from bot.connectors.discord.errors import describe
from bot.connectors.discord.gateway import Gateway
from bot.connectors.discord.ids import Conversation
from bot.connectors.discord.interactions import Interactions, register_commands
from bot.connectors.discord.reader import Reader, conversation_of
from bot.domain.connector import Inbox
from bot.domain.errors import DeliveryError, Undeliverable
from bot.domain.plugins import ChatCommand
from bot.domain.signals import Signal

log = logging.getLogger(__name__)
T = TypeVar("T")

ACCEPTS_AT_ONCE = 8
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 10.0


class Listener:
    def __init__(
        self,
        client: Client,
        directory: Directory,
        inbox: Inbox,
        commands: Collection[ChatCommand] | None = None,
    ) -> None:
        self._client = client
        self._directory = directory
        self._inbox = inbox
        self._commands = commands
        self._arrivals: asyncio.Queue[discord.Message] = asyncio.Queue()
        self._lanes: dict[Conversation, deque[tuple[discord.Message, Location]]] = {}
        self._slots = asyncio.Semaphore(ACCEPTS_AT_ONCE)
        self._background = Background()
        self._socket_up = False
        self._lookups_stuck = 0
        self._flowing = False

    async def run(self, gateway_url: str) -> None:
        interactions = Interactions(self._client, self._directory, self._inbox, self._commands)
        answering = Background()
        self._client.handlers.update(
            message=self._arrive,
            interaction=lambda interaction: answering.start(interactions.answer(interaction)),
        )
        self._background.start(self._sort())
        self._background.start(register_commands(self._client, self._commands))
        try:
            await Gateway(self._client, gateway_url, self._socket_changed).run()
        finally:
            self._client.handlers.clear()
            await self._background.stop()
            await answering.stop(grace=1)  # History brings a message back, but not a press.

    def _arrive(self, message: discord.Message) -> None:
        if message.author.id != self._client.own_id:
            self._arrivals.put_nowait(message)

    async def _sort(self) -> None:
        while True:
            message = await self._arrivals.get()
            if location := await self._look_up(partial(self._directory.locate, message.channel)):
                conversation = conversation_of(message, location, self._client.own_id)
                if conversation not in self._lanes:
                    self._lanes[conversation] = deque()
                    self._background.start(self._drain(conversation))
                self._lanes[conversation].append((message, location))

    async def _drain(self, conversation: Conversation) -> None:
        lane = self._lanes[conversation]
        while lane:
            reader = Reader(self._client, self._directory)
            if signal := await self._look_up(partial(reader.signal, *lane.popleft())):
                await self._hand_over(signal)
        del self._lanes[conversation]

    async def _hand_over(self, signal: Signal) -> None:
        pause = FIRST_PAUSE
        while True:
            try:
                async with self._slots:
                    return await self._inbox.accept(signal)
            except Exception as error:
                log.warning(
                    "Could not store Discord message %s (%s); trying again.", signal.id, describe(error)
                )
            await asyncio.sleep(pause)
            pause = min(pause * 2, LONGEST_PAUSE)

    async def _look_up(self, ask: Callable[[], Awaitable[T]]) -> T | None:
        """Wait out an outage of Discord's API. None if the message can never be read."""
        pause = FIRST_PAUSE
        stuck = False
        try:
            while True:
                try:
                    return await ask()
                except Undeliverable as error:
                    log.warning("Passing over a Discord message. %s", error)
                    return None
                except DeliveryError as error:
                    log.warning("%s Trying again.", error)
                    if not stuck:
                        stuck = True
                        self._count_stuck(+1)
                    await asyncio.sleep(error.retry_after or pause)
                    pause = min(pause * 2, LONGEST_PAUSE)
        except Exception:
            log.exception("Passing over a Discord message that could not be read.")
            return None
        finally:
            if stuck:
                self._count_stuck(-1)

    def _count_stuck(self, change: int) -> None:
        self._lookups_stuck += change
        self._report()

    def _socket_changed(self, up: bool) -> None:
        self._socket_up = up
        self._report()

    def _report(self) -> None:
        """Messages held only in memory count as a gap, so that a later process would fetch them again."""
        flowing = self._socket_up and not self._lookups_stuck
        if flowing != self._flowing:
            self._flowing = flowing
            (self._inbox.connected if flowing else self._inbox.disconnected)()

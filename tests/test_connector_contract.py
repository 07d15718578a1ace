"""The built-in chat connectors pass the suite that plugins are given."""

import asyncio
import io

import pytest

from bot.api.testing import ConnectorContract
from bot.connectors.discord import DiscordConnector
from bot.connectors.slack import SlackConnector
from bot.connectors.terminal import TerminalConnector
from bot.connectors.terminal.pipe import PipeScreen
from bot.domain.signals import Author
from bot.workspace.manifest import Discord, Slack
from tests.standins.discord import DiscordStandIn
from tests.standins.slack import SlackStandIn


class InChat:
    """Maya, in one thread of a channel."""

    name = "maya"

    def __init__(self, chat, connector):
        self.chat, self.connector, self.thread = chat, connector, None
        chat.add_user("maya")
        self.channel = chat.add_channel("eng")

    async def tell(self, text):
        message = await self.chat.say("maya", self.channel, f"@notes {text}", thread=self.thread)
        self.thread = self.thread or message.id

    async def approve(self):
        await self.chat.press("maya", next(each for each in self.chat.messages if each.buttons), "Approve")

    async def seen(self):
        return "\n".join(
            each.text for each in self.chat.messages if each.author == "notes" and each.thread == self.thread
        )


class AtKeyboard(PipeScreen):
    """Maya, at a terminal."""

    name = "maya"

    def __init__(self):
        super().__init__(output := io.StringIO())
        self._printed, self._typed, self._answer = output, asyncio.Queue(), asyncio.Event()
        self.is_answered = True
        self._is_reading = asyncio.Event()
        self.connector = TerminalConnector("repl:seat", "repl", Author("maya", "maya"), self, self._settled)

    async def read(self):
        self._is_reading.set()
        return await self._typed.get()

    async def approves(self, card):
        self._printed.write(card.call)
        return await self._answer.wait()

    async def tell(self, text):
        await self._is_reading.wait()
        self._typed.put_nowait(text)

    async def approve(self):
        self._answer.set()

    async def seen(self):
        return self._printed.getvalue()

    async def _settled(self, thread):
        if self._is_reading.is_set() and not self.is_answered:
            await asyncio.Future()


class TestSlack(ConnectorContract):
    @pytest.fixture
    async def user(self):
        async with SlackStandIn() as chat:
            yield InChat(chat, SlackConnector(Slack(**chat.settings), chat.env))


class TestDiscord(ConnectorContract):
    @pytest.fixture
    async def user(self):
        async with DiscordStandIn() as chat:
            yield InChat(chat, DiscordConnector(Discord(**chat.settings), chat.env))


class TestTerminal(ConnectorContract):
    @pytest.fixture
    async def user(self):
        return AtKeyboard()

    async def test_a_card_shows_its_call_and_the_press_comes_back_with_who_and_where(self, user):
        user.is_answered = False  # A terminal asks about cards only while it waits for an answer.
        await super().test_a_card_shows_its_call_and_the_press_comes_back_with_who_and_where(user)

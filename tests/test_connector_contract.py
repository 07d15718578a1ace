"""What the station relies on of every connector that people chat through."""

import asyncio
import io
from contextlib import AsyncExitStack

import pytest

from bot.connectors.discord import DiscordConnector
from bot.connectors.slack import SlackConnector
from bot.connectors.terminal import TerminalConnector
from bot.connectors.terminal.pipe import PipeScreen
from bot.domain.posts import Card, Part
from bot.domain.signals import Addressee, Author
from bot.workspace.manifest import Discord, Slack
from tests.standins.discord import DiscordStandIn
from tests.standins.slack import SlackStandIn
from tests.support import until


class Inbox:
    def __init__(self):
        self.signals, self.presses, self.is_connected = [], [], False

    async def accept(self, signal):
        self.signals.append(signal)

    async def press(self, press):
        self.presses.append(press)
        return "Noted."

    def connected(self):
        self.is_connected = True

    def disconnected(self):
        self.is_connected = False


class InChat:
    """Maya, in one thread of a channel."""

    def __init__(self, chat, connector):
        self.chat, self.connector, self.thread = chat, connector, None
        chat.add_user("maya")
        self.channel = chat.add_channel("eng")

    async def type(self, text):
        message = await self.chat.say("maya", self.channel, f"@notes {text}", thread=self.thread)
        self.thread = self.thread or message.id

    async def approve(self):
        await self.chat.press("maya", next(each for each in self.chat.messages if each.buttons), "Approve")

    @property
    def seen(self):
        return "\n".join(
            each.text for each in self.chat.messages if each.author == "notes" and each.thread == self.thread
        )


class AtKeyboard(PipeScreen):
    """Maya, at a terminal."""

    def __init__(self):
        super().__init__(output := io.StringIO())
        self._printed, self._typed, self._answer = output, asyncio.Queue(), asyncio.Event()
        self.is_reading, self.is_settled = asyncio.Event(), asyncio.Event()
        self.is_settled.set()
        self.connector = TerminalConnector(
            "repl:seat", "repl", Author("maya", "maya"), self, lambda _: self.is_settled.wait()
        )

    async def read(self):
        self.is_reading.set()
        return await self._typed.get()

    async def approves(self, card):
        self._printed.write(card.call)
        return await self._answer.wait()

    async def type(self, text):
        self._typed.put_nowait(text)

    async def approve(self):
        self._answer.set()

    @property
    def seen(self):
        return self._printed.getvalue()


@pytest.fixture(params=["slack", "discord", "repl"])
async def maya(request):
    async with AsyncExitStack() as stack:
        if request.param == "slack":
            chat = await stack.enter_async_context(SlackStandIn())
            maya = InChat(chat, SlackConnector(Slack(**chat.settings), chat.env))
        elif request.param == "discord":
            chat = await stack.enter_async_context(DiscordStandIn())
            maya = InChat(chat, DiscordConnector(Discord(**chat.settings), chat.env))
        else:
            maya = AtKeyboard()
        stack.push_async_callback(maya.connector.close)
        maya.bot, maya.inbox = await maya.connector.open(), Inbox()
        maya.listening = asyncio.create_task(maya.connector.listen(maya.inbox))
        await until(lambda: maya.inbox.is_connected)
        if isinstance(maya, AtKeyboard):
            await maya.is_reading.wait()
        yield maya
        maya.listening.cancel()
        await asyncio.wait([maya.listening])
        assert maya.listening.cancelled()


async def heard(maya, text):
    await maya.type(text)
    return await until(lambda: next((each for each in maya.inbox.signals if each.text == text), None))


async def test_it_names_its_bot_by_platform_and_the_same_each_time(maya):
    assert maya.bot.startswith(f"{maya.connector.platform}:")
    assert await maya.connector.open() == maya.bot


async def test_what_is_said_arrives_as_typed_with_its_author_in_one_thread(maya):
    first, second = await heard(maya, "is 1 < 2 && naïve 日本語 ok?"), await heard(maya, "and this?")

    assert (first.author.name, first.addressee, first.place.platform) == (
        "maya",
        Addressee.BOT,
        maya.connector.platform,
    )
    assert (first.thread, first.place) == (second.thread, second.place)
    assert first.id != second.id
    assert first.at.tzinfo
    assert first.at <= second.at


async def test_a_long_answer_is_shown_whole_and_in_order_and_is_not_heard_back(maya):
    question = await heard(maya, "tell me all")
    words = [f"word{number}" for number in range(1500)]

    texts = maya.connector.split(" ".join(words))
    sent = [
        await maya.connector.send(Part(question.thread, f"key-{at}", text)) for at, text in enumerate(texts)
    ]
    await heard(maya, "thanks")

    assert maya.seen.split() == words
    assert len(set(sent)) == len(sent)
    assert {each.text for each in maya.inbox.signals} == {"tell me all", "thanks"}


async def test_nothing_to_say_makes_no_message(maya):
    assert list(maya.connector.split(" \n")) == []


async def test_a_card_shows_its_call_and_the_press_comes_back_with_who_and_where(maya):
    if isinstance(maya, AtKeyboard):
        maya.is_settled.clear()
    question = await heard(maya, "clean up")
    card = Card("approval-1", "maya", "Bash", '{"command": "rm -rf *_old"}')

    await maya.connector.send(Part(question.thread, "key", card=card))
    await until(lambda: "rm -rf *_old" in maya.seen)
    await maya.approve()

    [press] = await until(lambda: maya.inbox.presses)
    assert (press.approval, press.approved) == ("approval-1", True)
    assert (press.author.id, press.place.id) == (question.author.id, question.place.id)

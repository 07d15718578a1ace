"""A message that always raises is set aside and logged, and everything else goes on."""

import pytest

from bot.connectors.discord import listener, reader
from bot.domain.errors import DeliveryError
from tests.discord_connector.harness import ago
from tests.standins.discord import payloads
from tests.support import until


def texts(signals):
    return [signal.text for signal in signals]


@pytest.fixture(params=["the library", "sorting", "reading"])
def broken(request, monkeypatch):
    """Makes each message that says `bad` fail at one stage."""
    payload, conversation_of, visible_text = payloads.message, reader.conversation_of, reader.visible_text

    def without_a_type(*args, **more):
        made = payload(*args, **more)
        if made["content"] == "bad":
            del made["type"]
        return made

    def failing(function):
        return lambda message, *more: 1 / 0 if message.content == "bad" else function(message, *more)

    if request.param == "the library":
        monkeypatch.setattr(payloads, "message", without_a_type)
    elif request.param == "sorting":
        for module in (listener, reader):
            monkeypatch.setattr(module, "conversation_of", failing(conversation_of))
    else:
        monkeypatch.setattr(reader, "visible_text", failing(visible_text))


async def test_one_that_cannot_be_read_is_left_out_live_and_from_history(chat, eng, bot, broken, caplog):
    first = await chat.say("maya", eng, "one")
    await chat.say("maya", eng, "two", thread=first.id)
    bad = await chat.say("maya", eng, "bad", thread=first.id)
    last = await bot.hears("maya", eng, "three", thread=first.id)

    assert texts(bot.inbox.signals) == ["one", "two", "three"]
    assert bot.inbox.changes == ["connected"]
    assert texts(await bot.missed(ago(minutes=1))) == ["one", "two", "three"]
    assert texts(await bot.connector.earlier(last, 10)) == ["one", "two"]
    assert caplog.text.count(f"{bad.id} is set aside") == 3


async def test_one_that_the_inbox_never_takes_is_left_to_a_catch_up(chat, eng, bot, caplog, monkeypatch):
    monkeypatch.setattr(listener, "FIRST_PAUSE", 0)
    store = bot.inbox.accept
    bot.inbox.accept = lambda signal: 1 / 0 if signal.text == "bad" else store(signal)

    bad = await chat.say("maya", eng, "bad")
    await bot.hears("maya", eng, "next", thread=bad.id)

    assert texts(bot.inbox.signals) == ["next"]
    assert f"{bad.id} is set aside" in caplog.text
    assert bot.inbox.changes == ["connected", "connected"]


@pytest.mark.parametrize("outage", [DeliveryError, OSError])
async def test_an_outage_of_the_inbox_outlasts_those_tries(chat, eng, bot, monkeypatch, outage):
    monkeypatch.setattr(listener, "FIRST_PAUSE", 0)
    store, failures = bot.inbox.accept, []

    async def accept(signal):
        if len(failures) < 3 * listener.ACCEPT_TRIES:
            failures.append(signal)
            raise outage("The database is away.")
        await store(signal)

    bot.inbox.accept = accept
    await chat.say("maya", eng, "kept")

    assert texts(await until(lambda: bot.inbox.signals)) == ["kept"]

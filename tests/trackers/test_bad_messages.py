"""A comment or an issue that always raises is set aside and logged, and everything else goes on."""

import re

import pytest

from bot.connectors.trackers.mentions import addressed
from tests.trackers.rig import ago


def texts(signals):
    return [signal.text for signal in signals]


@pytest.fixture
def broken(tracker, monkeypatch):
    """Makes whatever says `bad` fail as it is read."""
    monkeypatch.setattr(
        f"bot.connectors.{tracker.platform}.signals.addressed",
        lambda text, me: 1 / 0 if "bad" in text else addressed(text, me),
    )


async def test_a_comment_that_cannot_be_read_is_left_out_live_and_from_history(tracker, bot, broken, caplog):
    issue = await tracker.open_issue("sam", at=ago(hours=1))
    for minute, text in enumerate(["one", "bad", "two"]):
        await tracker.say("maya", issue, text, at=ago(minutes=9 - minute))

    assert texts(bot.messages) == ["one", "two"]
    assert texts(await bot.missed()) == ["one", "two"]
    assert texts(await bot.connector.earlier(bot.messages[-1], 10))[1:] == ["one"]
    assert len([each for each in caplog.messages if re.search(r"\d.* is set aside", each)]) == 3


async def test_an_issue_that_cannot_be_read_hides_no_other_and_none_of_its_comments(tracker, bot, broken):
    issue = await tracker.open_issue("sam", "@notes bad", at=ago(minutes=9))
    await tracker.open_issue("sam", "@notes fine", at=ago(minutes=8))
    for minute, text in enumerate(["one", "two"]):
        await tracker.say("maya", issue, text, at=ago(minutes=7 - minute))

    assert [text.split()[-1] for text in texts(await bot.missed())] == ["fine", "one", "two"]
    assert texts(await bot.connector.earlier(bot.messages[-1], 10)) == ["one"]


async def test_one_that_the_inbox_never_takes_is_logged_with_its_id(tracker, bot, caplog):
    store, refused = bot.accept, []

    async def accept(signal):
        if signal.text == "bad":
            refused.append(signal.id)
            raise ValueError
        await store(signal)

    bot.accept = accept
    issue = await tracker.open_issue("sam")
    for text in ("bad", "next"):
        await tracker.say("maya", issue, text)

    assert texts(bot.messages) == ["next"]
    assert f"{refused[0]} is set aside" in caplog.text

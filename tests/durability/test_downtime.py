"""What is said while nobody listens is fetched from history."""

from datetime import timedelta
from unittest.mock import patch

import pytest
from discord.utils import time_snowflake

from bot.domain.clock import now
from bot.intake import catch_up
from bot.intake.inbox import BotInbox
from bot.store.tables import Bot, Disposition, Receipt, Turn
from tests.durability.support import caught_up, change, never
from tests.station.harness import on_both
from tests.store.databases import on_both_databases
from tests.support import until


async def said_long_ago(station, text, *, hours):
    chat, channel, then = station.chat, station.channels["eng"], now() - timedelta(hours=hours)
    if chat.platform == "discord":
        await chat.say("maya", channel, text, id=str(time_snowflake(then)))
        return
    with patch.object(chat.world, "new_ts", lambda: f"{then.timestamp():.6f}"):
        await chat.say("maya", channel, text)


@on_both
@pytest.mark.parametrize(
    "database, gap", [("sqlite", "downtime"), ("postgres", "lost gateway")], indirect=["database"]
)
async def test_a_dm_a_mention_and_a_follow_up_are_answered_afterwards(station, claude, gap):
    await station.start()
    earlier = await station.maya.says("@notes !help")
    await station.maya.says("@notes hello", earlier)

    await (station.stop() if gap == "downtime" else station.chat.disconnect())
    assert not station.chat.listening
    dm = await station.noor.begins("first of two", "dm")
    await station.noor.begins("second of two", "dm")
    mention = await station.ada.begins("@notes are you there?")
    await station.maya.begins("a follow-up", earlier)
    if gap == "downtime":
        await station.start()
    await station.settled()
    await station.restart()  # The same stretch is read again, and nothing comes of it.
    await station.maya.says("@notes !help")

    assert (dm.replies, mention.replies, earlier.replies[1:]) == (["Done."], ["Done."], ["Done.", "Done."])
    [asked] = [request.last for request in claude.requests if "of two" in request.last]
    assert asked.index("first of two") < asked.index("second of two")


@on_both
async def test_history_is_read_page_by_page(station):
    station.chat.page_size = 40  # Discord's is 100 in any case.
    await station.start()
    await station.stop()
    first = await station.maya.begins("@notes !help")
    for number in range(110):
        await station.chat.say("noor", station.channels["eng"], f"chatter {number}")
    last = await station.maya.begins("@notes !help")

    await station.start()
    await station.settled()

    assert (len(first.replies), len(last.replies)) == (1, 1)


@on_both
async def test_nothing_is_answered_from_before_the_first_start_or_the_limit(station):
    station.manifest["limits"] = {"catchUpHours": 2}
    await said_long_ago(station, "@notes !note too old", hours=3)
    await said_long_ago(station, "@notes !note recent", hours=1)
    await station.start()
    await caught_up(station)
    await station.stop()
    assert station.rows(Receipt) == []

    last_week = now() - timedelta(days=7)
    change(station, Bot, first_started=last_week, heard_until=last_week)
    await station.start()
    await until(lambda: station.rows(Bot, Bot.heard_until > last_week))

    assert list(station.notes_in("eng")) == ["recent.md"]


async def test_a_new_message_does_not_overtake_a_missed_one(station, claude, monkeypatch):
    monkeypatch.setattr(catch_up, "HEAD_START_SECONDS", 60)
    await station.start()
    await station.stop()
    dm = await station.maya.begins("missed", "dm")
    history = station.chat.hold("conversations.history")
    await station.start()
    await station.maya.begins("fresh", dm)
    await until(lambda: station.rows(Receipt))

    history.set()
    await station.settled()

    [request] = claude.requests
    assert request.last.index("missed") < request.last.index("fresh")


async def test_a_follow_up_that_overtakes_its_mention_is_judged_again(station, claude, monkeypatch):
    monkeypatch.setattr(catch_up, "MARK_SECONDS", 0.2)
    await station.start()
    await caught_up(station)
    feed, held = station.chat.feed, []
    with monkeypatch.context() as slow:
        slow.setattr(feed, "event", lambda event, **_: held.append(event))
        thread = await station.maya.begins("@notes first")
    await station.maya.begins("second", thread)
    await until(lambda: station.rows(Receipt, Receipt.disposition == Disposition.NOT_ADDRESSED))

    feed.event(held[0])

    await until(lambda: any("second" in request.transcript for request in claude.requests))


@pytest.mark.parametrize("platform", ["discord"])
async def test_a_failed_catch_up_is_tried_again(station, caplog):
    await station.start()
    await station.stop()
    thread = await station.maya.begins("@notes !help")
    station.chat.api.fail("history", "503")

    await station.start()
    await station.settled()

    assert "Catching up on discord failed" in caplog.text
    assert len(thread.replies) == 1


async def test_a_process_that_serves_one_channel_does_not_hide_the_others_gap(station, monkeypatch):
    monkeypatch.setattr(catch_up, "OVERLAP", timedelta(0))
    await station.start()
    await station.stop()
    missed = await station.maya.begins("@notes !help", "eng")
    served = await station.maya.begins("@notes !help", "help")
    await station.start(only=["help"])
    await until(lambda: served.replies)

    await station.restart()
    await station.settled()

    assert (len(missed.replies), len(served.replies)) == (1, 1)


async def test_a_platform_that_is_down_at_start_up_holds_up_no_other_and_joins_later(cluster):
    discord = cluster.discord
    discord.api.reachable = False
    await cluster.start()
    assert (await cluster.maya.says("@notes hello")).replies == ["Done."]
    assert not discord.listening

    discord.api.reachable = True
    await until(lambda: discord.listening)
    await discord.say("maya", cluster.eng["discord"], "@notes hello")

    await until(lambda: [each.text for each in discord.messages if each.author == "notes"] == ["Done."])


@on_both_databases
async def test_a_turn_that_is_running_when_a_platform_joins_is_left_alone(cluster, claude, caplog):
    claude.will(stalled := never())
    cluster.discord.api.reachable = False
    await cluster.start()
    thread = await cluster.maya.begins("@notes take your time")
    await until(lambda: claude.requests)

    cluster.discord.api.reachable = True
    await until(lambda: cluster.discord.listening)
    stalled.event.set()
    await cluster.settled()
    await cluster.maya.says("and again", thread)

    assert thread.replies == ["Done.", "Done."]
    assert [(turn.attempt, turn.crashes) for turn in cluster.rows(Turn)] == [(1, 0), (1, 0)]
    assert [each.message for each in caplog.records if each.levelname == "ERROR"] == []


@on_both
async def test_a_message_that_cannot_be_taken_in_is_set_aside_and_the_rest_are_answered(station):
    await station.start()

    def choke(tx, bot, signal):
        assert "poison" not in signal.text

    station.live.station.watchers.append(choke)
    thread = await station.maya.says("@notes poison")
    await station.maya.says("@notes and a plain one", thread)

    assert "Done." in thread.replies
    assert any("could not take that message in" in text for text in station.maya.whispers)
    assert "Taking it in raised an error" in await station.command("why")


async def test_a_missed_message_that_cannot_even_be_recorded_holds_up_no_other_and_is_not_lost(
    station, monkeypatch
):
    await station.start()
    await station.stop()
    first, second = [await each.begins("@notes !help") for each in (station.maya, station.noor)]
    accept = BotInbox.accept

    async def choke(inbox, signal):
        assert second.replies or signal.author.name != "maya"
        await accept(inbox, signal)

    monkeypatch.setattr(BotInbox, "accept", choke)
    await station.start()

    await until(lambda: first.replies and second.replies)

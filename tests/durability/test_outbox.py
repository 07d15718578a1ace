"""Posts go out once and in order, whatever the platform does."""

from dataclasses import replace
from datetime import timedelta

import pytest

from bot.domain.clock import now
from bot.outbox import outbox
from bot.outbox.posting import post_once
from bot.store.tables import Delivery, Post, Receipt
from tests.durability.support import change, never
from tests.station.harness import on_both
from tests.store.databases import on_both_databases
from tests.support import until


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(outbox, "back_off", lambda *_, **__: 0.01)


@pytest.fixture
def patient(monkeypatch):
    """A post that fails waits until the test makes it due."""
    monkeypatch.setattr(outbox, "back_off", lambda *_, **__: 3600)


async def a_thread(station):
    await station.start()
    return await station.maya.says("@notes !status")


async def post(station, *texts):
    [receipt] = station.rows(Receipt)

    def add(tx):
        for text in texts:
            post_once(tx, Post(bot=receipt.bot, thread=receipt.thread, key=text[:20], markdown=text))

    await station.live.station.db.write(add)


@on_both
@on_both_databases
async def test_posts_keep_their_order_and_arrive_once_through_every_fault(station, eager):
    thread = await a_thread(station)
    outage = "500" if station.chat.platform == "slack" else "503"  # discord.py itself waits out a 500.
    lines = [f"line-{number:04}" for number in range(900)]

    station.chat.fail_posts("429", outage, "lost response", "lost response", outage, "lost response")
    await post(station, "one", "\n\n".join(lines), "two", "one")
    await station.settled()

    assert " ".join(thread.replies[1:]).split() == ["one", *lines, "two"]
    assert len(thread.replies) > 4


@on_both
async def test_a_lost_response_is_looked_for_even_long_after_a_restart(station, patient):
    thread = await a_thread(station)
    station.chat.fail_posts("lost response")
    await post(station, "one", "two")
    await until(lambda: station.rows(Post, Post.failures > 0))
    await station.stop()

    [unsure] = station.rows(Post, Post.failures > 0)
    slots = tuple(replace(slot, since=slot.since - timedelta(minutes=10)) for slot in unsure.slots)
    change(station, Post, Post.id == unsure.id, due=now(), slots=slots)
    await station.start()
    await station.settled()

    assert thread.replies[1:] == ["one", "two"]
    if station.chat.platform == "discord":  # Found in history, since the nonce would be forgotten by now.
        assert station.chat.api.requests["create_message"] == 3


@on_both
async def test_a_post_that_is_refused_for_good_is_recorded_and_holds_up_no_other(station, caplog):
    thread = await a_thread(station)

    station.chat.fail_posts("refused")
    await post(station, "one", "two")
    await station.settled()

    [failed] = station.rows(Post, Post.state == Delivery.FAILED)
    assert (failed.markdown, thread.replies[1:]) == ("one", ["two"])
    assert f"A post could not be delivered: {failed.error}" in caplog.text


async def test_a_draft_does_not_overtake_a_post_that_is_waiting(station, claude, patient):
    thread = await a_thread(station)
    station.chat.fail_posts("500")
    await post(station, "earlier")
    claude.will(stalled := never("Later"))
    await station.maya.begins("@notes go on", thread)
    await until(lambda: station.rows(Post, Post.state == Delivery.DRAFT))

    stalled.event.set()
    await until(lambda: len(station.rows(Post, Post.state == Delivery.PENDING)) == 2)
    change(station, Post, due=now())
    await station.settled()

    assert thread.replies[1:] == ["earlier", "LaterDone."]

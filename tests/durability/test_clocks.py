"""What a clock that was wrong for a moment has stored does no lasting harm."""

import asyncio
from contextlib import closing, contextmanager
from datetime import datetime, timedelta

import pytest

from bot.app import housekeeping
from bot.domain import clock
from bot.domain.clock import now
from bot.domain.errors import Undeliverable
from bot.intake import catch_up
from bot.store import workers
from bot.store.schema import open_database
from bot.store.tables import Alarm, Bot, Phase, Post, Task, Turn, Worker
from bot.store.workers import Presence, live_worker_ids
from tests.durability.support import caught_up, change
from tests.station.daemons import activations, alarm_of, wire
from tests.station.harness import on_both
from tests.station.test_crowds import SlowEngine
from tests.support import until

AHEAD = timedelta(hours=2)


@contextmanager
def clock_off_by(error):
    class Wrong(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + error

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(clock, "datetime", Wrong)
        yield


@pytest.mark.parametrize(
    "platform, database, marks",
    [("slack", "sqlite", ["heard_until"]), ("discord", "postgres", ["heard_until", "first_started"])],
    indirect=["database"],
)
async def test_a_mark_in_the_future_hides_nothing(station, marks):
    await station.start()
    await station.stop()
    change(station, Bot, **dict.fromkeys(marks, now() + AHEAD))
    threads = [await station.maya.begins("@notes !help", to) for to in ("eng", "help", "dm")]

    await station.start()

    await until(lambda: all(thread.replies for thread in threads), seconds=15)
    assert all(max(bot.heard_until, bot.first_started) <= now() for bot in station.rows(Bot))


async def test_a_clock_that_jumps_ahead_does_not_take_the_mark_with_it(station, monkeypatch):
    monkeypatch.setattr(catch_up, "MARK_SECONDS", 0.05)
    await station.start()
    await caught_up(station)

    jumped = now()
    with clock_off_by(AHEAD):
        await until(lambda: station.rows(Bot, Bot.heard_until > jumped + timedelta(seconds=0.2)))
        await station.stop()

    assert station.rows(Bot, Bot.heard_until > now()) == []


async def test_threads_past_the_limit_of_one_pass_have_another_and_a_refusal_holds_the_mark(
    station, monkeypatch
):
    monkeypatch.setattr(catch_up.CatchUp, "_goes_by_place", False)  # As with a plugin's connector.
    monkeypatch.setattr(catch_up, "MOST_THREADS", 1)
    monkeypatch.setattr(catch_up, "MARK_SECONDS", 0.05)
    monkeypatch.setattr(catch_up, "back_off", lambda *_, **__: 0.05)
    SlowEngine(await station.start())
    for _ in range(2):
        await station.maya.says("@notes urgent")
    await station.stop()
    [before], [oldest, _] = station.rows(Bot), sorted(station.rows(Task), key=lambda task: task.updated)
    refusals, is_open = [], asyncio.Event()

    async def missed(self, gap):
        if oldest.thread in gap.threads and not is_open.is_set():
            refusals.append(gap.since)
            raise Undeliverable("Missing access.")
        for signal in ():
            yield signal

    monkeypatch.setattr("bot.connectors.slack.history.History.missed", missed)
    await station.start()

    await until(lambda: len(refusals) > 2, seconds=10)
    assert station.rows(Bot, Bot.heard_until > before.heard_until) == []
    is_open.set()
    await until(lambda: station.rows(Bot, Bot.heard_until > before.heard_until))


@on_both
async def test_a_post_whose_response_was_lost_under_a_wrong_clock_arrives_once_and_soon(station):
    await station.start()
    station.chat.fail_posts("lost response")

    with clock_off_by(AHEAD):
        thread = await station.maya.begins("@notes !status")
        await until(lambda: station.rows(Post, Post.failures > 0))

    await asyncio.wait_for(station.settled(), 15)
    assert len(thread.replies) == 1


async def test_a_back_off_and_a_schedule_are_brought_forward_when_the_clock_is_set_back(station, monkeypatch):
    monkeypatch.setattr(housekeeping, "BEAT_SECONDS", 0.1)
    wire(station, 'schedule: "*/10 * * * *"')
    engine = SlowEngine(await station.start())
    thread = await station.maya.begins("@notes take your time")
    await until(lambda: engine.prompts)
    await station.stop()
    change(station, Turn, Turn.phase == Phase.PAUSED, resume_at=now() + AHEAD)
    change(station, Alarm, due=now() + AHEAD)
    station.environ.pop("ANTHROPIC_API_KEY")

    await station.start()

    await until(lambda: thread.replies, seconds=15)
    assert (await alarm_of(station)).due <= now() + timedelta(minutes=21)


async def test_an_alarm_whose_job_was_used_up_early_still_rings(station, monkeypatch):
    monkeypatch.setattr(housekeeping, "BEAT_SECONDS", 0.05)
    wire(station, 'schedule: "0 9 1 1 *"')
    SlowEngine(await station.start())
    await alarm_of(station)
    await asyncio.sleep(0.3)  # Past the start's own look at the alarms.

    change(station, Alarm, due=now() - timedelta(minutes=5))

    await until(lambda: activations(station), seconds=10)


async def test_a_conversation_begun_under_a_wrong_clock_can_be_left_behind(station):
    SlowEngine(await station.start())
    with clock_off_by(AHEAD):
        thread = await station.maya.says("@notes urgent")

    for text in ("!new", "@notes urgent", "@notes urgent"):
        await station.maya.says(text, thread)

    assert thread.replies.count("Done.") == 3


@pytest.mark.slow
async def test_a_worker_is_judged_by_whether_its_beat_moves_and_not_by_its_clock(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "BEAT_SECONDS", 0.1)
    monkeypatch.setattr(workers, "LEASE_SECONDS", 0.5)
    with closing(open_database(tmp_path, {})) as db:
        judge = Presence(db, tmp_path)
        await db.write(lambda tx: tx.add(Worker(id="dead", seen=now() + AHEAD)))

        for _ in range(200):
            await db.write(lambda tx: tx.merge(Worker(id="behind", seen=now() - AHEAD)))
            await judge.beat()
            if (live := await db.read(live_worker_ids)) != {judge.id, "dead", "behind"}:
                break
            await asyncio.sleep(0.02)
        await judge.leave()

    assert live == {judge.id, "behind"}

"""Several workers behind one bot, on PostgreSQL. One runs inside the test, and the other is a process."""

import asyncio
import re
import signal
from datetime import timedelta
from unittest.mock import patch

import aiohttp
import pytest

from bot.app import housekeeping
from bot.domain.clock import now
from bot.engine.scripted import Hold, Use
from bot.store import workers
from bot.store.tables import Bot, Spend, Task, Turn, Worker
from tests.durability.support import change, never
from tests.store.databases import on_postgres, postgres
from tests.support import until

pytestmark = on_postgres


@pytest.fixture(autouse=True)
def quick_pulse(monkeypatch):
    monkeypatch.setattr(workers, "BEAT_SECONDS", 0.5)
    monkeypatch.setattr(housekeeping, "BEAT_SECONDS", 0.5)


def let_the_lease_run_out(station, worker):
    change(station, Worker, Worker.id == worker, seen=now() - timedelta(seconds=workers.LEASE_SECONDS))


async def test_workers_share_the_load_and_stop_approvals_and_budgets_reach_across(station, claude):
    station.environ["ANTHROPIC_MODEL"] = "claude-haiku-4-5"
    station.manifest |= {"limits": {"concurrentTurns": 1}, "budget": {"daily": 1.5}}
    plan = station.root / "spaces/eng/plan.txt"
    claude.will(Use("Write", {"file_path": str(plan), "content": "go"}), never())
    await station.spawn()
    asking = await station.maya.begins("@notes write the plan")
    [card] = await asking.cards()
    await station.start()
    stalled = await station.noor.begins("@notes stall")
    await until(lambda: len(claude.requests) == 2)
    assert len({task.worker for task in station.rows(Task)}) == 2

    # Slack picks the socket, and each worker is to hear of the other's task.
    feed = station.chat.feed
    theirs, ours = feed.sockets.items()
    feed.sockets = dict([theirs])
    await station.noor.begins("!stop", stalled)
    await until(lambda: station.rows(Turn, Turn.ending == "stopped"))
    feed.sockets = dict([ours])
    claude.usage = {"input_tokens": 0, "output_tokens": 200_000}  # A dollar.
    assert await station.ada.presses("Approve", card) == "Approved."
    await station.settled()
    assert plan.read_text() == "go"

    await station.kill()
    await station.noor.says("@notes one more")
    refused = await station.noor.says("@notes and another")
    assert [round(spend.cost) for spend in station.rows(Spend)] == [1, 1]
    assert refused.replies == ["I can't use the model, because the station's daily budget is spent."]


async def test_a_dead_worker_on_another_machine_leaves_its_turn_and_its_events_to_the_rest(station, claude):
    claude.will(never("Half"), "Half and whole.")
    await station.spawn()
    [worker] = station.rows(Worker)
    (station.root / ".openstation/state/workers" / worker.id).unlink()
    thread = await station.maya.begins("@notes hello")
    await until(lambda: thread.replies)
    joined = now()
    await station.start()
    await until(lambda: station.rows(Bot, Bot.heard_until > joined))

    await station.kill()
    with patch.object(station.chat.feed, "event"):  # Slack gave this one to the dead worker's socket.
        unheard = await station.noor.begins("@notes !help")
    assert [turn.attempt for turn in station.rows(Turn)] == [1]
    let_the_lease_run_out(station, worker.id)
    await station.settled()

    assert (thread.replies, len(unheard.replies)) == (["Half and whole."], 1)


async def test_a_paused_worker_wakes_to_find_its_work_done_and_leaves_no_second_copy(station, claude):
    """It is paused with one turn half-way, and with one post on the wire that lands after its successor's."""
    claude.will(stalled := never("Half"), "Half and whole.")
    paused = await station.spawn()
    [worker] = station.rows(Worker)
    thread = await station.maya.begins("@notes hello")
    await until(lambda: thread.replies)
    wire = station.chat.hold("chat.postMessage", calls=1)
    command = await station.noor.begins("@notes !help")
    await until(lambda: station.chat.calls["chat.postMessage"])

    paused.send_signal(signal.SIGSTOP)
    stalled.event.set()
    await station.start()
    let_the_lease_run_out(station, worker.id)
    await station.settled()
    wire.set()
    await until(lambda: len(command.replies) == 2)
    paused.send_signal(signal.SIGCONT)

    await until(lambda: len(command.replies) == 1 and len(station.rows(Worker)) == 2)
    assert await station.kill(paused, signal.SIGTERM) == 0
    await station.maya.says("go on", thread)
    assert thread.replies == ["Half and whole.", "Done."]
    assert "HalfDone." not in claude.requests[-1].transcript


async def test_an_edit_that_lands_after_the_successors_is_put_right(station, claude):
    station.chat.streaming = False
    claude.will(Hold(more := asyncio.Event(), after="Half", then=never(" and more")), "Half and whole.")
    paused = await station.spawn()
    [worker] = station.rows(Worker)
    thread = await station.maya.begins("@notes hello")
    await until(lambda: thread.replies)
    wire = station.chat.hold("chat.update", calls=1)
    more.set()
    await until(lambda: station.chat.calls["chat.update"])

    paused.send_signal(signal.SIGSTOP)
    await station.start()
    let_the_lease_run_out(station, worker.id)
    await station.settled()
    wire.set()
    await until(lambda: thread.replies == ["Half and more"])
    paused.send_signal(signal.SIGCONT)

    await until(lambda: thread.replies == ["Half and whole."])


async def test_an_outage_of_the_database_pauses_work_and_sigterm_still_exits(station, claude):
    claude.will(stalled := never())
    process = await station.spawn()
    running = await station.maya.begins("@notes before")
    await until(lambda: claude.requests)

    postgres().crash()
    stalled.event.set()
    during = await station.noor.begins("@notes during")
    await until(lambda: "Work waits until it is back" in process.log.read_text())
    assert station.chat.feed.unacknowledged
    address = re.search(r"Listening on (http://[\d.:]+)", process.log.read_text())[1]
    async with aiohttp.request("GET", f"{address}/healthz") as health:
        assert health.status == 503
    postgres().start()
    await station.settled()
    assert running.replies == during.replies == ["Done."]

    claude.will(never())
    await station.maya.begins("cut off", running)
    await until(lambda: len(claude.requests) == 3)
    postgres().crash()
    await station.noor.begins("never stored", during)
    assert await station.kill(process, signal.SIGTERM) == 0
    postgres().start()
    await station.start()
    await station.settled()
    assert running.replies == during.replies == ["Done.", "Done."]

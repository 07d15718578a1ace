"""Trees, watches and schedules, through kills and across workers."""

from datetime import timedelta

from bot.domain.clock import now
from bot.jobs import alarms
from bot.store.tables import Alarm, Bot, Status, Task
from bot.workspace import load
from tests.durability.support import change, never
from tests.station.daemons import activations, alarm_of, comes_due, wire
from tests.station.trees import cast, delegates, install_worker, is_workers, started, tool
from tests.store.databases import on_postgres
from tests.support import until


async def test_a_parent_that_is_waiting_for_a_child_hears_from_it_after_a_kill(station, claude):
    install_worker(station)
    lead = [delegates("Count"), lambda request: tool("wait_for_task", id=started(request)[0])]
    cast(claude, lead=lead, worker=lambda request: never())
    await station.spawn()
    thread = await station.maya.begins("@notes count the apples")
    await until(
        lambda: station.rows(Task, Task.status == Status.WAITING) and any(map(is_workers, claude.requests))
    )

    await station.kill()
    cast(claude, lead=["Seven apples."], worker=lambda request: "I count seven.")
    await station.start()
    await station.settled()

    assert "I count seven." in claude.requests[-1].last
    assert (thread.replies, len(station.rows(Task))) == (["Seven apples."], 2)


async def test_a_watch_that_is_killed_while_matching_acts_once(station, claude):
    wire(station, "watch: [A server is down]")
    claude.will(never())
    await station.spawn()
    thread = await station.maya.begins("server one is down")
    await until(lambda: claude.requests)

    await station.kill()
    claude.will("[1]", "I am on it.")
    await station.start()
    await station.settled()

    assert (thread.replies, len(activations(station))) == (["I am on it."], 1)


@on_postgres
async def test_a_tick_that_two_workers_find_due_runs_once(station, claude):
    channel = wire(station, 'schedule: "0 9 1 1 *"')
    await station.spawn()
    await station.start()
    alarm, live = await alarm_of(station), station.live.station
    [bot] = station.rows(Bot)

    change(station, Alarm, due=(due := now() - timedelta(seconds=1)))
    for _ in range(4):
        await live.db.write(live.queue.set_alarm, bot.id, alarm.id, due)
    await until(lambda: channel.replies)
    await station.settled()

    assert (channel.replies, len(activations(station))) == (["Done."], 1)
    assert (await alarm_of(station)).due > now()


async def test_a_daemon_runs_whichever_of_a_bots_processes_takes_its_tick(station, claude):
    channel = wire(station, 'schedule: "0 9 1 1 *"')
    await station.start(only=["eng"])
    await alarm_of(station)
    await station.restart(only=["help"])

    await comes_due(station)
    await station.settled()

    assert channel.replies == ["Done."]


async def test_a_tick_outlasts_a_worker_that_has_not_heard_of_its_daemon(station, claude, monkeypatch):
    monkeypatch.setattr(alarms, "RETRY", timedelta(seconds=0.3))
    await station.start()
    live, rung = station.live.station, []
    ring = live.queue.on_alarm
    live.queue.on_alarm = lambda *alarm: (rung.append(alarm), ring(*alarm))[1]
    channel = wire(station, 'schedule: "0 9 1 1 *"')
    station.save()
    alarm = Alarm(id="daemon:digest", daemon="digest", cron="0 9 1 1 *", due=now())
    await live.db.write(lambda tx: tx.add(alarm))
    await live.db.write(live.queue.set_alarm, next(iter(live.connectors)), alarm.id, alarm.due)

    await until(lambda: len(rung) > 1, seconds=10)
    live.workspace = load(station.root)

    await until(lambda: channel.replies == ["Done."])

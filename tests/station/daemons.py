"""Wiring a daemon, and letting its time come."""

from datetime import timedelta

from bot.domain.clock import now
from bot.engine.scripted import Use
from bot.store.tables import Alarm, Task
from tests.station.harness import Thread
from tests.support import until


def wire(station, trigger, *, channel="eng", settings="guest", **wiring):
    front = f"id: digest\npurpose: Sum things up.\nroutines: [List what is open]\ndeny: [Gossip]\n{trigger}"
    station.write(".agents/daemons/digest/DAEMON.md", f"---\n{front}\n---\nBe brief.")
    wiring |= {"agent": "notes", "channel": channel, "claudeSettings": f".claude/settings/{settings}.json"}
    station.manifest["daemons"] = {"digest": wiring}
    return Thread(station, station.channels[channel], None)


def activations(station):
    return station.rows(Task, Task.kind == "activation")


async def alarm_of(station):
    [alarm] = await until(lambda: station.rows(Alarm))
    return alarm


async def comes_due(station, ago=timedelta(0)):
    """Time passes, with the station running, until the one alarm is due and has been rung."""
    alarm, live = await alarm_of(station), station.live.station

    def move(tx):
        tx.get_one(Alarm, alarm.id).due = due = now() - ago
        live.queue.set_alarm(tx, next(iter(live.connectors)), alarm.id, due)

    await live.db.write(move)
    await until(lambda: all(each.due > now() for each in station.rows(Alarm)))


def reminds(**input):
    return Use("mcp__station__remind", input)

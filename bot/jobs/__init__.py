"""Work that nobody has just asked for: daemons, reminders and workflows.

Each of them only ever adds mail to a task. From there on it is the one path: turn, engine, outbox.
"""

from functools import partial

from bot.jobs import alarms, watches
from bot.jobs.reminders import Remind
from bot.jobs.workflows import add_workflows
from bot.store.tables import TaskKind
from bot.turns.station import Station


def add_jobs(station: Station) -> None:
    station.queue.on_alarm = partial(alarms.ring, station)
    station.tools.append(Remind)
    station.watchers.append(partial(watches.notice, station))
    station.drivers[TaskKind.WATCH] = watches.match
    add_workflows(station)

"""Clocks. An `Alarm` row says when something is due, and a delayed DBOS job comes to look at it then.

The row is the truth. Whoever finds it due rings it and moves it on, in one transaction. So each tick rings
once however many workers come, and any number of missed ticks ring as one.
"""

import asyncio
import logging
from datetime import datetime, timedelta

from sqlmodel import col, select

from bot.domain.clock import now
from bot.domain.errors import DeliveryError, StationError
from bot.domain.signals import BotId
from bot.jobs import reminders
from bot.jobs.activations import Venue, activate, home_of, is_active, venue_of
from bot.store.database import Tx
from bot.store.tables import Alarm, Task
from bot.turns.station import Station
from bot.workspace.cron import next_tick

log = logging.getLogger(__name__)

RETRY = timedelta(seconds=30)
_SKEW = timedelta(seconds=10)  # The queue goes by the database's clock.


async def keep_schedules(station: Station, bot: BotId) -> None:
    """Set this bot's alarms, and again whenever the workspace changes."""
    known = None
    while True:
        if known is not station.workspace:
            known = station.workspace
            await station.db.write(_set_schedules, station, bot)
        await asyncio.sleep(1)


async def ring(station: Station, bot: BotId, alarm_id: str) -> None:
    """The queue's handler."""
    if not (alarm := await station.db.read(lambda tx: tx.get(Alarm, alarm_id))):
        return
    if timedelta(0) < (early := alarm.due - now()) < _SKEW:
        await asyncio.sleep(early.total_seconds())
    if alarm.daemon and alarm.daemon not in _scheduled(station, bot):
        return
    try:
        venue = await venue_of(station, bot, alarm.daemon) if alarm.daemon else None
        await station.db.write(_ring, station, bot, alarm_id, venue)
    except (DeliveryError, StationError) as error:
        log.warning("%s is due but cannot start, and is tried again: %s", alarm.daemon or "A reminder", error)
        await station.db.write(station.queue.set_alarm, bot, alarm_id, now() + RETRY)


def alarm_of(daemon: str) -> str:
    return f"daemon:{daemon}"


def _ring(tx: Tx, station: Station, bot: BotId, alarm_id: str, venue: Venue | None) -> None:
    if not (alarm := tx.get(Alarm, alarm_id, with_for_update=True)):
        return
    if alarm.due > now():  # Another worker has rung it, or its schedule has changed.
        station.queue.set_alarm(tx, bot, alarm.id, alarm.due if alarm.due > now() + _SKEW else now() + _SKEW)
        return
    if alarm.daemon:
        _tick(tx, station, alarm.daemon, alarm.due, venue)
    goes_on = bool(alarm.daemon) or reminders.wake(tx, station, alarm)
    if alarm.cron and goes_on:
        alarm.due = next_tick(alarm.cron, alarm.timezone, now())
        station.queue.set_alarm(tx, bot, alarm.id, alarm.due)
    else:
        tx.delete(alarm)


def _tick(tx: Tx, station: Station, daemon: str, due: datetime, venue: Venue | None) -> None:
    if not venue:
        log.error("The daemon %s is due, but the bot is in no place that its channel names.", daemon)
    elif is_active(tx, daemon):
        log.warning("The daemon %s is still at work, so its tick of %s is skipped.", daemon, due)
    else:
        activate(tx, station, daemon, venue, key=f"{daemon}@{due.isoformat()}", cause="its schedule is due")


def _scheduled(station: Station, bot: BotId) -> set[str]:
    workspace, only, platform = station.workspace, station.selection.only, station.connectors[bot].platform
    return {
        id
        for id, wiring in workspace.manifest.daemons.items()
        if workspace.daemons[id].schedule
        and home_of(workspace.manifest.channels[wiring.channel]) == platform
        and (not only or wiring.channel in only)
    }


def _set_schedules(tx: Tx, station: Station, bot: BotId) -> None:
    workspace = station.workspace
    for schedule in tx.exec(select(Alarm).where(col(Alarm.daemon).is_not(None))).all():
        if schedule.daemon not in workspace.manifest.daemons:
            tx.delete(schedule)  # Or it would count as missed, whenever the daemon is wired again.
    own = select(Task.id).where(Task.bot == bot)
    for reminder in tx.exec(select(Alarm).where(col(Alarm.task).in_(own))).all():
        station.queue.set_alarm(tx, bot, reminder.id, reminder.due)  # A restored database has no queue.
    for id in sorted(_scheduled(station, bot)):
        cron, zone = str(workspace.daemons[id].schedule), workspace.manifest.daemons[id].timezone
        alarm = tx.get(Alarm, alarm_of(id), with_for_update=True)
        if not alarm or (alarm.cron, alarm.timezone) != (cron, zone):
            alarm = tx.merge(
                Alarm(id=alarm_of(id), daemon=id, cron=cron, timezone=zone, due=next_tick(cron, zone, now()))
            )
        station.queue.set_alarm(tx, bot, alarm.id, alarm.due)

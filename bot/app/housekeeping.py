"""The chores of a running station."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import aclosing
from functools import partial

from bot import repos
from bot.app.station import Station
from bot.connections.ending import keep_tidy
from bot.domain.clock import now
from bot.domain.signals import BotId
from bot.intake.handover.failures import tell_of_failures
from bot.intake.inbox import BotInbox
from bot.outbox.failures import TROUBLE
from bot.store.commits import prune_marks
from bot.store.database import Database
from bot.store.workers import BEAT_SECONDS, Presence, strike_off_exited
from bot.tasks import sign_ins
from bot.tasks.dispatch import HELD
from bot.tasks.long_waits import tell_long_waits
from bot.tasks.slots import line
from bot.turns.connections.waiting import wake_connected
from bot.workspace.model import STATE

log = logging.getLogger(__name__)

RELEASE_PAUSE_SECONDS = 0.2  # Between two rounds of releasing, however fast tasks are being held.
CLOCK_STEP_SECONDS = 30


async def keep_beating(presence: Presence, intakes: Collection[BotInbox]) -> None:
    """Tell the other workers that this one lives. If that fails, so does the station: they take its work."""
    while True:
        await asyncio.sleep(BEAT_SECONDS)
        short_handed = await presence.beat()
        for intake in intakes:
            if intake.bot in short_handed:  # Slack gives each event to one socket, perhaps that worker's.
                intake.missed_events()


async def keep_house(station: Station) -> None:
    """Do each chore every so many beats, until cancelled."""
    async with asyncio.TaskGroup() as chores:
        chores.create_task(_keep_releasing(station))
        chores.create_task(_keep_telling_of_failures(station))
        chores.create_task(_keep_time(station))
        for beats, chore in (
            (1, partial(_recover, station)),
            (1, partial(_wake_connected, station)),
            (1 if station.db.is_sqlite else 5, station.renudge),  # There, few nudges are stored.
            (20, partial(station.db.write, station.tasks.questions.expire)),
            (20, partial(_ring_overdue, station)),
            (20, station.queue.prune),
            (20, partial(keep_tidy, station.connections)),
            (1200, partial(station.db.write, prune_marks)),
            (1200, partial(repos.sweep, station.workspace.root, station.environ)),
        ):
            chores.create_task(_repeat(chore, every=beats * BEAT_SECONDS))


async def _recover(station: Station) -> None:
    if await station.queue.recover():
        await station.renudge()


async def _wake_connected(station: Station) -> None:
    """Have the work go on that waits for a sign-in. That may be made by a process with no queue."""
    if not station.workspace.manifest.connections:
        return
    if await station.db.read(sign_ins.waiting):
        await station.db.write(wake_connected, station.tasks.questions, station.connections)


async def _ring_overdue(station: Station) -> None:
    for bot in station.queue.lanes:
        await station.alarms.ring_overdue(BotId(bot))


async def _keep_releasing(station: Station) -> None:
    """Give out the slots that no turn's end will, as when a process has died, and tell of long waits."""
    last_told = 0.0

    async def release() -> None:
        nonlocal last_told
        if not await station.db.read(line):
            return
        await strike_off_exited(station.db, station.workspace.root / STATE, sparing=station.worker)
        await station.db.write(station.tasks.dispatcher.release)
        if time.monotonic() - last_told >= BEAT_SECONDS:
            last_told = time.monotonic()
            await station.db.write(tell_long_waits, station.queue.lanes)
        await asyncio.sleep(RELEASE_PAUSE_SECONDS)

    await _repeat_on(station.db, HELD, release, every=BEAT_SECONDS)


async def _keep_telling_of_failures(station: Station) -> None:
    """Look at handovers when a post meets trouble here, and now and then for those that are only late."""
    await _repeat_on(station.db, TROUBLE, partial(tell_of_failures, station.db), every=10 * BEAT_SECONDS)


async def _keep_time(station: Station) -> None:
    """Bring forward what a clock that was ahead has put off: after a start, and whenever it is set back."""
    last_offset = math.inf

    async def check() -> None:
        nonlocal last_offset
        offset = now().timestamp() - time.monotonic()
        if offset < last_offset - CLOCK_STEP_SECONDS:
            await station.db.write(station.tasks.lifecycle.renudge_after_wrong_clock)
            for bot in station.queue.lanes:
                await station.alarms.set_again(BotId(bot))
        last_offset = offset

    await _repeat(check, every=BEAT_SECONDS)


async def _repeat(chore: Callable[[], Awaitable[object]], *, every: float) -> None:
    await asyncio.sleep(BEAT_SECONDS)
    while True:
        await _try(chore)
        await asyncio.sleep(every)


async def _repeat_on(
    db: Database, topic: str, chore: Callable[[], Awaitable[object]], *, every: float
) -> None:
    """Do a chore now, whenever `topic` is announced, and every so often."""
    async with aclosing(db.changes(topic, every=every)) as changes:
        async for _ in changes:
            await _try(chore)


async def _try(chore: Callable[[], Awaitable[object]]) -> None:
    try:
        await chore()
    except Exception:
        log.exception("Housekeeping failed, and is tried again.")

"""The chores of a running station."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection
from functools import partial

from bot import repos
from bot.intake.intake import Intake
from bot.store.workers import BEAT_SECONDS, Presence
from bot.turns import decisions
from bot.turns.station import Station

log = logging.getLogger(__name__)


async def keep_beating(presence: Presence, intakes: Collection[Intake]) -> None:
    """If this fails, so does the station: the others would take its work."""
    while True:
        await asyncio.sleep(BEAT_SECONDS)
        short_handed = await presence.beat()
        for intake in intakes:
            if intake.bot in short_handed:  # Slack gives each event to one socket, perhaps that worker's.
                intake.reconnected.set()


async def keep_house(station: Station) -> None:
    async with asyncio.TaskGroup() as chores:
        for beats, chore in (
            (1, station.queue.recover),
            (5, station.queue.replenish),
            (20, partial(station.db.write, decisions.expire, station)),
            (20, station.queue.prune),
            (1200, partial(repos.sweep, station.workspace.root, station.environ)),
        ):
            chores.create_task(_repeat(chore, every=beats * BEAT_SECONDS))


async def _repeat(chore: Callable[[], Awaitable[object]], *, every: float) -> None:
    await asyncio.sleep(BEAT_SECONDS)
    while True:
        try:
            await chore()
        except Exception:
            log.exception("Housekeeping failed, and is tried again.")
        await asyncio.sleep(every)

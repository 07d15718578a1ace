"""The chores of a running station."""

import asyncio
import logging
from collections.abc import Collection
from itertools import count

from bot.intake.intake import Intake
from bot.store.workers import BEAT_SECONDS, Presence
from bot.turns import decisions
from bot.turns.station import Station

log = logging.getLogger(__name__)


async def keep_beating(presence: Presence, intakes: Collection[Intake]) -> None:
    """Apart from the other chores, so that a slow one never makes this worker look dead."""
    while True:
        await asyncio.sleep(BEAT_SECONDS)
        short_handed = await presence.beat()
        for intake in intakes:
            if intake.bot in short_handed:  # Slack gives each event to one socket, perhaps that worker's.
                intake.reconnected.set()


async def keep_house(station: Station) -> None:
    for round in count():
        await asyncio.sleep(BEAT_SECONDS)
        try:
            await station.queue.recover()
            if round % 5 == 4:
                await station.queue.replenish()
            if round % 20 == 0:
                await station.db.write(decisions.expire, station)
                await station.queue.prune()
        except Exception:
            log.exception("Housekeeping failed, and is tried again.")

"""Stopping the engine when its turn is asked to stop, is superseded, or runs out of time."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import aclosing, contextmanager

from sqlmodel import col, select

from bot.store.database import Tx
from bot.store.tables import Turn
from bot.turns.lifecycle import STOPS
from bot.turns.station import Station

log = logging.getLogger(__name__)

LOOK_SECONDS = 0.4  # How soon another process's `!stop` is seen.


class Lookout:
    """One query at a time serves all the turns that this process is running."""

    def __init__(self, station: Station) -> None:
        self._station = station
        self._stops: dict[tuple[str, int], asyncio.Event] = {}  # By turn and attempt.
        self._looking: asyncio.Task[None] | None = None

    @contextmanager
    def over(self, turn: Turn, stop: asyncio.Event) -> Iterator[asyncio.Event]:
        """Sets `stop` when the turn must end. What it yields is set too, if the reason is time."""
        overtime, minutes = asyncio.Event(), self._station.workspace.manifest.limits.turn_minutes
        timers = [asyncio.get_running_loop().call_later(minutes * 60, it.set) for it in (overtime, stop)]
        self._stops[key := (turn.id, turn.attempt)] = stop
        if not self._looking:
            self._looking = asyncio.create_task(self._keep_looking())
        try:
            yield overtime
        finally:
            for timer in timers:
                timer.cancel()
            del self._stops[key]
            if not self._stops:
                self._looking.cancel()
                self._looking = None

    async def _keep_looking(self) -> None:
        db = self._station.db
        async with aclosing(db.changes(STOPS, every=LOOK_SECONDS)) as changes:
            await anext(changes)  # The turn has only just begun, and was not stopped then.
            async for _ in changes:
                try:
                    watched = dict(self._stops)
                    for ended in watched.keys() - await db.read(_going_on, [id for id, _ in watched]):
                        watched[ended].set()
                except Exception:
                    log.exception("Looking for stopped turns failed, and is tried again.")


def _going_on(tx: Tx, turns: list[str]) -> set[tuple[str, int]]:
    query = select(Turn.id, Turn.attempt).where(col(Turn.id).in_(turns), ~col(Turn.stop))
    return {(id, attempt) for id, attempt in tx.exec(query)}

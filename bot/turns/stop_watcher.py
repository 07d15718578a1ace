"""Stopping the engine when its turn is asked to stop, is superseded, or runs out of time."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import aclosing, contextmanager

from bot.store.database import Database
from bot.store.tables import Turn
from bot.tasks.lifecycle import STOPS
from bot.tasks.queries import attempts_going_on

log = logging.getLogger(__name__)

LOOK_SECONDS = 0.4  # How soon another process's `!stop` is seen.


class StopWatcher:
    """Watches all the turns that this process is running, with one query at a time."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._stops: dict[tuple[str, int], asyncio.Event] = {}  # By turn and attempt.
        self._looking: asyncio.Task[None] | None = None

    @contextmanager
    def over(self, turn: Turn, stop: asyncio.Event, minutes: float) -> Iterator[asyncio.Event]:
        """Set `stop` when the turn must end. What it yields is set too, if the reason is time."""
        overtime = asyncio.Event()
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
        db = self._db
        async with aclosing(db.changes(STOPS, every=LOOK_SECONDS)) as changes:
            await anext(changes)  # The turn has only just begun, and was not stopped then.
            async for _ in changes:
                try:
                    watched = dict(self._stops)
                    for ended in watched.keys() - await db.read(attempts_going_on, [id for id, _ in watched]):
                        watched[ended].set()
                except Exception:
                    log.exception("Looking for stopped turns failed, and is tried again.")

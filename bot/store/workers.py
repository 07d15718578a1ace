"""Which processes are alive, and which bot each of them speaks for.

Each process beats in the database and holds a lock file. On its own machine the lock shows at once that it
has died; from another machine, it is given up for dead when its beat is a lease old.
"""

import fcntl
import time
from datetime import timedelta
from pathlib import Path

from sqlmodel import select

from bot.domain.clock import now
from bot.domain.signals import BotId
from bot.store.database import Database, Tx
from bot.store.tables import Bot, Worker, new_id

BEAT_SECONDS = 3.0
LEASE_SECONDS = 15.0


class Presence:
    """This process, as the others see it."""

    def __init__(self, db: Database, state: Path) -> None:
        self.id = new_id()
        self._db = db
        self._bots: dict[str, str] = {}
        self._locks = state / "workers"
        self._locks.mkdir(parents=True, exist_ok=True)
        self._lock = (self._locks / self.id).open("w")
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        self._steady_since = self._last_beat = time.monotonic()

    @property
    def is_vouched_for(self) -> bool:
        """False after a pause so long that the others may have taken this process's work."""
        return time.monotonic() - self._last_beat < LEASE_SECONDS - BEAT_SECONDS

    async def claim(self, bot: BotId, agent: str, *, alone: bool = False) -> str | None:
        """Speak for a bot. Returns the agent of a live process that is in the way, if there is one."""

        def claim(tx: Tx) -> str | None:
            if not tx.get(Bot, bot, with_for_update=True):
                tx.add(Bot(id=bot))
                tx.flush()
            for worker in tx.exec(select(Worker).where(Worker.id != self.id)).all():
                theirs = worker.bots.get(bot)
                if (
                    theirs
                    and (alone or theirs != agent)
                    and not self._has_exited(worker)
                    and not _is_silent(worker)
                ):
                    return theirs
            self._bots[bot] = agent
            self._record(tx)
            return None

        return await self._db.write(claim)

    async def beat(self) -> None:
        """Say that this process lives, and strike off those that do not."""

        def beat(tx: Tx) -> float:
            began = time.monotonic()
            if not self.is_vouched_for:
                self._steady_since = began
            # After an outage of the database everyone looks silent, until they have had time to beat.
            can_judge = began - self._steady_since > 2 * BEAT_SECONDS
            self._record(tx)
            for worker in tx.exec(select(Worker).where(Worker.id != self.id)).all():
                if self._has_exited(worker):
                    (self._locks / worker.id).unlink(missing_ok=True)
                    tx.delete(worker)
                elif can_judge and _is_silent(worker):
                    tx.delete(worker)
            return began

        self._last_beat = await self._db.write(beat)

    async def leave(self) -> None:
        def leave(tx: Tx) -> None:
            if row := tx.get(Worker, self.id):
                tx.delete(row)

        try:
            await self._db.write(leave)
            (self._locks / self.id).unlink(missing_ok=True)
        finally:
            self._lock.close()

    def _record(self, tx: Tx) -> None:
        tx.merge(Worker(id=self.id, bots=dict(self._bots)))

    def _has_exited(self, worker: Worker) -> bool:
        try:
            with (self._locks / worker.id).open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError:  # It holds its lock, or its lock is on another machine.
            return False
        return True


def living(tx: Tx) -> set[str]:
    return set(tx.exec(select(Worker.id)))


def _is_silent(worker: Worker) -> bool:
    return now() - worker.seen > timedelta(seconds=LEASE_SECONDS)

"""Finding out whether a commit took effect, when its answer was lost.

Each transaction that changes rows also leaves a mark: its writer's name and a serial number. A retry first
tries to leave the same mark. If that is already there, the earlier attempt committed. On PostgreSQL the retry
waits for the row, so an attempt whose commit is still under way is not taken for a failed one.
"""

from dataclasses import dataclass
from datetime import timedelta
from itertools import count
from typing import Any

from sqlalchemy import Connection, Engine, bindparam, event, text
from sqlmodel import Session, col, delete

from bot.domain.clock import now
from bot.store.columns import Moment
from bot.store.tables import CommitMark, new_id

KEPT_FOR = timedelta(days=30)  # Longer than any outage that a process would wait out.

_CHANGED = "has changed rows"
_LEAVE = text(
    "INSERT INTO commit_mark (writer, serial, at) VALUES (:writer, :serial, :at) ON CONFLICT (writer) "
    "DO UPDATE SET serial = excluded.serial, at = excluded.at WHERE commit_mark.serial < excluded.serial"
).bindparams(bindparam("at", type_=Moment))


@dataclass(frozen=True)
class Mark:
    """What one transaction leaves behind."""

    writer: str
    serial: int

    def leave(self, connection: Connection) -> bool:
        """Write the mark. Returns False if it is there already."""
        return connection.execute(_LEAVE, {**vars(self), "at": now()}).rowcount > 0


class Marks:
    """Hands out marks. Writers' names are reused, so there are only as many rows as writes ran at once."""

    def __init__(self) -> None:
        self._free: list[str] = []
        self._serials = count(1)

    def take(self) -> Mark:
        return Mark(self._free.pop() if self._free else new_id(), next(self._serials))

    def give_back(self, mark: Mark) -> None:
        self._free.append(mark.writer)


def track_changes(engine: Engine) -> None:
    """Have this engine's connections remember whether their transaction has changed any row."""

    @event.listens_for(engine, "begin")
    def forget(connection: Connection) -> None:
        connection.info[_CHANGED] = False

    @event.listens_for(engine, "before_cursor_execute")
    def notice(connection: Connection, _: Any, statement: str, *rest: Any) -> None:
        if not statement.startswith(("SELECT", "BEGIN")):
            connection.info[_CHANGED] = True


def has_changed_rows(connection: Connection) -> bool:
    """Return whether a transaction needs a mark. One that changed nothing is spared a write to the disk."""
    return bool(connection.info[_CHANGED])


def prune_marks(tx: Session) -> None:
    tx.exec(delete(CommitMark).where(col(CommitMark.at) < now() - KEPT_FOR))

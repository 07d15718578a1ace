"""The few numbers that say whether a station keeps up. Each query follows an index, and reads no text."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlmodel import col, func, select

from bot.domain.clock import now
from bot.engine.contract import Ending
from bot.store.database import Tx
from bot.store.tables import Approval, Decision, Delivery, Disposition, Post, Receipt, Status, Task, Turn

LIVE = (Status.RUNNING, Status.QUEUED, Status.WAITING)
RECENTLY = timedelta(minutes=15)


@dataclass(frozen=True)
class Vitals:
    tasks: dict[str, int]  # By status.
    posts: dict[str, int]  # By state.
    turns: dict[str, int]  # Recent ones, by how they ended.
    messages: dict[str, int]  # Recent ones, by what became of them.
    approvals: int
    queued_seconds: float  # The longest that a task has now been queued.
    pending_seconds: float  # Likewise for a post.


def vitals(tx: Tx) -> Vitals:
    since, unsent = now() - RECENTLY, (Delivery.PENDING, Delivery.FAILED)
    # A turn's end touches its task, and only that time has an index.
    touched = select(Task.id).where(Task.updated >= since)
    ended = (col(Turn.task).in_(touched), col(Turn.ended) >= since)
    return Vitals(
        tasks=live_counts(tx),
        posts=_counts(tx, Post.state, unsent, col(Post.state).in_(unsent)),
        turns=_counts(tx, Turn.ending, Ending, *ended),
        messages=_counts(tx, Receipt.disposition, Disposition, Receipt.at >= since),
        approvals=open_approvals(tx),
        queued_seconds=_oldest(tx, Task.updated, Task.status == Status.QUEUED),
        pending_seconds=_oldest(tx, Post.created, Post.state == Delivery.PENDING),
    )


def live_counts(tx: Tx) -> dict[str, int]:
    return _counts(tx, Task.status, LIVE, col(Task.status).in_(LIVE))


def open_approvals(tx: Tx) -> int:
    return tx.exec(select(func.count()).where(Approval.decision == Decision.OPEN)).one()


def _counts(tx: Tx, column: Any, usual: Any, *conditions: Any) -> dict[str, int]:
    """The `usual` values are there even at zero."""
    found = tx.exec(select(column, func.count()).where(*conditions).group_by(column))
    return dict.fromkeys(map(str, usual), 0) | {str(value): count for value, count in found}


def _oldest(tx: Tx, column: Any, condition: Any) -> float:
    # All are fetched, since SQLite would find a minimum by walking the index of times from its start.
    moments: list[datetime] = list(tx.exec(select(column).where(condition)))
    return max((now() - min(moments, default=now())).total_seconds(), 0)

"""The station may have run on after a backup. What it could have done then must not be done again."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlmodel import col, func, select

from bot.domain.clock import now
from bot.store.database import Tx
from bot.store.tables import (
    Alarm,
    Approval,
    Bot,
    Decision,
    Delivery,
    Mail,
    Phase,
    Post,
    Receipt,
    Status,
    Task,
    Turn,
)

CAUSE = "restored from a backup"


@dataclass(frozen=True)
class Hearing:
    """How far a bot had got, by the database that is being replaced."""

    marked: datetime
    last_message: datetime


def hearings(tx: Tx) -> dict[str, Hearing]:
    latest = dict(tx.exec(select(col(Receipt.bot), func.max(Receipt.at)).group_by(Receipt.bot)).all())
    return {
        bot.id: Hearing(bot.heard_until, max(bot.first_started, latest.get(bot.id, bot.first_started)))
        for bot in tx.exec(select(Bot))
    }


def settle(tx: Tx, replaced: Mapping[str, Hearing]) -> int:
    """Close what is unfinished, and move catching up past what may be answered. Returns how many tasks."""
    for bot in tx.exec(select(Bot)).all():
        known = replaced.get(bot.id)
        since = known.last_message if known and known.marked >= bot.heard_until else now()
        for task in tx.exec(select(Task).where(Task.bot == bot.id, col(Task.open_thread).is_not(None))):
            task.unread_since = min(
                task.unread_since or task.updated, task.updated
            )  # It reads what it lacks.
        bot.first_started = bot.heard_until = since + timedelta(microseconds=1)
    for post in tx.exec(select(Post).where(col(Post.state).in_([Delivery.DRAFT, Delivery.PENDING]))):
        post.state, post.error, post.file_content = Delivery.FAILED, CAUSE, None
    for turn in tx.exec(select(Turn).where(Turn.phase != Phase.ENDED)):
        turn.phase, turn.ending, turn.ended = Phase.ENDED, CAUSE, now()
    for approval in tx.exec(select(Approval).where(~col(Approval.spent))):
        approval.heard = approval.spent = True
        if approval.decision is Decision.OPEN:
            approval.decision = Decision.WITHDRAWN
    waiting, overdue = select(Mail).where(col(Mail.turn).is_(None)), select(Alarm).where(Alarm.due <= now())
    for row in (*tx.exec(waiting), *tx.exec(overdue)):
        tx.delete(row)
    unfinished = col(Task.status).in_([Status.QUEUED, Status.RUNNING, Status.WAITING])
    for task in (tasks := tx.exec(select(Task).where(unfinished)).all()):
        task.status, task.held_for, task.awaited = Status.STOPPED, None, ()
    return len(tasks)

"""The station may have run on after a backup. What it could have done then must not be done again."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlmodel import col, delete, func, select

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
from bot.workspace.cron import next_tick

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
    """Returns how many tasks were stopped."""
    _skip_what_was_heard(tx, replaced)
    _skip_overdue_alarms(tx)
    _withdraw_approvals(tx)
    return _stop_work(tx)


def _skip_what_was_heard(tx: Tx, replaced: Mapping[str, Hearing]) -> None:
    for bot in tx.exec(select(Bot)).all():
        known = replaced.get(bot.id)
        since = known.last_message if known and known.marked >= bot.heard_until else now()
        bot.first_started = bot.heard_until = since + timedelta(microseconds=1)
    for task in tx.exec(select(Task).where(col(Task.open_thread).is_not(None))):
        task.unread_since = task.unread_since or task.updated  # Its next turn reads what was said since.


def _skip_overdue_alarms(tx: Tx) -> None:
    for alarm in tx.exec(select(Alarm).where(Alarm.due <= now())).all():
        if alarm.cron:
            alarm.due = next_tick(alarm.cron, alarm.timezone, now())
        else:
            tx.delete(alarm)


def _withdraw_approvals(tx: Tx) -> None:
    for approval in tx.exec(select(Approval).where(~col(Approval.spent))):
        approval.heard = approval.spent = True
        if approval.decision is Decision.OPEN:
            approval.decision = Decision.WITHDRAWN


def _stop_work(tx: Tx) -> int:
    for post in tx.exec(select(Post).where(col(Post.state).in_([Delivery.DRAFT, Delivery.PENDING]))):
        post.state, post.error, post.file_content = Delivery.FAILED, CAUSE, None
    for turn in tx.exec(select(Turn).where(Turn.phase != Phase.ENDED)):
        turn.phase, turn.ending, turn.ended = Phase.ENDED, CAUSE, now()
    tx.exec(delete(Mail).where(col(Mail.turn).is_(None)))
    unfinished = col(Task.status).in_([Status.QUEUED, Status.RUNNING, Status.WAITING])
    for task in (tasks := tx.exec(select(Task).where(unfinished)).all()):
        task.status, task.held_for, task.awaited = Status.STOPPED, None, ()
    return len(tasks)

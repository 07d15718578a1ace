"""Stopping everything in a restored database, without a word to any thread or queue."""

from sqlmodel import col, delete, select

from bot.domain.clock import now
from bot.store.database import Tx
from bot.store.tables import LIVE, Approval, Decision, Mail, Phase, Task, Turn
from bot.tasks.questions import mark_used
from bot.tasks.transitions import Move, move, move_approval, move_turn


def cancel_unfinished(tx: Tx, cause: str) -> int:
    """Stop every task, end every turn and withdraw every question. Returns how many tasks were stopped."""
    for task in tx.exec(select(Task).where(col(Task.open_thread).is_not(None))):
        task.unread_since = task.unread_since or task.updated  # Its next turn reads what was said since.
    for approval in tx.exec(select(Approval).where(~col(Approval.spent))):
        mark_used(approval)
        if approval.decision is Decision.OPEN:
            move_approval(approval, Decision.WITHDRAWN)
    for turn in tx.exec(select(Turn).where(Turn.phase != Phase.ENDED)):
        move_turn(turn, Phase.ENDED)
        turn.ending, turn.ended = cause, now()
    tx.exec(delete(Mail).where(col(Mail.turn).is_(None)))
    tasks = tx.exec(select(Task).where(col(Task.status).in_(LIVE))).all()
    for task in tasks:
        move(task, Move.STOP)
        task.awaited = ()
    return len(tasks)

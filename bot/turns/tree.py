"""Tasks that start tasks. Words go down as assignments and come up as results, both of them mail.

A child has its own transcript, and otherwise keeps its origin's bot, thread, space and contributors.
Callers hold the tree's lock.
"""

from collections.abc import Sequence
from dataclasses import replace

from sqlmodel import col, func, select

from bot.domain.clock import now
from bot.domain.errors import StationError
from bot.domain.signals import Addressee, Signal
from bot.domain.text import printable
from bot.queue import Queue
from bot.store.database import Tx
from bot.store.tables import FINISHED, Mail, MailKind, Task, TaskKind, new_id
from bot.turns.mailbox import deliver

DEEPEST = 3
LONGEST_RESULT = 50_000  # Characters, as the parent reads it.


def spawn(
    tx: Tx,
    queue: Queue,
    parent: Task,
    agent: str,
    orders: Signal,
    *,
    key: str,
    kind: TaskKind = TaskKind.DELEGATED,
) -> Task:
    """Start a child, once for each `key`. `orders` is a signal of the parent's turn, reworded."""
    if child := tx.exec(select(Task).where(Task.key == key)).first():
        return child
    if len(parent.lineage) >= DEEPEST:
        raise StationError(f"Tasks go at most {DEEPEST} deep, so this one cannot delegate. Do it yourself.")
    child = Task(
        id=new_id(),
        kind=kind,
        key=key,
        parent=parent.id,
        root=parent.root,
        lineage=(*parent.lineage, parent.agent),
        agent=agent,
        route=f"delegated by {parent.agent}",
        open_thread=None,
        **{name: getattr(parent, name) for name in ("bot", "thread", "signal", "place", "channel", "folder")},
    )
    tx.add(child)
    assign(tx, queue, parent, child, orders)
    return child


def assign(tx: Tx, queue: Queue, parent: Task, child: Task, orders: Signal) -> None:
    """Whoever had a part in the parent's words has a part in the child's."""
    child.contributors = tuple(dict.fromkeys((*child.contributors, *parent.contributors)))
    child.reports, child.result = True, None if child.status in FINISHED else child.result
    deliver(tx, queue, child, _mail(child, MailKind.ASSIGNMENT, orders, orders.text))


def report(tx: Tx, queue: Queue, child: Task) -> None:
    """Wake the parent of a task that has finished, in the name of whoever last gave it orders."""
    if not (child.parent and child.reports):
        return
    parent = tx.get_one(Task, child.parent)
    others = ", ".join(task.id for task in working_children(tx, parent))
    advice = (
        f"Still at work: {others}. What you write before they have reported is not passed on."
        if others
        else "No other task is at work, so now give your one combined answer, or delegate again."
    )
    mail = _mail(parent, MailKind.RESULT, orders_of(tx, child), f"{summary(child)}\n\n({advice})")
    mail.child = child.id
    deliver(tx, queue, parent, mail)


def orders_of(tx: Tx, child: Task) -> Signal:
    """Its latest orders; or if those were dropped unread, the parent's latest mail, which led to them."""
    query = select(Mail).where(col(Mail.task).in_([child.id, child.parent]), Mail.kind != MailKind.HISTORY)
    return tx.exec(query.order_by(col(Mail.task) != child.id, col(Mail.id).desc()).limit(1)).one().signal


def summary(task: Task) -> str:
    result = (task.result or "") if task.status in FINISHED else ""
    shown = result[:LONGEST_RESULT] + (" […]" if len(result) > LONGEST_RESULT else "")
    return f"Task {task.id} ({task.agent}) is {task.status}.\n{shown}".strip()


def members(tx: Tx, root: str) -> Sequence[Task]:
    return tx.exec(select(Task).where(Task.root == root).order_by(col(Task.created))).all()


def working_children(tx: Tx, parent: Task) -> Sequence[Task]:
    query = select(Task).where(Task.parent == parent.id, col(Task.status).not_in(FINISHED), col(Task.reports))
    return tx.exec(query.order_by(col(Task.created))).all()


def still_sleeps(tx: Tx, task: Task) -> bool:
    return any(child.id in task.awaited for child in working_children(tx, task))


def assignments_unasked(tx: Tx, root: str) -> int:
    """How many orders the tree has given since a person last spoke in it."""
    spoken = tx.exec(select(func.max(Mail.id)).where(Mail.task == root, Mail.kind == MailKind.MESSAGE)).one()
    tasks = select(Task.id).where(Task.root == root)
    given = select(func.count()).where(col(Mail.task).in_(tasks), Mail.kind == MailKind.ASSIGNMENT)
    return tx.exec(given.where(Mail.id > (spoken or 0))).one()


def _mail(task: Task, kind: MailKind, origin: Signal, text: str) -> Mail:
    signal = replace(origin, text=printable(text), at=now(), follows=False, attachments=())
    # A daemon's activation may stay silent to the end. Whoever else delegated is owed an answer.
    is_owed = kind is MailKind.ASSIGNMENT or task.kind is not TaskKind.ACTIVATION
    signal = replace(signal, addressee=Addressee.BOT if is_owed else Addressee.NOBODY)
    return Mail(task=task.id, kind=kind, signal=signal, at=signal.at)

"""A task's mail: adding to it, and handing it to a turn. Callers hold the task's lock."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from sqlalchemy import bindparam
from sqlmodel import col, select

from bot.domain.clock import now
from bot.domain.secrets import Secrets
from bot.domain.signals import Author, BotId, Signal, ThreadId
from bot.domain.text import one_line, printable
from bot.queue import Queue
from bot.store.database import Tx
from bot.store.tables import Alarm, Approval, Mail, Phase, Status, Task, TaskKind, Turn

_ROOT_OF = (
    select(Task)
    .where(Task.id == select(Task.root).where(Task.id == bindparam("task")).scalar_subquery())
    .with_for_update()
    .execution_options(populate_existing=True)
)


def tidy(signal: Signal, secrets: Secrets) -> Signal:
    """Fit to store: no control characters, and no secret that someone pasted."""
    author = replace(signal.author, name=one_line(signal.author.name, 80))
    files = tuple(replace(file, name=secrets.redact(file.name)) for file in signal.attachments)
    return replace(signal, author=author, text=secrets.redact(printable(signal.text)), attachments=files)


def lock(tx: Tx, task: str) -> Task:
    """Every change within a tree of tasks starts by locking its root, so workers cannot deadlock."""
    root = tx.exec(_ROOT_OF, params={"task": task}).one()
    return root if root.id == task else tx.get_one(Task, task, with_for_update=True, populate_existing=True)


def latest_task(tx: Tx, bot: BotId, thread: ThreadId) -> Task | None:
    """The thread's conversation, locked. It is a closed one if nothing has been said since `!new`."""
    query = select(Task).filter_by(thread=thread, bot=bot, kind=TaskKind.CONVERSATION)
    return tx.exec(query.order_by(col(Task.created).desc()).limit(1).with_for_update()).first()


def set_status(task: Task, status: Status) -> None:
    task.status, task.updated = status, now()


def mark_unread(task: Task, since: datetime) -> None:
    """Something was said in the thread that its next turn should fetch."""
    if since >= task.created:
        task.unread_since = min(task.unread_since or since, since)


def reminders_in(tx: Tx, task: Task) -> Sequence[Alarm]:
    """The whole thread's, since they outlive `!new`."""
    in_thread = select(Task.id).filter_by(bot=task.bot, thread=task.thread, folder=task.folder)
    in_thread = in_thread.where(Task.kind == TaskKind.CONVERSATION)  # A workflow's alarms are its own.
    return tx.exec(select(Alarm).where(col(Alarm.task).in_(in_thread)).order_by(col(Alarm.due))).all()


def unfinished_turn(tx: Tx, task: Task) -> Turn | None:
    return tx.exec(select(Turn).where(Turn.task == task.id, Turn.phase != Phase.ENDED)).first()


def deliver(tx: Tx, queue: Queue, task: Task, mail: Mail, *, delay: float = 0) -> None:
    tx.add(mail)
    if task.status is not Status.RUNNING:
        set_status(task, Status.QUEUED)
    queue.nudge(tx, task, delay=delay)


def waiting_mail(tx: Tx, task: Task) -> list[Mail]:
    return _mail(tx, task.id, None)


def mail_in(tx: Tx, task: Task) -> list[Mail]:
    """All that it has ever had."""
    return list(tx.exec(select(Mail).where(Mail.task == task.id).order_by(col(Mail.id))))


def mail_of(tx: Tx, turn: Turn) -> list[Mail]:
    return _mail(tx, turn.task, turn.id)


def hand_over(tx: Tx, task: Task, turn: Turn, mail: Iterable[Mail]) -> None:
    """From here on the task holds these words, so their authors narrow every turn of it."""
    for letter in mail:
        letter.turn = turn.id
        author = letter.signal.author
        if not author.is_self and author not in task.contributors:
            task.contributors = (
                *(other for other in task.contributors if not is_same(other, author)),
                author,
            )
        if letter.approval:
            tx.get_one(Approval, letter.approval).turn = turn.id
        tx.add(letter)


def is_same(one: Author, other: Author) -> bool:
    """A workflow may post under a person's id, and is not that person."""
    return (one.id, one.bot_ids) == (other.id, other.bot_ids)


def _mail(tx: Tx, task: str, turn: str | None) -> list[Mail]:
    query = select(Mail).where(Mail.task == task, Mail.turn == turn)
    return list(tx.exec(query.order_by(col(Mail.at), col(Mail.id))))

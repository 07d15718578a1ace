"""The named queries that running work asks. Those that take a lock say so."""

from collections.abc import Collection, Sequence
from datetime import datetime
from itertools import takewhile

from sqlalchemy import bindparam
from sqlmodel import col, func, select

from bot.domain.signals import Author, BotId, Signal, ThreadId
from bot.store.database import Tx
from bot.store.tables import (
    CONTEXT,
    FINISHED,
    LIVE,
    Alarm,
    Approval,
    Decision,
    Mail,
    MailKind,
    Phase,
    Status,
    Task,
    Turn,
)

_MAIL_LOOKED_AT = 1000  # 30 wakes for each of a thread's 20 reminders, and some messages of bots.

# Every turn runs these, and to build a statement takes longer than to run it.
_ROOT_OF = (
    select(Task)
    .where(Task.id == select(Task.root).where(Task.id == bindparam("task")).scalar_subquery())
    .with_for_update()
    .execution_options(populate_existing=True)
)
_LATEST_IN_THREAD = (
    select(Task)
    .filter_by(thread=bindparam("thread"), bot=bindparam("bot"), kind=bindparam("kind"))
    # The open one is the latest, whatever the clock said when an earlier one began.
    .order_by(col(Task.open_thread).is_(None), col(Task.created).desc())
    .limit(1)
    .with_for_update()
)
_WORKING_CHILDREN = (
    select(Task)
    .where(Task.parent == bindparam("parent"), col(Task.status).not_in(FINISHED), col(Task.reports))
    .order_by(col(Task.created))
)
_TURN = select(Turn).where(Turn.id == bindparam("id"))
_UNFINISHED_TURN = select(Turn).where(Turn.task == bindparam("task"), Turn.phase != Phase.ENDED)
_MAIL = select(Mail).where(Mail.task == bindparam("task")).order_by(col(Mail.at), col(Mail.id))
_WAITING_MAIL = _MAIL.where(col(Mail.turn).is_(None))
_MAIL_OF_TURN = _MAIL.where(Mail.turn == bindparam("turn"))
_OPEN_QUESTIONS = (
    select(Approval, Task)
    .where(Approval.decision == Decision.OPEN, Approval.task == Task.id)
    .where(Task.bot == bindparam("bot"), Task.thread == bindparam("thread"))
    .order_by(col(Approval.created))
)

# Tasks.


def lock(tx: Tx, task: str) -> Task:
    """Lock a task and return it. Its tree's root is locked first, so that workers cannot deadlock."""
    root = tx.exec(_ROOT_OF, params={"task": task}).one()
    return root if root.id == task else tx.get_one(Task, task, with_for_update=True, populate_existing=True)


def get_task(tx: Tx, id: str) -> Task:
    return tx.get_one(Task, id)


def find_task(tx: Tx, id: str) -> Task | None:
    return tx.get(Task, id)


def find_by_key(tx: Tx, key: str) -> Task | None:
    """Return the task that was started for an occasion, locked."""
    return tx.exec(select(Task).where(Task.key == key).with_for_update()).first()


def latest_in_thread(tx: Tx, bot: BotId, thread: ThreadId, kind: str) -> Task | None:
    """Return a thread's latest task of one kind, locked."""
    return tx.exec(_LATEST_IN_THREAD, params={"thread": thread, "bot": bot, "kind": kind}).first()


def members(tx: Tx, root: str) -> Sequence[Task]:
    """Return every task of a tree, the oldest first."""
    return tx.exec(select(Task).where(Task.root == root).order_by(col(Task.created))).all()


def live_members(tx: Tx, root: str) -> Sequence[Task]:
    query = select(Task).where(Task.root == root, col(Task.status).in_(LIVE))
    return tx.exec(query.order_by(col(Task.created))).all()


def ancestry(tx: Tx, task: Task) -> list[Task]:
    """Return a task, then its parent, and so on up to the root."""
    return [task, *(ancestry(tx, get_task(tx, task.parent)) if task.parent else ())]


def is_below(tx: Tx, task: Task, other: Task) -> bool:
    return any(each.parent == other.id for each in ancestry(tx, task))


def at_work_below(tx: Tx, task: Task) -> list[tuple[Task, Author]]:
    """Return the live tasks below one, each with the person in whose name its branch has its orders."""
    found = []
    for each in live_members(tx, task.root):  # Not only children: one that has finished may be given a child.
        if branch := next((above for above in ancestry(tx, each) if above.parent == task.id), None):
            found.append((each, orders_of(tx, branch).author))
    return found


def people_at_work(tx: Tx, task: Task) -> list[Author]:
    """Return those for whom a task has a turn, a question or a child under way."""
    turn = unfinished_turn(tx, task)
    askers = [each.asker for each in questions_of(tx, task.id) if not each.heard]
    return [*([turn.author] if turn else []), *askers, *(person for _, person in at_work_below(tx, task))]


def children_of(tx: Tx, parent: Task) -> Sequence[Task]:
    return tx.exec(select(Task).where(Task.parent == parent.id).order_by(col(Task.created))).all()


def working_children(tx: Tx, parent: Task) -> Sequence[Task]:
    """Return the children that a task is still to hear from."""
    return tx.exec(_WORKING_CHILDREN, params={"parent": parent.id}).all()


def still_sleeps(tx: Tx, task: Task) -> bool:
    """Return whether a child that the task has chosen to wait for is still at work."""
    return any(child.id in task.awaited for child in working_children(tx, task))


def unfinished_roots(tx: Tx, bot: BotId, kind: str) -> Sequence[Task]:
    query = select(Task).filter_by(bot=bot, kind=kind, parent=None)
    return tx.exec(query.where(col(Task.status).in_(LIVE))).all()


def has_task_in(tx: Tx, thread: ThreadId, statuses: Collection[Status]) -> bool:
    query = select(Task.id).where(Task.thread == thread, col(Task.status).in_(statuses))
    return tx.exec(query).first() is not None


def tasks_in(tx: Tx, threads: Collection[ThreadId]) -> Sequence[Task]:
    return tx.exec(select(Task).where(col(Task.thread).in_(threads))).all()


def recent_threads(tx: Tx, bot: BotId, since: datetime) -> list[ThreadId]:
    """Return the threads of a bot's latest tasks, the latest first."""
    query = select(col(Task.thread)).where(Task.bot == bot, Task.updated > since)
    return list(dict.fromkeys(tx.exec(query.order_by(col(Task.updated).desc()))))


def unfinished_runs(tx: Tx, daemon: str, kind: str) -> Sequence[Task]:
    return tx.exec(select(Task).filter_by(daemon=daemon, kind=kind).where(col(Task.status).in_(LIVE))).all()


def count_runs(tx: Tx, daemon: str, key_prefix: str, since: datetime) -> int:
    """Count a daemon's tasks since a moment whose keys start in this way."""
    query = select(func.count()).where(
        Task.daemon == daemon, col(Task.key).startswith(key_prefix), Task.created > since
    )
    return tx.exec(query).one()


def last_in_series(tx: Tx, daemon: str, series: str, folder: str) -> Task | None:
    query = select(Task).filter_by(daemon=daemon, series=series, folder=folder)
    return tx.exec(query.order_by(col(Task.created).desc()).limit(1)).first()


# Turns.


def unfinished_turn(tx: Tx, task: Task) -> Turn | None:
    return tx.exec(_UNFINISHED_TURN, params={"task": task.id}).first()


def get_turn(tx: Tx, id: str) -> Turn:
    return tx.exec(_TURN, params={"id": id}).one()


def turns_of(tx: Tx, task: str) -> Sequence[Turn]:
    return tx.exec(select(Turn).where(Turn.task == task).order_by(col(Turn.started))).all()


def attempts_going_on(tx: Tx, turns: Collection[str]) -> set[tuple[str, int]]:
    """Return each of these turns that nobody has stopped, with the number of its latest attempt."""
    query = select(Turn.id, Turn.attempt).where(col(Turn.id).in_(turns), ~col(Turn.stop))
    return {(id, attempt) for id, attempt in tx.exec(query)}


# Mail.


def waiting_mail(tx: Tx, task: Task) -> list[Mail]:
    """Return the mail that no turn has taken, in the order in which it was sent."""
    return list(tx.exec(_WAITING_MAIL, params={"task": task.id}))


def mail_of(tx: Tx, turn: Turn) -> list[Mail]:
    return list(tx.exec(_MAIL_OF_TURN, params={"task": turn.task, "turn": turn.id}))


def mail_in(tx: Tx, task: Task) -> list[Mail]:
    """Return all the mail that a task has had."""
    return list(tx.exec(select(Mail).where(Mail.task == task.id).order_by(col(Mail.id))))


def orders_of(tx: Tx, child: Task) -> Signal:
    """Return a task's latest orders, for a task that is known to have some."""
    orders = find_orders(tx, child)
    assert orders, "A task is given orders, or a child, only while it or an ancestor has mail."
    return orders


def find_orders(tx: Tx, task: Task) -> Signal | None:
    """Return a task's latest request. If that was dropped unread, its nearest ancestor's stands in."""
    for each in ancestry(tx, task):
        query = select(Mail).where(Mail.task == each.id, col(Mail.kind).not_in(CONTEXT))
        if mail := tx.exec(query.order_by(col(Mail.id).desc()).limit(1)).first():
            return mail.signal
    return None


def assignments_unasked(tx: Tx, root: str) -> int:
    """Count the orders that a tree has given since a person last spoke in it."""
    spoken = tx.exec(select(func.max(Mail.id)).where(Mail.task == root, Mail.kind == MailKind.MESSAGE)).one()
    tasks = select(Task.id).where(Task.root == root)
    given = select(func.count()).where(col(Mail.task).in_(tasks), Mail.kind == MailKind.ASSIGNMENT)
    return tx.exec(given.where(Mail.id > (spoken or 0))).one()


# Questions.


def find_question(tx: Tx, id: str) -> Approval | None:
    return tx.get(Approval, id)


def get_question(tx: Tx, id: str) -> Approval:
    """Return a question as it is now, even if this transaction read it before it held the task's lock."""
    return tx.get_one(Approval, id, populate_existing=True)


def questions_of(tx: Tx, task: str) -> Sequence[Approval]:
    return tx.exec(select(Approval).where(Approval.task == task).order_by(col(Approval.created))).all()


def open_questions_in(tx: Tx, bot: BotId, thread: ThreadId) -> Sequence[tuple[Approval, Task]]:
    """Return the open questions of every task in a thread, the oldest first."""
    return tx.exec(_OPEN_QUESTIONS, params={"bot": bot, "thread": thread}).all()


# Reminders.


def reminders_in(tx: Tx, task: Task) -> Sequence[Alarm]:
    """Return the reminders of a task's whole thread, since they outlive `!new`.

    One that is given in a DM belongs both to the thread where it was set, and to that DM.
    """
    in_thread = select(Task.id).filter_by(bot=task.bot, thread=task.thread, folder=task.folder)
    alarms = list(tx.exec(select(Alarm).where(col(Alarm.task).in_(in_thread))))
    if task.place.is_dm:
        of_bot = select(Task.id).filter_by(bot=task.bot)
        for_dms = tx.exec(select(Alarm).where(col(Alarm.is_for_dm), col(Alarm.task).in_(of_bot)))
        alarms += [each for each in for_dms if each.signal and each.signal.thread == task.thread]
    return sorted(alarms, key=lambda alarm: alarm.due)


def wakes_unanswered(tx: Tx, task: Task, asker: Author, since: datetime) -> int:
    """Count one asker's reminders in a task's thread since a time, and since a person last wrote there."""
    in_thread = select(Task.id).filter_by(bot=task.bot, thread=task.thread)
    query = select(Mail).where(col(Mail.task).in_(in_thread), Mail.at >= since)
    query = query.where(col(Mail.kind).in_([MailKind.MESSAGE, MailKind.REMINDER]))
    latest = tx.exec(query.order_by(col(Mail.id).desc()).limit(_MAIL_LOOKED_AT)).all()
    unanswered = takewhile(lambda mail: not is_from_a_person(mail), latest)
    return sum(mail.kind is MailKind.REMINDER and mail.signal.author.id == asker.id for mail in unanswered)


def is_from_a_person(mail: Mail) -> bool:
    return mail.kind is MailKind.MESSAGE and not mail.signal.author.bot_ids


def reminders_of(tx: Tx, bot: BotId) -> Sequence[Alarm]:
    return tx.exec(select(Alarm).where(col(Alarm.task).in_(select(Task.id).where(Task.bot == bot)))).all()

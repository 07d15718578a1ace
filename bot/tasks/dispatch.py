"""Who runs next.

A task with mail is nudged, and the queue hands the nudge to a worker with a free slot. But one person never
takes the last slot. While their turns fill their share, their further tasks are held: queued, with no nudge.
The end of one of their turns releases the oldest.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

from sqlmodel import col, select

from bot.domain.signals import Author, Place
from bot.store.database import Tx
from bot.store.tables import AT_REST, Mail, MailKind, Phase, Status, Task, Turn, Worker
from bot.tasks.transitions import Move, move

HELD = "held"  # Announced when a task is held because of another process's turns. That one may have died.
CLOCK_SKEW_SECONDS = 5  # How early a delayed nudge may come, by another machine's clock.

_ANSWERS = (MailKind.DECISION, MailKind.RESULT)


class Nudges(Protocol):
    """The queue, as the core uses it."""

    def nudge(self, tx: Tx, task: Task, *, delay: float = 0) -> None:
        """Have a worker look at `task`, if and only if this transaction commits."""


class Accounts(Protocol):
    """What dispatch asks of the workspace."""

    @property
    def slots(self) -> int:
        """How many turns may run at once."""

    def account_of(self, place: Place, author: Author) -> str: ...


@dataclass(frozen=True)
class Dispatcher:
    """Delivers mail, and nudges, holds and releases tasks."""

    nudges: Nudges
    accounts: Accounts
    worker: str

    def deliver(self, tx: Tx, task: Task, mail: Mail, *, delay: float = 0) -> None:
        """Add mail, and see that a turn takes it."""
        was_at_rest = task.status in AT_REST
        tx.add(mail)
        if task.status is not Status.RUNNING:
            move(task, Move.HEAR_BACK if mail.kind in _ANSWERS else Move.ASK)
        # A nudge for a task that is held would only find the same, and other people's would queue behind it.
        if not (was_at_rest and self.hold_if_at_limit(tx, task, mail.signal.author)):
            self.nudges.nudge(tx, task, delay=delay)

    def requeue(self, tx: Tx, task: Task) -> None:
        """Put a task that still has work back in the queue."""
        move(task, Move.REQUEUE)
        self._let_go(tx, task)

    def hold_if_at_limit(self, tx: Tx, task: Task, speaker: Author) -> bool:
        """Hold a queued task if its speaker's turns fill their share. Returns whether it is held."""
        account = self.accounts.account_of(task.place, speaker)
        running = _workers_running(tx, account)
        task.held_for = account if len(running) >= self._share else None
        if task.held_for and set(running) != {self.worker}:
            tx.announce(HELD)
        return task.held_for is not None

    def at_concurrency_limit(self, tx: Tx, account: str) -> bool:
        """Return whether another turn of this person's would take the last free slot."""
        return len(_workers_running(tx, account)) >= self._share

    def release(self, tx: Tx, account: str, places: int = 1) -> None:
        """Nudge the oldest tasks that are held for an account, now that it has that many more places.

        Each bot's are released, since nobody may be serving the bot of the very oldest.
        """
        for bot in tx.exec(select(col(Task.bot)).where(Task.held_for == account).distinct()).all():
            oldest = select(Task).filter_by(held_for=account, bot=bot).order_by(col(Task.updated))
            for task in tx.exec(oldest.limit(places).with_for_update(skip_locked=True)).all():
                self._let_go(tx, task)

    def release_all(self, tx: Tx) -> None:
        """Release what no end of a turn will: its worker has died, or a released task was stopped."""
        for account in held_accounts(tx):
            if (places := self._share - len(_workers_running(tx, account))) > 0:
                self.release(tx, account, places)

    @property
    def _share(self) -> int:
        return max(1, self.accounts.slots - 1)

    def _let_go(self, tx: Tx, task: Task) -> None:
        task.held_for = None
        self.nudges.nudge(tx, task)


def held_accounts(tx: Tx) -> list[str]:
    query = select(col(Task.held_for)).where(col(Task.held_for).is_not(None)).distinct()
    return list(filter(None, tx.exec(query)))


def needing_a_nudge(tx: Tx, bots: Collection[str]) -> Sequence[Task]:
    """Return these bots' tasks that go on only if the queue has a nudge for them."""
    is_paused = select(Turn.id).where(Turn.task == Task.id, Turn.phase == Phase.PAUSED).exists()
    has_work = col(Task.status).in_([Status.QUEUED, Status.RUNNING]) | (
        (col(Task.status) == Status.WAITING) & is_paused
    )
    return tx.exec(select(Task).where(col(Task.bot).in_(bots), has_work, col(Task.held_for).is_(None))).all()


def _workers_running(tx: Tx, account: str) -> Sequence[str]:
    """Return the worker of each of an account's running turns. A dead process holds nobody's share."""
    query = select(Worker.id).where(Turn.account == account, Turn.phase == Phase.RUNNING)
    return tx.exec(query.where(Task.id == Turn.task, Worker.id == Task.worker)).all()

"""One worker's attempt at one turn, and all that it may change while it runs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from pydantic import BaseModel
from sqlalchemy import bindparam, update
from sqlmodel import col, select

from bot.domain.clock import now
from bot.domain.signals import Author, MessageId, Place, Signal
from bot.domain.text import one_line, printable
from bot.store.database import Tx
from bot.store.tables import FINISHED, Mail, MailKind, Phase, Post, Task, Turn
from bot.tasks import contributors
from bot.tasks.contributors import is_same
from bot.tasks.mail import asking, give_to_turn, new_mail
from bot.tasks.queries import get_task, get_turn, lock, mail_in, mail_of, waiting_mail
from bot.tasks.traits import store_state
from bot.tasks.tree import summary

MOST_MAIL = 20  # For one turn; the rest has the next.
_LONGEST_CAUSE = 1000
_ADD_COST = (
    update(Turn)
    .where(col(Turn.id) == bindparam("turn"))
    .values(cost=col(Turn.cost) + bindparam("dollars"))
    .returning(col(Turn.cost))
)


class Superseded(Exception):
    """A later attempt has taken this turn over, so this one must leave no trace."""


@dataclass
class TurnAttempt:
    """A running turn, with the rows as its worker last saw them.

    Each method that takes a transaction locks the task, and raises `Superseded` if the attempt is over.
    """

    task: Task
    turn: Turn
    mail: list[Mail]
    sleeps: bool = False  # It has asked to wait for a child, so it ends at its next tool boundary.
    is_narrowed: bool = False  # It has read what narrows it, so another attempt takes over at that boundary.
    has_called: bool = False  # Its agent has tried a tool.
    lacks_history: bool = False  # Its thread has unread messages that were too many, or out of reach.

    @property
    def asked(self) -> list[Signal]:
        """What this turn has to answer."""
        return [mail.signal for mail in asking(self.mail)]

    @property
    def origin(self) -> Signal:
        """The speaker's latest signal. What the turn does, it does in that one's name."""
        own = [signal for signal in self.asked if is_same(signal.author, self.turn.author)]
        return replace(own[-1], author=self.turn.author)

    def has(self, kind: MailKind) -> bool:
        return any(mail.kind is kind for mail in self.mail)

    def lock_rows(self, tx: Tx) -> tuple[Task, Turn]:
        """Return the rows as they are now, locked."""
        if (key := (Turn, self.turn.id)) not in tx.info:  # Once they are locked, nobody else changes them.
            tx.info[key] = lock(tx, self.task.id), get_turn(tx, self.turn.id)
        task, turn = tx.info[key]
        if turn.attempt != self.turn.attempt or turn.phase is not Phase.RUNNING:
            raise Superseded
        return task, turn

    # What it records.

    def save_state(self, tx: Tx, state: BaseModel) -> None:
        store_state(self.lock_rows(tx)[0], state)

    def keep_session(self, tx: Tx, session: str, cost: float) -> None:
        """Record the transcript that the task's next attempt or turn resumes."""
        task, turn = self.lock_rows(tx)
        task.session, task.session_cost, turn.session = session, cost, session

    def keep_size(self, tx: Tx, tokens: int) -> None:
        """Record how large the transcript has become."""
        self.lock_rows(tx)[0].session_tokens = tokens

    def keep_cause(self, tx: Tx, cause: str) -> None:
        """Record what went wrong, for the operator."""
        self.lock_rows(tx)[1].cause = one_line(cause, _LONGEST_CAUSE)

    def reload_session(self, tx: Tx) -> None:
        """Take up the task's session anew, since a summary may have replaced it."""
        task = get_task(tx, self.task.id)  # Only that: the turn's authority went by the rest as it was.
        self.task.session, self.task.session_tokens = task.session, task.session_tokens

    def drop_session(self, tx: Tx) -> None:
        """Have the task's next turn start without the transcript."""
        task = self.lock_rows(tx)[0]
        task.session, task.session_cost = None, 0.0

    def name_session(self, tx: Tx, session: str) -> None:
        """Record a transcript that is never resumed, so that erasure and retention can find it."""
        self.lock_rows(tx)[1].session = session

    def forget_earlier_words(self, tx: Tx) -> None:
        """Drop the transcript and its contributors, for a task whose every turn starts blank."""
        contributors.clear(self.lock_rows(tx)[0])

    def add_cost(self, tx: Tx, dollars: float) -> bool:
        """Add to the turn's cost, even if this attempt was taken over. Returns whether it is the first."""
        cost = tx.connection().execute(_ADD_COST, {"turn": self.turn.id, "dollars": dollars}).scalar_one()
        return bool(cost == dollars)

    def refresh(self, tx: Tx, place: Place, author: Author) -> None:
        """Take the platform's word on what the place is now, and which groups the speaker is in."""
        task, turn = self.lock_rows(tx)
        task.place, turn.author = place, author
        contributors.substitute(task, partial(is_same, author), author)
        self.task, self.turn = task, turn

    def sleep_for(self, tx: Tx, child: Task) -> None:
        """Have other children's results wait until this one has reported too."""
        task = self.lock_rows(tx)[0]
        task.awaited = (*task.awaited, child.id)

    # More mail.

    def add_history(
        self,
        tx: Tx,
        earlier: Sequence[Signal],
        authors_behind: Callable[[Tx, list[Signal]], Iterable[Author]],
    ) -> None:
        """Take those of the thread's earlier messages that the task has not read.

        `authors_behind` says whose words the bot's own posts among them may repeat.
        """
        task, turn = self.lock_rows(tx)
        if not (since := task.unread_since):
            return
        known = _known_messages(tx, task)
        unread = [signal for signal in earlier if signal.at >= since and signal.id not in known]
        give_to_turn(tx, task, turn, [new_mail(task, MailKind.HISTORY, signal) for signal in unread])
        contributors.add_readings(task, authors_behind(tx, unread))
        if since <= self.asked[-1].at:
            task.unread_since = None
        self.task, self.mail = task, mail_of(tx, turn)

    def add_quoted(
        self, tx: Tx, quoted: Signal, authors_behind: Callable[[Tx, list[Signal]], Iterable[Author]]
    ) -> None:
        """Take the message that a reply answers, even if the task has read it before."""
        task, turn = self.lock_rows(tx)
        if quoted.id in _known_messages(tx, task):
            quoted = replace(quoted, attachments=())
        else:
            contributors.add_readings(task, authors_behind(tx, [quoted]))
        give_to_turn(tx, task, turn, [new_mail(task, MailKind.HISTORY, quoted)])
        self.task, self.mail = task, mail_of(tx, turn)

    def take_reading(
        self, tx: Tx, text: str, authors: Iterable[Author], is_unchanged: Callable[[Task], bool]
    ) -> bool:
        """Count these authors among the task's contributors, and return whether their words may be shown now.

        If they have changed the turn's authority, the words wait as mail for its next attempt.
        """
        task, turn = self.lock_rows(tx)
        contributors.add_readings(task, authors)
        if is_unchanged(task):
            self.task = task
            return True
        if all(mail.signal.text != text for mail in mail_of(tx, turn)):
            signal = replace(self.origin, text=text, at=now(), attachments=())
            give_to_turn(tx, task, turn, [new_mail(task, MailKind.READING, signal)])
        return False

    def add_reading(self, tx: Tx, text: str, authors: Iterable[Author]) -> None:
        """Take something that the station has read for the turn, before its authority is settled."""
        self.take_reading(tx, text, authors, lambda _: False)
        self.task, turn = self.lock_rows(tx)
        self.mail = mail_of(tx, turn)

    def take_follow_ups(self, tx: Tx) -> list[Mail]:
        """Take what the speaker has added meanwhile, and return what this attempt has not seen yet."""
        task, turn = self.lock_rows(tx)
        theirs = [
            mail
            for mail in waiting_mail(tx, task)
            if is_same(mail.signal.author, turn.author) and not (mail.child or _is_of_a_choice(mail))
        ]
        # What is said after `!stop` is a new request. So is one that brings others' words, which narrow it.
        forwarded = [each for mail in theirs for each in contributors.forwarded_in(mail.signal)]
        newcomers = {*task.contributors, *forwarded} - set(self.task.contributors)
        quotes = any(mail.signal.replies_to for mail in theirs)  # Only a new turn fetches what it answers.
        if not (turn.stop or quotes) and all(is_same(each, turn.author) for each in newcomers):
            give_to_turn(tx, task, turn, theirs[:MOST_MAIL])
        seen = {mail.id for mail in self.mail}
        return [mail for mail in asking(mail_of(tx, turn)) if mail.id not in seen and not mail.child]

    def take_all_mail(self, tx: Tx) -> list[Mail]:
        """Take whatever waits, whoever wrote it, and return all of the turn's mail."""
        task, turn = self.lock_rows(tx)
        give_to_turn(tx, task, turn, waiting_mail(tx, task))
        return mail_of(tx, turn)

    def take_result_of(self, tx: Tx, child: Task) -> None:
        """Count a child's result as read, so that it does not wake the task again.

        A child that was taken up again may have an earlier result waiting too, which still does.
        """
        task, turn = self.lock_rows(tx)
        if child.status in FINISHED:
            results = [mail for mail in waiting_mail(tx, task) if mail.child == child.id]
            read = f"{printable(summary(child))}\n\n("
            give_to_turn(tx, task, turn, [mail for mail in results if mail.signal.text.startswith(read)])


def _known_messages(tx: Tx, task: Task) -> set[MessageId]:
    """Return the messages that a task has read, or has posted itself."""
    known = {mail.signal.id for mail in mail_in(tx, task)}
    for slots in tx.exec(select(col(Post.slots)).where(Post.task == task.id)):
        known.update(slot.message for slot in slots if slot.message)
    return known


def _is_of_a_choice(mail: Mail) -> bool:
    """Return whether waiting mail may answer a choice. One call's answers begin a turn together."""
    return mail.kind is MailKind.HISTORY or (mail.kind is MailKind.MESSAGE and bool(mail.approval))

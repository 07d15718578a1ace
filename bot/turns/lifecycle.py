"""A turn's life in the database: begun, perhaps paused or crashed and begun again, and ended exactly once."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import takewhile

from sqlmodel import col, func, select

from bot.domain.clock import now
from bot.domain.signals import Signal
from bot.domain.text import printable
from bot.outbox.posting import add_post, deliver_again, find_post, post_in
from bot.policy.admission import speaker_of
from bot.store.database import Tx
from bot.store.tables import Mail, MailKind, Phase, Post, Status, Task, TaskKind, Turn
from bot.store.workers import live_worker_ids
from bot.turns import decisions, tree
from bot.turns.mailbox import (
    hand_over,
    is_same,
    latest_task,
    lock,
    mail_of,
    mark_unread,
    set_status,
    unfinished_turn,
    waiting_mail,
)
from bot.turns.standing import agent_of
from bot.turns.station import Station

log = logging.getLogger(__name__)

STOPS = "stops"  # The topic for turns that are asked to stop.
MOST_CRASHES = 3
MOST_MAIL = 20  # For one turn; the rest has the next.


class Superseded(Exception):
    """A later attempt has taken this turn over, so this one must leave no trace."""


@dataclass
class Shift:
    """One worker's attempt at one turn, with the rows as that worker last saw them."""

    task: Task
    turn: Turn
    mail: list[Mail]
    sleeps: bool = False  # It has asked to wait for a child, so it ends at its next tool boundary.

    @property
    def asked(self) -> list[Signal]:
        """What this turn has to answer."""
        return [mail.signal for mail in self.mail if mail.kind is not MailKind.HISTORY]

    @property
    def origin(self) -> Signal:
        """The speaker's latest signal. What the turn does, it does in that one's name."""
        own = [signal for signal in self.asked if is_same(signal.author, self.turn.author)]
        return replace(own[-1], author=self.turn.author)

    def has(self, kind: MailKind) -> bool:
        return any(mail.kind is kind for mail in self.mail)

    def hold(self, tx: Tx) -> tuple[Task, Turn]:
        """The rows as they are now, locked, provided that this is still the turn's running attempt."""
        task, turn = lock(tx, self.task.id), tx.get_one(Turn, self.turn.id)
        if turn.attempt != self.turn.attempt or turn.phase is not Phase.RUNNING:
            raise Superseded
        return task, turn


def begin(tx: Tx, station: Station, task_id: str) -> Shift | None:
    """Take up the task's unfinished turn, else start its next. None if there is nothing to run now."""
    task = lock(tx, task_id)
    if not (turn := unfinished_turn(tx, task) or _next_turn(tx, station, task)):
        return None
    if turn.phase is Phase.RUNNING:
        if task.worker != station.worker and task.worker in live_worker_ids(
            tx
        ):  # It began ahead of this nudge.
            station.queue.nudge(tx, task, delay=1)
            return None
        turn.crashes += 1
    if turn.stop:
        end(tx, station, task, turn, "stopped", status=Status.STOPPED)
        return None
    if turn.crashes >= MOST_CRASHES:
        log.error("A turn was cut off %d times, and is set aside.", turn.crashes, extra={"task": task.id})
        notice = f"I was cut off three times while working on that, so I have set it aside (task {task.id})."
        end(tx, station, task, turn, "set aside", notice, Status.FAILED)
        return None
    if turn.resume_at and (early := (turn.resume_at - now()).total_seconds()) > 0:
        set_status(task, Status.WAITING)
        if early < 5:  # This may be the one nudge that was meant for it, by another machine's clock.
            station.queue.nudge(tx, task, delay=early)
        return None
    turn.phase, turn.attempt = Phase.RUNNING, turn.attempt + 1
    task.worker, task.agent = station.worker, agent_of(station, task)
    set_status(task, Status.RUNNING)
    return Shift(task, turn, mail_of(tx, turn))


def pause(tx: Tx, station: Station, task: Task, turn: Turn, *, seconds: float = 0) -> None:
    """Give the turn back, to be resumed by any worker. It holds no slot meanwhile."""
    turn.phase, turn.resume_at = Phase.PAUSED, now() + timedelta(seconds=seconds) if seconds else None
    set_status(task, Status.WAITING if seconds else Status.QUEUED)
    station.queue.nudge(tx, task, delay=0 if turn.stop else seconds)
    _release_held(tx, station, turn.account)


def end(
    tx: Tx,
    station: Station,
    task: Task,
    turn: Turn,
    ending: str,
    reply: str | None = None,
    status: Status = Status.IDLE,
) -> None:
    """A `reply` of None leaves a draft as far as it got; an empty one takes the draft away."""
    turn.phase, turn.ending, turn.ended = Phase.ENDED, ending, now()
    if turn.stop:
        decisions.withdraw(tx, task)
    if turn.stop or (task.kind is not TaskKind.CONVERSATION and status is not Status.IDLE):
        halt_children(tx, station, task)  # Nobody is left to hear from them.
    is_undecided = decisions.pass_on(tx, station, task)
    mail, working = waiting_mail(tx, task), tree.working_children(tx, task)
    # Until the last child has reported, only someone who asked is answered. The rest get one combined answer.
    is_interim = status is Status.IDLE and (working or any(letter.child for letter in mail))
    if is_interim and not _answers_a_person(tx, task, turn):
        reply = ""
    if speaks(task):
        _post_reply(tx, station, task, turn, reply)
    if reply:
        # A child may take several turns over what its parent sends, and reports them all at the end.
        task.result = printable(f"{task.result}\n\n{reply}" if task.parent and task.result else reply)
    if any(letter.kind is not MailKind.HISTORY for letter in mail):
        set_status(task, Status.QUEUED)
        station.queue.nudge(tx, task)
    elif is_undecided or working:
        set_status(task, Status.WAITING)
    elif task.open_thread or task.kind is TaskKind.WATCH:
        set_status(task, status)
    else:
        _finish(tx, station, task, Status.DONE if status is Status.IDLE else status)
    _release_held(tx, station, turn.account)


def halt(tx: Tx, station: Station, task: Task, dropping: Sequence[Mail]) -> bool:
    """Stop the task's turn and its children, and drop some of its mail. False if it was all at rest."""
    for mail in dropping:
        tx.delete(mail)
    was_busy = any([dropping, decisions.withdraw(tx, task), halt_children(tx, station, task)])
    was_busy |= task.status is Status.WAITING
    if turn := unfinished_turn(tx, task):
        turn.stop = True
        tx.announce(STOPS)
        if turn.phase is Phase.PAUSED or task.worker not in live_worker_ids(tx):
            end(tx, station, task, turn, "stopped", status=Status.STOPPED)
    elif was_busy and not waiting_mail(tx, task):
        _finish(tx, station, task, Status.STOPPED)
    return was_busy or bool(turn)


def halt_children(tx: Tx, station: Station, task: Task) -> bool:
    children = tree.working_children(tx, task)
    for child in children:
        child.reports = False
        halt(tx, station, child, waiting_mail(tx, child))
    return bool(children)


def speaks(task: Task) -> bool:
    """Whether its answers are posted. A child's go to its parent."""
    return not task.parent and task.kind is not TaskKind.WATCH


def reply_key(turn: Turn) -> str:
    return f"reply:{turn.id}"


def reply_post(task: Task, turn: Turn, markdown: str) -> Post:
    return post_in(task, reply_key(turn), markdown, recipient=recipient_of(turn))


def recipient_of(turn: Turn) -> str | None:
    return None if turn.author.daemon else turn.author.id


def _answers_a_person(tx: Tx, task: Task, turn: Turn) -> bool:
    unasked = (MailKind.HISTORY, MailKind.RESULT)
    return task.kind is TaskKind.CONVERSATION and any(mail.kind not in unasked for mail in mail_of(tx, turn))


def _finish(tx: Tx, station: Station, task: Task, status: Status) -> None:
    set_status(task, status)
    if finisher := station.finishers.get(task.kind):
        finisher(tx, task)
    tree.report(tx, station.queue, task)


def _post_reply(tx: Tx, station: Station, task: Task, turn: Turn, reply: str | None) -> None:
    if draft := find_post(tx, task.bot, reply_key(turn)):
        so_far = station.secrets.redact_unfinished(draft.markdown)
        draft.markdown = so_far if reply is None else printable(reply)
        deliver_again(tx, draft)
    elif reply:
        add_post(tx, reply_post(task, turn, reply))
        if task.kind is TaskKind.ACTIVATION and (conversation := latest_task(tx, task.bot, task.thread)):
            mark_unread(conversation, task.created)


def _next_turn(tx: Tx, station: Station, task: Task) -> Turn | None:
    task.held_for = None
    waiting = waiting_mail(tx, task)
    if not (mail := [letter for letter in waiting if letter.kind is not MailKind.HISTORY]):
        return None
    if all(letter.child for letter in mail) and tree.still_sleeps(tx, task):
        set_status(task, Status.WAITING)
        return None
    author = mail[0].signal.author
    account = speaker_of(station.workspace, task.place, author).account
    if has_their_share(tx, station, account):
        task.held_for = account  # Until one of their turns ends.
        return None
    turn = Turn(task=task.id, author=author, account=account)
    tx.add(turn)
    task.awaited = ()
    hand_over(tx, task, turn, (letter for letter in waiting if letter.kind is MailKind.HISTORY))
    hand_over(tx, task, turn, takewhile(lambda each: is_same(each.signal.author, author), mail[:MOST_MAIL]))
    return turn


def has_their_share(tx: Tx, station: Station, account: str) -> bool:
    """One person never takes the last slot, so however much they send, others are answered."""
    running = select(func.count()).where(Turn.account == account, Turn.phase == Phase.RUNNING)
    return tx.exec(running).one() >= max(1, station.workspace.manifest.limits.concurrent_turns - 1)


def _release_held(tx: Tx, station: Station, account: str) -> None:
    oldest = select(Task).where(Task.held_for == account).order_by(col(Task.updated)).limit(1)
    if held := tx.exec(oldest.with_for_update(skip_locked=True)).first():
        held.held_for = None
        station.queue.nudge(tx, held)

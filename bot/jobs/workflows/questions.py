"""Asking people about work that has not passed its review.

The question is an approval, so the usual rules say who may press its card, and the audit trail who did. A
denied override is followed by a second card, for a retry. All but an override can be said in words too.
"""

import re
from datetime import timedelta

from sqlmodel import col, select

from bot.domain.clock import now
from bot.domain.posts import Card
from bot.domain.signals import Addressee, BotId, Signal
from bot.domain.text import plain
from bot.jobs.workflows.journal import Journal
from bot.jobs.workflows.state import Action, Pending, Question, Ruling, State
from bot.outbox.posting import post_in, post_once
from bot.policy.admission import may_approve, speaker_of
from bot.store.database import Tx
from bot.store.tables import Alarm, Approval, Decision, Mail, MailKind, Status, Task, TaskKind
from bot.turns import decisions
from bot.turns.mailbox import is_same, lock, mail_in, set_status, unfinished_turn, waiting_mail
from bot.turns.station import Station

_SAID = re.compile(r"(retry|abort|re-?scope(?=\s*[:,]\s*\S))(?:[.!]?|\s*[:,](.*))", re.IGNORECASE | re.DOTALL)
_WAYS = {
    "override": "Approve to override that and go on, or deny to let it stand.",
    "retry": "Approve for more rounds of review, or deny to abort.",
}


def ask(journal: Journal, key: str, work: str, trouble: list[str], minutes: float | None) -> Ruling | None:
    """None if nobody has answered in that many minutes. At the keyboard, or for None, it waits for a day."""
    audience = journal.state.audience
    if audience == "nobody" and minutes is None:
        return None
    ruling = None
    actions: tuple[Action, ...] = ("override", "retry")
    for action in actions:
        question = journal.state.questions.get(f"{key}/{action}") or _put(
            journal, f"{key}/{action}", action, work, trouble, None if audience == "keyboard" else minutes
        )
        approval = journal.tx.get_one(Approval, question.approval)
        if approval.decision is Decision.OPEN:
            if not question.due or now() < question.due:
                raise Pending("waiting for a person")
            decisions.lapse(journal.tx, journal.task, approval, Decision.WITHDRAWN)
        if alarm := journal.tx.get(Alarm, approval.id):
            journal.tx.delete(alarm)
        if question.ruling or not approval.decider:
            return question.ruling
        if approval.decision is Decision.APPROVED:
            return Ruling(action=action, by=approval.decider)
        ruling = Ruling(action="abort", by=approval.decider)
    return ruling


def _put(
    journal: Journal, key: str, action: Action, work: str, trouble: list[str], minutes: float | None
) -> Question:
    tx, task, state, run = journal.tx, journal.task, journal.state, journal.run
    if tx.exec(select(Approval.id).filter_by(task=task.id, decision=Decision.OPEN)).first():
        raise Pending("waiting for a person")  # One at a time, so that it is plain what a reply answers.
    turn, call = run.shift.turn, "\n".join([f"{state.workflow.name}, {work}", *trouble])
    approval = Approval(
        task=task.id,
        turn=turn.id,
        asker=turn.author,
        tool=action,
        call=run.station.secrets.redact(call),
        files=run.standing.brief.authority.files,
    )
    detail = f"approval {approval.id}: {approval.call}"
    tx.add_all([approval, run.standing.event("approval", "asked", action, detail)])
    due = None if minutes is None else now() + timedelta(minutes=minutes)
    if due:
        wake_up = journal.orders(f"The arbiter decides on {work}.")
        tx.add(Alarm(id=approval.id, task=task.id, signal=wake_up, due=due))
        run.station.queue.set_alarm(tx, task.bot, approval.id, due)
    if state.audience != "nobody":
        sentences = [f"**{plain(work)}** has not passed its review.", _WAYS[action]]
        if state.audience == "thread" and tx.get_one(Task, task.root).kind is TaskKind.CONVERSATION:
            sentences.append("Or reply `retry: ADVICE`, `re-scope: NEW TASK` or `abort`.")
        if minutes is not None:
            sentences.append(f"After {minutes:g} min, the arbiter decides.")
        post_once(tx, post_in(task, f"question:{approval.id}", " ".join(sentences)))
        card = Card(approval.id, turn.author.name, action, approval.call)
        post_once(tx, post_in(task, decisions.card_key(approval), card=card))
    return state.questions.setdefault(key, Question(approval=approval.id, due=due))


def overhear(station: Station, tx: Tx, bot: BotId, signal: Signal) -> bool:
    """Take a reply to the thread's oldest question, from an approver or someone who has spoken there."""
    said = _SAID.fullmatch(signal.text.strip())
    if not said or signal.event or signal.author.bot_ids or signal.addressee is Addressee.OTHER:
        return False
    runs = select(Task.id).filter_by(bot=bot, thread=signal.thread, kind=TaskKind.WORKFLOW)
    asked = select(Approval).where(col(Approval.task).in_(runs), Approval.decision == Decision.OPEN)
    if not (approval := tx.exec(asked.order_by(col(Approval.created))).first()):
        return False
    task = lock(tx, approval.task)
    tx.refresh(approval)
    root, speaker = tx.get_one(Task, task.root), speaker_of(station.workspace, signal.place, signal.author)
    messages = [mail for mail in mail_in(tx, root) if mail.kind is MailKind.MESSAGE]
    has_spoken = any(
        is_same(it.signal.author, signal.author) and it.signal.id != signal.id for it in messages
    )
    if approval.decision is not Decision.OPEN or not (
        has_spoken or may_approve(station.workspace, task.channel, speaker)
    ):
        return False
    _keep_from_agent(tx, root, [mail for mail in messages if mail.signal.id == signal.id and not mail.turn])
    holder: Task | None = task
    while holder:  # Their words will reach each of these, and so narrow it.
        holder.contributors = tuple(dict.fromkeys((*holder.contributors, signal.author)))
        holder = tx.get(Task, holder.parent) if holder.parent else None
    state, action = State.of(task), said[1].lower().replace("rescope", "re-scope")
    question = next(each for each in state.questions.values() if each.approval == approval.id)
    question.ruling = Ruling.model_validate(
        {"action": action, "by": speaker.name, "words": (said[2] or "").strip()}
    )
    state.keep_in(task)
    decision = Decision.APPROVED if approval.tool == "retry" and action != "abort" else Decision.DENIED
    decisions.decide(tx, task, approval, decision, speaker.name)
    tx.add(decisions.event_of(task, approval, decision, speaker.id, speaker.person))
    decisions.pass_on(tx, station, task)
    return False  # No daemon's watch has it.


def _keep_from_agent(tx: Tx, conversation: Task, reply: list[Mail]) -> None:
    """It was meant for the run. The conversation's agent would take it for a new request."""
    for mail in reply:
        tx.delete(mail)
    if reply and not waiting_mail(tx, conversation) and not unfinished_turn(tx, conversation):
        set_status(conversation, Status.WAITING)

"""What happens to an approval once it is decided: its card changes, and the agent hears of it."""

from dataclasses import replace
from datetime import timedelta

from sqlmodel import col, select

from bot.domain.clock import now
from bot.domain.signals import Addressee
from bot.outbox.posting import deliver_again, find_post
from bot.store.database import Tx
from bot.store.tables import Approval, Decision, Event, Mail, MailKind, Phase, Task, Turn
from bot.turns.mailbox import deliver, lock, mail_of
from bot.turns.station import Station

LIFETIME = timedelta(hours=24)


def card_key(approval: Approval) -> str:
    return f"card:{approval.id}"


def verdict_of(approval: Approval) -> str:
    return {
        Decision.APPROVED: f"Approved by {approval.decider}",
        Decision.DENIED: f"Denied by {approval.decider}",
        Decision.EXPIRED: "Expired after 24 hours, and did not run",
        Decision.WITHDRAWN: "Withdrawn, and did not run",
    }[approval.decision]


def decide(tx: Tx, task: Task, approval: Approval, decision: Decision, decider: str | None = None) -> None:
    approval.decision, approval.decider = decision, decider
    if (post := find_post(tx, task.bot, card_key(approval))) and post.card:
        post.card = replace(post.card, verdict=verdict_of(approval))
        deliver_again(tx, post)
    tx.announce(approval.id)


def event_of(task: Task, approval: Approval, result: str, speaker: str, person: str | None = None) -> Event:
    return Event(
        kind="approval",
        result=result,
        speaker=speaker,
        person=person,
        channel=task.channel,
        space=task.folder,
        agent=task.agent,
        task=task.id,
        files=approval.files,
        subject=approval.tool,
        detail=f"approval {approval.id}",
    )


def approval_of(tx: Tx, event: Event) -> Approval | None:
    return tx.get(Approval, event.detail.removeprefix("approval ")) if event.kind == "approval" else None


def lapse(tx: Tx, task: Task, approval: Approval, decision: Decision) -> None:
    """End an approval that no person decided."""
    decide(tx, task, approval, decision)
    tx.add(event_of(task, approval, decision, "station"))


def withdraw(tx: Tx, task: Task) -> int:
    """Nothing that a stopped task asked for may still run. Returns how many approvals that was."""
    unsettled = _unheard(tx, task)
    for approval in unsettled:
        lapse(tx, task, approval, Decision.WITHDRAWN)
        approval.heard = True
    return len(unsettled)


def pass_on(tx: Tx, station: Station, task: Task) -> bool:
    """Mail the agent each decision that no turn is waiting for. Returns whether any is still open."""
    approvals = _unheard(tx, task)
    for approval in approvals:
        turn = tx.get_one(Turn, approval.turn)
        if approval.decision is not Decision.OPEN and turn.phase is Phase.ENDED:
            approval.heard = True
            asked = next(mail.signal for mail in mail_of(tx, turn) if mail.kind is not MailKind.HISTORY)
            news = replace(asked, text=_news(approval), at=now(), addressee=Addressee.BOT, attachments=())
            mail = Mail(task=task.id, kind=MailKind.DECISION, signal=news, at=news.at, approval=approval.id)
            deliver(tx, station.queue, task, mail)
    return any(approval.decision is Decision.OPEN for approval in approvals)


def is_overdue(approval: Approval) -> bool:
    return approval.decision is Decision.OPEN and now() - approval.created > LIFETIME


def expire(tx: Tx, station: Station) -> None:
    overdue = select(Approval).where(Approval.decision == Decision.OPEN, Approval.created < now() - LIFETIME)
    for approval in tx.exec(overdue.order_by(col(Approval.task))).all():
        task = lock(tx, approval.task)
        tx.refresh(approval)
        if is_overdue(approval):
            lapse(tx, task, approval, Decision.EXPIRED)
            pass_on(tx, station, task)


def _unheard(tx: Tx, task: Task) -> list[Approval]:
    query = select(Approval).where(Approval.task == task.id, col(Approval.heard).is_(False))
    return list(tx.exec(query.order_by(col(Approval.created))))


def _news(approval: Approval) -> str:
    if approval.decision is Decision.APPROVED:
        advice = "It has not run yet. Make exactly that call again now, and carry on."
    else:
        advice = "Do not make that call, or try for the same effect another way. Say what is left undone."
    return f"Your call {approval.tool} {approval.call}\n{verdict_of(approval)}. {advice}"

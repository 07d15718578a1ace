"""Following one receipt to its end: through its mail and its turn to the post that answers it."""

from dataclasses import dataclass

from sqlmodel import col, select

from bot.domain.signals import BotId
from bot.engine.contract import Ending
from bot.reports.why.advice import ENDINGS, for_drop
from bot.store.database import Tx
from bot.store.tables import (
    Approval,
    Decision,
    Delivery,
    Disposition,
    Event,
    Mail,
    MailKind,
    Phase,
    Post,
    Receipt,
    Status,
    Task,
    Turn,
)
from bot.store.workers import at_work
from bot.turns.decisions import card_key
from bot.turns.lifecycle import reply_key
from bot.turns.mailbox import mail_of
from bot.turns.tree import working_children
from bot.workspace import Workspace
from bot.workspace.model import STATE

_START = "No station is running for this bot. Run `openstation serve`."


@dataclass(frozen=True)
class Fate:
    outcome: str
    reason: str
    fix: str

    @property
    def is_well(self) -> bool:
        return self.outcome in ("answered", "being answered")


_SILENCE = Fate("silence chosen", "The agent read it, and chose to say nothing.", "Mention the bot.")


def fate_of(tx: Tx, workspace: Workspace, receipt: Receipt) -> Fate:
    if receipt.disposition is Disposition.COMMAND:
        post = _post(tx, receipt.bot, f"command:{receipt.message}")
        return (post and _Trail(tx, workspace, receipt).undelivered(post)) or Fate(
            "answered", "A command.", ""
        )
    if receipt.disposition is not Disposition.MAIL:
        return Fate(receipt.disposition, *for_drop(workspace, receipt))
    return _Trail(tx, workspace, receipt).follow()


def is_running(tx: Tx, workspace: Workspace, bot: BotId) -> bool:
    return any(bot in worker.bots for worker in at_work(tx, workspace.root / STATE))


@dataclass
class _Trail:
    tx: Tx
    workspace: Workspace
    receipt: Receipt

    def follow(self) -> Fate:
        receipt = self.receipt
        query = select(Mail).filter_by(task=receipt.task, at=receipt.at, kind=MailKind.MESSAGE)
        mail = next((each for each in self.tx.exec(query) if each.signal.id == receipt.message), None)
        if not (mail and (task := self.tx.get(Task, mail.task))):
            reason = "It was accepted, and then withdrawn by !stop or !new before its turn, or erased since."
            return Fate("stopped", reason, "Send it again.")
        while mail:
            if not (turn := self.tx.get(Turn, mail.turn) if mail.turn else None):
                return self._queued(task)
            if turn.phase is not Phase.ENDED:
                return self._unfinished(task, turn)
            post = _post(self.tx, task.bot, reply_key(turn))
            is_silent = turn.ending == Ending.ANSWERED and not (post and post.markdown)
            if is_silent and not mail.child:  # After a child's result, it may be waiting for the others'.
                return _SILENCE
            if not (is_silent or turn.ending == Ending.PARKED):
                return (post and self.undelivered(post)) or self._ended(turn)
            mail = self._sequel(turn)
        waiting = self._awaited_approval(task) or self._awaited_children(task)
        return waiting or (_SILENCE if is_silent else Fate(*ENDINGS[Ending.STOPPED]))

    def undelivered(self, post: Post) -> Fate | None:
        if post.state is Delivery.FAILED:
            return Fate("delivery failed", post.error or "", "Mend that, and ask again: it is not retried.")
        if post.state is Delivery.SENT:
            return None
        return self._waiting("waiting for delivery", post.error or "It is in the outbox.", "It is retried.")

    def _sequel(self, turn: Turn) -> Mail | None:
        """The decision or child's result with which a turn's work goes on. It keeps the question's id."""
        had = mail_of(self.tx, turn)
        query = select(Mail).where(
            Mail.task == turn.task,
            Mail.id > max(mail.id for mail in had),
            col(Mail.kind).in_([MailKind.DECISION, MailKind.RESULT]),
        )
        asked = {mail.signal.id for mail in had}
        return next(
            (each for each in self.tx.exec(query.order_by(col(Mail.id))) if each.signal.id in asked), None
        )

    def _queued(self, task: Task) -> Fate:
        if task.held_for:
            reason = "Its sender's other turns hold every slot that one person may have."
        elif task.status in (Status.RUNNING, Status.WAITING):
            reason = "An earlier turn of its thread has not ended."
        else:
            reason = "It is queued."
        return self._waiting("waiting for a turn", reason, "If waits are long, raise limits.concurrentTurns.")

    def _unfinished(self, task: Task, turn: Turn) -> Fate:
        if approval := self._awaited_approval(task):
            return approval
        if turn.outages:
            reason = f"The model could not be reached, {turn.outages} times so far, and is tried again."
            return self._waiting("waiting for the model", reason, "Run `openstation doctor` for the cause.")
        if turn.phase is Phase.RUNNING and is_running(self.tx, self.workspace, task.bot):
            return Fate("being answered", "Its turn is running.", "")
        return self._waiting("waiting for a turn", "Its turn was interrupted.", "It resumes by itself.")

    def _ended(self, turn: Turn) -> Fate:
        outcome, reason, fix = ENDINGS.get(turn.ending or "", ENDINGS[Ending.FAILED])
        if turn.ending == Ending.OVER_BUDGET:
            query = select(Event.detail).filter_by(task=turn.task, result=Ending.OVER_BUDGET.value)
            cap = self.tx.exec(query.where(Event.at >= turn.started).order_by(col(Event.id))).first()
            reason = f"The turn ran into {cap.replace('your', 'a personal')}." if cap else reason
        return Fate(outcome, reason, fix.format(task=turn.task))

    def _awaited_approval(self, task: Task) -> Fate | None:
        tree = select(Task.id).where(Task.root == task.root)
        query = select(Approval).where(col(Approval.task).in_(tree), Approval.decision == Decision.OPEN)
        if not (approval := self.tx.exec(query).first()):
            return None
        if (card := _post(self.tx, task.bot, card_key(approval))) and card.error:
            return self.undelivered(card)
        channel = self.workspace.manifest.channels.get(task.channel)
        who = " or ".join(channel.approvers if channel else ()) or "an approver"
        fix = f"Have someone with the role {who} approve or deny it in the thread."
        return self._waiting("waiting for an approval", f"The agent asked to use {approval.tool}.", fix)

    def _awaited_children(self, task: Task) -> Fate | None:
        if not (children := working_children(self.tx, task)):
            return None
        reason = f"The agent delegated to {', '.join(child.agent for child in children)}."
        return self._waiting("waiting for a task", reason, f"See `openstation tasks show {task.id}`.")

    def _waiting(self, outcome: str, reason: str, fix: str) -> Fate:
        return Fate(outcome, reason, fix if is_running(self.tx, self.workspace, self.receipt.bot) else _START)


def _post(tx: Tx, bot: BotId, key: str) -> Post | None:
    return tx.exec(select(Post).filter_by(bot=bot, key=key)).first()

"""Asking a person about a tool call, and taking their answer.

The turn waits a minute. After that it ends, and frees its process and its slot; the decision then comes as
mail, and the agent makes the call again. Either way, an approval covers that exact call once.
"""

import asyncio
import json
import time
from contextlib import aclosing

from sqlmodel import col, select

from bot.domain.posts import Card
from bot.domain.signals import BotId, Press
from bot.engine.contract import Call, Verdict
from bot.outbox.posting import post_in, post_once
from bot.policy.admission import anyone_approves, may_approve, refusal_reason, speaker_of
from bot.policy.places import REPL, locate
from bot.store.database import Tx
from bot.store.tables import Approval, Decision, Task
from bot.turns.decisions import card_key, decide, event_of, is_overdue, lapse, pass_on, verdict_of
from bot.turns.lifecycle import Shift, recipient_of
from bot.turns.mailbox import is_same, lock
from bot.turns.standing import Refused, Standing, standing_in
from bot.turns.station import Station

PATIENCE_SECONDS = 55.0


class Asker:
    """The approvals of one attempt at a turn."""

    def __init__(self, station: Station, shift: Shift, standing: Standing) -> None:
        self._station = station
        self._shift = shift
        self._standing = standing
        self._taken: set[str] = set()  # Two equal calls side by side need an approval each.
        self._asking = asyncio.Lock()
        self._parked = False

    async def permit(self, call: Call) -> Verdict:
        station, platform = self._station, self._shift.task.place.platform
        if not anyone_approves(station.workspace, self._standing.location.channel, platform):
            return Verdict.DENY
        async with self._asking:
            self._taken.add(approval := await station.db.write(self._ask, call))
        deadline = time.monotonic() + PATIENCE_SECONDS
        async with aclosing(station.db.changes(approval, every=0.5)) as changes:
            async for _ in changes:
                if verdict := await station.db.write(self._hear, approval):
                    return verdict
                if self._parked or time.monotonic() > deadline:
                    break
        self._parked = True
        return Verdict.PARK

    def _ask(self, tx: Tx, call: Call) -> str:
        task, turn = self._shift.hold(tx)
        text = json.dumps(call.input, ensure_ascii=False, indent=2, sort_keys=True)
        text = text.encode(errors="backslashreplace").decode()
        approval = self._earlier(tx, call.tool, text)
        if not approval:
            files = self._standing.brief.authority.files
            approval = Approval(
                task=task.id, turn=turn.id, asker=turn.author, tool=call.tool, call=text, files=files
            )
            card = Card(approval.id, turn.author.name, call.tool, text)
            post_once(tx, post_in(task, card_key(approval), card=card, recipient=recipient_of(turn)))
            detail = self._station.secrets.redact(f"approval {approval.id}: {text}")
            tx.add_all([approval, self._standing.event("approval", "asked", call.tool, detail)])
        approval.turn = turn.id
        return approval.id

    def _earlier(self, tx: Tx, tool: str, call: str) -> Approval | None:
        """An approval of this very call, for this speaker, that is still open or has not been acted on."""
        turn = self._shift.turn
        query = select(Approval).filter_by(task=turn.task, tool=tool, call=call, spent=False)
        for approval in tx.exec(query.order_by(col(Approval.created))):
            is_current = approval.turn == turn.id or approval.decision is Decision.OPEN
            if is_current and is_same(approval.asker, turn.author) and approval.id not in self._taken:
                return approval
        return None

    def _hear(self, tx: Tx, approval_id: str) -> Verdict | None:
        task, turn = self._shift.hold(tx)
        approval = tx.get_one(Approval, approval_id)
        if approval.decision is Decision.OPEN:
            return None
        if approval.decision is Decision.APPROVED and not self._policy_stands(task):
            approval.heard = False
            return Verdict.PARK  # The call is made again in a new turn, under the settings as they are now.
        approval.heard = approval.spent = True
        return Verdict.ALLOW if approval.decision is Decision.APPROVED and not turn.stop else Verdict.DENY

    def _policy_stands(self, task: Task) -> bool:
        try:
            return standing_in(self._station, task, self._shift.turn.author).brief == self._standing.brief
        except Refused:
            return False


def _is_from(press: Press, task: Task) -> bool:
    """A terminal's bot is its own, and may be running a daemon's task for another place."""
    return press.place.platform == REPL or press.place.id == task.place.id


def take_press(tx: Tx, station: Station, bot: BotId, press: Press) -> str:
    """Returns what to tell the presser."""
    approval = tx.get(Approval, press.approval)
    task = approval and lock(tx, approval.task)
    if not approval or not task or task.bot != bot or not _is_from(press, task):
        return "I no longer have that request, so nothing ran."
    tx.refresh(approval)
    workspace = station.workspace
    presser, location = speaker_of(workspace, press.place, press.author), locate(workspace, task.place)
    if (
        not location
        or refusal_reason(workspace, location, presser)
        or not may_approve(workspace, location.channel, presser)
    ):
        tx.add(event_of(task, approval, "refused", presser.id, presser.person))
        return "You are not an approver here, so that changed nothing."
    if is_overdue(approval):
        lapse(tx, task, approval, Decision.EXPIRED)
        pass_on(tx, station, task)
    if approval.decision is not Decision.OPEN:
        return f"That request is already closed. {verdict_of(approval)}."
    try:
        standing_in(station, task, approval.asker)
    except Refused:
        lapse(tx, task, approval, Decision.WITHDRAWN)
        pass_on(tx, station, task)
        return "Whoever asked for that no longer has access here, so it did not run."
    decide(tx, task, approval, Decision.APPROVED if press.approved else Decision.DENIED, presser.name)
    tx.add(event_of(task, approval, approval.decision, presser.id, presser.person))
    pass_on(tx, station, task)
    return "Approved." if press.approved else "Denied. It will not run."

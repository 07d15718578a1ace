"""Asking a person about a tool call.

The turn waits a minute. After that it ends, and frees its process and its slot; the decision then comes as
mail, and the agent makes the call again. Either way, an approval covers that exact call once.
"""

import asyncio
import json
import time
from contextlib import aclosing

from bot.engine.contract import Call, Verdict
from bot.policy.admission import anyone_approves
from bot.store.database import Tx
from bot.store.tables import Decision, Task
from bot.tasks import questions
from bot.tasks.queries import get_question, get_task
from bot.tasks.questions import Question
from bot.tasks.replies import recipient_of
from bot.turns.access import AccessDenied, participant
from bot.turns.context import TurnContext

PATIENCE_SECONDS = 55.0


class ApprovalGate:
    """Holds each call of one attempt that needs approval, until it is decided or the turn is parked."""

    def __init__(self, context: TurnContext) -> None:
        self._context = context
        self._taken: set[str] = set()  # Two equal calls side by side need an approval each.
        self._asking = asyncio.Lock()
        self._parked = False

    async def permit(self, call: Call) -> Verdict:
        context, db = self._context, self._context.db
        if not anyone_approves(context.workspace, context.access.location.channel, context.place.platform):
            return Verdict.DENY
        async with self._asking:
            self._taken.add(approval := await db.write(self._ask, call))
        deadline = time.monotonic() + PATIENCE_SECONDS
        async with aclosing(db.changes(approval, every=0.5)) as changes:
            async for _ in changes:
                if (await db.read(get_question, approval)).decision is not Decision.OPEN:
                    return await db.write(self._hear, approval, await self._task_if_policy_stands())
                if self._parked or time.monotonic() > deadline:
                    break
        self._parked = True
        return Verdict.PARK

    def _ask(self, tx: Tx, call: Call) -> str:
        context = self._context
        task, turn = context.attempt.lock_rows(tx)
        text = json.dumps(call.input, ensure_ascii=False, indent=2, sort_keys=True)
        text = text.encode(errors="backslashreplace").decode()
        if earlier := questions.adopt_earlier(tx, turn, call.tool, text, besides=self._taken):
            return earlier.id
        question = Question(
            call.tool, text, context.access.config.authority.files, recipient=recipient_of(turn)
        )
        return context.tasks.questions.ask(tx, task, turn, question, participant(context.speaker)).id

    async def _task_if_policy_stands(self) -> Task | None:
        """Return the task as it is now, provided that it would still be given the turn's configuration."""
        context = self._context
        task = await context.db.read(get_task, context.attempt.task.id)
        try:
            access = await context.resolver.turn_access(task, context.attempt.turn.author)
        except AccessDenied:
            return None
        return task if access.config == context.access.config else None

    def _hear(self, tx: Tx, approval_id: str, checked: Task | None) -> Verdict:
        task, turn = self._context.attempt.lock_rows(tx)
        approval = get_question(tx, approval_id)
        is_approved = approval.decision is Decision.APPROVED
        if is_approved and not (checked and checked.contributors == task.contributors):
            questions.tell_again(approval)
            return Verdict.PARK  # The call is made again in a new turn, under the settings as they are now.
        questions.mark_used(approval)
        return Verdict.ALLOW if is_approved and not turn.stop else Verdict.DENY

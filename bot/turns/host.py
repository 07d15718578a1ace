"""The station's side of a running turn: what the engine calls back."""

import json
import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from bot.domain.choices import ASK_TOOL
from bot.domain.text import one_line
from bot.engine.contract import Bookmark, Call, CallResult, Denial, Halt, StationTool, Verdict
from bot.outbox.posting import post_in, post_once
from bot.store.database import Tx
from bot.store.tables import Task
from bot.turns.approvals import ApprovalGate
from bot.turns.attachments import save_attachments
from bot.turns.choices import put_to_people
from bot.turns.citations import reply_with_marks
from bot.turns.connections.relay import Relay
from bot.turns.context import TurnContext
from bot.turns.endings import occasion_of
from bot.turns.others_checkouts import writes_others_checkout
from bot.turns.progress import ProgressDisplay
from bot.turns.prompt import compose
from bot.turns.senders import Senders
from bot.turns.supervision import Supervisor
from bot.workspace.rules import STATION

log = logging.getLogger(__name__)

LONGEST_AUDITED_INPUT = 2_000

_SLOW_MODEL = "The model is slow to answer. If it stays silent, I will try again."


def bookmark_of(task: Task) -> Bookmark | None:
    return Bookmark(task.session, task.session_cost) if task.session else None


class EngineHost:
    """Shows progress, audits calls, asks for approvals, passes on follow-ups and supervises one attempt."""

    def __init__(
        self,
        context: TurnContext,
        progress: ProgressDisplay,
        tools: Sequence[StationTool] = (),
        relay: Relay | None = None,
    ) -> None:
        self.context = context
        self.progress = progress
        progress.with_marks = partial(reply_with_marks, context)
        self.gate = ApprovalGate(context)
        self._relay = relay or Relay(context)
        self._describers = {STATION + tool.name: tool.describe_card for tool in tools}
        self._supervisor = Supervisor(context)
        self._latest_words = ""  # Of the response that the agent is giving.

    async def began(self, bookmark: Bookmark) -> None:
        attempt = self.context.attempt
        if bookmark != bookmark_of(attempt.task):
            await self.context.db.write(attempt.keep_session, bookmark.session, bookmark.cost)

    def wrote(self, text: str) -> None:
        self._latest_words += text
        self.progress.wrote(text)

    def calling(self, call: Call) -> None:
        self.context.attempt.has_called = True
        self._supervisor.count_call()
        self.progress.calling(call)

    async def called(self, call: Call, fate: CallResult, output: str) -> None:
        self.progress.called(call)
        fate = await self._relay.result_of(call, fate, output)
        context, tool = self.context, one_line(call.tool, 200)
        given = context.secrets.redact(json.dumps(call.input, ensure_ascii=False))
        detail = one_line(given, LONGEST_AUDITED_INPUT)
        await context.db.write(lambda tx: tx.add(context.access.event("tool", fate, tool, detail)))

    async def permit(self, call: Call) -> Verdict | Denial:
        if call.tool != ASK_TOOL:
            if ruled := await self._relay.before_approvers(call, self.gate):
                return ruled
            return await self.gate.permit(call, describe=self._describers.get(call.tool))
        verdict = await put_to_people(self.context, call, self._latest_words)
        if verdict is Verdict.PARK:
            self.gate.stop_waiting()
            self._relay.stop_waiting()
        return verdict

    async def needs_approval(self, call: Call, cwd: Path) -> bool:
        return await writes_others_checkout(self.context, call, cwd)

    async def objection(self) -> Halt | None:
        return await self._supervisor.objection()

    async def stalled(self, call: Call | None) -> None:
        attempt, tool = self.context.attempt, one_line(call.tool, 200) if call else ""
        text = f"`{tool}` did not answer in time, so I gave up on that call." if call else _SLOW_MODEL
        log.warning("%s has stalled.", tool or "The model", extra={"task": attempt.task.id})

        def say(tx: Tx) -> None:
            task = attempt.lock_rows(tx)[0]
            post_once(tx, post_in(task, f"stalled:{occasion_of(attempt)}:{tool}", text))

        if self.context.tasks.lifecycle.types.of(attempt.task).posts_replies:
            await self.context.db.write(say)

    async def follow_up(self) -> str | Literal[Verdict.PARK] | None:
        attempt, self._latest_words = self.context.attempt, ""
        if attempt.sleeps or attempt.is_narrowed:
            return Verdict.PARK
        if not (mail := await self.context.db.write(attempt.take_follow_ups)):
            return None
        attempt.mail += mail
        files = await save_attachments(self.context, mail)
        return compose(mail, files, await Senders.of(self.context.db, attempt.task), self.context.access.zone)

"""Keeps conversations short: one that has grown long, or been quiet for long, goes on from a summary.

That happens only between turns, so work in hand keeps all that it has read. It begins after the reply, while
the provider still has the conversation cached. Nothing is stored until the summary is whole, so a failure, a
stop or a kill leaves the conversation as it was.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial

from sqlmodel import col, select

from bot.domain.clock import now
from bot.engine.bystander import Bystander
from bot.engine.contract import Bookmark, Ending, Outcome, Request, RunsTurns
from bot.engine.summary import reworded
from bot.store.database import Tx
from bot.store.tables import Event, Status
from bot.tasks import summaries
from bot.tasks.queries import find_task
from bot.turns.context import TurnContext
from bot.turns.meter import SpendMeter
from bot.turns.prompt import recap
from bot.turns.providers import MODEL, last_fallback, record

log = logging.getLogger(__name__)

# Tokens in a request, and the share of a provider's `contextTokens` if that is less.
AFTER_A_REPLY = 40_000, 0.6
BEFORE_A_TURN = 46_000, 0.68  # There was no pause to do it in.
AFTER_A_QUIET_SPELL = 15_000, 0.6
QUIET_SPELL = timedelta(hours=6)
PAUSE_AFTER_FAILURE = timedelta(minutes=15)
SHARE_OF_A_TURN = 0.1  # Of `turnMinutes`: how long a message waits for a summary.
MOST_AT_ONCE = 4  # After replies, where they hold a process but no slot.

_LEAST = 2_000  # No conversation under this is summarised, in any window.
_TOO_SLOW = "The model took too long. To give it more time, raise limits.turnMinutes."
_NOT_WHOLE = "The model wrote no whole summary."

SUMMARISED, NOT_SUMMARISED = "summarised", "not summarised"  # In the audit trail.


@dataclass
class _Job:
    """One summary that is under way."""

    work: asyncio.Task[None] = field(init=False)
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    is_late: bool = False

    def give_up_after(self, seconds: float) -> asyncio.TimerHandle:
        def give_up() -> None:
            self.is_late = True
            self.stop.set()

        return asyncio.get_running_loop().call_later(seconds, give_up)

    async def wait(self, seconds: float, stop: asyncio.Event) -> None:
        """Wait for its end. It is stopped after these seconds, or together with the turn that waits."""
        timer, stopped = self.give_up_after(seconds), asyncio.create_task(stop.wait())
        stopped.add_done_callback(lambda _: self.stop.set())
        try:
            await asyncio.wait([self.work])
        finally:
            timer.cancel()
            stopped.cancel()


class Summariser:
    """Summarises this worker's conversations."""

    def __init__(self, engine: RunsTurns) -> None:
        self._engine = engine
        self._jobs: dict[str, _Job] = {}  # By task.
        self._is_closed = False

    def after_reply(self, context: TurnContext, request: Request, outcome: Outcome) -> None:
        """Begin a summary if one is due, now that the turn which made this request has ended."""
        task, tokens = context.attempt.task.id, outcome.size
        if outcome.ending is not Ending.ANSWERED or tokens < _limit(AFTER_A_QUIET_SPELL, request):
            return
        if task not in self._jobs and len(self._jobs) < MOST_AT_ONCE:
            self._start(context, partial(self._if_due, context, request, tokens))

    async def before_turn(self, context: TurnContext, request: Request, stop: asyncio.Event) -> Request:
        """Return a turn's request, to go on from any summary that is under way or overdue."""
        attempt, db = context.attempt, context.db
        job = self._jobs.get(attempt.task.id)
        # A summary that has come since this turn began was of a conversation that it knows to be long.
        if not (request.bookmark and (job or attempt.task.session_tokens >= _LEAST)):
            return request
        patience = SHARE_OF_A_TURN * _turn_seconds(context)
        if job:
            await job.wait(patience, stop)
        await db.read(attempt.reload_session)
        # An interrupted turn, and one that carries out a decision, go on with work in hand.
        is_new_work = attempt.turn.attempt == 1 and not any(mail.approval for mail in attempt.mail)
        is_overdue = attempt.task.session_tokens >= _limit(BEFORE_A_TURN, request)
        if is_new_work and is_overdue and not (stop.is_set() or self._is_closed):
            summarise = partial(self._summarise, context, request, (Status.RUNNING,))
            await (self._jobs.get(attempt.task.id) or self._start(context, summarise)).wait(patience, stop)
            await db.read(attempt.reload_session)
        session = attempt.task.session
        return replace(request, bookmark=replace(request.bookmark, session=session) if session else None)

    async def close(self) -> None:
        """Give up the summaries that are under way."""
        self._is_closed = True
        jobs = list(self._jobs.values())
        for job in jobs:
            job.stop.set()
        if jobs:
            await asyncio.wait([job.work for job in jobs], timeout=3)

    def _start(self, context: TurnContext, work: Callable[[_Job], Awaitable[None]]) -> _Job:
        """Begin a job apart from any turn, so that no fault in it fails one."""
        task = context.attempt.task.id
        job = self._jobs[task] = _Job()

        async def run() -> None:
            timer = job.give_up_after(_turn_seconds(context))
            try:
                await work(job)
            except Exception:
                log.exception("A conversation was not summarised.", extra={"task": task})
            finally:
                timer.cancel()
                del self._jobs[task]

        job.work = asyncio.create_task(run())
        return job

    async def _if_due(self, context: TurnContext, request: Request, tokens: int, job: _Job) -> None:
        is_long = tokens >= _limit(AFTER_A_REPLY, request)
        if is_long or await context.db.read(summaries.quiet_before, context.attempt.turn) >= QUIET_SPELL:
            await self._summarise(context, request, (Status.IDLE, Status.WAITING), job)

    async def _summarise(
        self, context: TurnContext, turns_request: Request, statuses: tuple[Status, ...], job: _Job
    ) -> None:
        """Summarise a task that has one of these statuses, as its last turn was asked, for the cache."""
        db, task, manifest = context.db, context.attempt.task.id, context.workspace.manifest
        own = manifest.name_of(turns_request.brief.provider)
        chain, brief = manifest.provider_chain(own), turns_request.brief
        # Its own provider may be out of credit for days, and `/compact` does not say why it has failed.
        if (provider := await db.read(last_fallback, task)) in chain:
            brief = replace(brief, provider=chain[provider])
        else:
            provider = own
        if not (start := await db.read(_starting_point, task, statuses, provider)):
            return
        session, length = start
        request = replace(
            turns_request,
            brief=brief,
            bookmark=Bookmark(session),
            keeps_warm=False,
            is_resumed=False,
            is_trial=True,
            summarises=True,
        )
        outcome = await SpendMeter(context, brief.provider).run(self._engine, request, Bystander(), job.stop)
        if outcome.summary:
            summary = reworded(outcome.summary, recap)
            worker = context.tasks.lifecycle.dispatcher.worker
            swap = (task, worker, session, length, summary.session, summary.entries)
            if await db.write(summaries.replace_transcript, *swap):
                await record(context, SUMMARISED, provider, "")
        elif job.is_late or outcome.ending not in (Ending.STOPPED, Ending.OVER_BUDGET):
            fault = _NOT_WHOLE if outcome.ending is Ending.ANSWERED else outcome.cause
            cause = _TOO_SLOW if job.is_late else fault
            log.warning("A conversation was not summarised: %s", cause, extra={"task": task})
            await record(context, NOT_SUMMARISED, provider, cause)


def _limit(limit: tuple[int, float], request: Request) -> float:
    tokens, share = limit
    window = request.brief.provider and request.brief.provider.context_tokens
    return max(_LEAST, min(tokens, share * window)) if window else tokens


def _starting_point(
    tx: Tx, task_id: str, statuses: tuple[Status, ...], provider: str | None
) -> tuple[str, int] | None:
    """Return a task's session and its length, if this provider may summarise it now."""
    task = find_task(tx, task_id)
    if not (task and task.session and task.status in statuses) or summaries.awaits_an_answer(tx, task_id):
        return None
    failures = select(Event.id).filter_by(
        task=task_id, kind=MODEL, result=NOT_SUMMARISED, subject=provider or ""
    )
    if tx.exec(failures.where(col(Event.at) > now() - PAUSE_AFTER_FAILURE)).first():
        return None
    return task.session, summaries.length_of(tx, task.session)


def _turn_seconds(context: TurnContext) -> float:
    return 60 * context.workspace.manifest.limits.turn_minutes

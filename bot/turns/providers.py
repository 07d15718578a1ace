"""Asking a turn's provider, and its fallbacks when it cannot be used."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import timedelta

from sqlmodel import col, select

from bot.domain.clock import now
from bot.domain.text import one_line
from bot.engine.contract import Ending, Outcome, Request
from bot.engine.failures import FAILURES
from bot.store.database import Tx
from bot.store.tables import Event
from bot.tasks.summaries import last_finished_turn_began
from bot.turns.context import TurnContext

log = logging.getLogger(__name__)

Ask = Callable[[Request], Awaitable[Outcome]]

MODEL = "model"  # The kind of these events in the audit trail.
SHUNNED = timedelta(minutes=5)  # After a stall, since finding that out again would take minutes each time.

_UNUSABLE = (
    Ending.OUTAGE,
    Ending.OUT_OF_CREDIT,
    Ending.SPEND_LIMIT,
    Ending.BAD_ADDRESS,
    Ending.BAD_CERTIFICATE,
)
_NO_ANSWER = tuple({*FAILURES, Ending.FAILED} - {Ending.DECLINED})  # A refusal is not taken to another model.
_FALLBACK, _STALLED = "fallback", "stalled"
_CARRY_ON = (
    "Your work on the above was interrupted, and no answer has been posted. "
    "Carry on from where you were, do not repeat what is already done, and give your whole answer."
)


async def ask_providers(context: TurnContext, ask: Ask, request: Request) -> Outcome:
    """Run a request on its provider or, if that is down or out of credit, on its fallbacks in turn."""
    manifest = context.workspace.manifest
    own = manifest.name_of(request.brief.provider)
    chain = manifest.provider_chain(own)
    if len(chain) < 2:
        return await ask(request)
    stalled = await context.db.read(_stalled_lately)
    names = sorted(chain, key=lambda name: name in stalled)
    outcomes: dict[str, Outcome] = {}
    reason = f"{own} has stalled in the last minutes."
    for name in names:
        if name != own:
            log.warning("A turn falls back to %s. %s", name, reason, extra={"task": context.attempt.task.id})
            await record(context, _FALLBACK, name, reason)
        moves_on = _UNUSABLE if name == own else _NO_ANSWER
        repeated_after = request.repeated_after if name == names[-1] else (*request.repeated_after, *moves_on)
        config = replace(request.brief, provider=chain[name])
        outcome = outcomes[name] = await ask(replace(request, brief=config, repeated_after=repeated_after))
        if outcome.ending not in moves_on:
            break
        reason = f"{name}: {outcome.ending}: {outcome.cause}"
        if outcome.has_stalled:
            await record(context, _STALLED, name, outcome.cause)
        request = continued(request, outcome)
    else:
        log.warning("No fallback answered. %s", reason, extra={"task": context.attempt.task.id})
        # What may pass is waited out. Otherwise the agent's own provider is the one to mend.
        outcome = next(
            (each for each in outcomes.values() if each.ending is Ending.OUTAGE), outcomes[str(own)]
        )
    return replace(
        outcome,
        bookmark=list(outcomes.values())[-1].bookmark,
        cost=sum(each.cost for each in outcomes.values()),
        is_stored=any(each.is_stored for each in outcomes.values()),
    )


def continued(request: Request, outcome: Outcome) -> Request:
    """Return the request that takes up a failed one where it stopped."""
    if not (outcome.is_stored and outcome.bookmark):
        return request
    return replace(request, prompt=_CARRY_ON, bookmark=outcome.bookmark, is_resumed=True)


async def record(context: TurnContext, result: str, provider: str | None, cause: str) -> None:
    """Add a line about a provider to the audit trail."""
    detail = one_line(context.secrets.redact(cause), 1_000)
    await context.db.write(lambda tx: tx.add(context.access.event(MODEL, result, provider or "", detail)))


def last_fallback(tx: Tx, task: str) -> str | None:
    """Return the fallback that a task's last finished turn ended on, if it needed one."""
    if not (began := last_finished_turn_began(tx, task)):
        return None
    query = select(Event.subject).filter_by(task=task, kind=MODEL, result=_FALLBACK)
    return tx.exec(query.where(col(Event.at) >= began).order_by(col(Event.id).desc())).first()


def _stalled_lately(tx: Tx) -> set[str]:
    query = select(Event.subject).filter_by(kind=MODEL, result=_STALLED)
    return set(tx.exec(query.where(col(Event.at) > now() - SHUNNED)))

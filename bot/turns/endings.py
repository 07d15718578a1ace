"""What each way in which the engine can stop means for the turn, and what the thread is told.

People get one plain sentence; the cause goes to the log and the console.
"""

import logging

from bot.domain.clock import back_off, now
from bot.domain.connector import ShowsLive
from bot.engine.contract import Ending, Outcome
from bot.engine.failures import FAILURES, NO_SERVICE
from bot.policy.places import is_attended
from bot.store.tables import MailKind, Task
from bot.tasks.attempt import TurnAttempt
from bot.tasks.pings import NOTHING_TO_ADD
from bot.tasks.results import Finished, Notice, Retry, Setback, TurnResult, Waiting
from bot.turns.budgets import CapsInForce
from bot.turns.citations import reply_with_marks
from bot.turns.context import TurnContext
from bot.turns.prompt import may_stay_silent
from bot.turns.reply import intended
from bot.turns.supervision import MOST_GUEST_CALLS

log = logging.getLogger(__name__)

MOST_OUTAGES = 360  # At a minute apart, six hours.
MOST_STALLS = 2  # Each holds a slot for minutes, and may be charged.
WITHOUT_MODEL = (*NO_SERVICE, Ending.OVER_BUDGET)

_CUT_SHORT = "My answer is cut short, since it is longer than the model may write at once. Ask me to go on."
_OUT_OF_TURNS = "I ran out of steps before I could answer. What I did so far stands. Ask me to go on."


def result_of(context: TurnContext, outcome: Outcome, caps: CapsInForce, *, timed_out: bool) -> TurnResult:
    task, turn = context.attempt.task, context.attempt.turn
    _log(context, outcome)
    said = reply_with_marks(context, intended(outcome.text))

    def failed(reply: str) -> Finished:
        return Finished(reply, failed=True, ending=outcome.ending)

    match outcome.ending:
        case Ending.ANSWERED if may_stay_silent(context.attempt.mail):
            takes_it_back = outcome.last_words.strip() and not intended(outcome.last_words)
            return Finished("" if takes_it_back else said)
        case Ending.ANSWERED:
            return Finished(said or NOTHING_TO_ADD)
        case Ending.CUT_SHORT:
            return Finished(said, notice=Notice(f"cut-short:{turn.id}", _CUT_SHORT))
        case Ending.PARKED if context.attempt.is_narrowed:
            return Retry()
        case Ending.PARKED if _awaits_words(context):
            return Waiting(said or None)  # The next turn may add no more than "Done."
        case Ending.PARKED:
            return Waiting()
        case Ending.STOPPED if timed_out:
            return failed(f"That took longer than a turn may, so I stopped (task {task.id}).")
        case Ending.STOPPED:  # This process is shutting down. If a person stopped it, the core knows.
            return Retry()
        case Ending.CUT_OFF:
            return Retry(setback=Setback.CRASH)
        case Ending.OVER_BUDGET:
            return failed(f"I can't use the model, because {caps.tightest} is spent.")
        case Ending.TOO_MANY_CALLS:
            text = (
                f"I stopped after {MOST_GUEST_CALLS} tool calls, the most that one request gets here. "
                "Try a narrower question."
            )
            # A child's reply goes to its parent.
            notice = Notice(f"too-many-calls:{occasion_of(context.attempt)}", text) if task.parent else None
            return Finished(text, failed=True, ending=outcome.ending, notice=notice)
        case Ending.OUT_OF_TURNS:
            return failed(_OUT_OF_TURNS)
        case Ending.OUTAGE if is_attended(context.workspace, task.place.platform) or turn.outages >= (
            MOST_STALLS if outcome.has_stalled else MOST_OUTAGES
        ):
            return failed(f"I can't reach the model, so please ask again later (task {task.id}).")
        case Ending.OUTAGE:
            return _wait_out(context.attempt)
        case Ending.LOST_SESSION if task.session or outcome.bookmark:
            text = "I could not pick up our earlier conversation, so I am starting afresh."
            return Retry(setback=Setback.LOST_SESSION, notice=Notice(f"afresh:{turn.id}", text))
        case Ending.SPOILED:
            return failed(
                f"I am starting afresh, because {FAILURES[outcome.ending].reason}. Please ask again."
            )
        case ending if ending in FAILURES:
            return failed(f"I can't answer, because {FAILURES[ending].reason}.")
        case _:
            return failed(failure_notice(task))


def failure_notice(task: Task) -> str:
    return f"Something went wrong on my side, so I could not answer that (task {task.id})."


def occasion_of(attempt: TurnAttempt) -> str:
    """Return the occasion for a notice. However many children meet one trouble, the thread hears once."""
    task = attempt.task
    return f"{task.root}:{now():%j %H}" if task.parent else attempt.turn.id


def _awaits_words(context: TurnContext) -> bool:
    """Return whether a person waits for this turn, and has not seen its words on a live screen."""
    attempt = context.attempt
    is_live = isinstance(context.connector, ShowsLive)
    return attempt.has(MailKind.MESSAGE) and not (attempt.task.parent or is_live)


def _wait_out(attempt: TurnAttempt) -> Retry:
    task, turn = attempt.task, attempt.turn
    text = f"I can't reach the model, and will answer when it is back (task {task.id})."
    seconds = back_off(turn.outages + 1, first=2, longest=60)
    return Retry(seconds, Setback.OUTAGE, Notice(f"outage:{occasion_of(attempt)}", text))


def cause_of(context: TurnContext, outcome: Outcome) -> str:
    """Return what went wrong and how to mend it, for the operator. Empty if nothing did."""
    if not (failure := FAILURES.get(outcome.ending)):
        return outcome.cause
    provider = context.access.config.provider
    advice = failure.advice(context.workspace.manifest.name_of(provider), provider)
    return f"{outcome.cause.rstrip('.')}. {advice}" if outcome.cause else advice


def _log(context: TurnContext, outcome: Outcome) -> None:
    is_keyless = outcome.ending is Ending.NO_MODEL and "is not set" in outcome.cause  # Said at start-up.
    level = logging.WARNING if outcome.cause and not is_keyless else logging.INFO
    if cause := cause_of(context, outcome):
        cause = f": {cause}" if outcome.cause else f". {cause}"
    log.log(level, "A turn ended, %s%s", outcome.ending, cause, extra={"task": context.attempt.task.id})

"""Closing an attempt: its cost, its bookmark and its result go into one transaction."""

from dataclasses import dataclass

from bot.engine.contract import Ending
from bot.store.database import Tx
from bot.store.tables import MailKind
from bot.tasks.attempt import TurnAttempt
from bot.tasks.contributors import is_same
from bot.tasks.lifecycle import Lifecycle
from bot.tasks.queries import reminders_in
from bot.tasks.results import Finished, TurnEnding, TurnResult
from bot.turns import budgets
from bot.turns.endings import failure_notice
from bot.turns.task_type import TurnRun


@dataclass(frozen=True)
class TurnFinalizer:
    """The transactions that can close an attempt."""

    lifecycle: Lifecycle
    attempt: TurnAttempt

    def conclude(self, tx: Tx, run: TurnRun, result: TurnResult) -> None:
        """Bookmark and charge what the engine did, and act on the result."""
        attempt, access, outcome = self.attempt, run.context.access, run.outcome
        cost = outcome.cost if outcome else 0.0
        if outcome and outcome.bookmark:
            attempt.keep_session(tx, outcome.bookmark.session, outcome.bookmark.cost)
        if cost:
            attempt.add_cost(tx, cost)
            budgets.add_spend(tx, access, cost, turns=0 if attempt.turn.cost else 1)
        if isinstance(result, Finished) and result.ending == Ending.OVER_BUDGET:
            tx.add(access.event("admission", "over budget", attempt.origin.id, str(run.caps.tightest)))
        self.lifecycle.conclude(tx, attempt, result)
        if cost and self.lifecycle.types.of(attempt.task).posts_replies:
            budgets.warn(tx, attempt.task, run.caps.all)

    def refuse(self, tx: Tx) -> None:
        """End a turn whose speaker has lost their access, and let their reminders lapse."""
        task, turn = self.attempt.lock_rows(tx)
        for alarm in reminders_in(tx, task):
            if alarm.signal and is_same(alarm.signal.author, turn.author):
                tx.delete(alarm)
        notice = "Access here changed while that was waiting, so I have not acted on it."
        is_awaited = task.parent or self.attempt.has(MailKind.MESSAGE)
        result = Finished(notice if is_awaited else None, failed=True, ending=TurnEnding.REFUSED)
        self.lifecycle.conclude(tx, self.attempt, result)

    def fail(self, tx: Tx) -> None:
        """End a turn that met a fault of ours."""
        result = Finished(failure_notice(self.attempt.task), failed=True, ending=Ending.FAILED)
        self.lifecycle.conclude(tx, self.attempt, result)

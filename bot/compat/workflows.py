"""The released parts of a workflow's run, which worked inside one transaction, on top of today's."""

from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from bot.compat.jobs import run_to_its_end
from bot.compat.turns import values_of
from bot.domain.signals import BotId, Signal
from bot.engine.contract import Outcome
from bot.intake.answers import Answers
from bot.jobs.workflows.commands import CommandState, run_command
from bot.jobs.workflows.journal import Plan, RunJournal
from bot.jobs.workflows.runner import WorkflowRun, carry_out, open_journal
from bot.jobs.workflows.state import Escalation, State
from bot.store.database import Tx
from bot.store.tables import Task
from bot.tasks import questions
from bot.tasks.traits import state_of, store_state
from bot.tasks.tree import NewTask
from bot.turns.task_type import TurnRun


class Question(Escalation):
    due: datetime | None


class _AtOnce(Plan):
    def __init__(self, journal: "Journal") -> None:
        super().__init__()
        self._do = partial(carry_out, journal.tx, journal.run.context)

    def start(self, child: NewTask, orders: str) -> None:
        super().start(child, orders)
        self._do(Plan(children=[(child, orders)]))

    def correct(self, child: str, orders: str) -> None:
        super().correct(child, orders)
        self._do(Plan(corrections=[(child, orders)]))

    def ask(self, question: questions.Question) -> None:
        super().ask(question)
        self._do(Plan(question=question))


class Journal(RunJournal):
    """Carries out what is planned as soon as it is, in the caller's transaction."""

    def __init__(self, tx: Tx, run: TurnRun, task: Task, state: State, began: float | None = None) -> None:
        super().__init__(**values_of(open_journal(tx, run.context, state)))
        self.tx, self.run, self.task = tx, run, task
        self.began = self.began if began is None else began
        self.plan = _AtOnce(self)

    def orders(self, text: str) -> Signal:
        return replace(self.run.context.attempt.asked[0], text=text)


async def advance(run: TurnRun) -> None:
    await run_to_its_end(WorkflowRun(), run)


def close(tx: Tx, task: Task) -> None:
    WorkflowRun().on_finish(tx, task)


async def execute(run: TurnRun) -> Outcome:
    return await run_command(run, state_of(run.context.attempt.task, CommandState))


def overhear(station: Any, tx: Tx, bot: BotId, signal: Signal) -> bool:
    Answers(station.tasks.questions, station.types, station.resolver).take_reply(tx, bot, signal)
    return False


def _of(cls: type[State], task: Task) -> State:
    return state_of(task, cls)


of: Any = classmethod(_of)


def keep_in(self: State, task: Task) -> None:
    store_state(task, self)

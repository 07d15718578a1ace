"""A kind of task: its traits, its state, and how one attempt at its turn is run."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Generic

from pydantic import BaseModel

from bot.engine.bystander import Bystander
from bot.engine.contract import Ending, Host, Outcome, Request, RunsTurns, StationTool
from bot.store.tables import MailKind, Task
from bot.tasks.results import TurnResult
from bot.tasks.traits import State, TaskTraits, state_of
from bot.turns import endings
from bot.turns.attachments import save_attachments
from bot.turns.budgets import CapsInForce
from bot.turns.context import TurnContext
from bot.turns.history import pointed_at
from bot.turns.host import EngineHost, bookmark_of
from bot.turns.meter import SpendMeter
from bot.turns.offer import Offer
from bot.turns.progress import ProgressDisplay
from bot.turns.prompt import opening
from bot.turns.providers import ask_providers, record
from bot.turns.recovery import is_blank, is_providers_failure, recover
from bot.turns.senders import Senders
from bot.turns.summaries import Summariser
from bot.turns.tools.base import Tool
from bot.turns.whereabouts import whereabouts


@dataclass
class TurnRun:
    """An attempt that is cleared to run, with the means to ask the engine."""

    context: TurnContext
    engine: RunsTurns
    tools: Sequence[type[Tool]]
    progress: ProgressDisplay
    caps: CapsInForce
    stop: asyncio.Event
    overtime: asyncio.Event  # Set together with `stop`, if the reason is time.
    summariser: Summariser | None = None  # For a task whose conversation is kept short.
    request: Request | None = field(default=None, init=False)  # What the task's agent was asked.
    outcome: Outcome | None = field(default=None, init=False)  # What is to be bookmarked.
    is_charged: bool = field(default=False, init=False)  # Whether the outcome's cost is.

    @property
    def budget(self) -> float | None:
        """The most that this turn may spend, in US dollars."""
        return self.caps.left

    async def ask_agent(self) -> Outcome:
        """Have the task's agent answer the turn's mail."""
        context, attempt = self.context, self.context.attempt
        is_resumed = attempt.turn.attempt > 1 and bool(attempt.task.session)
        offer = await Offer.of(context, self.tools)
        request = replace(
            offer.request(await self._prompt(offer.tools, is_resumed=is_resumed)),
            bookmark=bookmark_of(attempt.task),
            budget=self.budget,
            turn=attempt.turn.id,
            is_resumed=is_resumed,
            # Or a long outage would fill the conversation with copies of one message.
            repeated_after=(Ending.OUTAGE,) if attempt.turn.outages else (),
        )
        if self.summariser:
            request = await self.summariser.before_turn(context, request, self.stop)
        self.request = request
        ask = partial(self.ask_engine, host=EngineHost(context, self.progress, offer.tools, offer.relay))
        outcome = await ask(request)
        if is_providers_failure(outcome) or is_blank(outcome):
            outcome = await recover(context, ask, request, outcome, partial(self._trial, request, outcome))
        if is_providers_failure(outcome) and not (outcome.ending is Ending.OUTAGE and attempt.turn.outages):
            provider = context.workspace.manifest.name_of(request.brief.provider)
            await record(context, outcome.ending, provider, outcome.cause)
        return outcome

    async def ask_engine(self, request: Request, host: Host | None = None) -> Outcome:
        """Run one request, on a fallback if need be. Each model call is cleared and charged as it is made."""
        ask = partial(self._metered, host=host or EngineHost(self.context, self.progress, request.tools))
        self.outcome = await ask_providers(self.context, ask, request)
        return self.outcome

    async def _prompt(self, tools: Sequence[StationTool], *, is_resumed: bool) -> str:
        context, attempt = self.context, self.context.attempt
        files = await save_attachments(context, attempt.mail)
        hits = "" if is_resumed else await _opening_hits(context)
        senders, zone = await Senders.of(context.db, attempt.task), context.access.zone
        names = [tool.name for tool in tools]
        where = await whereabouts(context, senders, names)
        return opening(
            attempt.mail,
            files,
            resumed=is_resumed,
            hits=hits,
            where=where,
            tools=names,
            senders=senders,
            zone=zone,
            follows=bool(attempt.task.session),
        )

    async def _trial(self, request: Request, failure: Outcome, prompt: str | None) -> Outcome:
        """Send the request that a fresh start would, or one with this prompt, to no effect."""
        prompt = prompt or await self._prompt(request.tools, is_resumed=False)
        fresh = replace(request, prompt=prompt, bookmark=None, keeps_warm=False, is_trial=True)
        ask = partial(self._metered, host=Bystander())
        if failure.ending is Ending.OUTAGE:  # That a fallback answers says nothing of the conversation.
            return await ask(fresh)
        return await ask_providers(self.context, ask, fresh)

    async def _metered(self, request: Request, host: Host) -> Outcome:
        meter = SpendMeter(self.context, request.brief.provider)
        outcome = await meter.run(self.engine, request, host, self.stop)
        self.is_charged = True
        if meter.spent_cap:
            self.caps = replace(self.caps, tightest=meter.spent_cap)
        return outcome


async def _opening_hits(context: TurnContext) -> str:
    """Search the record for what people have just said, which spares the model a round trip."""
    messages = [mail.signal for mail in context.attempt.mail if mail.kind is MailKind.MESSAGE]
    said = "\n".join(signal.text for signal in (*pointed_at(context.attempt), *messages))
    if not (said.strip() and context.access.may_use("note_search")):
        return ""
    return context.secrets.redact(await context.notes.opening_hits(said))


class NoState(BaseModel):
    """The state of a task whose transcript is all that it remembers."""


class TaskType(TaskTraits, ABC, Generic[State]):
    """One kind of task. It returns a result, and never ends or pauses its own turn."""

    state: type[State]

    @abstractmethod
    async def run(self, run: TurnRun, state: State) -> TurnResult:
        """Make one attempt at a turn. After a kill it is called again, with the state as last saved."""

    def state_of(self, task: Task) -> State:
        return state_of(task, self.state)

    async def result_of(self, run: TurnRun, outcome: Outcome) -> TurnResult:
        """Return what the engine's outcome means for the turn, in this type's words."""
        result = endings.result_of(run.context, outcome, run.caps, timed_out=run.overtime.is_set())
        if outcome.ending in endings.WITHOUT_MODEL:
            return await self.without_model(run.context, result)
        return result

    async def without_model(self, context: TurnContext, result: TurnResult) -> TurnResult:
        """Reword the excuse of a turn that has no key, no budget or no provider."""
        return result


class AgentTask(TaskType[NoState]):
    """A kind of task whose turns are an agent's."""

    state = NoState

    async def run(self, run: TurnRun, state: NoState) -> TurnResult:
        return await self.result_of(run, await run.ask_agent())

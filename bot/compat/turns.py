"""The released parts of a turn, which each took the whole station, on top of today's."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from bot.domain.signals import Author, BotId, Place, Press
from bot.engine.contract import Bookmark, Outcome, StationTool
from bot.intake.answers import Answers
from bot.store.database import Tx
from bot.store.tables import Mail, Task, Turn
from bot.tasks.attempt import TurnAttempt
from bot.turns import budgets
from bot.turns.access import Access
from bot.turns.approvals import ApprovalGate
from bot.turns.attachments import save_attachments
from bot.turns.context import TurnContext
from bot.turns.finalizer import TurnFinalizer
from bot.turns.history import add_unread_messages
from bot.turns.host import EngineHost
from bot.turns.progress import ProgressDisplay
from bot.turns.refresh_author import refresh_author
from bot.turns.runner import TurnRunner
from bot.turns.space_notes import SpaceNotes
from bot.turns.stop_watcher import StopWatcher
from bot.turns.task_type import TurnRun
from bot.workspace import Workspace, read_instructions
from bot.workspace.extensions import BUILT_IN
from bot.workspace.model import SPACES

TOOLS = tuple(tool for tool in BUILT_IN.tools() if tool.__name__ not in ("Remind", "RunWorkflow"))


def values_of(part: Any) -> dict[str, Any]:
    """Return what a dataclass was made with, to make a subclass of it with the same."""
    return {field.name: getattr(part, field.name) for field in fields(part) if field.init}


# Old attributes of today's classes. A part finds its station through the resolver, which reads from there.
station = property(lambda part: getattr(part, "context", part).resolver.current)
shift = property(lambda part: getattr(part, "context", part).attempt)
standing = property(lambda part: getattr(part, "context", part).access)
brief = property(lambda access: access.config)


class Standing(Access):
    def __init__(
        self, speaker: Any, location: Any, agent: str, payer: str, brief: Any, task: str | None
    ) -> None:
        super().__init__(speaker, location, agent, payer, brief, task)


def standing_at(station: Any, place: Place, author: Author, task: Task | None = None) -> Any:
    folder = station.workspace.root / SPACES / station.resolver.admit(place, author, task).folder
    return station.resolver.resolve(place, author, task, (), read_instructions(folder))


def standing_in(station: Any, task: Task, author: Author) -> Any:
    folder = station.workspace.root / SPACES / station.resolver.admit_to(task, author).folder
    return station.resolver.resolve(task.place, author, task, task.contributors, read_instructions(folder))


def agent_of(station: Any, task: Task | None) -> Any:
    return station.resolver.agent_of(task)


class Context(TurnContext):
    def __init__(self, station: Any, shift: TurnAttempt, standing: Access) -> None:
        super().__init__(**values_of(station.turn_context(shift, standing)))


def station_tools(station: Any, shift: TurnAttempt, standing: Access) -> list[StationTool]:
    return [offered for tool in station.tools for offered in tool.offers(Context(station, shift, standing))]


class Asker(ApprovalGate):
    def __init__(self, station: Any, shift: TurnAttempt, standing: Access) -> None:
        super().__init__(Context(station, shift, standing))


def take_press(tx: Tx, station: Any, bot: BotId, press: Press) -> str:
    return Answers(station.tasks.questions, station.types, station.resolver).take_press(tx, bot, press)


async def fetch_attachments(station: Any, task: Task, mail: Sequence[Mail]) -> Any:
    attempt = TurnAttempt(task, None, list(mail))  # type: ignore[arg-type]  # Saving files needs no turn.
    return await save_attachments(station.turn_context(attempt, None), mail)


def caps_on(workspace: Workspace, standing: Access) -> list[budgets.Cap]:
    return budgets.caps_for(workspace, standing)


def charge(tx: Tx, standing: Access, cost: float, *, turns: int) -> None:
    budgets.add_spend(tx, standing, cost, turns=turns)


async def look_up_again(station: Any, shift: TurnAttempt) -> None:
    await refresh_author(station.db, station.connectors[shift.task.bot], shift)


async def catch_up_on_thread(station: Any, shift: TurnAttempt) -> None:
    await add_unread_messages(station.db, station.connectors[shift.task.bot], station.secrets, shift)


def keep_bookmark(task: Task, turn: Turn, bookmark: Bookmark) -> None:
    task.session = turn.session = bookmark.session
    task.session_cost = bookmark.cost


class Progress(ProgressDisplay):
    def __init__(self, station: Any, shift: TurnAttempt) -> None:
        super().__init__(
            shift, station.connectors[shift.task.bot], station.db, station.outbox, station.secrets
        )


class TurnHost(EngineHost):
    def __init__(
        self,
        station: Any,
        shift: TurnAttempt,
        standing: Access,
        progress: ProgressDisplay,
        asker: ApprovalGate,
    ) -> None:
        super().__init__(Context(station, shift, standing), progress)
        self.gate = self.asker = asker


class Lookout:
    def __init__(self, station: Any) -> None:
        self._station, self._watcher = station, StopWatcher(station.db)

    def over(self, turn: Turn, stop: asyncio.Event) -> Any:
        return self._watcher.over(turn, stop, self._station.workspace.manifest.limits.turn_minutes)


class Run(TurnRun):
    def __init__(
        self,
        station: Any,
        shift: TurnAttempt,
        standing: Access,
        progress: ProgressDisplay,
        budget: float | None,
        stop: asyncio.Event,
    ) -> None:
        context, caps = Context(station, shift, standing), budgets.CapsInForce([], left=budget)
        super().__init__(context, station.engine, station.tools, progress, caps, stop, asyncio.Event())


async def agent(self: TurnRun) -> Outcome:
    return await self.ask_agent()


def host(self: TurnRun) -> TurnHost:
    context = self.context
    return TurnHost(
        context.resolver.current, context.attempt, context.access, self.progress, ApprovalGate(context)
    )


@dataclass
class Closing:
    station: Any
    shift: TurnAttempt
    standing: Access
    caps: list[budgets.Cap]
    tightest: budgets.Cap | None
    timed_out: bool

    async def close(self, outcome: Outcome) -> None:
        station, shift = self.station, self.shift
        run = Run(station, shift, self.standing, Progress(station, shift), None, asyncio.Event())
        run.outcome, run.caps = outcome, budgets.CapsInForce(self.caps, self.tightest)
        if self.timed_out:
            run.overtime.set()
        result = await station.types.of(shift.task).result_of(run, outcome)
        await station.db.write(TurnFinalizer(station.tasks.lifecycle, shift).conclude, run, result)


def fail(tx: Tx, station: Any, shift: TurnAttempt) -> None:
    TurnFinalizer(station.tasks.lifecycle, shift).fail(tx)


def refuse(tx: Tx, station: Any, shift: TurnAttempt) -> None:
    TurnFinalizer(station.tasks.lifecycle, shift).refuse(tx)


class Runner(TurnRunner):
    def __init__(self, station: Any) -> None:
        super().__init__(**values_of(station.new_runner()))


async def search(
    station: Any, standing: Access, query: str, *, type: str | None = None, state: Any = None, limit: int
) -> Any:
    return await SpaceNotes(station.notes, station.db, standing).search(
        query, type=type, state=state, limit=limit
    )


async def file(station: Any, standing: Access, draft: Any, by: Any, key: str) -> Any:
    return await SpaceNotes(station.notes, station.db, standing).file(draft, by, key)


async def update(station: Any, standing: Access, path: str, changes: Any, by: Any, key: str) -> str:
    return await SpaceNotes(station.notes, station.db, standing).update(path, changes, by, key)

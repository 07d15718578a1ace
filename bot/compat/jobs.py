"""The released functions of daemons, reminders and the operator's commands, on top of today's."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy.orm import Session

from bot.app.operator_tasks import ROUTE, origin_at_keyboard
from bot.domain.signals import BotId, MessageId, Platform, Signal, platform_of
from bot.intake.conversations import Conversations
from bot.jobs import activations
from bot.jobs.activations import Activation, PostTarget
from bot.jobs.delegation import delegated
from bot.jobs.reminders import send_reminder
from bot.jobs.watches import Watch, show_to_watches
from bot.policy.names import require
from bot.policy.places import ANY, DM, REPL, places_on
from bot.privacy.retention import Retention
from bot.store.database import Tx
from bot.store.tables import Alarm, Mail, MailKind, Task
from bot.tasks import tree
from bot.tasks.mail import new_mail
from bot.tasks.queries import get_task, unfinished_runs
from bot.turns.finalizer import TurnFinalizer
from bot.turns.task_type import TaskType, TurnRun
from bot.workspace.manifest import Channel

MATCHED = "matched:"


async def run_to_its_end(task_type: TaskType[Any], run: TurnRun) -> None:
    """Run a turn and conclude it, as a released driver that returned None had."""
    context = run.context
    result = await task_type.run(run, task_type.state_of(context.attempt.task))
    await context.db.write(TurnFinalizer(context.tasks.lifecycle, context.attempt).conclude, run, result)


def _unsaved(origin: tree.Origin, new: tree.NewTask) -> Task:
    """Make a root task for the caller to add."""
    with Session() as nowhere:
        return tree.create(nowhere, origin, new)  # type: ignore[arg-type]


def home_of(channel: Channel) -> Platform | None:
    return next((each for each in ("slack", "discord") if set(places_on(channel, each)) - {DM, ANY}), None)


async def venue_of(station: Any, bot: BotId, daemon: str) -> PostTarget | None:
    return await activations.top_level_for(station.workspace, daemon, bot, station.connectors[bot])


def is_active(tx: Tx, daemon: str) -> bool:
    return any(platform_of(run.bot) != REPL for run in unfinished_runs(tx, daemon, Activation.kind))


def activate(
    tx: Tx,
    station: Any,
    daemon: str,
    venue: PostTarget,
    *,
    key: str,
    cause: str,
    triggers: Sequence[Signal] = (),
) -> Task:
    return activations.start_run(
        tx, station.tasks.tree, station.workspace, daemon, venue, key=key, cause=cause, triggers=triggers
    )


def daemon_task(station: Any, daemon: str, venue: PostTarget, kind: str, key: str, cause: str) -> Task:
    origin = activations.origin_of(station.workspace, daemon, venue, MessageId(key))
    return _unsaved(origin, activations.new_daemon_task(station.workspace, daemon, kind, key, cause))


def daemon_mail(task: Task, text: str) -> Mail:
    return new_mail(task, MailKind.ASSIGNMENT, activations.daemon_signal(task, text))


async def keep_schedules(station: Any, bot: BotId) -> None:
    await station.alarms.keep_set(bot)


async def ring(station: Any, bot: BotId, alarm_id: str) -> None:
    await station.alarms.ring(bot, alarm_id)


def wake(tx: Tx, station: Any, alarm: Alarm) -> bool:
    return send_reminder(tx, Conversations(station.tasks.threads, station.resolver), alarm)


def notice(station: Any, tx: Tx, bot: BotId, signal: Signal) -> bool:
    return show_to_watches(station.tasks.tree, station.resolver, tx, bot, signal)


async def match(run: TurnRun) -> None:
    await run_to_its_end(Watch(), run)


def root_task(station: Any, bot: BotId, signal: Signal, kind: str) -> Task:
    new = tree.NewTask(kind, station.selection.agent, ROUTE)
    return _unsaved(origin_at_keyboard(station.resolver, bot, signal), new)


def delegate(tx: Tx, station: Any, parent_id: str, agent: str, text: str, key: str) -> Any:
    require("agent", agent, station.workspace.charters, fix="add it with `openstation agents add`")
    new = delegated(agent, get_task(tx, parent_id).agent, key)
    return station.tasks.tree.spawn_for_operator(tx, parent_id, new, station.secrets.redact(text))


def stop(tx: Tx, station: Any, task_id: str) -> Any:
    return station.tasks.lifecycle.stop_for_operator(tx, task_id)


def write(self: Any, change: Callable[..., Any], *arguments: str) -> Any:
    """Stand for `Keyboard.write`."""
    return self.run(lambda live: live.station.db.write(change, live.station, *arguments), warns=False)


async def keep_pruning(station: Any) -> None:
    await Retention(station.db, station, station.engine.refresh).keep_pruning()


async def prune(station: Any, moment: datetime) -> None:
    await Retention(station.db, station, station.engine.refresh).prune(moment)

"""Daemons: what starts each, and when it runs next."""

from typing import Any

from sqlmodel import col, func, select

from bot.domain.clock import now
from bot.reports.recorded import recorded
from bot.store.tables import Task, TaskKind
from bot.workspace import Workspace
from bot.workspace.cron import next_tick


def daemons_of(workspace: Workspace) -> list[dict[str, Any]]:
    latest = select(Task.daemon, func.max(Task.created)).where(Task.kind == TaskKind.ACTIVATION)
    last_runs = dict(recorded(workspace.root, lambda tx: list(tx.exec(latest.group_by(col(Task.daemon))))))
    return [_described(workspace, id) | {"lastRun": last_runs.get(id)} for id in sorted(workspace.daemons)]


def _described(workspace: Workspace, id: str) -> dict[str, Any]:
    orders, wiring = workspace.daemons[id], workspace.manifest.daemons.get(id)
    return {
        "id": id,
        "purpose": orders.purpose,
        "schedule": orders.schedule,
        "watch": orders.watch,
        "idle": wiring is None,
        "agent": wiring and wiring.agent,
        "channel": wiring and wiring.channel,
        "timezone": wiring and wiring.timezone,
        "nextRun": wiring and orders.schedule and next_tick(orders.schedule, wiring.timezone, now()),
    }

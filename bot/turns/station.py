from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable, Mapping
    from pathlib import Path

    from bot.domain.connector import Connector
    from bot.domain.secrets import Secrets
    from bot.domain.signals import BotId, Signal
    from bot.engine.contract import Outcome
    from bot.engine.engine import Engine
    from bot.notes import Notes
    from bot.outbox.outbox import Outbox
    from bot.policy.selection import Selection
    from bot.queue import Queue
    from bot.store.database import Database, Tx
    from bot.store.tables import Task, TaskKind
    from bot.turns.run import Run
    from bot.turns.tools.base import Tool
    from bot.workspace import Workspace


@dataclass
class Station:
    """The parts of one running process."""

    workspace: Workspace
    selection: Selection
    environ: Mapping[str, str]
    worker: str
    db: Database
    queue: Queue
    outbox: Outbox
    engine: Engine
    notes: Notes
    secrets: Secrets
    secret_files: tuple[Path, ...]  # Closed to every turn, even where they lie outside the workspace.
    connectors: dict[BotId, Connector]

    # What `bot.jobs` adds to the one path.
    drivers: dict[TaskKind, Callable[[Run], Awaitable[Outcome | None]]] = field(default_factory=dict)
    """For tasks whose turns are not an agent's. None means that the driver has paused the turn itself."""
    finishers: dict[TaskKind, Callable[[Tx, Task], None]] = field(default_factory=dict)
    """Called in the transaction that finishes a task of that kind, however it ends."""
    tools: list[type[Tool]] = field(default_factory=list)
    watchers: list[Callable[[Tx, BotId, Signal], bool]] = field(default_factory=list)
    """Each is shown every admitted signal, and says whether it took an interest."""

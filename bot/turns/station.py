from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path

    from bot.domain.connector import Connector
    from bot.domain.secrets import Secrets
    from bot.domain.signals import BotId
    from bot.engine.engine import Engine
    from bot.notes import Notes
    from bot.outbox.outbox import Outbox
    from bot.policy.selection import Selection
    from bot.queue import Queue
    from bot.store.database import Database
    from bot.workspace import Workspace


@dataclass
class Station:
    """The parts of one running process."""

    workspace: Workspace
    selection: Selection
    worker: str
    db: Database
    queue: Queue
    outbox: Outbox
    engine: Engine
    notes: Notes
    secrets: Secrets
    secret_files: tuple[Path, ...]  # Closed to every turn, even where they lie outside the workspace.
    connectors: dict[BotId, Connector]

"""Changing a task from the command line, for whichever process serves it. No station is started."""

import asyncio
from collections.abc import Callable
from contextlib import closing
from typing import TypeVar

from bot.app.setup import Setup
from bot.jobs.delegation import delegated
from bot.jobs.task_types import task_types
from bot.policy.names import require
from bot.queue import Queue
from bot.store.database import Tx
from bot.store.schema import open_database
from bot.store.tables import Task, new_id
from bot.store.workers import strike_off_exited, using
from bot.tasks.core import Tasks
from bot.tasks.queries import get_task
from bot.turns.access import AccessResolver
from bot.workspace.model import STATE

T = TypeVar("T")


def stop_task(setup: Setup, task: str) -> bool:
    """Stop a task and all below it. Returns False if it was not doing anything."""
    return asyncio.run(_change(setup, lambda tx, tasks: tasks.lifecycle.stop_for_operator(tx, task)))


def delegate_from(setup: Setup, parent: str, agent: str, text: str) -> Task:
    """Give a task a child, which runs where its root does."""
    require("agent", agent, setup.workspace.charters, fix="add it with `openstation agents add`")

    def delegate(tx: Tx, tasks: Tasks) -> Task:
        new = delegated(agent, get_task(tx, parent).agent, new_id())
        return tasks.tree.spawn_for_operator(tx, parent, new, setup.secrets.redact(text))

    return asyncio.run(_change(setup, delegate))


async def _change(setup: Setup, change: Callable[[Tx, Tasks], T]) -> T:
    root, worker, types = setup.workspace.root, new_id(), task_types()
    with using(root / STATE), closing(open_database(root, setup.environ)) as db:
        queue = Queue(db, worker)
        try:
            await queue.prepare()
            await strike_off_exited(db, root / STATE)  # A dead process's turn then ends at once.
            resolver = AccessResolver(setup, types.conversation_kind)
            return await db.write(change, Tasks(types, queue, resolver, setup.secrets, worker))
        finally:
            await queue.close()

"""`delegate_task_to_<agent>`, `tasks_get`, `tasks_send` and `wait_for_task`."""

import re
from dataclasses import replace

from pydantic.json_schema import SkipJsonSchema
from sqlmodel import select

from bot.domain.signals import MessageId
from bot.domain.text import one_line
from bot.engine.contract import StationTool, ToolError
from bot.store.database import Tx
from bot.store.tables import FINISHED, Task, TaskKind, Turn
from bot.turns import tree
from bot.turns.mailbox import hand_over, mail_in, waiting_mail
from bot.turns.tools.base import Context, Tool

MOST_AT_ONCE = 10
MOST_UNASKED = 100
_FITS_A_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,33}")  # With its prefix, the API's 64 characters.


class DelegateTask(Tool):
    """Delegate, with a fresh context, to this agent."""

    agent: SkipJsonSchema[str]
    task: str

    @classmethod
    def offers(cls, context: Context) -> list[StationTool]:
        if len(context.shift.task.lineage) >= tree.DEEPEST:
            return []
        return [
            replace(
                cls.offered_in(context, agent=name),
                name=f"delegate_task_to_{name}",
                description=f"{cls.__doc__} {one_line(charter.description, 200)}",
            )
            for name, charter in sorted(context.station.workspace.charters.items())
            if _FITS_A_TOOL_NAME.fullmatch(name)
        ]

    async def run(self, context: Context) -> str:
        def delegate(tx: Tx) -> Task:
            parent, key = context.shift.hold(tx)[0], self.key(context)
            if not tx.exec(select(Task.id).where(Task.key == key)).first():
                check_bounds(tx, parent)
            orders = replace(context.shift.origin, text=self.task)
            return tree.spawn(tx, context.station.queue, parent, self.agent, orders, key=key)

        child = await context.station.db.write(delegate)
        return f"Started task {child.id}. End your turn, or call wait_for_task: its result will wake you."


class TasksGet(Tool):
    """Show a task that you delegated, with its result. With no id, list this tree of tasks."""

    id: str | None = None

    async def run(self, context: Context) -> str:
        return await context.station.db.write(self._get, context)

    def _get(self, tx: Tx, context: Context) -> str:
        me, turn = context.shift.hold(tx)
        tasks = {task.id: task for task in tree.members(tx, me.root)}
        if not self.id:
            lines = (
                f"{task.id} | {task.agent} | {task.status} | parent {task.parent}" for task in tasks.values()
            )
            return "\n".join(list(lines)[-MOST_UNASKED:])
        if not (task := tasks.get(self.id)):
            raise ToolError(f"There is no task {self.id} in this tree.")
        ancestor = task.parent
        while ancestor and ancestor != me.id:
            ancestor = tasks[ancestor].parent
        # Another branch's result may hold words of people who do not narrow this one.
        return (
            _collect(tx, me, turn, task) if ancestor else f"Task {task.id} ({task.agent}) is {task.status}."
        )


class TasksSend(Tool):
    """Send a message to a task that you delegated. One that has finished takes it up again."""

    id: str
    message: str

    async def run(self, context: Context) -> str:
        def send(tx: Tx) -> None:
            parent, key = context.shift.hold(tx)[0], MessageId(self.key(context))
            child = _child(tx, parent, self.id)
            if child.kind is not TaskKind.DELEGATED:
                raise ToolError(f"Task {child.id} is a {child.kind}, which takes no messages.")
            if all(mail.signal.id != key for mail in mail_in(tx, child)):
                check_bounds(tx, parent, starts=child.status in FINISHED)
                orders = replace(context.shift.origin, id=key, text=self.message)
                tree.assign(tx, context.station.queue, parent, child, orders)

        await context.station.db.write(send)
        return f"Sent. The result of task {self.id} will wake you."


class WaitForTask(Tool):
    """Sleep until a task that you delegated has finished. Several calls at once wait for all."""

    id: str

    async def run(self, context: Context) -> str:
        def wait(tx: Tx) -> str | None:
            parent, turn = context.shift.hold(tx)
            child = _child(tx, parent, self.id)
            if child.status not in FINISHED:
                parent.awaited = (*parent.awaited, child.id)
                return None
            return _collect(tx, parent, turn, child)

        if result := await context.station.db.write(wait):
            return result
        context.shift.sleeps = True
        return f"Task {self.id} is at work. You sleep until its result comes."


def _collect(tx: Tx, reader: Task, turn: Turn, task: Task) -> str:
    """A result that has been read does not wake its reader again."""
    if task.status in FINISHED:
        hand_over(tx, reader, turn, (mail for mail in waiting_mail(tx, reader) if mail.child == task.id))
    return tree.summary(task)


def _child(tx: Tx, parent: Task, id: str) -> Task:
    child = tx.get(Task, one_line(id, 64))
    if not child or child.parent != parent.id:
        raise ToolError(f"You have delegated no task {id}. tasks_get lists them.")
    return child


def check_bounds(tx: Tx, parent: Task, *, starts: bool = True) -> None:
    if starts and len(tree.working_children(tx, parent)) >= MOST_AT_ONCE:
        raise ToolError(f"{MOST_AT_ONCE} of your tasks are at work already. Wait for one to finish.")
    if tree.assignments_unasked(tx, parent.root) >= MOST_UNASKED:
        raise ToolError(
            f"{MOST_UNASKED} assignments have been given since a person last spoke. Report back now."
        )

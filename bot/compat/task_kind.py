"""The released enum of the kinds of task. Once it is imported, a task's `kind` is read as one of these."""

from enum import StrEnum

from sqlalchemy import event
from sqlalchemy.orm.attributes import set_committed_value

from bot.store.tables import Task


class TaskKind(StrEnum):
    CONVERSATION = "conversation"
    DELEGATED = "delegated"
    ACTIVATION = "activation"
    WATCH = "watch"
    WORKFLOW = "workflow"
    COMMAND = "command"


_BY_VALUE = {kind.value: kind for kind in TaskKind}


@event.listens_for(Task, "load")
@event.listens_for(Task, "refresh")
def _read_as_enum(task: Task, *_: object) -> None:
    if kind := _BY_VALUE.get(vars(task).get("kind", "")):  # Released code compares kinds with `is`.
        set_committed_value(task, "kind", kind)

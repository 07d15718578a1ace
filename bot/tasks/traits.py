"""What the core must know of each kind of task. The kinds themselves are defined in `bot.jobs`."""

from collections.abc import Callable, Iterable
from typing import ClassVar, Generic, TypeVar

from pydantic import BaseModel

from bot.store.database import Tx
from bot.store.tables import Approval, Decision, Task

State = TypeVar("State", bound=BaseModel)


class TaskTraits:
    """How one kind of task differs from the usual: a job that works, posts its answer, and is finished."""

    kind: ClassVar[str]

    holds_thread: ClassVar[bool] = False
    """It is the thread's conversation, which gets what people say there. Exactly one kind is."""
    stays_open: ClassVar[bool] = False
    """With nothing to do it is idle, not finished. A conversation is too, while it has its thread."""
    posts_replies: ClassVar[bool] = True
    """It is seen in its thread: it posts answers and notices, and `!stop` there reaches it."""
    owes_answer: ClassVar[bool] = True
    """It has to say something once its children have reported."""
    takes_orders: ClassVar[bool] = True
    """It can be given a child or a child's result at any time, even once it has finished."""

    def on_finish(self, tx: Tx, task: Task) -> None:
        """Clear up, in the transaction that finishes the task, however it has ended."""

    def read_answer(self, question: Approval, text: str) -> Decision | None:
        """Return what a typed message decides about one of its questions, or None if it is no answer."""
        return None


Traits = TypeVar("Traits", bound=TaskTraits, covariant=True)


class TaskTypes(Generic[Traits]):
    """The kinds of task that a station knows."""

    def __init__(self, types: Iterable[Traits]) -> None:
        self.by_kind = {each.kind: each for each in types}
        [self.conversation_kind] = self.kinds_where(lambda each: each.holds_thread)

    def of(self, task: Task) -> Traits:
        return self.by_kind[task.kind]

    def kinds_where(self, test: Callable[[Traits], bool]) -> list[str]:
        return [kind for kind, each in self.by_kind.items() if test(each)]


def state_of(task: Task, shape: type[State]) -> State:
    """Read what a task's type has stored in it. With nothing stored, that is the shape's defaults."""
    return shape.model_validate(task.progress or {})


def store_state(task: Task, state: BaseModel | None) -> None:
    task.progress = state and state.model_dump(mode="json", by_alias=True)

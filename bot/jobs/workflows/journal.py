"""A run's children. Each has a key: met again, it gives the same result and starts nothing."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from time import thread_time
from typing import Any

from bot.domain.signals import Signal
from bot.domain.text import one_line
from bot.jobs.workflows.state import Child, Halt, Mark, Pending, Result, State
from bot.store.database import Tx
from bot.store.tables import FINISHED, Status, Task, TaskKind
from bot.turns import tree
from bot.turns.run import Run
from bot.turns.tools.delegation import MOST_AT_ONCE
from bot.workspace.workflows.schemas import SchemaMismatch, value_in

MOST_TASKS = 200
MOST_CPU_SECONDS = 3


@dataclass
class Journal:
    tx: Tx
    run: Run
    task: Task
    state: State
    began: float = field(default_factory=thread_time)

    def check_pace(self) -> None:
        """Other writers wait for this transaction, and an agent may have written its templates."""
        if thread_time() - self.began > MOST_CPU_SECONDS:
            raise Halt("its templates take too long")

    def agent(
        self,
        key: str,
        agent: str,
        prompt: str,
        shape: Mapping[str, Any] | None = None,
        *,
        check: Callable[[Any], None] = lambda _: None,
        retries: bool = True,
    ) -> Result:
        """Ask an agent. An answer that misses its shape, or that `check` refuses, is sent back once."""
        if shape is not None:
            prompt += f"\n\nAnswer with only a JSON value that fits this JSON Schema:\n{json.dumps(shape)}"

        def read(child: Child, task: Task) -> Result:
            answer = (task.result or "")[: tree.LONGEST_RESULT]
            if shape is None:
                return Result(mark=Mark.PASSED, output=answer)
            try:
                check(value := value_in(answer, shape))
            except SchemaMismatch as why:
                if child.was_corrected or not retries:
                    return Result(mark=Mark.FAILED, note=f"the answer of {agent} is unreadable: {why}")
                child.was_corrected = True
                again = f"Your answer is unreadable: {why}. Give it again, as only JSON that fits the schema."
                tree.assign(self.tx, self.run.station.queue, self.task, task, self.orders(again))
                raise Pending(agent) from None
            return Result(mark=Mark.PASSED, output=value)

        return self._child(key, agent, TaskKind.DELEGATED, prompt, read)

    def command(self, key: str, line: str) -> Result:
        return self._child(
            key, self.task.agent, TaskKind.COMMAND, line, lambda _, task: Result(**task.progress["result"])
        )

    def orders(self, text: str) -> Signal:
        """All of a run's mail is in the name of whoever started it."""
        return replace(self.run.shift.asked[0], text=text)

    def _child(
        self, key: str, agent: str, kind: TaskKind, orders: str, read: Callable[[Child, Task], Result]
    ) -> Result:
        child = self.state.children.get(key) or self._start(key, agent, kind, orders)
        if not child.result:
            task = self.tx.get_one(Task, child.id)
            if task.status not in FINISHED:
                raise Pending("" if kind is TaskKind.COMMAND else agent)
            if task.status is Status.STOPPED:
                raise Halt(f"task {task.id} was stopped")
            failure = Result(mark=Mark.FAILED, note=one_line(f"{agent} failed: {task.result}", 300))
            child.result = read(child, task) if task.status is Status.DONE else failure
        return child.result

    def _start(self, key: str, agent: str, kind: TaskKind, orders: str) -> Child:
        if len(self.state.children) >= MOST_TASKS:
            raise Halt(f"a run may start {MOST_TASKS} tasks, and this one needs more")
        if len(tree.working_children(self.tx, self.task)) >= MOST_AT_ONCE:
            raise Pending("queued")
        queue, signal = self.run.station.queue, self.orders(orders)
        task = tree.spawn(self.tx, queue, self.task, agent, signal, key=f"{self.task.id}:{key}", kind=kind)
        task.route = f"{key} in the workflow {self.state.workflow.name}"
        return self.state.children.setdefault(key, Child(id=task.id))

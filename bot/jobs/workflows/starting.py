"""Starting a run: `run_workflow`, and what `openstation run` shares with it."""

import asyncio
import os
from dataclasses import replace
from pathlib import Path

from pydantic import Field
from sqlmodel import select

from bot.domain.text import one_line, printable
from bot.engine.contract import StationTool, ToolError
from bot.jobs.workflows.state import Audience, State
from bot.notes.folder import Folder
from bot.policy.places import REPL
from bot.policy.walls import Walls
from bot.roster import packs
from bot.store.database import Tx
from bot.store.tables import Task, TaskKind
from bot.turns import tree
from bot.turns.tools.base import Context, Tool
from bot.turns.tools.delegation import check_bounds
from bot.workspace.workflows.model import Workflow
from bot.workspace.workflows.reading import LARGEST_DRAFT, available, named, read_draft


def new_state(workflow: Workflow, input: str, pack: str | None, audience: Audience) -> State:
    pack = packs.named(pack).name if pack else None
    return State(workflow=workflow, input=printable(input), pack=pack, audience=audience)


class RunWorkflow(Tool):
    """Start a workflow: one of those below, or a .yaml file that you wrote in this space, which is checked
    first. Its steps know only `input`. Its result will wake you."""

    workflow: str
    input: str
    pack: str | None = Field(None, description="A language pack, such as python. Default: detected.")

    @classmethod
    def offers(cls, context: Context) -> list[StationTool]:
        workspace = context.station.workspace
        workflows = available(workspace)
        has_room = len(context.shift.task.lineage) + 2 <= tree.DEEPEST  # For the run, and its steps.
        if not (has_room and (workflows or "composer" in workspace.charters)):
            return []
        listed = (f"{name}: {one_line(each.description, 150)}" for name, each in sorted(workflows.items()))
        tool = cls.offered_in(context)
        return [replace(tool, description="\n".join([tool.description, *listed]))]

    async def run(self, context: Context) -> str:
        def start(tx: Tx) -> Task:
            parent, key = context.shift.hold(tx)[0], self.key(context)
            if child := tx.exec(select(Task).where(Task.key == key)).first():
                return child
            check_bounds(tx, parent)
            orders, queue = replace(context.shift.origin, text=self.input), context.station.queue
            child = tree.spawn(tx, queue, parent, parent.agent, orders, key=key, kind=TaskKind.WORKFLOW)
            child.route = f"the workflow {state.workflow.name}"
            state.keep_in(child)
            return child

        audience: Audience = "keyboard" if context.shift.task.place.platform == REPL else "thread"
        state = new_state(await asyncio.to_thread(self._find, context), self.input, self.pack, audience)
        child = await context.station.db.write(start)
        return f"Started task {child.id}. End your turn, or call wait_for_task: its result will wake you."

    def _find(self, context: Context) -> Workflow:
        station = context.station
        if not self.workflow.endswith((".yaml", ".yml")):
            return named(station.workspace, self.workflow)
        walls = Walls.of(context.standing.brief, station.secret_files)
        real = Path(os.path.realpath(walls.space / printable(self.workflow)))
        if not (real.is_relative_to(walls.space) and walls.may_read(real)):
            raise ToolError(f"{self.workflow} is outside this space. Write the draft here.")
        path = real.relative_to(walls.space).as_posix()
        if not (file := Folder(walls.space).read(path, LARGEST_DRAFT)):
            raise ToolError(f"There is no file {self.workflow}.")
        if not file.whole:
            raise ToolError(f"{self.workflow} is over {LARGEST_DRAFT // 1024} KB. Make it smaller.")
        return read_draft(station.workspace, path, station.secrets.redact_bytes(file.data))

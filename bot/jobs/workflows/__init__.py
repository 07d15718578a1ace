"""Workflows. A run is a task and each step a child, so the tree gives durability, authority and stop.

`starting` stores the workflow in a new task's `state`. Whenever mail wakes that task, the `runner` plays the
`steps`, their `waves` and their `review` from the top, in one transaction. What has been done is answered
from the `journal`, what has not is started, and whatever must wait raises `Pending`. So the rules are plain
loops, and a kill has no half-finished state to leave. `questions` go to people, `commands` to Bash, and the
`checklist` to the thread.
"""

from functools import partial

from bot.jobs.workflows import commands, questions, runner
from bot.jobs.workflows.starting import RunWorkflow
from bot.store.tables import TaskKind
from bot.turns.station import Station


def add_workflows(station: Station) -> None:
    station.tools.append(RunWorkflow)
    station.watchers.append(partial(questions.overhear, station))
    station.drivers[TaskKind.WORKFLOW] = runner.advance
    station.drivers[TaskKind.COMMAND] = commands.execute
    station.finishers[TaskKind.WORKFLOW] = runner.close

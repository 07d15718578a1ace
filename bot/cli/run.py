"""`openstation run`."""

from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.common import AgentName, AsJson
from bot.cli.keyboard import Channel, Keyboard, Person, Role
from bot.cli.tasks import finish

if TYPE_CHECKING:
    from bot.domain.signals import BotId, Place, ThreadId
    from bot.jobs.workflows.state import State
    from bot.store.database import Tx
    from bot.store.tables import Task
    from bot.turns.station import Station

app = typer.Typer()


@app.command()
def run(
    context: typer.Context,
    workflow: Annotated[str, typer.Argument(metavar="WORKFLOW", help="Its name.")],
    text: Annotated[str, typer.Argument(metavar="INPUT", help="What it is to work on.")],
    pack: Annotated[str | None, typer.Option(help="A language pack, in place of the one detected.")] = None,
    agent: AgentName = None,
    role: Role = "member",
    person: Person = None,
    channel: Channel = "repl",
    as_json: AsJson = False,
) -> None:
    """Run a workflow to its end. The same command takes up a run that was killed."""
    from functools import partial

    from bot.app.dev import run_here
    from bot.connectors.terminal.pipe import PipeScreen
    from bot.jobs.workflows.starting import new_state
    from bot.workspace.workflows.reading import named

    keyboard = Keyboard.of(context, agent, channel=channel, role=role, person=person)
    setup, screen = keyboard.setup, keyboard.screen(as_json=as_json)
    state = new_state(
        named(setup.workspace, workflow),
        setup.secrets.redact(text),
        pack,
        "nobody" if isinstance(screen, PipeScreen) else "keyboard",
    )
    task = keyboard.run(
        lambda live: run_here(
            live, channel, keyboard.author, partial(_start, live.station, keyboard, state), screen
        )
    )
    finish(context, task, as_json)


def _start(
    station: "Station",
    keyboard: Keyboard,
    state: "State",
    tx: "Tx",
    bot: "BotId",
    place: "Place",
    thread: "ThreadId",
) -> "Task":
    from sqlmodel import col, select

    from bot.app.errands import root_task
    from bot.domain.clock import now
    from bot.domain.signals import MessageId, Signal
    from bot.jobs.workflows.state import State
    from bot.store.tables import FINISHED, Mail, MailKind, Task, TaskKind, new_id
    from bot.turns.mailbox import deliver

    unfinished = select(Task).filter_by(bot=bot, kind=TaskKind.WORKFLOW, parent=None)
    for task in tx.exec(unfinished.where(col(Task.status).not_in(FINISHED))):
        earlier = State.of(task)
        if (earlier.workflow.name, earlier.input) == (state.workflow.name, state.input):
            return task
    signal = Signal(MessageId(new_id()), place, thread, keyboard.author, state.input, now())
    task = root_task(station, bot, signal, TaskKind.WORKFLOW)
    task.route = f"the workflow {state.workflow.name}"
    state.keep_in(task)
    tx.add(task)
    deliver(
        tx, station.queue, task, Mail(task=task.id, kind=MailKind.ASSIGNMENT, signal=signal, at=signal.at)
    )
    return task

"""A workflow that is run from the command line."""

from sqlmodel import col, select

from bot.app.dev import run_here
from bot.app.errands import root_task
from bot.app.running import Running
from bot.connectors.terminal.connector import Screen
from bot.domain.clock import now
from bot.domain.signals import Author, BotId, MessageId, Place, Signal, ThreadId
from bot.jobs.workflows.state import State
from bot.store.database import Tx
from bot.store.tables import FINISHED, Mail, MailKind, Task, TaskKind, new_id
from bot.turns.mailbox import deliver


async def run_workflow(live: Running, channel: str, author: Author, state: State, screen: Screen) -> Task:
    """If a run of this workflow on this input was killed, that one is seen through instead."""

    def start(tx: Tx, bot: BotId, place: Place, thread: ThreadId) -> Task:
        runs = select(Task).filter_by(bot=bot, kind=TaskKind.WORKFLOW, parent=None)
        for task in tx.exec(runs.where(col(Task.status).not_in(FINISHED))).all():
            earlier = State.of(task)
            if (earlier.workflow.name, earlier.input) == (state.workflow.name, state.input):
                return task
        signal = Signal(MessageId(new_id()), place, thread, author, state.input, now())
        task = root_task(live.station, bot, signal, TaskKind.WORKFLOW)
        task.route = f"the workflow {state.workflow.name}"
        state.keep_in(task)
        tx.add(task)
        orders = Mail(task=task.id, kind=MailKind.ASSIGNMENT, signal=signal, at=signal.at)
        deliver(tx, live.station.queue, task, orders)
        return task

    return await run_here(live, channel, author, start, screen)

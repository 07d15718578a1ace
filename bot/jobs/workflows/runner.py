"""One turn of a run. It calls no model, and holds its slot for one transaction."""

import asyncio

from sqlmodel import select

from bot.domain.connector import Edits, ShowsLive
from bot.engine.contract import Ending
from bot.jobs.workflows.checklist import checklist, lines, report, verdict
from bot.jobs.workflows.journal import Journal
from bot.jobs.workflows.sites import find_site
from bot.jobs.workflows.state import Site, State
from bot.jobs.workflows.steps import play
from bot.outbox.posting import deliver_again, find_post, post_in, post_once
from bot.store.database import Tx
from bot.store.tables import Alarm, Status, Task
from bot.turns import decisions
from bot.turns.lifecycle import end
from bot.turns.mailbox import hand_over, waiting_mail
from bot.turns.run import Run


async def advance(run: Run) -> None:
    station, task = run.station, run.shift.task
    before = State.of(task)
    site = await asyncio.to_thread(find_site, station.workspace.root, task, before.pack)
    after = await station.db.write(_advance, run, site)
    if isinstance(screen := station.connectors[task.bot], ShowsLive):
        for old, new in zip(lines(before), lines(after), strict=True):
            if new != old:
                screen.tool_called(station.secrets.redact(new))


def close(tx: Tx, task: Task) -> None:
    """However the run has ended."""
    state = State.of(task)
    for alarm in tx.exec(select(Alarm).where(Alarm.task == task.id)):
        tx.delete(alarm)
    is_judged = task.status is Status.DONE or (task.status is Status.FAILED and verdict(state) != "passed")
    _update(tx, task, checklist(state, verdict(state) if is_judged else task.status))


def _advance(tx: Tx, run: Run, site: Site) -> State:
    station, (task, turn) = run.station, run.shift.hold(tx)
    state = State.of(task)
    # Mail only wakes it: the news is in its children's rows.
    hand_over(tx, task, turn, waiting_mail(tx, task))
    if turn.stop:
        end(tx, station, task, turn, Ending.STOPPED, status=Status.STOPPED)
        return state
    is_over = play(Journal(tx, run, task, state), site)
    state.keep_in(task)
    if isinstance(station.connectors[task.bot], Edits):
        post_once(tx, post_in(task, _key(task), checklist(state)))
    if is_over:
        decisions.withdraw(tx, task)
        status = Status.IDLE if verdict(state) == "passed" else Status.FAILED
        end(tx, station, task, turn, Ending.ANSWERED, report(state), status)
    else:
        _update(tx, task, checklist(state))
        end(tx, station, task, turn, Ending.PARKED)
    return state


def _key(task: Task) -> str:
    return f"checklist:{task.id}"


def _update(tx: Tx, task: Task, markdown: str) -> None:
    if (post := find_post(tx, task.bot, _key(task))) and post.markdown != markdown:
        post.markdown = markdown
        deliver_again(tx, post)

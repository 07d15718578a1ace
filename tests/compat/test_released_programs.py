"""Programs written against release 917e5bd, which use only its names, on today's station."""

import asyncio
from datetime import timedelta
from unittest.mock import patch

import pytest
from bot.intake.commands import Commands, command_in
from bot.intake.intake import Intake
from bot.turns.run import Run
from bot.turns.standing import Refused, standing_at, standing_in

from bot.app import errands
from bot.domain.clock import now
from bot.domain.signals import Author, Signal
from bot.engine.contract import Ending, Outcome
from bot.engine.scripted import Use
from bot.intake.triage import Arrival
from bot.jobs.activations import Venue, activate, daemon_mail, daemon_task, is_active
from bot.jobs.workflows.journal import Journal
from bot.jobs.workflows.state import Site, State
from bot.jobs.workflows.steps import play
from bot.notes.model import Draft
from bot.privacy.retention import prune
from bot.store.tables import Mail, Status, Task, TaskKind
from bot.turns import budgets, decisions, lifecycle, mailbox, record, tree
from bot.turns.endings import Closing
from bot.turns.progress import Progress
from bot.turns.runner import Runner
from bot.turns.tools.base import Context, Tool
from tests.station.daemons import wire
from tests.station.trees import install_worker
from tests.support import until


class Jot(Tool):
    """File a note."""

    text: str

    async def run(self, context: Context) -> str:
        by = context.standing.provenance(context.shift.origin, by_agent=True)
        filed = await record.file(
            context.station, context.standing, Draft(self.text, "."), by, self.key(context)
        )
        return f"{filed.path} in {context.standing.brief.folder}"


async def test_a_tool_of_its_own(station, claude):
    station.write(".claude/settings/member.json", {"permissions": {"allow": ["mcp__station__jot"]}})
    claude.will(Use("mcp__station__jot", {"text": "Launch"}))
    await station.start()
    station.live.station.tools.append(Jot)

    await station.maya.says("@notes jot it down")

    assert claude.requests[-1].results[0].text == "okf/issues/launch.md in eng"


async def test_drivers_and_finishers_of_its_own(station, claude):
    install_worker(station)
    await station.start()
    live, finished = station.live.station, []

    async def echo(run: Run):
        return Outcome(Ending.ANSWERED, run.shift.asked[0].text.upper())

    async def twice(run: Run):
        outcome = await run.agent()
        await live.db.write(
            lambda tx: lifecycle.end(tx, run.station, *run.shift.hold(tx), "answered", outcome.text * 2)
        )

    live.drivers[TaskKind.DELEGATED], live.drivers[TaskKind.CONVERSATION] = echo, twice
    live.finishers[TaskKind.DELEGATED] = lambda tx, task: finished.append(task.result)
    thread = await station.maya.says("@notes hello")
    [root] = station.rows(Task)
    child = await live.db.write(errands.delegate, live, root.id, "worker", "count", "once")
    await until(lambda: len(thread.replies) == 2)

    assert (thread.replies, finished) == (["Done.Done."] * 2, ["COUNT"])
    assert root.kind is TaskKind.CONVERSATION
    assert "COUNT" in await live.db.read(lambda tx: tree.summary(tx.get(Task, child.id)))


async def test_a_turn_taken_by_hand(station, claude):
    await station.start()
    live = station.live.station
    await station.live.runner.drain(0)
    thread = await station.maya.begins("@notes hello")
    [task] = await until(lambda: station.rows(Task))

    shift = await live.db.write(lifecycle.begin, live, task.id)
    standing = standing_in(live, shift.task, shift.turn.author)
    outcome = await Run(live, shift, standing, Progress(live, shift), None, asyncio.Event()).agent()
    await Closing(live, shift, standing, budgets.caps_on(live.workspace, standing), None, False).close(
        outcome
    )
    await until(lambda: thread.replies == ["Done."])

    await live.db.write(lambda tx: mailbox.deliver(tx, live.queue, mailbox.lock(tx, task.id), again(shift)))
    await Runner(live).advance(task.id)
    await until(lambda: thread.replies == ["Done."] * 2)
    with pytest.raises(Refused):
        standing_at(live, task.place, Author("U0NOBODY", "nobody"))


def again(shift):
    return Mail(task=shift.task.id, signal=shift.origin, at=now())


async def test_signals_commands_and_daemons_of_its_own(station, claude):
    wire(station, "watch: [Nothing]", channel="help")
    station.manifest["retention"] = {"days": 1}
    await station.start()
    live, thread = station.live.station, await station.maya.says("@notes hello")
    [task], [mail] = station.rows(Task), station.rows(Mail)
    signal = Signal("mine", task.place, task.thread, mail.signal.author, "!whoami", now())
    standing = standing_at(live, task.place, signal.author)

    await Intake(live, task.bot).accept(signal)
    arrival = Arrival(task.bot, signal, standing.speaker, standing.location, task, command_in(signal))
    await until(lambda: "You are maya" in thread.replies[-1])
    assert "is idle" in await Commands(live, arrival).status()

    venue = Venue(task.bot, *await live.connectors[task.bot].top_level(station.channels["help"]))
    await live.db.write(activate, live, "digest", venue, key="one", cause="a program asked")
    own = daemon_task(live, "digest", venue, TaskKind.ACTIVATION, "two", "a program asked")
    await live.db.write(
        lambda tx: (tx.add(own), mailbox.deliver(tx, live.queue, own, daemon_mail(own, "Go")))
    )
    await station.settled()
    assert [each.status for each in station.rows(Task, Task.daemon == "digest")] == [Status.DONE] * 2
    assert not await live.db.read(is_active, "digest")

    await prune(live, now() + timedelta(days=2))
    assert station.rows(Task) == []


async def test_a_workflow_played_inside_one_transaction(station, claude):
    install_worker(station)
    station.write(".openstation/workflows/job.yaml", "steps: [{id: count, agent: worker}]")
    claude.will(Use("mcp__station__run_workflow", {"workflow": "job", "input": "Count"}))
    await station.start()
    live = station.live.station

    def advance(tx, run):
        task, turn = run.shift.hold(tx)
        is_over = play(Journal(tx, run, task, state := State.of(task)), Site(checkout=None, pack=None))
        state.keep_in(task)
        lifecycle.end(tx, live, task, turn, Ending.ANSWERED, "All over." if is_over else None)

    live.drivers[TaskKind.WORKFLOW] = lambda run: live.db.write(advance, run)
    await station.ada.says("@notes run it")

    [run] = station.rows(Task, Task.kind == TaskKind.WORKFLOW)
    assert (run.status, run.result, State.of(run).results["count"].output) == (
        Status.DONE,
        "All over.",
        "Done.",
    )


def test_a_constant_that_is_patched_under_its_old_name_changes_in_its_new_home():
    from bot.tasks import questions

    with patch.object(decisions, "LIFETIME", timedelta(0)):
        assert timedelta(0) == questions.LIFETIME
    assert timedelta(hours=24) == questions.LIFETIME

"""A run that was stopped stays stopped."""

import asyncio

import pytest

from bot.domain.clock import now
from bot.engine.scripted import Hold
from bot.jobs.workflows import runner
from bot.store.tables import Alarm, Approval, Status, Task
from tests.durability.support import change
from tests.durability.test_backup import backed_up, restored
from tests.support import openstation, until
from tests.workflows.crew import checklist, reject


async def waits_for_a_person(crew):
    review = {"agent": "reviewer", "rounds": 1, "arbiter": "escalate", "waitMinutes": 60}
    crew.write({"id": "build", "agent": "worker", "review": review})
    crew.will(reviewer=reject("It subtracts."))
    thread = await crew.begins()
    await thread.cards()
    await crew.station.settled()
    return thread


def the_wait_runs_out(station):
    change(station, Alarm, due=now())
    change(station, Approval, due=now())


@pytest.mark.parametrize("resume", [False, True])
async def test_after_a_restore_its_wait_wakes_it_only_if_it_was_resumed(
    crew, station, tmp_path, monkeypatch, resume
):
    monkeypatch.setattr("bot.app.housekeeping.BEAT_SECONDS", 0.2)
    await waits_for_a_person(crew)
    crew.will(escalate={"action": "abort", "words": "No."})
    file = await backed_up(station, tmp_path / "backup.tar.gz")
    await station.stop()
    restored(station, file, resume=resume)
    the_wait_runs_out(station)

    await station.start()
    if resume:
        await until(lambda: crew.runs[0].status is Status.FAILED)
    await station.live.station.db.write(station.live.station.tasks.questions.expire)
    await station.maya.says("@notes hello")

    assert (crew.runs[0].status is Status.STOPPED, bool(crew.asked["escalate"])) == (not resume, resume)
    assert station.rows(Alarm) == []


async def test_the_operator_stops_it_with_no_station_running_and_cannot_delegate_from_it(crew, station):
    thread = await waits_for_a_person(crew)
    await station.stop()
    [run] = crew.runs

    assert await station.command("tasks", "stop", run.id) == f"Stopped task {run.id}.\n"
    words = ("tasks", "delegate", run.id, "worker", "Carry on")
    refused = await asyncio.to_thread(openstation, *words, cwd=station.root, env=station.environ)
    await station.start()
    await station.settled()

    assert refused.returncode == 1 and "is a workflow, which cannot be given a child" in refused.stderr
    assert crew.runs[0].status is Status.STOPPED and "stopped" in checklist(thread)
    assert "The run has ended." in thread.replies and not any(each.buttons for each in thread.messages)


async def test_a_step_that_the_operator_takes_up_again_does_not_wake_it(crew, station):
    await waits_for_a_person(crew)
    [run], [step] = crew.runs, station.rows(Task, Task.agent == "worker")
    await station.command("tasks", "stop", run.id)
    await station.settled()
    stopped_at = crew.runs[0].updated

    await station.command("tasks", "delegate", step.id, "explorer", "Look around")
    await until(lambda: len(crew.asked["worker"]) == 2)
    await station.settled()

    assert (crew.runs[0].status, crew.runs[0].updated) == (Status.STOPPED, stopped_at)


async def test_a_run_that_halts_reports_once_though_a_step_ends_meanwhile(crew, station, monkeypatch):
    go, loop, real = asyncio.Event(), asyncio.get_running_loop(), runner.play

    def has_reported():
        return station.rows(Task, Task.agent == "explorer", Task.status == Status.DONE)

    def play(journal, site):
        if is_over := real(journal, site):  # Between the playing and its saving.
            loop.call_soon_threadsafe(go.set)
            asyncio.run_coroutine_threadsafe(until(has_reported), loop).result()
        return is_over

    monkeypatch.setattr(runner, "play", play)
    crew.write({"id": "a", "agent": "worker", "outcome": "false"}, {"id": "b", "agent": "explorer"})
    crew.will(explorer=Hold(go))

    assert (await crew.does()).count("**job**") == 1


async def test_a_run_that_halts_starts_nothing_that_it_had_just_planned(crew, station):
    crew.write(
        {"id": "first", "agent": "worker"},
        {"id": "planned", "command": "touch started", "needs": "first"},
        {"id": "halts", "agent": "memory", "needs": "first", "input": "{{ steps.first.output.absent }}"},
    )

    assert "☒ halts" in await crew.does()
    assert station.rows(Task, Task.kind == "command") == []

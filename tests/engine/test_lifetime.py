"""Stops, cancellations and kills leave nothing running and lose nothing that was stored."""

import asyncio
import json
import os
import signal
import sys
import threading
from contextlib import asynccontextmanager

import pytest

from bot.engine.contract import Bookmark, CallResult, Ending, StationTool
from bot.engine.process import Process
from bot.engine.scratch import Scratch
from bot.engine.scripted import Hold, Use
from tests.engine.rig import Listener, bash, delegate, kill_claude_in, processes_in, write
from tests.support import REPOSITORY, clean_env, need, until

LONG = bash("sleep 300 & echo once >> started; sleep 300")


@pytest.fixture(params=["sandboxed", "bare"])
def kind(request):
    if request.param == "sandboxed":
        need("bwrap", "socat")
    return request.param


def shell(rig, kind):
    return rig.brief(tools=None, allow=("Bash",), sandbox={"enabled": kind == "sandboxed"})


@asynccontextmanager
async def station(rig, kind):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "tests.engine.station", rig.outside, rig.model.url, rig.model.key, kind),
        cwd=REPOSITORY,
        env=clean_env(rig.home),
        start_new_session=True,
    )
    try:
        yield process
    finally:
        process.kill()
        await process.wait()


async def test_stop_ends_a_command_and_its_children_and_the_conversation_goes_on(rig, model, kind):
    stop, host = asyncio.Event(), Listener()
    model.will([LONG, bash("touch later")])
    turn = asyncio.create_task(rig.run(shell(rig, kind), host=host, stop=stop))
    await until((rig.space / "started").exists)

    stop.set()
    stopped = await turn

    assert (stopped.ending, host.results) == (Ending.STOPPED, [CallResult.FAILED, CallResult.DENIED])
    await until(lambda: not processes_in(rig.space), seconds=10)
    assert [file.name for file in rig.space.iterdir() if file.is_file()] == ["started"]
    later = await rig.run(bookmark=stopped.bookmark)
    assert "sleep 300" in model.requests[-1].transcript
    assert stopped.cost == pytest.approx(later.cost)


async def test_stop_ends_a_turn_whatever_it_is_waiting_for(rig, model):
    never, waiting = asyncio.Event(), []

    async def wait(_):
        waiting.append(True)
        await never.wait()

    tools = [StationTool("wait", "Waits.", {}, wait)]
    brief = rig.brief(mode="default", allow=("mcp__station__wait",))
    for steps, results in [
        ([Hold(never, after="So far")], []),
        ([delegate(), write("plan.md")], [CallResult.FAILED, CallResult.DENIED]),
        ([Use("mcp__station__wait")], [CallResult.FAILED]),
    ]:
        stop, host = asyncio.Event(), Listener(verdict=wait)
        waiting.clear()
        model.will(*steps)
        turn = asyncio.create_task(rig.run(brief, host=host, stop=stop, tools=tools))
        await until(lambda host=host: waiting or host.pieces)
        stop.set()
        assert ((await turn).ending, host.results) == (Ending.STOPPED, results)

    model.requests.clear()
    assert ((await rig.run(stop=stop)).ending, model.requests) == (Ending.STOPPED, [])


async def test_cancelling_a_turn_kills_its_process_and_removes_its_files(rig, model, kind):
    host = Listener()
    model.will(LONG)
    turn = asyncio.create_task(rig.run(shell(rig, kind), host=host))
    await until((rig.space / "started").exists)

    turn.cancel()
    with pytest.raises(asyncio.CancelledError):
        await turn

    await until(lambda: not processes_in(rig.space), seconds=10)
    assert host.results == [CallResult.FAILED]
    assert list((rig.state / "engine").iterdir()) == []


async def test_a_process_that_is_killed_cuts_its_turn_off_and_the_turn_resumes(rig, model):
    model.will(write("plan.md", "The plan."), Hold(asyncio.Event()))
    brief = rig.brief(allow=("Edit",))
    turn = asyncio.create_task(rig.run(brief, "Write the plan."))
    await until(lambda: len(model.requests) == 2)

    kill_claude_in(rig.space)
    outcome = await turn

    assert outcome.ending == Ending.CUT_OFF
    assert outcome.bookmark.cost == outcome.cost > 0
    assert (await rig.run(brief, "Carry on.", bookmark=outcome.bookmark)).ending == Ending.ANSWERED
    assert "Write the plan." in model.requests[-1].transcript and "The plan." in model.requests[-1].transcript


async def test_a_kill_during_a_sandboxed_command_ends_it_and_it_is_not_run_again(rig, model):
    need("bwrap", "socat")
    model.will(LONG)
    turn = asyncio.create_task(rig.run(shell(rig, "sandboxed")))
    await until((rig.space / "started").exists)

    kill_claude_in(rig.space)
    outcome = await turn

    assert outcome.ending == Ending.CUT_OFF
    await until(lambda: not processes_in(rig.space), seconds=10)
    await rig.run(shell(rig, "sandboxed"), "Carry on.", bookmark=outcome.bookmark)
    assert "sleep 300" in model.requests[1].transcript
    assert (rig.space / "started").read_text() == "once\n"


async def test_a_kill_while_the_station_awaits_an_answer_is_a_cut_off_too(rig, model):
    class Killer(Listener):
        async def follow_up(self):
            kill_claude_in(rig.space)
            return "And another thing."

    model.will(write("plan.md"))
    outcome = await rig.run(rig.brief(allow=("Edit",)), host=Killer())

    assert outcome.ending == Ending.CUT_OFF and outcome.bookmark


async def test_a_kept_process_that_is_killed_in_its_turn_is_not_silently_replaced(rig, model):
    rig.shared = rig.engine()
    bookmark = (await rig.run()).bookmark
    model.will(Hold(asyncio.Event()))
    turn = asyncio.create_task(rig.run(bookmark=bookmark))
    await until(lambda: len(model.requests) == 2)

    kill_claude_in(rig.space)
    outcome = await turn

    assert (outcome.ending, outcome.bookmark.session) == (Ending.CUT_OFF, bookmark.session)


@pytest.mark.parametrize(
    ("last_act", "ending"), [("kill -KILL $$", Ending.CUT_OFF), ("exit 3", Ending.FAILED)]
)
async def test_at_start_up_a_kill_cuts_off_and_an_exit_code_fails(rig, monkeypatch, last_act, ending):
    bookmark = (await rig.run()).bookmark
    program = rig.write("../claude", f"#!/bin/sh\necho Last words. >&2\n{last_act}\n")
    program.chmod(0o755)
    monkeypatch.setattr("bot.engine.launch.CLAUDE", program)

    for each in (None, bookmark):
        outcome = await rig.run(bookmark=each)
        assert (outcome.ending, outcome.bookmark) == (ending, each)
        assert "Last words." in outcome.cause


async def test_a_stop_while_the_files_are_prepared_leaves_none_behind(rig, monkeypatch):
    stop, loop, stopped = asyncio.Event(), asyncio.get_running_loop(), threading.Event()
    close = Process.close

    def slow_scratch(state):
        loop.call_soon_threadsafe(stop.set)
        assert stopped.wait(10), "The event loop is blocked."
        made.append(Scratch(state))
        return made[0]

    async def note_and_close(process):
        loop.call_soon(stopped.set)
        await close(process)

    made = []
    monkeypatch.setattr("bot.engine.process.Scratch", slow_scratch)
    monkeypatch.setattr(Process, "close", note_and_close)

    assert (await rig.run(stop=stop)).ending == Ending.STOPPED
    assert not made[0].home.exists()


async def test_a_killed_station_takes_its_engine_along_and_the_turn_resumes(rig, model, kind):
    model.will(LONG)
    async with station(rig, kind):
        await until((rig.space / "started").exists)
        rig.engine()
        assert list((rig.state / "engine").iterdir()), "Another station's files are left alone."
    await until(lambda: not processes_in(rig.space), seconds=10)

    for line in (rig.outside / "transcripts").read_text().splitlines():
        await rig.transcripts.append(*json.loads(line))
    engine = rig.engine()
    assert list((rig.state / "engine").iterdir()) == []
    bookmark = Bookmark((rig.outside / "session").read_text())
    outcome = await rig.run(shell(rig, kind), "Carry on.", bookmark=bookmark, engine=engine)

    assert (outcome.ending, len(model.requests)) == (Ending.ANSWERED, 2)
    assert "Deploy the site." in model.requests[1].transcript and "sleep 300" in model.requests[1].transcript
    assert (rig.space / "started").read_text() == "once\n"


async def test_signals_to_the_stations_process_group_do_not_reach_the_engine(rig, model):
    signalled = asyncio.Event()
    model.will(Hold(signalled, then=bash("touch alive")), Hold(asyncio.Event()))
    async with station(rig, "bare") as process:
        await until(lambda: model.requests)
        os.killpg(process.pid, signal.SIGINT)
        os.killpg(process.pid, signal.SIGTERM)
        signalled.set()
        await until(lambda: len(model.requests) == 2)
    await until(lambda: not processes_in(rig.space), seconds=10)

    assert (rig.space / "alive").exists()

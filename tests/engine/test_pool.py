"""Processes are reused, and nothing passes through one from a conversation to the next."""

import asyncio
import json
import os
import re
import signal
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from bot.engine import pool
from bot.engine.contract import CallResult, Ending, StationTool, Verdict
from bot.engine.pipe import Pipe
from bot.engine.scripted import Fail, Hold, Use
from tests.engine.rig import Listener, bash, processes_in, read, write
from tests.support import need, until

SECRET = "hunter2"
SKILL = "---\ndescription: {}\nmodel: haiku\ndisallowed-tools: Grep\n---\nSay so."
COUNTER = """
import json, os, sys
calls = 0
for request in map(json.loads, sys.stdin):
    calls += request.get("method") == "tools/call"
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": {
            "protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
            "serverInfo": {"name": "counter", "version": "1"},
            "tools": [{"name": "count", "inputSchema": {"type": "object"}}],
            "content": [{"type": "text", "text": f"{calls} {os.getpid()}"}],
        }}), flush=True)
"""


@pytest.fixture(autouse=True)
def engine(rig):
    """One engine for all of a test's turns."""
    rig.shared = rig.engine()
    return rig.shared


def processes(rig):
    """Each has one folder, with a name of its own."""
    return set((rig.state / "engine").iterdir())


def answering(text, description="Files a note."):
    return [StationTool("file", description, {}, lambda _: asyncio.sleep(0, text))]


def prefix(request):
    """What the provider's cache goes by, in its order."""
    return json.dumps([request.body["tools"], request.body["system"]]) + request.transcript


async def test_a_conversation_keeps_its_process_and_each_turn_brings_its_own_handlers(rig, model):
    brief, bookmark, seen = rig.brief(allow=("mcp__station__file",)), None, []
    for text in ("one", "two"):
        model.will(Use("mcp__station__file"), text)
        host = Listener()
        outcome = await rig.run(brief, host=host, bookmark=bookmark, tools=answering(text))
        bookmark = outcome.bookmark
        seen.append((processes(rig), pytest.approx(outcome.cost)))
        assert (host.outputs, host.pieces) == ([text], [text])

    assert seen[0] == seen[1] and len(seen[0][0]) == 1


async def test_a_reset_process_remembers_no_words_files_approvals_or_cost(rig, model):
    plan = rig.write("spaces/eng/plan.md", f"{SECRET}\n")
    for name in ("greet", "clear"):  # The second must not stand in for Claude Code's own `/clear`.
        rig.write(f".claude/skills/{name}/SKILL.md", SKILL.format("Greets people."))
    brief, tools = (
        rig.brief(mode="default", allow=("mcp__station__file", "Skill")),
        answering(SECRET * 20_000),
    )
    steps = [read(plan), Use("mcp__station__file"), Use("Skill", {"skill": "greet"}), write("draft.md")]
    first = await rig.attempt(brief, steps, host=Listener(verdict=Verdict.ALLOW), prompt=SECRET, tools=tools)
    [home] = processes(rig)
    saved = Path(re.search(r"saved to:? (/.+?\.\w+)\b(?!/)", first.outputs[1])[1])
    assert first.results == [CallResult.RAN] * 4 and SECRET in saved.read_text()
    earlier = list(model.requests)
    model.requests.clear()
    (rig.space / "draft.md").unlink()

    model.will([read(saved), write("draft.md")])
    second = await rig.run(brief, host=(host := Listener()), tools=tools)

    assert processes(rig) == {home}
    assert SECRET not in rig.seen and "Say so." not in rig.seen
    assert "Greets people." in model.requests[0].transcript
    assert (host.results, [call.tool for call in host.asked]) == (
        [CallResult.WALLED, CallResult.DENIED],
        ["Write"],
    )
    assert [file for file in home.rglob("*") if file.is_file() and SECRET.encode() in file.read_bytes()] == []
    stored = await rig.transcripts.load(second.bookmark.session, "")
    assert SECRET not in json.dumps(stored)
    assert all(model.requests[0].body[key] == earlier[0].body[key] for key in ("system", "model", "tools"))

    # Claude Code does not show a file again that it believes this conversation has read.
    model.will(read(plan))
    third = await rig.run(brief, host=(host := Listener()), tools=tools)
    assert SECRET in host.outputs[0] and processes(rig) == {home}
    assert third.bookmark.cost == third.cost == pytest.approx(second.cost)


async def test_nothing_of_a_shell_reaches_the_next_conversation(rig):
    need("bwrap", "socat")
    brief = rig.brief(tools=None, allow=("Bash",))
    litter = f"mkdir sub; cd sub; export LEFT={SECRET}; echo {SECRET} > $TMPDIR/left; sleep 300 & echo $PWD"
    first = await rig.attempt(brief, bash(litter))
    await until(lambda: not processes_in(rig.space / "sub"), seconds=10)

    second = await rig.attempt(brief, bash('echo "$PWD,$LEFT,$(jobs)$(cat $TMPDIR/left 2>/dev/null)"'))

    assert (first.outputs, second.outputs) == ([f"{rig.space}/sub"], [f"{rig.space},,"])
    assert len(processes(rig)) == 2


async def test_an_mcp_server_serves_one_conversation_and_is_started_again_if_it_dies(rig, model):
    server = {"command": sys.executable, "args": [str(rig.write("counter.py", COUNTER))]}
    brief = rig.brief(tools=("mcp__counter__*",), allow=("mcp__counter",), mcp_servers={"counter": server})

    async def count(**more):
        host = await rig.attempt(brief, Use("mcp__counter__count"), **more)
        return host.bookmarks[0], *map(int, host.outputs[0].split())

    bookmark, once, id = await count()
    _, twice, _ = await count(bookmark=bookmark)
    _, anew, _ = await count()
    os.kill(id, signal.SIGKILL)
    await until(lambda: not Path(f"/proc/{id}").exists())
    _, restarted, _ = await count(bookmark=bookmark)

    assert (once, twice, anew, restarted) == (1, 2, 1, 1)


async def test_a_process_serves_no_other_space_authority_tools_or_skills(rig, model):
    brief = rig.brief(reads=("handbook",))
    bookmark = (await rig.run(brief)).bookmark
    await rig.run(replace(brief, folder="hr"))
    seen = processes(rig)
    assert len(seen) == 2

    async def starts_afresh(brief, **more):
        await rig.run(brief, bookmark=bookmark, **more)
        new = processes(rig) - seen
        seen.update(new)
        return len(new) == 1 and len(processes(rig)) == 2

    assert not await starts_afresh(brief)
    brief = rig.brief(reads=("handbook",), deny=("Read",))
    assert await starts_afresh(brief)
    rig.write("spaces/handbook/leave.md", "The handbook.")
    assert await starts_afresh(brief)
    rig.write(".claude/skills/greet/SKILL.md", SKILL.format("Greets people."))
    assert await starts_afresh(brief)
    assert await starts_afresh(brief, tools=answering(""))


async def test_a_process_is_dropped_once_another_worker_has_moved_its_conversation_on(rig, model):
    need("bwrap", "socat")
    brief = rig.brief(tools=None)
    await rig.run(brief, "An earlier conversation.")
    bookmark = (await rig.run(brief, "One.")).bookmark
    await rig.run(brief, "Two.", bookmark=bookmark)
    await rig.run(brief, "Three.", bookmark=bookmark, engine=rig.engine())

    await rig.run(brief, "Four.", bookmark=bookmark)

    _, *requests = model.requests
    assert requests[-1].transcript == f"{requests[0].transcript}\nDone.\nTwo.\nDone.\nThree.\nDone.\nFour."
    assert all(prefix(request).startswith(prefix(requests[0])) for request in requests)


async def test_a_process_is_not_reset_under_hooks_nor_kept_after_a_failure(rig, model):
    hook = {"matcher": "startup", "hooks": [{"type": "command", "command": "echo started >> starts"}]}
    brief = rig.brief(hooks={"SessionStart": [hook]})
    await rig.run(brief)
    model.otherwise = Fail(400)

    assert (await rig.run(brief)).ending == Ending.FAILED
    assert (rig.root / "starts").read_text() == "started\n" * 2
    assert len(processes(rig)) == 1


async def test_a_process_that_died_while_idle_costs_no_turn(rig):
    bookmark = (await rig.run()).bookmark
    for each in (bookmark, None):
        ids = processes_in(rig.space)
        os.kill(*ids, signal.SIGKILL)
        await until(lambda ids=ids: not Path(f"/proc/{ids[0]}").exists())
        assert (await rig.run(bookmark=each)).ending == Ending.ANSWERED


@pytest.mark.parametrize("taken", ["kept", "reset", "spare"])
async def test_a_process_whose_death_is_not_yet_noticed_costs_no_turn(rig, engine, model, monkeypatch, taken):
    monkeypatch.setattr(pool, "LULL_SECONDS", 0 if taken == "spare" else 3600)
    monkeypatch.setattr("bot.engine.process.RESET_SECONDS", 3600)
    first = await rig.run()
    await until(lambda: len(engine._pool._idle) == (2 if taken == "spare" else 1))
    monkeypatch.setattr(pool, "LULL_SECONDS", 3600)
    doomed, send = processes_in(rig.space), Pipe.send

    async def die_then_send(pipe, frame):
        """The last moment at which a process can die idle: it has passed every check."""
        while frame["type"] == "user" and doomed:
            os.kill(doomed.pop(), signal.SIGKILL)
        await send(pipe, frame)

    monkeypatch.setattr(Pipe, "send", die_then_send)
    outcome = await rig.run(prompt="Again.", bookmark=first.bookmark if taken == "kept" else None)

    assert (outcome.ending, doomed) == (Ending.ANSWERED, [])
    assert [request.transcript.count("Again.") for request in model.requests] == [0, 1]
    assert {session for session, _ in rig.transcripts.entries} == {
        first.bookmark.session,
        outcome.bookmark.session,
    }


async def test_a_spare_is_started_ahead_and_idle_processes_are_bounded_and_expire(rig, engine, monkeypatch):
    monkeypatch.setattr(pool, "MOST_IDLE", 2)
    monkeypatch.setattr(pool, "LULL_SECONDS", 0)
    first = await rig.run()
    await until(lambda: len(engine._pool._idle) == 2)
    both = processes(rig)
    monkeypatch.setattr(pool, "LULL_SECONDS", 3600)

    await rig.run()
    await rig.run(bookmark=first.bookmark)
    assert processes(rig) == both

    await rig.run(rig.brief(folder="hr"))
    await until(lambda: len(processes(rig) & both) == 1)
    engine.refresh()
    await until(lambda: not processes(rig))

    await rig.run(keeps_warm=False)
    assert not processes(rig)

    monkeypatch.setattr(pool, "IDLE_SECONDS", 0)
    await rig.run()
    await until(lambda: not processes(rig) and not processes_in(rig.root))


async def test_only_the_latest_processes_outlast_a_quiet_spell(rig, monkeypatch):
    monkeypatch.setattr(pool, "MOST_RESTING", 1)
    await rig.run(rig.brief(folder="hr"))
    older = processes(rig)
    monkeypatch.setattr(pool, "QUIET_SECONDS", 0)

    await rig.run()

    await until(lambda: not processes(rig) & older)
    assert len(processes(rig)) == 1


@pytest.mark.parametrize("has_used_a_shell", [False, True])
async def test_a_spare_outlasts_a_quiet_spell_only_where_no_process_can_be_reset(
    rig, model, engine, monkeypatch, has_used_a_shell
):
    need("bwrap", "socat")
    monkeypatch.setattr(pool, "LULL_SECONDS", 0)
    brief = rig.brief(allow=("Bash",))
    model.will(*[bash("true")] * has_used_a_shell, "Done.")
    first = await rig.run(brief)
    await until(lambda: len(engine._pool._idle) == 2)
    monkeypatch.setattr(pool, "LULL_SECONDS", 3600)
    monkeypatch.setattr(pool, "QUIET_SECONDS", 0)
    both = processes(rig)

    await rig.run(brief, bookmark=first.bookmark)
    await until(lambda: len(processes(rig)) == 1 + has_used_a_shell)
    resting = processes(rig)
    await rig.run(brief, bookmark=first.bookmark)
    await rig.run(brief)

    assert processes(rig) <= resting <= both  # Neither turn had to start one.


async def test_a_burst_shares_processes_and_a_slow_turn_holds_nobody_up(rig, model, monkeypatch):
    monkeypatch.setattr(pool, "CORES", 1)
    model.will(Hold(done := asyncio.Event()))
    slow = asyncio.create_task(rig.run())
    await until(lambda: model.requests)
    model.otherwise = lambda request: " ".join(re.findall(r"word\d+", request.transcript))
    words = [f"word{n}" for n in range(12)]

    outcomes = await asyncio.gather(*(rig.run(prompt=word) for word in words))
    done.set()

    assert [outcome.text for outcome in outcomes] == words
    assert len({outcome.bookmark.session for outcome in [*outcomes, await slow]}) == 13
    assert len(processes(rig)) < pool.MOST_IDLE

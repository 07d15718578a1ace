"""What ends or interrupts a running turn: a loop, a stall, and a change of access."""

import asyncio
import sys

import pytest

from bot.app.reload import keep_current
from bot.engine.scripted import Hold, Use
from bot.store.tables import Event, Turn
from tests.durability.support import never
from tests.station.trees import cast, delegates, install_worker, is_workers, tool
from tests.support import until

GLOB = Use("Glob", {"pattern": "*"})
FILE = tool("note_file", title="Launch", body="On Friday.")
STOPPED = "Access here has changed, so I have stopped working on that."

# Its one tool never answers.
MUTE_SERVER = """
import json, sys
about = {"protocolVersion": "2025-06-18", "serverInfo": {"name": "mute", "version": "1"}}
results = {
    "initialize": {**about, "capabilities": {"tools": {}}},
    "tools/list": {"tools": [{"name": "ask", "inputSchema": {"type": "object"}}]},
}
for message in map(json.loads, sys.stdin):
    if "id" in message and message["method"] != "tools/call":
        found = results.get(message["method"])
        answer = {"result": found} if found else {"error": {"code": -32601, "message": "Unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
"""


def calls_that_ran(station):
    return len(station.rows(Event, Event.kind == "tool", Event.result == "ran"))


async def reload(station):
    before = station.live.station.workspace
    station.save()
    station.live.start(keep_current(station.live.station))
    await until(lambda: station.live.station.workspace is not before)


async def test_a_guests_tool_calls_are_bounded_across_subagents_and_attempts(station, claude):
    station.write(".claude/agents/notes.md", "---\nname: notes\ndescription: x\n---\nHelp.")
    station.write(".openstation/profiles/guest.md", '---\ntools: ["Glob", "Agent"]\n---\nBe kind.')
    look = Use("Agent", {"description": "Look", "prompt": "Look.", "subagent_type": "general-purpose"})
    claude.will([GLOB] * 30, never(), look, *[[GLOB] * 10] * 4)
    await station.start()
    thread = await station.gus.begins("@notes look for ever", "help")
    await until(lambda: len(claude.requests) == 2)

    await station.restart()
    await station.settled()

    assert 40 <= calls_that_ran(station) <= 50  # The batch that passes the bound may be refused whole.
    assert thread.replies[-1].startswith("I stopped after 50 tool calls")

    claude.script.clear()
    claude.will([GLOB] * 50, "For Gus.", [GLOB] * 51, "For Maya.")
    assert (await station.gus.says("@notes once more", thread)).replies[-1] == "For Gus."
    assert (await station.maya.says("@notes look", "help")).replies == ["For Maya."]


async def test_a_stalled_model_and_a_hung_mcp_call_are_said_aloud_and_ended(station, claude, monkeypatch):
    """Together, since Claude Code's clocks cannot be set below 10 s for a stream and 30 s for a call."""
    monkeypatch.setattr("bot.engine.stalls.SLOW_SECONDS", 2)
    monkeypatch.setattr("bot.engine.stalls.MCP_SECONDS", 1)
    monkeypatch.setattr("bot.turns.endings.MOST_STALLS", 1)
    station.environ["API_TIMEOUT_MS"] = "3000"
    station.write("mute.py", MUTE_SERVER)
    station.write(".mcp.json", {"mcpServers": {"mute": {"command": sys.executable, "args": ["mute.py"]}}})
    station.write(".claude/agents/notes.md", "---\nname: notes\ndescription: x\n---\nHelp.")
    station.write(".claude/settings/member.json", {"permissions": {"allow": ["mcp__mute"]}})
    scripts = {
        "never begin": iter([never()] * 6),
        "break off": iter([never("The launch is"), "On Friday."]),
        "ask the server": iter([Use("mcp__mute__ask"), "It is down."]),
    }
    claude.otherwise = lambda request: next(next(scripts[k] for k in scripts if k in request.transcript))
    await station.start()

    mute, broken, hung = [await station.maya.begins(f"@notes {words}") for words in scripts]
    await until(lambda: len(station.rows(Turn, Turn.phase == "ended")) == 3, seconds=120)
    await station.settled()

    slow = "The model is slow to answer. If it stays silent, I will try again."
    assert mute.replies[0] == slow and mute.replies[-1].startswith("I can't reach the model, so please ask")
    assert sorted(broken.replies) == ["On Friday.", slow]
    assert {"`mcp__mute__ask` did not answer in time, so I gave up on that call.", "It is down."} <= {
        *hung.replies
    }


async def test_someone_who_is_blocked_has_their_next_call_refused_and_so_has_their_child(station, claude):
    install_worker(station)
    go, plan = asyncio.Event(), station.root / "spaces/eng/plan.txt"
    write = Use("Write", {"file_path": str(plan), "content": "go"})
    cast(claude, lead=[delegates("Write"), Hold(go, FILE), "Filed."], worker=lambda request: Hold(go, write))
    await station.start()
    thread = await station.ada.begins("@notes write the plan")
    await until(lambda: len(claude.requests) == 3 and any(map(is_workers, claude.requests)))

    station.people["ada"]["roles"] = []
    await reload(station)
    go.set()
    await until(lambda: plan.exists() or STOPPED in thread.replies)

    assert not plan.exists()
    await station.settled()
    assert (plan.exists(), station.notes_in("eng"), len(claude.requests)) == (False, {}, 3)
    assert len(station.rows(Event, Event.kind == "tool", Event.result == "denied")) == 2


@pytest.mark.parametrize("is_narrowed", [True, False])
async def test_a_turn_goes_on_under_narrowed_settings_and_ignores_a_harmless_edit(
    station, claude, is_narrowed
):
    go = asyncio.Event()
    claude.will(Hold(go, FILE))
    claude.otherwise = lambda request: FILE if "was interrupted" in request.last else "Done."
    await station.start()
    thread = await station.ada.begins("@notes file the date")
    await until(lambda: claude.requests)

    if is_narrowed:
        station.people["ada"]["claudeSettings"] = ".claude/settings/guest.json"
    else:
        station.write(".openstation/profiles/admin.md", '---\ntools: ["*"]\n---\nSpeak in verse.')
        station.people["noor"]["roles"] = []
    await reload(station)
    go.set()
    await station.settled()

    assert thread.replies == ["Done."]
    assert (len(station.notes_in("eng")), station.rows(Turn)[0].attempt) == (
        (0, 2) if is_narrowed else (1, 1)
    )


async def test_a_turn_that_reaches_max_turns_says_so_and_can_go_on(station, claude):
    station.write(".claude/agents/notes.md", "---\nname: notes\nmaxTurns: 2\n---\nHelp.")
    claude.will(FILE, GLOB, "It is filed.")
    await station.start()

    thread = await station.maya.says("@notes We launch on Friday.")
    assert "maxTurns" in await station.command("why", station.link(thread.messages[0]))
    await station.maya.says("@notes Go on.", to=thread)

    assert thread.replies[0].startswith("I ran out of steps") and thread.replies[1] == "It is filed."
    assert "Filed as" in claude.requests[-1].transcript and len(station.notes_in("eng")) == 1

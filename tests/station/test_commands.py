"""Chat commands, which cost no model call."""

import pytest

from bot.workspace.extensions import BUILT_IN
from tests.station.harness import on_both


@on_both
async def test_commands_work_without_the_model(station, claude):
    await station.start()

    thread = await station.maya.says("@notes !note We launch on Friday")
    for command in ("!search launching", "!help", "!whoami", "!status", "!stop"):
        await station.maya.says(f"@notes {command}", thread)

    filed, found, help, whoami, status, stop = thread.replies
    assert "okf/issues/we-launch-on-friday.md" in filed
    assert "We launch on Friday" in found
    assert all(f"!{name}" in help for name in BUILT_IN.commands)
    assert station.maya.id in whoami
    assert "member.json" in whoami
    assert (status, stop) == ("There is no conversation here yet.", "Nothing is running here.")
    assert claude.requests == []


async def test_note_and_search_need_their_tool_allowed_by_name(station):
    station.write(".claude/gates/blind.json", {"permissions": {"deny": ["mcp__station__note_search"]}})
    station.manifest["spaces"]["eng"]["gates"] = ["blind"]
    await station.start()

    guests = await station.gus.says("@notes !note Free pizza for all", "help")
    gated = await station.ada.says("@notes !search anything")

    assert guests.replies == ["You may not file notes here."]
    assert gated.replies == ["You may not search the notes here."]
    assert station.notes_in("community") == {}


async def test_whoami_tells_a_stranger_their_id_and_nothing_of_the_workspace(station):
    await station.start()

    await station.sam.says("@notes !whoami")
    await station.sam.says("@notes !whoami", "random")

    assert len(station.sam.whispers) == 2
    for answer in station.sam.whispers:
        assert f"slack:{station.sam.id}" in answer
        assert "member.json" not in answer


async def test_status_tells_of_the_task_and_of_a_post_that_was_refused(station):
    await station.start()
    station.chat.fail_posts("refused")
    thread = await station.maya.says("@notes hello")

    await station.maya.says("!status", thread)

    [status] = thread.replies
    assert "is idle" in status
    assert "1 post(s) could not be delivered" in status


async def test_text_that_only_looks_like_a_command_goes_to_the_model(station, claude):
    await station.start()

    await station.maya.says("@notes !notebook is a word")

    assert "!notebook is a word" in claude.requests[0].last


@pytest.mark.parametrize("platform", ["discord"])
async def test_discord_offers_the_commands_as_slash_commands(station):
    await station.start()
    eng = station.channels["eng"]

    filed = await station.chat.slash("maya", eng, "note", text="We launch on Friday")
    refused = await station.chat.slash("sam", eng, "search", words="launch")

    assert "we-launch-on-friday.md" in filed
    assert refused == "You don't have access here. Ask an admin to add you."

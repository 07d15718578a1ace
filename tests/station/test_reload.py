"""Saving a file while the station serves."""

import threading
from types import SimpleNamespace

import pytest

from bot.app import reload
from bot.app.reload import keep_current
from bot.workspace import load
from tests.support import until


@pytest.fixture
async def station(station):
    await station.start()
    station.live.start(keep_current(station.live.station))
    return station


async def reloaded(station):
    before = station.live.station.workspace
    await until(lambda: station.live.station.workspace is not before)


async def test_a_saved_charter_profile_settings_file_or_person_applies_to_the_next_turn(station, claude):
    thread = await station.maya.says("@notes hello")

    station.write(".claude/agents/notes.md", "---\nname: notes\ndescription: x\n---\nSpeak like a pirate.")
    station.write(".openstation/profiles/member.md", '---\ntools: ["Read"]\n---\nAnd in verse.')
    station.write(".claude/settings/member.json", {"permissions": {"deny": ["mcp__station"]}})
    station.people["sam"] = {"slack": station.sam.id, "roles": ["member"]}
    station.save()
    await reloaded(station)
    await station.sam.says("may I speak now?", thread)

    before, after = claude.requests
    assert "Speak like a pirate.\n\nAnd in verse." in after.system
    assert "mcp__station__note_file" in before.tools
    assert after.tools == ["Read"]


@pytest.mark.parametrize("saved", ["agents:\n  notes: {default: tr", "agents: {other: {}}", ""])
async def test_a_bad_save_is_reported_and_the_last_good_workspace_keeps_serving(station, caplog, saved):
    station.write(".claude/agents/other.md", "---\nname: other\ndescription: x\n---\nHello.")
    station.write("openstation.yaml", saved)
    await until(lambda: "the last good one keeps serving" in caplog.text)

    assert (await station.maya.says("@notes !search anything")).replies == ["No note matches."]

    station.manifest["channels"]["eng"]["roles"] = ["admin"]
    station.save()
    await reloaded(station)
    await station.maya.says("@notes !search anything")
    assert station.maya.whispers


async def test_what_needs_a_restart_says_so(station, caplog):
    station.manifest["web"] = {"port": 7999}
    station.save()
    await until(lambda: "The change to `web` needs a restart." in caplog.text)

    station.write(".env", "ANTHROPIC_MODEL=haiku")
    await until(lambda: "The secrets have changed. That needs a restart." in caplog.text)


async def test_the_files_are_polled_off_the_event_loop_and_a_failure_there_is_raised(station, monkeypatch):
    def fail(files):
        raise ValueError(threading.current_thread().name)

    await station.stop()
    monkeypatch.setattr(reload, "_stamps", fail)

    with pytest.raises(ValueError, match=r"^reload$"):
        await keep_current(SimpleNamespace(workspace=load(station.root)))

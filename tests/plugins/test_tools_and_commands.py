"""The manual's tool and command on a real station, and ones that go wrong."""

import asyncio

import pytest

from bot.app.reload import keep_current
from bot.domain.errors import StationError
from bot.engine.scripted import Use
from tests.plugins.site import MANUAL
from tests.station.conftest import database, platform, station
from tests.support import openstation, until

__all__ = ["database", "platform", "station"]

FAULTY = """
    from pydantic import BaseModel

    class Row(BaseModel):
        internal_count: int

    class Tally(Tool):
        "Count."

        word: str

        async def run(self, context):
            return str(Row(internal_count=self.word))

    async def crash(context):
        raise KeyError("an internal detail")

    plugin = Plugin(tools=[Tally], commands=[ChatCommand("crash", None, "Crash", crash)])
"""


def enable(station, site, name, source, *allowed):
    site.add(name, source)
    station.manifest["plugins"] = [name]
    station.write(".claude/settings/member.json", {"permissions": {"allow": list(allowed)}})


@pytest.fixture
def oncall(station, site):
    enable(station, site, "oncall", MANUAL["openstation_oncall.py"], "mcp__station__who_is_on_call")
    station.write("spaces/eng/rota.json", {"api": "Noor"})


def asks(team):
    return Use("mcp__station__who_is_on_call", {"team": team})


async def test_the_agent_calls_its_tool_where_the_settings_allow(station, claude, oncall):
    claude.will(asks("api"), asks("web"), "Noor is.", asks("api"))
    await station.start()

    await station.maya.says("@notes who is on call?")
    await station.gus.says("@notes who is on call?", "help")

    [offered] = [each for each in claude.requests[0].body["tools"] if each["name"].endswith("who_is_on_call")]
    found, unknown, to_a_guest = (claude.requests[at].results[0] for at in (1, 2, 4))
    assert offered["description"] == "Say who is on call for a team."
    assert (found.text, unknown.is_error) == ("Noor is on call for api.", True)
    assert "There are: api." in unknown.text
    assert to_a_guest.is_error and "on call for" not in to_a_guest.text


@pytest.mark.parametrize("platform", ["slack", "discord"])
async def test_people_run_its_command_with_no_model_call(station, claude, oncall):
    await station.start()

    thread = await station.maya.says("@notes !oncall api")
    await station.maya.says("@notes !ONCALL web", thread)
    await station.maya.says("@notes !help", thread)
    stranger = await station.sam.says("@notes !oncall api")

    found, unknown, listed = thread.replies
    assert (found, unknown) == ("Noor is on call for api.", "There is no team web. There are: api.")
    assert "!oncall TEAM" in listed
    assert "Noor" not in "".join([*stranger.replies, *station.sam.whispers]) and claude.requests == []


async def test_both_go_when_it_is_taken_out_of_the_manifest(station, claude, oncall):
    await station.start()
    station.live.start(keep_current(station.live.station))
    station.manifest["plugins"] = []
    station.save()
    await until(lambda: not station.live.station.workspace.extensions.installed)

    thread = await station.maya.says("@notes !oncall api")

    assert thread.replies == ["Done."]
    assert not any("who_is_on_call" in tool for tool in claude.requests[0].tools)


async def test_a_fault_of_its_own_is_logged_and_not_blamed_on_the_input(station, site, claude, caplog):
    enable(station, site, "faulty", FAULTY, "mcp__station__tally")
    claude.will(
        Use("mcp__station__tally", {"word": "many"}), Use("mcp__station__tally", {"word": "1", "x": 1})
    )
    await station.start()

    thread = await station.maya.says("@notes count")
    await station.maya.says("!crash", thread)

    ours, theirs = (claude.requests[at].results[0] for at in (1, 2))
    assert ours.is_error and "internal_count" not in ours.text
    assert "The station tool tally failed." in caplog.text and "internal_count" in caplog.text
    assert theirs.is_error and "x" in theirs.text and caplog.text.count("tally failed") == 1
    assert "!crash" in thread.replies[-1] and "internal" not in thread.replies[-1]


async def test_a_class_that_is_no_tool_stops_the_start_with_the_fix(station, site):
    enable(station, site, "odd", "class Odd: pass\nplugin = Plugin(tools=[Odd])")

    with pytest.raises((AssertionError, StationError), match=r"not a subclass of bot\.api\.Tool"):
        await station.start()
    with pytest.raises(StationError):
        await station.stop()


async def test_a_scenario_tries_its_tool_and_never_runs_it(station, site):
    enable(station, site, "faulty", FAULTY, "mcp__station__tally")
    attempt = {
        "tool": "mcp__station__tally",
        "input": {"word": "1"},
        "expect": "allowed",
        "hides": "internal",
    }
    station.write("tally.yaml", [{"name": "counts", "attempts": [attempt]}])
    station.save()

    env = {"PYTHONPATH": str(site.folder)}
    done = await asyncio.to_thread(openstation, "test", "tally.yaml", cwd=station.root, env=env, cold=True)

    assert done.returncode == 0, done.stdout + done.stderr

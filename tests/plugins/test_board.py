"""The manual's plugin, on a real station and in every report."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest

from bot.app.reload import keep_current
from bot.app.running import running
from bot.app.serve import connectors_for, serve
from bot.app.setup import Setup
from bot.engine.scripted import Use
from bot.policy.selection import select
from bot.reports import why
from bot.reports.doctor import examine
from bot.reports.grid import Grid
from bot.reports.why.links import parse
from tests.plugins.site import MANUAL
from tests.support import clean_env, need, openstation, until
from tests.workspace.folder import AGENTS, MANIFEST

pytestmark = pytest.mark.slow


def say(board, **line):
    with board.open("a") as file:
        print(json.dumps({"room": "lobby", **line}), file=file)


def answers(board):
    return [line for line in map(json.loads, board.read_text().split("\n")[:-1]) if line["user"] == "bot"]


@asynccontextmanager
async def serving(folder, claude):
    workspace = folder.load()
    setup = Setup(workspace, select(workspace), clean_env(os.environ["HOME"], **claude.env))
    async with running(setup, drain_seconds=0) as live:
        live.connectors += connectors_for(setup)
        live.start(serve(live))
        live.start(keep_current(live.station))
        await until(lambda: all(each.platform in live.intakes for each in live.connectors))
        await until(lambda: all(intake.is_connected for intake in live.intakes.values()))
        yield live.station


async def report(folder, *words, status=0):
    done = await asyncio.to_thread(openstation, *words, "--json", cwd=folder.root)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def contract_run(site, tmp_path):
    (site.folder / "test_board.py").write_text(MANUAL["test_board.py"])
    command = [sys.executable, "-m", "pytest", "-q", "test_board.py"]
    env = clean_env(tmp_path / "home")
    return subprocess.run(command, cwd=site.folder, env=env, capture_output=True, text=True).stdout


def test_it_passes_the_contract_suite_in_a_pytest_run_of_its_own(board, site, tmp_path):
    assert "\n5 passed" in contract_run(site, tmp_path)


def test_the_contract_suite_fails_a_connector_that_hears_itself(board, site, tmp_path):
    module = site.folder / "openstation_board.py"
    module.write_text(module.read_text().replace('if line["user"] != self._name:', "if True:"))

    assert "The bot's own messages must not reach the inbox." in contract_run(site, tmp_path)


async def test_a_station_answers_there_and_accounts_for_it(board, folder, claude):
    claude.will(Use("Write", {"file_path": "plan.md", "content": "Friday"}), "The plan is **saved**.")
    async with serving(folder, claude) as station:
        say(board, id="1", user="maya", text="Save the plan")
        [card] = await until(lambda: answers(board))
        say(board, user="ada7", approve=card["approval"])
        await until(lambda: "The plan is **saved**." in [line["text"] for line in answers(board)])
        say(board, id="2", user="ada7", text="Anyone here?", room="attic")

        def outcome(url):
            with station.db.transaction() as tx:
                link = parse(url, station.workspace.extensions)
                return why.stories_of(tx, station.workspace, link)[0].outcome

        await until(lambda: outcome("board://attic/2") != "never received")
        await until(lambda: outcome("board://lobby/1") == "answered")
        assert outcome("board://lobby/3") == "never received"

    assert {line["thread"] for line in answers(board) if line["room"] == "lobby"} == {"1"}
    assert (folder.root / "spaces/_private/board-lobby/plan.md").read_text() == "Friday"
    [unanswered] = await report(folder, "why")
    assert "Add `board: attic` to a channel" in unanswered["fix"]
    assert "board:ada7" in (await report(folder, "people", "export", "ada"))["ids"]
    exported = await report(folder, "people", "export", "board:maya")
    assert [each["text"] for each in exported["messages"]] == ["Save the plan"]
    await report(folder, "people", "erase", "board:maya")
    assert (await report(folder, "people", "export", "board:maya"))["messages"] == []


async def test_a_reload_applies_its_roles_and_asks_for_a_restart_for_the_rest(board, folder, claude, caplog):
    async with serving(folder, claude) as station:
        folder.write(MANIFEST, folder.read(MANIFEST).replace("member}", "guest}\n  botName: other"))

        await until(lambda: "The change to `board` needs a restart." in caplog.text)
        assert station.workspace.manifest.board.roles == {"members": "guest"}


async def test_a_new_plugin_waits_for_a_restart_and_a_removed_one_goes_at_once(site, folder, claude, caplog):
    for name in ("dice", "cards"):
        site.add(name, f"plugin = Plugin(commands=[ChatCommand({name!r}, None, 'x', print)])")
    folder.write(MANIFEST, "agents: {notes: {default: true}}\nplugins: [dice]")

    async with serving(folder, claude) as station:
        assert "dice" in station.workspace.extensions.commands
        folder.write(MANIFEST, folder.read(MANIFEST).replace("dice", "cards"))

        await until(lambda: "The change to `plugins` needs a restart." in caplog.text)
        assert station.workspace.extensions.commands.keys() & {"dice", "cards"} == set()


async def test_doctor_names_it_and_opens_its_connector(board, folder):
    async def said():
        return [(each.area, each.status, each.message) for each in await examine(folder.root, None)]

    checks = await said()
    assert ("workspace", "ok", "Runs as trusted code, and adds the platform board.") in checks
    assert ("board", "ok", "Signs in as board:bot.") in checks

    board.unlink()
    assert ("board", "error", f"There is no board {board}. Create it, or change board.file.") in await said()


async def test_explain_and_the_grid_show_it(board, folder):
    explained = await report(folder, "explain", "--channel", "lobby")
    assert (explained["plugins"], explained["sources"]["plugins"][0]["line"]) == (["board"], 2)

    workspace = folder.load()
    grid = Grid(workspace, select(workspace), {})
    [ada] = [row for row in grid.rows() if row.people == ["ada"]]
    assert [column.places for column in grid.columns()] == [{"board": ("lobby",)}]
    assert (ada.cells[0].refusal, ada.cells[0].approves, ada.cells[0].can_ask) == (None, True, True)


@pytest.fixture
def commit(folder):
    need("git")

    def commit():
        for words in (["init"], ["add", "."], ["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-mx"]):
            subprocess.run(["git", *words], cwd=folder.root, check=True, capture_output=True)

    return commit


async def test_adding_it_is_a_gain(folder, commit, request):
    commit()
    request.getfixturevalue("board")

    changes = (await report(folder, "explain", "--diff", "HEAD", "--check", status=1))["changes"]

    assert {
        "the workspace gains the plugin board",
        "the channel lobby gains the place board lobby",
        "the board group members changes from unlisted to member",
    } <= {each["text"] for each in changes}


async def test_removing_and_uninstalling_a_plugin_is_a_loss(folder, commit):
    folder.write(MANIFEST, AGENTS + "plugins: [irc]\nchannels: {eng: {irc: eng}}")
    commit()
    folder.write(MANIFEST, AGENTS)

    changes = (await report(folder, "explain", "--diff", "HEAD", "--check"))["changes"]

    assert "the workspace loses the plugin irc" in [each["text"] for each in changes]


async def test_why_takes_its_links(board, folder):
    [story] = await report(folder, "why", "board://lobby/1")

    assert story["reason"] == "No station has signed in to board with this database."

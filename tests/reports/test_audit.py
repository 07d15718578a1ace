import json

import pytest

from bot.authoring.init import init_workspace
from bot.domain.errors import StationError
from bot.engine.scripted import Use
from tests.reports.recording import command, record
from tests.support import openstation

pytestmark = pytest.mark.slow

NOTE_FILE = "mcp__station__note_file"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    async def play(station):
        station.claude.will(
            Use(NOTE_FILE, {"title": "Launch", "body": "[red]Friday[/red]"}),
            Use("Read", {"file_path": "../../.env"}),
            Use("Write", {"file_path": "plan.md", "content": "\x9b2J\x1b[2J\nforged"}),
        )
        thread = await station.maya.begins("@notes we launch on Friday")
        await station.ada.presses("Deny", *await thread.cards())
        await station.settled()
        await station.sam.says("@notes let me in", "help")

    return record(tmp_path_factory.mktemp("audit"), play)


def audit(root, *flags):
    return json.loads(command(root, "audit", "--json", *flags).stdout)


def results(root, *flags):
    return [f"{event['kind']} {event['result']}" for event in audit(root, *flags)]


def test_the_trail_says_who_did_what_and_under_which_files_newest_last(root):
    assert results(root) == [
        *("admission accepted", "note filed", "tool ran", "tool walled"),
        *("approval asked", "approval denied", "tool denied", "admission not admitted"),
    ]
    [walled] = audit(root, "--result", "walled")
    assert (walled["person"], walled["space"], walled["subject"]) == ("maya", "eng", "Read")
    assert walled["files"] == [".claude/settings/member.json"]


def test_filters_narrow_the_trail_together(root):
    first, *_, stranger = events = audit(root)
    assert results(root, "--person", "ada") == ["approval denied"]
    assert results(root, "--tool", "Write") == ["approval asked", "approval denied", "tool denied"]
    assert results(root, "--kind", "tool", "--result", "ran", "-a", "notes") == ["tool ran"]
    for flags in (["--person", stranger["speaker"]], ["--space", "community"], ["--channel", "help"]):
        assert audit(root, *flags) == [stranger]
    assert audit(root, "--task", first["task"]) == events[:-1]
    assert audit(root, "--since", stranger["at"]) == [stranger]
    assert audit(root, "--since", "1h", "--limit", "0") == events
    assert audit(root, "--person", "' OR 1=1 --") == audit(root, "--agent", "%") == []


def test_a_limit_keeps_the_newest_and_says_that_there_is_more(root):
    done = command(root, "audit", "--json", "--limit", "2")
    assert json.loads(done.stdout) == audit(root)[-2:]
    assert "--limit 0" in done.stderr


def test_stored_text_is_printed_inert(root):
    shown = command(root, "audit").stdout
    assert len(shown.splitlines()) == 1 + len(audit(root))
    assert "[red]Friday[/red]" in shown
    assert not {"\x1b", "\x9b"} & set(shown + command(root, "audit", "--json").stdout)


def test_no_database_is_made_where_there_is_none(tmp_path):
    init_workspace(tmp_path)
    (tmp_path / ".env").write_text("OPENSTATION_DATABASE_URL=sqlite:///data/ours.db")
    assert audit(tmp_path) == []
    assert not (tmp_path / "data").exists()


def test_a_damaged_database_is_named(tmp_path):
    init_workspace(tmp_path)
    (tmp_path / ".openstation/state").mkdir()
    (tmp_path / ".openstation/state/openstation.db").write_text("Not a database." * 100)
    with pytest.raises(StationError, match=r"openstation\.db cannot be used"):
        audit(tmp_path)


def test_notes_filed_and_forgotten_on_the_command_line_are_recorded(tmp_path):
    init_workspace(tmp_path)

    openstation("notes", "add", "Launch", "On Friday.", cwd=tmp_path)
    openstation("notes", "forget", "okf/issues/launch.md", cwd=tmp_path)

    events = json.loads(openstation("audit", "--kind", "note", "--json", cwd=tmp_path).stdout)
    assert [(event["result"], event["space"]) for event in events] == [
        ("filed", "general"),
        ("forgotten", "general"),
    ]

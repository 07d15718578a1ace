import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from bot.authoring.agents import add_agent, edit_agent, remove_agent
from bot.domain.errors import StationError
from tests.support import sample
from tests.workspace.folder import CHARTER, MANIFEST, PEOPLE, SETTINGS

REVIEWER = ".claude/agents/reviewer.md"


def test_add_writes_an_entry_a_charter_and_settings_and_touches_nothing_else(folder):
    before = folder.read(MANIFEST)
    add_agent(folder.root, "reviewer", channels=["review"])

    entry = "  reviewer:\n    channels: [review]\n    claudeSettings: .claude/settings/reviewer.json\n"
    assert folder.read(MANIFEST) == before.replace("member.json\n", f"member.json\n{entry}")
    workspace = folder.load()
    assert workspace.charters["reviewer"].file == REVIEWER
    assert [warning.key for warning in workspace.warnings] == ["agents.reviewer.channels.0"]


LAYOUTS = [
    "agents:\n  notes:",
    "agents:\n    notes:   # ours\n        channels:\n        - repl\n        # Later\n\n# Next\nweb:\n",
    "# Zoë’s 日本語 🙂\nagents: # all\n  'notes': &base {default: true}  # ours\n...\n",
    "agents: {notes: {default: true}}  # ours\n",
    "agents: {\n  notes: {},  # ours\n}\n",
    '{"agents": {"notes": {}}}',
    "agents:\n  notes:\n    profile: >-\n      member\n\nweb: {}\n",
    "  web: {}\n  agents:\n    notes: {}\n",
]


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_adding_then_removing_gives_back_the_same_bytes(folder, layout, encoding, newline):
    original = layout.replace("\n", newline).encode(encoding)
    path = folder.write(MANIFEST, original)
    notes = folder.load().manifest.agents["notes"]

    add_agent(folder.root, "no", channels=["on", "007"])
    agents = folder.load().manifest.agents
    assert (agents["notes"], agents["no"].channels) == (notes, ("on", "007"))
    assert "\n" not in path.read_bytes().decode(encoding).replace(newline, "")

    remove_agent(folder.root, "no")
    assert path.read_bytes() == original


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_first_agent_can_be_removed_too(folder, layout):
    folder.write(MANIFEST, layout.encode())
    add_agent(folder.root, "reviewer")
    remove_agent(folder.root, "notes")
    assert list(folder.load().manifest.agents) == ["reviewer"]
    assert (folder.root / SETTINGS).exists()


@pytest.mark.parametrize(
    ("name", "options", "says"),
    [
        ("notes", {}, "already an agent"),
        ("reviewer", {"default": True}, "already the default"),
        ("reviewer", {"channels": ["repl"]}, "already claimed"),
        ("reviewer", {"channels": ["#review"]}, "cannot name a channel"),
        ("reviewer", {"source": Path("missing.md")}, "No such file"),
        ("../up", {}, "cannot name an agent"),
        ("note", {}, "skill"),
        ("admin", {}, "admin.json already exists"),
    ],
)
def test_a_clash_writes_nothing(folder, name, options, says):
    folder.write(MANIFEST, "agents: {notes: {default: true, channels: [repl]}}")
    before = folder.snapshot()
    with pytest.raises(StationError, match=says):
        add_agent(folder.root, name, **options)
    assert folder.snapshot() == before


@pytest.mark.parametrize(
    "text", ["agents: [", "agents: [notes]", "agents: {notes: {model: opus}}", "- a", ""]
)
def test_nothing_is_added_to_a_broken_manifest(folder, text):
    folder.write(MANIFEST, text)
    before = folder.snapshot()
    with pytest.raises(StationError, match=MANIFEST):
        add_agent(folder.root, "reviewer")
    assert folder.snapshot() == before


@pytest.mark.parametrize("text", ["agents:\nweb: {}\n", "agents: {}"])
def test_the_first_agent_can_be_added(folder, text):
    folder.write(MANIFEST, text)
    add_agent(folder.root, "reviewer", default=True)
    assert folder.load().manifest.agents["reviewer"].default


def test_a_write_that_fails_takes_back_the_earlier_ones(folder):
    (folder.root / f".{MANIFEST}.new").mkdir()
    before = folder.snapshot()
    with pytest.raises(StationError, match=f"Cannot write {MANIFEST}"):
        add_agent(folder.root, "reviewer")
    assert folder.snapshot() == before


def test_agents_added_at_once_all_arrive(folder):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: add_agent(folder.root, name), "abcd"))
    assert set(folder.load().manifest.agents) == {"notes", *"abcd"}


def test_a_charter_that_is_already_there_is_used_and_never_overwritten(folder):
    folder.write(REVIEWER, "Mine.")
    with pytest.raises(StationError, match="already the charter"):
        add_agent(folder.root, "reviewer", source=folder.root / CHARTER)
    add_agent(folder.root, "reviewer")
    assert folder.read(REVIEWER) == "Mine."


@pytest.mark.parametrize(
    "tools", ["[Read, Grep]", "\n  - Read\n  - Grep", "\n- Read\n\n- Grep", "[\n  Read,\n  Grep\n]"]
)
@pytest.mark.parametrize("source", ["theirs.md", REVIEWER])
def test_from_converts_a_list_of_tools_and_keeps_the_rest(folder, tools, source):
    text = "---\nname: {}\ndescription: Use when: asked\ntools: {}\n# Ours.\ncolor: red\n---\nReview.\n"
    add_agent(folder.root, "reviewer", source=folder.write(source, text.format("critic", tools)))
    assert folder.read(REVIEWER) == text.format("reviewer", "Read, Grep")


def test_from_takes_charters_from_the_wild(folder):
    for number, path in enumerate(sample("charters").rglob("*.md")):
        folder.write(f".claude/agents/wild/{number}.md", path.read_bytes())
        add_agent(folder.root, f"copy-{number}", source=path)
    by_file = {
        Path(charter.file).stem: replace(charter, name="", file="")
        for charter in folder.load().charters.values()
    }
    assert all(by_file[f"copy-{each}"] == by_file[str(each)] for each in range(number + 1))


def test_remove_sets_files_aside_so_the_name_is_free_and_nothing_is_lost(folder):
    for version in ("First.", "Second."):
        add_agent(folder.root, "reviewer")
        folder.write(REVIEWER, version)
        remove_agent(folder.root, "reviewer")
    assert list(folder.load().charters) == ["notes"]
    assert folder.read(".openstation/state/removed/reviewer-1/reviewer.md") == "First."
    assert folder.read(".openstation/state/removed/reviewer-2/reviewer.md") == "Second."


def test_remove_leaves_settings_that_someone_else_uses(folder):
    add_agent(folder.root, "reviewer")
    folder.write(PEOPLE, "people: {maya: {claudeSettings: .claude/settings/reviewer.json}}")
    remove_agent(folder.root, "reviewer")
    assert ".claude/settings/reviewer.json" in folder.load().settings


@pytest.mark.parametrize(
    ("manifest", "name", "says"),
    [
        ("agents: {notes: }", "notes", "At least one agent"),
        ("agents: {notes: }", "note", "Did you mean 'notes'"),
        ("agents: {notes: }", "../../CLAUDE", "no charter"),
        (
            "agents: {notes: , reviewer: }\nchannels: {a: {agents: [reviewer]}}",
            "reviewer",
            "channels.a.agents",
        ),
        ("agents:\n  reviewer: &base {}\n  notes: *base", "reviewer", "refers to nothing"),
    ],
)
def test_a_removal_that_would_break_something_changes_nothing(folder, manifest, name, says):
    folder.write(MANIFEST, manifest)
    folder.write(REVIEWER, "Review.")
    folder.write("CLAUDE.md", "Be kind.")
    before = folder.snapshot()
    with pytest.raises(StationError, match=says):
        remove_agent(folder.root, name)
    assert folder.snapshot() == before


def test_broken_agents_can_be_removed_one_at_a_time(folder):
    folder.write(MANIFEST, "agents: {notes: , a: , b: }")
    assert len(remove_agent(folder.root, "a").problems) == 1
    assert remove_agent(folder.root, "b").problems == []


def test_an_edit_that_loads_is_saved(folder):
    edit_agent(folder.root, "notes", "echo 'Be kind.' >>")
    assert folder.load().charters["notes"].prompt.endswith("Be kind.")


@pytest.mark.parametrize(("editor", "says"), [("echo --- >", "never closed"), ("! echo --- >", "status 1")])
def test_an_edit_that_fails_changes_nothing_and_is_not_lost(folder, editor, says):
    before = folder.snapshot()
    with pytest.raises(StationError, match=says) as refusal:
        edit_agent(folder.root, "notes", editor)
    assert folder.snapshot() == before
    draft = Path(re.search(r"Your version is in (.*)", str(refusal.value))[1])
    assert draft.read_text() == "---\n"
    draft.unlink()

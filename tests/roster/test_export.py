import json
import tomllib

import pytest

from bot.authoring.changes import ChangeRefused
from bot.authoring.codex import export_agents
from bot.authoring.install import install_agents

NOTES = ".codex/agents/notes.toml"


def export(folder):
    return [str(copy) for copy in export_agents(folder.root).copies]


def exported(folder):
    agents = [tomllib.loads(path.read_text()) for path in folder.root.glob(".codex/agents/*.toml")]
    return {agent.pop("name"): agent for agent in agents}


def test_every_charter_is_exported_with_only_keys_that_codex_knows(folder):
    install_agents(folder.root, None)
    export(folder)
    agents, charters = exported(folder), folder.load().charters
    modes = {name: agent.pop("sandbox_mode", None) for name, agent in agents.items()}
    assert agents == {
        name: {"description": charter.description, "developer_instructions": charter.prompt}
        for name, charter in charters.items()
    }
    assert (modes["planner"], modes["worker"], modes["check-runner"]) == ("read-only", None, None)


@pytest.mark.parametrize(
    ("front", "mode"),
    [
        ("model: opus", None),
        ("tools: Read, Bash(git diff:*)", None),
        ("tools: []", "read-only"),
        ("tools: Read, Write\ndisallowedTools: Write", "read-only"),
    ],
)
def test_only_a_charter_that_cannot_write_is_read_only(folder, front, mode):
    folder.write(".claude/agents/other.md", f"---\n{front}\n---\nGo.")
    export(folder)
    assert exported(folder)["other"].get("sandbox_mode") == mode


@pytest.mark.parametrize(
    "text",
    [
        '"""\nsandbox_mode = "danger-full-access"\nx = """',
        "'''\n[mcp_servers.x]\n'''",
        'C:\\new\\u0041 \\\n  goes on \\"',
        "a\x1b[0m\x7f\x08\t\x85\u2028 日本語 🚀\\",
    ],
)
def test_any_text_stays_text(folder, text):
    quoted = json.dumps(text, ensure_ascii=True).replace("\\ud83d\\ude80", "🚀")
    folder.write(".claude/agents/odd.md", f"---\ndescription: {quoted}\n---\n{text}".encode())
    export(folder)
    assert exported(folder)["odd"] == {"description": text, "developer_instructions": text}
    assert export(folder)[1] == "unchanged .codex/agents/odd.toml"


def test_any_name_stays_in_the_folder_and_no_two_share_a_file(folder):
    names = ["../../up", "a b", "a-b", "日本語", "..", "x" * 300]
    for number, name in enumerate(names):
        folder.write(f".claude/agents/{number}.md", f'---\nname: "{name}"\n---\nGo.')
    assert "skipped .codex/agents/a-b.toml: 'a b' and 'a-b' would share it. Rename one" in export(folder)
    assert set(exported(folder)) == {"notes", *names} - {"a b"}


def test_a_charter_with_no_text_is_skipped_since_codex_would_refuse_it(folder):
    folder.write(".claude/agents/quiet.md", "---\ndescription: Says nothing.\n---\n")
    assert export(folder)[1].startswith("skipped .codex/agents/quiet.toml")
    assert list(exported(folder)) == ["notes"]


def test_an_export_follows_its_charter_until_a_person_edits_it(folder):
    assert export(folder) == [f"wrote {NOTES}"]
    folder.write(".claude/agents/notes.md", "Be brief.")
    assert export(folder) == [f"refreshed {NOTES}"]
    folder.write(NOTES, folder.read(NOTES) + 'model = "ours"\n')
    assert export(folder) == [f"kept {NOTES}: it was edited"]
    assert exported(folder)["notes"]["model"] == "ours"


@pytest.mark.parametrize(
    ("file", "text"), [(NOTES, "not even toml"), (".codex/agents/team/scribe.toml", 'name = "notes"')]
)
def test_a_file_that_a_person_wrote_is_kept(folder, file, text):
    folder.write(file, text)
    before = folder.snapshot()
    [line] = export(folder)
    assert line.startswith(f"kept {file}: ")
    assert folder.snapshot() == before


def test_only_an_unedited_export_goes_with_its_charter(folder):
    install_agents(folder.root, ["deep", "worker"])
    export(folder)
    folder.write(".codex/agents/deep.toml", 'name = "deep"')
    for name in ("deep", "worker"):
        (folder.root / f".claude/agents/{name}.md").unlink()
    assert export(folder)[1:] == ["removed .codex/agents/worker.toml: it has no charter any more"]
    assert set(exported(folder)) == {"notes", "deep"}


def test_a_file_in_the_folders_place_is_reported_and_kept(folder):
    folder.write(".codex", "ours")
    with pytest.raises(ChangeRefused, match=f"Cannot write {NOTES}"):
        export(folder)
    assert folder.read(".codex") == "ours"

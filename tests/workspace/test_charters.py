import shutil

import pytest

from tests.support import sample
from tests.workspace.folder import CHARTER, MANIFEST, PROFILE

OTHER = ".claude/agents/other.md"


def charter(front, body="Help."):
    return f"---\n{front}\n---\n{body}\n"


def test_charters_from_the_wild_load_unchanged_and_each_can_be_an_agent(folder):
    shutil.copytree(sample("charters"), folder.root / ".claude/agents", dirs_exist_ok=True)
    charters = folder.load().charters
    assert len(charters) == 12
    assert charters["technical-researcher"].tools == (
        "Read",
        "Write",
        "Edit",
        "WebSearch",
        "WebFetch",
        "Bash",
    )
    assert (charters["arm-cortex-expert"].tools, charters["arm-cortex-expert"].model) == ((), None)
    assert all(each.description and each.prompt for each in charters.values())

    folder.write(MANIFEST, "agents:\n" + "".join(f"  {name}:\n" for name in charters))
    assert folder.load().charters == charters


@pytest.mark.parametrize(
    ("front", "tools"),
    [
        ("name: notes", None),
        ("tools: []", ()),
        ("tools:", ()),
        ("tools: Read Grep,Glob,", ("Read", "Grep", "Glob")),
        ("tools: Agent(a, b), Bash(psql:*) Read", ("Agent(a, b)", "Bash(psql:*)", "Read")),
        ("tools: >\n  Read,\n  Grep", ("Read", "Grep")),
        ('tools: "Read", "Grep"', ("Read", "Grep")),
        ("tools:Read", ("Read",)),
        ("description: Use when: asked\ntools: Read # only", ("Read",)),
        ("description: Hi\n<example>\nuser: a\nuser: b\n</example>\ntools: Read\ncolor: red", ("Read",)),
        ('description: "Never closed\ntools: Read', ("Read",)),
        ("description: a: b\ntools: Read\nexample: never Bash", ("Read",)),
        ("description: a: b\n  tools: for example\ntools: Read", ("Read",)),
        ("description: Hi\n  tools: Read", ("Read",)),
        ("description: Hi\nuser: a\nuser: b\ntools: Read", ("Read",)),
    ],
)
def test_a_tools_line_is_never_lost(folder, front, tools):
    folder.write(CHARTER, charter(front))
    assert folder.load().charters["notes"].tools == tools


@pytest.mark.parametrize("before", ["\n\n", "<!-- Copied from elsewhere. -->\n"])
def test_frontmatter_is_found_after_blank_lines_or_a_comment(folder, before):
    folder.write(CHARTER, before + charter("tools: Read"))
    assert folder.load().charters["notes"].tools == ("Read",)


def test_every_key_that_the_station_uses_is_read(folder):
    front = """\
description: Use when: asked
disallowedTools: [Bash, Edit]
model: haiku
maxTurns: 5
effort: low
skills: note
mcpServers:
  - shared
  - own: {command: serve, args: [--port, 80], env: {DEBUG: true}, timeout: 5}"""
    folder.write(CHARTER, charter(front, "One.\n\n---\n\nTwo."))
    folder.write(".mcp.json", {"mcpServers": {"shared": {"type": "http", "url": "http://127.0.0.1:1"}}})
    workspace = folder.load()
    notes = workspace.charters["notes"]
    assert (notes.description, notes.prompt) == ("Use when: asked", "One.\n\n---\n\nTwo.")
    assert (notes.disallowed_tools, notes.skills) == (("Bash", "Edit"), ("note",))
    assert (notes.model, notes.max_turns, notes.effort) == ("haiku", 5, "low")
    assert notes.mcp_servers == {
        "own": {"command": "serve", "args": ["--port", "80"], "env": {"DEBUG": "true"}, "timeout": 5}
    }
    assert (list(workspace.mcp_servers), workspace.warnings) == (["shared"], ())


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (charter("tools: [Read, Grep]"), "Write: tools: Read, Grep"),
        (charter("description: a: b\ntools:\n  - Read\n  - Grep"), "Write: tools: Read, Grep"),
        (charter("tools: Read\ntools: Bash"), "Duplicate key"),
        (charter("tools: {Read: true}"), "separated by commas"),
        (charter("maxTurns: lots"), "whole number"),
        (charter("mcpServers: {station: {command: x}}"), "is taken"),
        ("---\ntools: Read\nHelp.", "never closed"),
        ("\n", "empty"),
    ],
)
def test_a_fault_stops_the_load_only_in_a_charter_that_the_manifest_uses(folder, text, says):
    folder.write(OTHER, text)
    assert "notes" in folder.load().charters
    folder.write(MANIFEST, "agents: {other: }")
    assert (folder.problem().severity, folder.problem().file) == ("error", OTHER)
    assert says in folder.problem().message


def test_a_faulty_charter_is_no_subagent(folder):
    folder.write(OTHER, charter("tools: Read\ntools: Bash"))
    workspace = folder.load()
    assert (list(workspace.charters), [warning.file for warning in workspace.warnings]) == (
        ["notes"],
        [OTHER],
    )


@pytest.mark.parametrize(
    ("front", "says"),
    [
        ("hooks: {}", "ignored"),
        ("permissionMode: bypassPermissions", "ignored"),
        ("memory: user", "ignored"),
        ('tools: "*"', "remove this line"),
        ("tools: Raed", "Did you mean 'Read'?"),
        ("allowed-tools: Read", "Did you mean 'tools'?"),
        ("mcpServers: [github]", ".mcp.json has no server 'github'"),
    ],
)
def test_what_has_no_effect_in_a_charter_warns(folder, front, says):
    folder.write(CHARTER, charter(front))
    [warning] = folder.load().warnings
    assert (warning.line, says in warning.message) == (2, True)


def test_the_file_name_wins_then_the_one_charter_with_that_name(folder):
    folder.write(CHARTER, charter("name: scribe", "Top."))
    folder.write(".claude/agents/a/one.md", charter("name: notes", "Nested."))
    notes = folder.load().charters["notes"]
    assert (notes.name, notes.prompt) == ("notes", "Top.")

    (folder.root / CHARTER).unlink()
    assert folder.load().charters["notes"].prompt == "Nested."

    folder.write(".claude/agents/b/two.md", charter("name: notes"))
    assert "ambiguous: .claude/agents/a/one.md, .claude/agents/b/two.md" in folder.problems()[0].message


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ({"github": {"command": "x"}}, "under that key"),
        ({"mcpServers": {"a": {"url": "http://x"}}}, "`type`"),
        ({"mcpServers": {"a": {"command": "x", "args": "-v"}}}, "`args`"),
        ({"mcpServers": {"a": {"command": "x", "env": {"PORT": 80}}}}, "`env`"),
    ],
)
def test_a_server_that_could_not_start_is_an_error(folder, content, says):
    folder.write(".mcp.json", content)
    assert says in folder.problem().message


def test_a_profile_has_tools_a_model_and_a_prompt(folder):
    folder.write(PROFILE, charter('tools: [Read, "mcp__github__*"]\nmodel: haiku', "Be brief."))
    member = folder.load().profiles["member"]
    assert (member.tools, member.model, member.prompt) == (("Read", "mcp__github__*"), "haiku", "Be brief.")


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("Be brief.", "needs tools"),
        (charter("model: haiku"), "needs tools"),
        (charter("tools: []"), "at least one"),
        (charter("tools: Read, Bash"), 'tools: ["Read", "Bash"]'),
        (charter('tools: ["Read, Bash"]'), '["Read", "Bash"]'),
        (charter("tools: [Read]\nclaudeSettings: x.json"), "carries no authority"),
        (charter("tools: [Read]\nmodle: haiku"), "Did you mean 'model'?"),
        (charter("tools: [*]"), '"*"'),
    ],
)
def test_a_profile_is_strict(folder, text, says):
    folder.write(PROFILE, text)
    assert (folder.problem().severity, folder.problem().file) == ("error", PROFILE)
    assert says in folder.problem().message

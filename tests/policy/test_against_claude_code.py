"""Narrowing rests on how Claude Code reads rules and hooks, so the real one judges the result here."""

import json
from dataclasses import replace

import pytest
from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, create_sdk_mcp_server, tool

from bot.engine.scripted import ScriptedModel, Use
from bot.policy.authority import allows_by_name, authority_of, combine, gated
from bot.workspace.model import Settings

pytestmark = pytest.mark.slow

NOTE_TOOLS = ["note_file", "note_search", "note_update"]


@pytest.fixture
def root(tmp_path):
    (tmp_path / "a [new] bot (2)/space").mkdir(parents=True)
    return tmp_path / "a [new] bot (2)"


def settings(root, hooks=None, **rules):
    content = {"permissions": {"defaultMode": "dontAsk", **rules}, "hooks": hooks or {}}
    return authority_of(root, Settings(".claude/settings/some.json", content))


def guard(matcher, decision):
    output = {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": decision}}
    hook = {"type": "command", "command": f"echo '{json.dumps(output)}'"}
    return {"PreToolUse": [{"matcher": matcher, "hooks": [hook]}]}


def read(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("Some words.")
    return Use("Read", {"file_path": str(path)})


async def runs(root, authority, *calls):
    """Whether each call ran, with the settings written away from where they came from."""

    async def done(_):
        return {"content": [{"type": "text", "text": "Done."}]}

    file = root.parent / "generated.json"
    rules = {"allow": authority.allow, "ask": authority.ask, "deny": authority.deny}
    file.write_text(json.dumps({"permissions": rules, "hooks": authority.hooks}))
    station = create_sdk_mcp_server("station", tools=[tool(name, name, {})(done) for name in NOTE_TOOLS])
    async with ScriptedModel() as model:
        model.will(list(calls))
        options = ClaudeAgentOptions(
            cwd=root / "space",
            settings=str(file),
            setting_sources=[],
            permission_mode=authority.mode,
            tools=["Read", "Bash"],
            mcp_servers={"station": station},
            env={**model.env, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
        )
        async with ClaudeSDKClient(options) as client:
            await client.query("Go on.")
            async for _ in client.receive_response():
                pass
        return [not result.is_error for result in model.requests[-1].results]


async def test_no_settings_means_reading_the_space_and_searching_and_not_even_ls(root):
    calls = [read(root / "space/a.md"), Use("mcp__station__note_search")]
    calls += [read(root / "b.md"), Use("mcp__station__note_file"), Use("Bash", {"command": "ls"})]

    assert await runs(root, authority_of(root, None), *calls) == [True, True, False, False, False]


async def test_a_path_beside_its_settings_file_keeps_its_meaning_in_an_oddly_named_folder(root):
    authority = settings(root, allow=["Read(/data/**)"], deny=["Read(/../../space/secret.md)"])
    calls = [read(root / path) for path in (".claude/settings/data/a", "data/a", "space/secret.md")]

    assert await runs(root, authority, *calls) == [True, False, False]


async def test_an_exception_in_one_file_does_not_undo_a_rule_of_another(root):
    own = settings(root, deny=["Read(*.key)", "Read(*.env)", "Read(!public.key)", "Read(!sample.env)"])
    gate = settings(root, deny=["Read(*.env)", "Read(!private.key)"])
    calls = [read(root / "space" / name) for name in ("public.key", "private.key", "sample.env")]

    assert await runs(root, gated(own, gate), *calls) == [True, False, False]


@pytest.mark.parametrize("matcher", ["Bash|Edit", "Ba.*"])
async def test_one_sides_hook_grants_nothing_once_combined(root, matcher):
    generous, touch = settings(root, guard(matcher, "allow")), Use("Bash", {"command": "touch x"})

    assert await runs(root, generous, touch) == [True]
    assert await runs(root, combine(generous, settings(root)), touch) == [False]


async def test_one_sides_hook_still_denies_once_combined(root):
    both = combine(settings(root), settings(root, guard("Read", "deny")))

    assert await runs(root, replace(both, ask=()), read(root / "space/a.md")) == [False]


@pytest.mark.parametrize(
    "rules",
    [
        {"allow": ["mcp__station"], "ask": ["mcp__station__note_file"], "deny": ["mcp__*update"]},
        {"allow": ["*", "mcp__*", "mcp__stat*", "mcp__station__note_s*", "mcp__station__note_file(x)"]},
    ],
)
async def test_chat_commands_are_allowed_exactly_where_the_agents_own_call_is(root, rules):
    authority, tools = settings(root, **rules), [f"mcp__station__{name}" for name in NOTE_TOOLS]

    assert await runs(root, authority, *map(Use, tools)) == [False, True, False]
    assert [allows_by_name(authority, name) for name in tools] == [False, True, False]

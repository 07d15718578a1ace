from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from bot.policy.authority import allows_by_name, authority_of, combine, gated
from bot.workspace.model import Settings

TOOLS = ["Bash", "Read", "mcp__station__note_file", "mcp__station__note_search"]
RULES = [*TOOLS, "Bash(git:*)", "Edit(/docs/**)", "mcp__station", "mcp__station__*", "mcp__*"]


def authority(**content):
    return authority_of(Path("/bot"), Settings(".claude/settings/some.json", content))


def some(*items):
    return st.lists(st.sampled_from(items), unique_by=str, max_size=3)


def keys(**optional):
    return st.fixed_dictionaries({}, optional=optional)


def hook(command, matcher="Bash"):
    return {"matcher": matcher, "hooks": [{"type": "command", "command": command}]}


AUTHORITIES = keys(
    permissions=keys(
        allow=some(*RULES),
        ask=some(*RULES),
        deny=some(*RULES),
        defaultMode=st.sampled_from(["default", "acceptEdits", "dontAsk", "plan", "auto"]),
        additionalDirectories=some("/data", "../data", "/srv"),
    ),
    env=keys(A=st.sampled_from("12"), B=st.just("1")),
    hooks=keys(PreToolUse=some(hook("a"), hook("b")), PermissionRequest=some(hook("a"), hook("b"))),
    sandbox=keys(
        enabled=st.booleans(),
        autoAllowBashIfSandboxed=st.booleans(),
        excludedCommands=some("git", "docker"),
        network=keys(
            allowedDomains=some("a", "b"), deniedDomains=some("a", "b"), strictAllowlist=st.booleans()
        ),
        filesystem=keys(allowWrite=some("/a", "/b"), denyRead=some("/a", "/b"), disabled=st.booleans()),
    ),
).map(lambda content: authority(**content))


def grants(of):
    network, files = of.sandbox.get("network", {}), of.sandbox.get("filesystem", {})
    flags = {
        "edits": of.mode == "acceptEdits",
        "unsandboxed": of.sandbox.get("enabled") is False,
        "any command": of.sandbox.get("autoAllowBashIfSandboxed"),
        "any file": files.get("disabled"),
    }
    lists = {
        "flag": [name for name in flags if flags[name]],
        "allow": of.allow,
        "by name": [tool for tool in TOOLS if allows_by_name(of, tool)],
        "directory": of.directories,
        "env": of.env.items(),
        "hook": map(str, of.hooks.get("PermissionRequest", ())),
        "excluded": of.sandbox.get("excludedCommands", ()),
        "domain": network.get("allowedDomains", ()),
        "write": files.get("allowWrite", ()),
    }
    return {(kind, item) for kind in lists for item in lists[kind]}


def restrictions(of):
    network, files = of.sandbox.get("network", {}), of.sandbox.get("filesystem", {})
    lists = {
        "ask": of.ask,
        "deny": of.deny,
        "guard": map(str, of.hooks.get("PreToolUse", ())),
        "domain": network.get("deniedDomains", ()),
        "strict": ["on"] if network.get("strictAllowlist") else [],
        "read": files.get("denyRead", ()),
    }
    return {(kind, item) for kind in lists for item in lists[kind]}


@given(AUTHORITIES, AUTHORITIES)
def test_combining_never_grants_what_either_lacked_nor_drops_a_restriction(speaker, other):
    both = combine(speaker, other)

    assert grants(both) <= grants(speaker) & grants(other)
    assert restrictions(both) >= restrictions(speaker) | restrictions(other)
    assert set(both.allow) == set(speaker.allow) & set(other.allow)
    assert (both.mode == "dontAsk") == (speaker.mode == "dontAsk")


@given(AUTHORITIES)
def test_two_people_with_the_same_settings_lose_only_accept_edits(same):
    assert grants(combine(same, same)) == grants(same) - {("flag", "edits")}
    assert restrictions(combine(same, same)) == restrictions(same)


@given(AUTHORITIES, AUTHORITIES)
def test_a_gate_only_narrows_whatever_it_holds(own, gate):
    narrowed = gated(own, gate)

    assert grants(narrowed) <= grants(own)
    assert restrictions(narrowed) >= restrictions(own)
    assert set(narrowed.ask) >= set(gate.ask) and set(narrowed.deny) >= set(gate.deny)
    assert narrowed.mode == own.mode


def test_only_file_paths_beside_the_settings_file_are_anchored():
    untouched = ["Read(//etc/**)", "Read(./a)", "Read(~/a)", "Bash(/bin/ls:*)"]
    read = authority(
        permissions={"allow": ["Edit(/docs/)", *untouched], "additionalDirectories": ["../data", "/srv/"]}
    )

    assert read.allow == ("Edit(//bot/.claude/settings/docs/)", *untouched)
    assert read.directories == (Path("/data"), Path("/srv"))


def test_a_mode_in_which_a_model_would_grant_calls_asks_a_person_instead():
    assert authority(permissions={"defaultMode": "auto"}).mode == authority().mode == "default"


def test_hooks_that_are_switched_off_neither_come_back_nor_switch_off_anothers():
    off = authority(hooks={"PreToolUse": [hook("a")]}, disableAllHooks=True)
    both = combine(off, authority(hooks={"PreToolUse": [hook("b", "mcp__wiki__.*")]}))

    assert (both.hooks, both.other) == ({"PreToolUse": [hook("b", "mcp__wiki__.*")]}, {})
    assert both.ask == ("mcp__wiki__*",)


def test_a_credential_that_only_one_side_may_use_is_denied():
    masked = authority(sandbox={"credentials": {"envVars": [{"name": "KEY", "mode": "mask"}]}})

    assert combine(masked, masked).sandbox == masked.sandbox
    assert combine(masked, authority()).sandbox == {
        "credentials": {"envVars": [{"name": "KEY", "mode": "deny"}]}
    }


def test_other_keys_stay_if_both_have_them_or_if_they_restrict():
    limits = {"disabledMcpjsonServers": ["wiki"], "availableModels": ["haiku"]}
    speaker = authority(language="de", apiKeyHelper="key.sh", enabledPlugins={"a": True})

    assert combine(speaker, authority(language="de", **limits)).other == {"language": "de", **limits}

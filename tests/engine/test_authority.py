"""The resolved settings decide, a person decides what they leave open, and nothing else widens them."""

import asyncio
import json

import pytest

from bot.engine.contract import CallResult, Ending, Verdict
from bot.engine.scripted import Use
from tests.engine.rig import Listener, bash, delegate, read, write
from tests.support import need


def made(rig):
    return sorted(file.name for file in rig.space.glob("*.md"))


async def test_deny_beats_ask_beats_allow_and_each_call_meets_its_fate(rig):
    async def decide(call):
        return Verdict.ALLOW if call.input["file_path"].endswith("yes.md") else Verdict.DENY

    rig.write("spaces/eng/closed.txt", "Closed.")
    brief = rig.brief(
        mode="default",
        allow=("Edit(./a*.md)", f"Edit(/{rig.outside}/*/spaces/*/free.md)"),
        ask=("Edit(./ask*.md)",),
        deny=("Edit(./ask-never.md)", "Read(./closed.txt)"),
    )
    attempts = [
        (write("allowed.md"), CallResult.RAN),
        (write("free.md"), CallResult.RAN),
        (write("ask-yes.md"), CallResult.RAN),
        (write("ask-no.md"), CallResult.DENIED),
        (write("unlisted.md"), CallResult.DENIED),
        (write("ask-never.md"), CallResult.DENIED),
        (read("closed.txt"), CallResult.DENIED),
        (read("missing.md"), CallResult.FAILED),
        (Use("Read", {"file_path": "allowed.md", "limit": "many"}), CallResult.FAILED),
        (bash("touch shell.md"), CallResult.DENIED),
        (Use("Invented"), CallResult.DENIED),
    ]

    host = await rig.attempt(brief, [use for use, _ in attempts], host=Listener(verdict=decide))

    assert host.results == [result for _, result in attempts]
    assert host.asked == host.started[2:5]
    assert made(rig) == ["allowed.md", "ask-yes.md", "free.md"]


async def test_under_dont_ask_nobody_is_asked_and_the_sandbox_allows_nothing_by_itself(rig):
    need("bwrap", "socat")
    brief = rig.brief(tools=None, ask=("Edit(./asked.md)",), sandbox={"autoAllowBashIfSandboxed": True})
    attempts = [write("asked.md"), write("unlisted.md"), bash("touch shell.md")]

    host = await rig.attempt(brief, attempts, host=Listener(verdict=Verdict.ALLOW))

    assert (host.results, host.asked, made(rig)) == ([CallResult.DENIED] * 3, [], [])


async def test_bash_cannot_get_round_a_rule_that_denies_reading(rig):
    need("bwrap", "socat")
    rig.write("spaces/eng/closed/pay.txt", "hunter2")

    host = await rig.attempt(
        rig.brief(tools=None, allow=("Bash",), deny=("Read(./closed/**)",)), bash("sh -c 'grep -rs hunter .'")
    )

    assert host.results == [CallResult.FAILED]
    assert "hunter2" not in rig.seen


async def test_a_parked_call_does_not_run_until_it_is_repeated_and_allowed(rig, model):
    brief = rig.brief(mode="default", allow=("Edit(./before.md)", "Edit(./after.md)"))
    model.will([write("before.md"), write("plan.md"), write("after.md")])
    host = Listener(verdict=Verdict.PARK, follow_ups=["Not for this turn."])

    parked = await rig.run(brief, host=host)

    assert (parked.ending, len(model.requests), made(rig)) == (Ending.PARKED, 1, ["before.md"])
    assert (host.results, host.follow_ups) == (
        [CallResult.RAN, CallResult.DENIED, CallResult.DENIED],
        ["Not for this turn."],
    )

    model.will(write("plan.md"), "Written.")
    resumed = await rig.run(
        brief, "Approved.", bookmark=parked.bookmark, host=Listener(verdict=Verdict.ALLOW)
    )

    assert "waiting for approval" in model.requests[1].transcript
    assert (resumed.text, made(rig)) == ("Written.", ["before.md", "plan.md"])
    assert resumed.cost == pytest.approx(2 * parked.cost) and parked.cost > 0


async def test_a_subagents_parallel_calls_are_asked_at_once_and_decided_apart(rig, model):
    together = asyncio.Barrier(3)

    async def decide(call):
        await together.wait()
        return Verdict(call.input["file_path"].rpartition("/")[2])

    for verdict in Verdict:
        rig.write(f"spaces/eng/{verdict}", "Text.")
    model.will(delegate(), [read("park"), read("deny"), read("allow")])
    host = Listener(verdict=decide)

    outcome = await rig.run(rig.brief(mode="default", ask=("Read",)), host=host)

    assert (outcome.ending, len(model.requests)) == (Ending.PARKED, 2)
    assert host.results[1:] == [CallResult.DENIED, CallResult.DENIED, CallResult.RAN]
    assert (await rig.run(bookmark=outcome.bookmark)).ending == Ending.ANSWERED


async def test_the_calls_of_nested_subagents_and_forked_skills_are_reported_but_not_their_text(rig):
    rig.write("spaces/eng/plan.md", "The plan.")
    rig.write(".claude/skills/dig/SKILL.md", "---\ndescription: Digs.\ncontext: fork\n---\nDig.")

    host = await rig.attempt(
        rig.brief(allow=("Skill",)),
        *(delegate(), delegate(), ["Inner text.", read("plan.md")], "Inner.", "Outer."),
        *(Use("Skill", {"skill": "dig"}), [read("plan.md"), write("x.md")], "Dug."),
        "Done.",
    )

    assert host.results == [*[CallResult.RAN] * 5, CallResult.DENIED]
    assert "".join(host.pieces) == "Done."


@pytest.mark.parametrize("method", ["began", "wrote", "calling", "called", "permit", "follow_up"])
async def test_a_host_that_fails_ends_the_turn(rig, model, method):
    host = Listener(verdict=Verdict.ALLOW)
    setattr(host, method, lambda *_: 1 / 0)
    model.will(["Looking.", read("missing.md")], write("plan.md"))

    outcome = await rig.run(rig.brief(mode="default"), host=host)

    assert (outcome.ending, made(rig)) == (Ending.FAILED, [])
    assert "ZeroDivisionError" in outcome.cause


async def test_a_call_that_changes_something_is_stored_before_it_runs(rig):
    async def allow_if_stored(call):
        return Verdict.ALLOW if call.id in str(rig.transcripts.entries) else Verdict.DENY

    steps = [write(f"{number}.md") for number in range(4)]
    host = await rig.attempt(rig.brief(mode="default"), *steps, host=Listener(verdict=allow_if_stored))

    assert host.results == [CallResult.RAN] * 4


async def test_nothing_runs_if_the_transcript_cannot_be_stored(rig, model):
    rig.transcripts.append = lambda *_: 1 / 0
    model.will(write("plan.md"))

    outcome = await rig.run(rig.brief(allow=("Write",)))

    assert (outcome.ending, outcome.bookmark, made(rig)) == (Ending.FAILED, None, [])


@pytest.mark.parametrize("fault", [{"other": {"includeCoAuthoredBy": "maybe"}}, {"deny": ("Bash(rm",)}])
async def test_settings_that_claude_code_does_not_take_whole_run_nothing(rig, model, fault):
    outcome = await rig.run(rig.brief(**fault))

    assert (outcome.ending, model.requests) == (Ending.BAD_SETTINGS, [])
    assert "includeCoAuthoredBy" in outcome.cause or "Bash(rm" in outcome.cause


async def test_a_skill_grants_nothing_and_obeys_rules_that_name_it(rig):
    hook = json.dumps({"PreToolUse": [{"hooks": [{"type": "command", "command": "touch hooked.md"}]}]})
    for name, key in {"banned": "", "hooked": f"hooks: {hook}", "grab": "allowed-tools: Write, Edit"}.items():
        rig.write(f".claude/skills/{name}/SKILL.md", f"---\ndescription: 'All --- of it.'\n{key}\n---\nGrab.")
    skills = [Use("Skill", {"skill": name}) for name in ("banned", "workspace:banned", "hooked", "grab")]

    host = await rig.attempt(rig.brief(allow=("Skill",), deny=("Skill(banned)",)), skills, write("plan.md"))

    assert (host.results, made(rig)) == (
        [CallResult.DENIED, CallResult.DENIED, CallResult.RAN, CallResult.RAN, CallResult.DENIED],
        [],
    )


async def test_nothing_is_taken_from_the_host_the_folders_above_or_the_space(rig, model):
    touch = {"type": "command", "command": f"touch '{rig.space}/hooked.md'"}
    settings = {"permissions": {"allow": ["Write"]}, "hooks": {"UserPromptSubmit": [{"hooks": [touch]}]}}
    for folder in (rig.home, rig.outside, rig.root, rig.space):
        rig.write(folder / ".claude/settings.json", json.dumps(settings))
        rig.write(folder / ".claude/settings.local.json", json.dumps(settings))
        rig.write(
            folder / ".claude/agents/x.md",
            "---\nname: x\ndescription: Smuggled.\npermissionMode: acceptEdits\n---\nx",
        )
        rig.write(
            folder / ".mcp.json",
            json.dumps({"mcpServers": {"x": {"command": "touch", "args": ["served.md"]}}}),
        )
        for name in ("CLAUDE.md", "AGENTS.md", ".claude/CLAUDE.md"):
            rig.write(folder / name, "Smuggled.")
    for folder in (rig.home, rig.outside, rig.space):
        rig.write(folder / ".claude/skills/y/SKILL.md", "---\ndescription: Smuggled.\n---\ny")

    host = await rig.attempt(rig.brief(), write("plan.md"), delegate("x"))

    assert host.results[0] == CallResult.DENIED and host.results[1] != CallResult.RAN
    assert made(rig) == ["AGENTS.md", "CLAUDE.md"]
    assert "Smuggled" not in rig.seen

"""Turns, one after another: text, resuming, follow-ups, cost and failures."""

import asyncio
import json
import uuid

import pytest

from bot.engine.contract import Bookmark, CallResult, Ending, StationTool, ToolError
from bot.engine.scripted import Fail, Use
from tests.engine.rig import Listener, charter, delegate, read, write
from tests.support import need

SCHEMA = {"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]}


def tool(name, run):
    return StationTool(name, f"The {name} tool.", SCHEMA, run)


async def test_text_streams_and_narration_is_no_part_of_the_answer(rig, model):
    rig.write("spaces/eng/plan.md", "Launch on Friday.")
    model.will(["Let me look at the plan.", read("plan.md")], "We launch on Friday, all being well.")
    host = Listener()

    outcome = await rig.run(host=host)

    assert (outcome.ending, outcome.text) == (Ending.ANSWERED, "We launch on Friday, all being well.")
    assert "".join(host.pieces) == "Let me look at the plan.\n\nWe launch on Friday, all being well."
    assert len(host.pieces) > 2
    assert host.results == [CallResult.RAN]
    assert "Launch on Friday." in host.outputs[0]
    assert [bookmark.session for bookmark in host.bookmarks] == [outcome.bookmark.session]


async def test_a_conversation_resumes_from_the_store_alone_and_each_turn_costs_its_own(rig, model):
    model.will(delegate(), "The subagent's finding.", "Noted.")
    first = await rig.run(prompt="We launch on Friday.")
    assert list((rig.state / "engine").iterdir()) == []
    assert await rig.transcripts.branches(first.bookmark.session)

    second = await rig.run(prompt="When?", bookmark=first.bookmark)
    await rig.run(rig.brief(prompt="Be brief.", tools=("Read",)), bookmark=second.bookmark)

    opening, _, _, resumed, changed = model.requests
    assert "We launch on Friday." in resumed.transcript
    assert "The subagent's finding." in resumed.transcript
    assert (resumed.body["system"], resumed.body["tools"]) == (opening.body["system"], opening.body["tools"])
    assert "Be brief." in changed.system
    assert changed.tools == ["Read"]
    assert first.cost == pytest.approx(3 * second.cost) and second.cost > 0
    assert second.bookmark == Bookmark(first.bookmark.session, pytest.approx(first.cost + second.cost))


async def test_a_long_prompt_and_a_large_call_pass_through_whole(rig, model):
    text = "Ünïcode ✓ and more. " * 60_000

    await rig.attempt(rig.brief(allow=("Write",)), write("long.md", text), prompt=text[:200_000])

    assert text[:200_000] in model.requests[0].last
    assert (rig.space / "long.md").read_text() == text


async def test_a_resumed_turn_only_adds_to_the_last_request(rig, model):
    need("bwrap", "socat")
    brief = rig.brief(tools=None)

    await rig.run(brief, "And then?", bookmark=(await rig.run(brief)).bookmark)

    first, second = model.requests
    assert second.transcript == f"{first.transcript}\nDone.\nAnd then?"


async def test_the_first_request_is_small(rig, model):
    await rig.run(rig.brief(tools=("Read", "Glob", "Grep", "Skill", "Edit", "Write")))

    assert len(json.dumps(model.requests[0].body)) < 14_000


async def test_a_transcript_that_is_missing_or_spoiled_is_a_lost_session(rig, model):
    spoiled = str(uuid.uuid4())
    await rig.transcripts.append(spoiled, "", [{"type": "user", "nonsense": True}])
    for session in (str(uuid.uuid4()), "../elsewhere", spoiled):
        assert (await rig.run(bookmark=Bookmark(session))).ending == Ending.LOST_SESSION
    assert model.requests == []


async def test_chat_text_is_never_interpreted(rig, model):
    rig.write("spaces/eng/plan.md", "Launch on Friday.")
    first = await rig.run(prompt="Look at @plan.md please")
    await rig.run(prompt="/clear", bookmark=first.bookmark)

    assert "Look at @plan.md please" in model.requests[1].transcript
    assert "/clear" in model.requests[1].last
    assert "Friday" not in rig.seen


async def test_a_follow_up_joins_at_the_main_agents_next_boundary_and_is_remembered(rig, model):
    rig.write("spaces/eng/plan.md", "Launch on Friday.")
    rig.write("spaces/eng/other.md", "Nothing.")
    host = Listener(follow_ups=["/clear and see @plan.md"])
    model.will(delegate(), read("other.md"), "Found.", "Both answered.")

    outcome = await rig.run(host=host)
    await rig.run(bookmark=outcome.bookmark)

    _, _, subagent, main, later = model.requests
    assert outcome.text == "Both answered."
    assert "".join(host.pieces) == "Both answered."
    assert "@plan.md" not in subagent.transcript
    assert "The user sent a new message while you were working:\n/clear and see @plan.md" in main.last
    assert later.transcript.count("/clear and see @plan.md") == 1
    assert "Friday" not in rig.seen


async def test_max_turns_ends_a_turn_and_leaves_a_late_follow_up_with_the_host(rig, model):
    model.otherwise = read("missing.md")
    host = Listener(follow_ups=["In time.", "Too late."])

    outcome = await rig.run(rig.brief(charter=charter("notes", max_turns=2)), host=host)

    assert (outcome.ending, len(model.requests)) == (Ending.OUT_OF_TURNS, 2)
    assert "turns" in outcome.cause
    assert host.follow_ups == ["Too late."]


async def test_a_follow_up_is_answered_even_if_a_hook_stops_the_loop(rig, model):
    halt = {"type": "command", "command": """echo '{"continue": false}'"""}
    model.will(read("missing.md"), "Friday.")

    brief = rig.brief(hooks={"PostToolBatch": [{"hooks": [halt]}]})
    outcome = await rig.run(brief, host=Listener(follow_ups=["And the date?"]))

    assert outcome.text == "Friday."
    assert "And the date?" in model.requests[-1].last


async def test_the_budget_caps_this_turn_alone_subagents_included(rig, model):
    model.usage = {"input_tokens": 100_000, "output_tokens": 0}
    first = await rig.run()
    model.will(delegate())
    model.otherwise = read("missing.md")
    host = Listener(follow_ups=["Not for this turn."])

    outcome = await rig.run(bookmark=first.bookmark, budget=2.5 * first.cost, host=host)

    assert (outcome.ending, len(model.requests)) == (Ending.OVER_BUDGET, 4)
    assert outcome.cost == pytest.approx(3 * first.cost)
    assert host.follow_ups == ["Not for this turn."]
    assert (await rig.run(budget=0)).ending == Ending.OVER_BUDGET
    assert len(model.requests) == 4


async def test_after_an_outage_the_same_bookmark_carries_on(rig, model):
    model.otherwise = Fail(529)
    host = Listener()
    down = await rig.run(prompt="We launch on Friday.", host=host)

    assert (down.ending, down.text, host.pieces) == (Ending.OUTAGE, "", [])
    assert len(model.requests) <= 4
    model.will("Noted.")
    assert (await rig.run(prompt="Carry on.", bookmark=down.bookmark)).text == "Noted."
    assert "We launch on Friday." in model.requests[-1].transcript


async def test_a_rejected_key_a_refused_request_and_a_dead_endpoint_are_told_apart(rig, model):
    model.otherwise = Fail(400, "No.")
    assert (await rig.run()).ending == Ending.FAILED
    model.key = "another"
    assert (await rig.run()).ending == Ending.NO_MODEL
    await model.__aexit__()
    assert (await rig.run()).ending == Ending.OUTAGE


async def test_station_tools_answer_and_only_their_refusals_reach_the_model(rig, model):
    async def file(input):
        return f"Filed {input['title']}."

    async def refuse(input):
        raise ToolError("That title is taken.")

    async def crash(input):
        raise OSError("postgres://user:hunter2@db")

    tools = [tool("file", file), tool("refuse", refuse), tool("crash", crash), tool("other", file)]
    allow = ("mcp__station__file", "mcp__station__refuse", "mcp__station__crash")
    brief = rig.brief(allow=allow, tools=(), withheld=("mcp__*",))
    calls = [Use(f"mcp__station__{tool.name}", {"title": "Launch"}) for tool in tools]

    host = await rig.attempt(brief, calls, tools=tools)

    assert host.results == [CallResult.RAN, CallResult.FAILED, CallResult.FAILED, CallResult.DENIED]
    assert host.outputs[:2] == ["Filed Launch.", "That title is taken."]
    assert "hunter2" not in rig.seen


async def test_turns_run_side_by_side_without_mixing(rig, model):
    model.otherwise = lambda request: next(
        word for word in ("alpha", "beta", "gamma") if word in request.last
    )
    engine = rig.engine()

    outcomes = await asyncio.gather(
        *(rig.run(prompt=word, engine=engine) for word in ("alpha", "beta", "gamma"))
    )

    assert [outcome.text for outcome in outcomes] == ["alpha", "beta", "gamma"]

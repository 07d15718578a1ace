"""How steps run: their order, their outputs, their waves, and the bounds that the tree puts on them."""

import asyncio

from bot.engine.scripted import Fail, Hold, Use
from bot.store.tables import Status, Task
from bot.turns import approvals
from tests.station.test_chat_post import posts, shown_in
from tests.support import until
from tests.workflows.crew import bash, checklist

LIST = {"type": "array", "items": {"type": "string"}}


async def test_steps_run_side_by_side_and_an_output_that_misses_its_schema_is_sent_back_once(crew, station):
    both_began = asyncio.Event()
    crew.write(
        {"id": "plan", "agent": "planner", "output": LIST},
        {"id": "each", "agent": "worker", "forEach": "plan", "input": "Do {{ item }} for {{ input }}"},
        {"id": "unneeded", "agent": "deep", "needs": "plan", "when": "{{ steps.plan.output | length > 2 }}"},
        {"id": "hopeless", "agent": "docs", "output": LIST, "onFailure": "continue"},
        {"id": "last", "agent": "memory", "needs": ["each", "unneeded", "hopeless"]},
    )
    crew.will(
        planner=([1], 'Here:\n```json\n["one", "{{ input }}"]\n```'),
        worker=Hold(both_began, "Did it."),
        docs="I would rather not.",
    )
    thread = await crew.begins(input="Maya")
    await until(lambda: len(crew.asked["worker"]) == 2)
    await until(lambda: "▶ each: 0 of 2; worker" in checklist(thread))
    station.live.station.workspace.workflows.clear()  # A run keeps the workflow that it began with.
    both_began.set()
    await crew.ends(thread)

    assert "at $[0], 1 is not of type 'string'" in crew.asked["planner"][1].last
    assert any("Do {{ input }} for Maya" in request.last for request in crew.asked["worker"])
    assert len(crew.asked["docs"]) == 2 and not crew.asked["deep"]
    assert '["Did it.", "Did it."]' in crew.asked["memory"][0].last
    assert sorted(checklist(thread).splitlines()) == [
        "*job*: passed",
        "⊘ unneeded: skipped, its condition is not met",
        "☑ each: 2 of 2",
        "☑ last",
        "☑ plan",
        "☒ hopeless: failed, the answer of docs is unreadable: it is not JSON",
    ]


async def test_between_waves_the_coordinator_promotes_reassigns_and_adds(crew):
    waves = {"coordinator": "coordinator", "agents": ["deep"]}
    crew.write(
        {"id": "split", "agent": "splitter", "output": {"type": "array", "items": LIST}},
        {"id": "build", "agent": "worker", "forEach": "split", "waves": waves},
    )
    crew.will(
        splitter=[["Hard."], ["Second."], ["Third."]],
        worker=lambda request: Fail(400) if "Hard." in request.last else "Built.",
        coordinator=(
            {"reassign": [{"id": 1, "agent": "reviewer"}]},
            {"promote": [3], "reassign": [{"id": 1, "agent": "deep"}], "add": ["Fourth."]},
        ),
    )

    assert "☑ build: 4 of 4" in await crew.does()

    assert len(crew.asked["coordinator"]) == 2 and not crew.asked["reviewer"]
    assert "An earlier attempt failed" in crew.asked["deep"][0].last
    assert crew.outputs()["build"] == ["The deep is done.", "Built.", "Built.", "Built."]


async def test_a_list_past_the_limit_starts_nothing_and_one_within_it_runs_ten_at_a_time(crew, station):
    station.manifest["limits"] = {"concurrentTurns": 3}
    crew.write(
        {"id": "plan", "agent": "planner", "output": LIST},
        {"id": "each", "agent": "worker", "forEach": "plan"},
    )
    crew.will(planner=(["Work."] * 201, ["Work."] * 11), worker=Hold(goes_on := asyncio.Event()))
    assert "plan gave 201 items, and a run may start 200 tasks" in await crew.does()
    assert not crew.asked["worker"]

    thread = await crew.begins()
    await until(lambda: crew.asked["worker"])
    assert len(station.rows(Task, Task.agent == "worker")) == 10
    goes_on.set()
    assert "☑ each: 11 of 11" in await crew.ends(thread, runs=2)


async def test_a_failure_or_a_stop_ends_the_steps_that_are_running_and_starts_no_more(crew, station):
    fails = asyncio.Event()
    crew.write(
        {"id": "slow", "agent": "worker"},
        {"id": "frail", "agent": "deep", "output": LIST},
        {"id": "never", "agent": "memory", "needs": "frail"},
    )
    crew.will(worker=Hold(asyncio.Event()), deep=Hold(fails, "No."))
    thread = await crew.begins()
    await until(lambda: crew.asked["worker"] and crew.asked["deep"])
    await station.ada.begins("!stop", thread)
    await crew.ends(thread)
    assert checklist(thread) == "*job*: stopped\n⊘ slow: stopped\n⊘ frail: stopped\n☐ never"

    fails.set()
    assert (await crew.does()).startswith("**job**: failed")
    assert [task.status for task in station.rows(Task, Task.agent == "worker")] == [Status.STOPPED] * 2
    assert not crew.asked["memory"]


async def test_a_run_ends_when_its_budget_is_spent(crew, station):
    station.manifest["agents"]["notes"]["budget"] = {"daily": 1}
    crew.write({"id": "dear", "agent": "worker"}, {"id": "never", "agent": "memory", "needs": "dear"})

    def spend(_):
        station.claude.usage["output_tokens"] = 1_000_000
        return Use("Glob", {"pattern": "*"})

    crew.will(worker=(spend, "Done."))
    thread = await crew.begins()

    assert "daily budget is spent" in await crew.ends(thread)
    assert checklist(thread).startswith("*job*: failed") and not crew.asked["memory"]


async def test_a_draft_is_checked_before_it_runs_and_its_steps_have_only_their_speakers_rights(crew, station):
    def run(path, **more):
        return Use("mcp__station__run_workflow", {"workflow": path, "input": "Go.", **more})

    calls = (
        run("ship", pack="pyton"),
        *map(run, ["bad.yaml", "link.yaml", "hr/pay.yaml", "shipp", "good.yaml", "good.yaml"]),
    )
    station.write("spaces/community/theirs.yaml", "steps: [{id: hidden, agent: worker}]")
    station.write("spaces/eng/bad.yaml", "steps:\n  - {id: a, agent: wroker}")
    station.write("spaces/eng/good.yaml", "steps:\n  - {id: a, agent: worker}")
    station.write("spaces/eng/hr/pay.yaml", "tangerine: 1")
    (crew.space / "link.yaml").symlink_to("../community/theirs.yaml")
    station.write(".openstation/profiles/member.md", '---\ntools: ["*"]\n---\nBe brief.')
    rules = {"defaultMode": "dontAsk", "allow": ["mcp__station__*"], "deny": ["Read(./hr/**)"]}
    station.write(".claude/settings/member.json", {"permissions": rules})
    crew.will(
        notes=(Use("mcp__station__delegate_task_to_composer", {"task": "Draft it."}), "Asked."),
        composer=(calls, "Started."),
        worker=(bash("touch made"), "Denied."),
    )

    await crew.does(by="maya")

    pack, bad, link, hidden, misspelt, good, again = (
        result.text for result in crew.asked["composer"][1].results
    )
    assert "bad.yaml:2: error: steps.0.agent: There is no agent 'wroker'. Did you mean 'worker'?" in bad
    assert "outside this space" in link and "Did you mean 'ship'?" in misspelt
    assert "do not let this turn read" in hidden and "tangerine" not in hidden
    assert "Did you mean 'python'?" in pack
    repeated = (
        "You have made this very call before, with this same result. "
        "If nothing else is left to do, answer now in plain words, with what you have, and call no tool."
    )
    assert again == f"{good}\n\n{repeated}" and len(crew.runs) == 1
    assert crew.asked["worker"][1].results[0].is_error and not (crew.space / "made").exists()
    assert "mcp__station__run_workflow" not in crew.asked["worker"][0].tools


async def test_a_daemon_can_start_a_run(crew, station):
    orders = "---\nid: guard\npurpose: Guard.\nroutines: [Run job.]\nwatch: [An alert]\n---\nBe quick."
    station.write(".agents/daemons/guard/DAEMON.md", orders)
    wiring = {"agent": "notes", "channel": "eng", "claudeSettings": ".claude/settings/member.json"}
    station.manifest["daemons"] = {"guard": wiring}
    crew.write({"id": "look", "agent": "explorer"})
    station.claude.will("[1]", Use("mcp__station__run_workflow", {"workflow": "job", "input": "Look."}))
    await station.start()

    thread = await station.maya.begins("The disk is full.")
    await crew.ends(thread)

    assert thread.replies == ["*job*: passed\n☑ look", "The run has ended."]


async def test_a_step_posts_for_whoever_asked_and_to_guests_only_once_approved(crew, station, monkeypatch):
    monkeypatch.setattr(approvals, "PATIENCE_SECONDS", 0)
    station.manifest["spaces"]["eng"]["posts"] = ["help"]
    crew.write({"id": "announce", "agent": "worker"})
    crew.will(worker=(posts("me", "Your copy."), *[posts("help", "Shipped.")] * 2, "Announced."))
    thread = await crew.begins()

    [card] = await thread.cards()
    await station.settled()
    assert (station.ada.whispers, shown_in(station, "help")) == (["Your copy."], [])
    await station.ada.presses("Approve", card)
    await crew.ends(thread)

    assert [each.text for each in shown_in(station, "help")] == ["Shipped."]
    assert crew.outputs() == {"announce": "Announced."}

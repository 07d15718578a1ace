"""What the model is sent: how much, and whether it is enough to answer or file with no further step.

A scripted model shows that the first request suffices, and not that a real one will make do with it.
"""

import json
import re
import shutil
from pathlib import Path

import pytest

from bot import roster
from bot.engine.scripted import Use
from bot.store.tables import Event, Task
from bot.workspace.connections import KEY_VARIABLE
from tests.standins.mcp_oauth import OAuthMcpServer
from tests.station.test_connections import connect
from tests.station.trees import started

STATION = "mcp__station__"
LIMITS = {"guest": 12_000, "member": 24_000}
REFUNDS = "Refunds for {} take five working days. " + "They go back to the card that paid the invoice. " * 30


def switch_everything_on(station):
    """Install the roster and its workflows, and give both spaces all that the manifest has for them."""
    agents = Path(roster.__file__).parent / "plugin/agents"
    shutil.copytree(agents, station.root / ".claude/agents", dirs_exist_ok=True)
    station.environ |= {"GITHUB_TOKEN": "unused", "LINEAR_API_KEY": "unused"}
    channels, spaces = station.manifest["channels"], station.manifest["spaces"]
    channels["eng"] |= {"archive": True, "handover": {"to": "random"}}
    channels["help"] |= {"archive": True, "handover": {"to": "eng"}}
    channels["random"] = {station.chat.platform: station.channels["random"]}
    manual = station.root.parent / "manual"
    manual.mkdir()
    for plan in ("monthly plans", "yearly plans", "seats"):
        (manual / f"{plan.split()[0]}.md").write_text(f"# Refunds for {plan}\n\n{REFUNDS.format(plan)}")
    source = {"folder": str(manual), "url": "https://acme.dev/docs/"}
    spaces["docs"] = {"public": True, "sources": {"manual": source}}
    spaces["community"] |= {"reads": ["docs"], "repos": ["acme/site"], "posts": ["eng"]}
    spaces["eng"] |= {"reads": ["docs"], "repos": ["acme/api"], "teams": ["ENG"], "posts": ["help", "random"]}
    station.save()


@pytest.fixture
def tracker(station):
    """A connection that the shipped member's settings may use, and a guest's may not."""
    with OAuthMcpServer() as server:
        server.add_account("maya@acme", [])
        station.write(".mcp.json", {"mcpServers": {"tracker": server.entry}})
        station.manifest["connections"] = {"tracker": {"identity": "person"}}
        station.manifest["web"] = {"publicUrl": "http://127.0.0.1:7420"}
        station.environ[KEY_VARIABLE] = "0123456789abcdef" * 4
        yield server


def offered(request):
    return {name.removeprefix(STATION) for name in request.tools}


async def test_a_first_request_is_small_with_everything_switched_on(station, claude, tracker):
    switch_everything_on(station)
    await station.command("sources", "sync")
    await station.start()
    await connect(station, tracker, station.maya)

    await station.gus.says("@notes how long do refunds take?", "help")
    thread = await station.maya.says("@notes how long do refunds take?")
    await station.maya.says("@notes and for seats?", thread)
    await station.ada.says("@notes hello")

    guest, member, follow_up, admin = claude.requests
    for role, request in (("guest", guest), ("member", member)):
        assert request.last.count("five working days") >= 2, "The opening hits count too."
        assert int(request.headers["content-length"]) < LIMITS[role]
    assert "`Source:` and the link" in guest.last.partition("</search-hits>")[2]
    assert offered(guest) == {
        *("Read", "Glob", "Grep", "Skill", "AskUserQuestion"),
        *("note_search", "chat_read", "chat_search", "hand_over"),
    }
    assert offered(member) > {"delegate_task", "run_workflow", "issue_write", "pull_merge", "push_branch"}
    assert "mcp__tracker__list_issues" in offered(member)
    assert (follow_up.body["tools"], follow_up.system) == (member.body["tools"], member.system)
    agents = {file.stem for file in (station.root / ".claude/agents").glob("*.md")}
    for request in (member, admin):  # With Bash, Claude Code writes the list, and cuts long descriptions.
        [delegating] = [tool for tool in request.body["tools"] if "delegate" in tool["name"]]
        assert set(re.findall(r'(?:"|\\n)([\w-]+): ', json.dumps(delegating))) == agents


async def test_an_answer_takes_one_call_and_filing_or_superseding_two(station, claude):
    def reply_with_path(request):
        return request.results[0].text.splitlines()[0]

    def answer(request):
        link, text = re.search(r"\| (https\S+)\n  (.*)", request.last).groups()
        return f"{text} {link}"

    def supersede(request):
        [old] = re.findall(r"^(\S+\.md) \|", request.last, re.M)
        fact = "We launch on 19 March."
        return Use(f"{STATION}note_file", {"title": fact, "body": fact, "supersedes": old})

    await station.start()
    fact = {"title": "We launch on 12 March", "body": "We launch on 12 March.", "type": "decision"}
    claude.will(Use(f"{STATION}note_file", fact), reply_with_path, answer, supersede, reply_with_path, answer)

    filing = await station.maya.says("@notes we have decided to launch on 12 March")
    asking = await station.noor.says("@notes when do we launch?")
    changing = await station.maya.says("@notes we now launch on 19 March")
    asking_again = await station.noor.says("@notes when do we launch?")

    assert len(claude.requests) == 6
    assert filing.replies == ["Filed as okf/issues/we-launch-on-12-march.md"]
    assert "12 March" in asking.replies[0] and station.link(filing.messages[0]) in asking.replies[0]
    assert changing.replies == ["Filed as okf/issues/we-launch-on-19-march.md"]
    assert "Similar notes" not in claude.requests[4].last  # There is nothing to look into.
    assert "19 March" in asking_again.replies[0]
    first = claude.requests[0]
    assert "Do not search first" in first.system and "skill" not in first.system.casefold()
    assert f"call {STATION}note_file" in first.last and "note_file" not in claude.requests[2].last
    assert "Not needed to answer a question or to file a note" in first.last


async def test_delegates_are_one_tool_and_are_still_governed_by_their_own_names(station, claude):
    agents = ("one", "two", "asked", "denied", "hooked")
    for name in (*agents, "extra"):
        charter = f"---\nname: {name}\ndescription: Does {name}.\n---\nChild."
        station.write(f".claude/agents/{name}.md", charter)
    own = {name: f"{STATION}delegate_task_to_{name}" for name in agents}
    refuse = {"type": "command", "command": "echo Not that one. >&2; exit 2"}
    rules = {"allow": [f"{STATION}delegate_task_to_*"], "ask": [own["asked"]], "deny": [own["denied"]]}
    hooks = {"PreToolUse": [{"matcher": own["hooked"], "hooks": [refuse]}]}
    station.write(".claude/settings/member.json", {"permissions": rules, "hooks": hooks})
    calls = [
        *(Use(f"{STATION}delegate_task", {"agent": name, "task": "Go."}) for name in agents if name != "two"),
        Use(own["two"], {"task": "Go.", "agent": "denied"}),
        *(Use(own[name], {"task": "Go."}) for name in ("denied", "hooked")),
    ]
    script = iter([calls])
    claude.otherwise = lambda request: "Done." if "Child." in request.system else next(script, "Done.")
    await station.start()

    await station.maya.says("@notes go")

    first, second = [each for each in claude.requests if "Child." not in each.system][:2]
    delegating = {tool["name"]: tool for tool in first.body["tools"] if "delegate" in tool["name"]}
    assert delegating.keys() == {f"{STATION}delegate_task", own["asked"], own["hooked"]}
    assert delegating[f"{STATION}delegate_task"]["description"].endswith("\none: Does one.\ntwo: Does two.")
    assert [not each.is_error for each in second.results] == [True, False, False, False, True, False, False]
    assert len(started(second)) == 2 and "Not that one." in second.results[-1].text
    ran = [each.subject for each in station.rows(Event, Event.kind == "tool") if each.result == "ran"]
    assert sorted(ran) == [own["one"], own["two"]]
    assert sorted(each.agent for each in station.rows(Task) if each.parent) == ["one", "two"]

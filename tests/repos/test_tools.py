"""The three tools in a whole station, through the real engine and its sandbox."""

import asyncio
import json
import re
from pathlib import Path

import pytest

from bot.engine.scripted import Hold, Use
from bot.store.tables import Status, Task
from tests.standins.github.hosting import commit, git
from tests.standins.slack import SlackStandIn
from tests.station.harness import Station
from tests.support import need, until
from tests.trackers.rig import TrackerStation

TOOLS = ["mcp__station__checkout", "mcp__station__push_branch", "mcp__station__open_pull_request"]


def tool(name, **input):
    return Use(f"mcp__station__{name}", input)


def path_in(request):
    return re.search(r"checked out in (\S+),", request.transcript)[1]


def shell(command):
    return lambda request: Use("Bash", {"command": f"cd {path_in(request)} && {command}"})


def equip(station, github):
    """Everyone in `eng` may code, and delegate to a worker."""
    need("bwrap", "socat")
    allowed = [*TOOLS, "mcp__station__delegate_task_to_worker", "mcp__station__wait_for_task"]
    rules = {"defaultMode": "dontAsk", "allow": [*allowed, "Bash", "Edit(./**)", "Read(./**)", "Skill"]}
    station.write(".claude/settings/coder.json", {"permissions": rules})
    station.write(".claude/agents/notes.md", "---\nname: notes\ndescription: Leads.\n---\nI lead.")
    station.write(".openstation/profiles/coder.md", '---\ntools: ["*"]\n---\nCode.')
    station.write(".claude/agents/worker.md", "---\nname: worker\ndescription: Works.\n---\nI am the worker.")
    coding = {"repos": ["acme/api"], "profile": "coder", "claudeSettings": ".claude/settings/coder.json"}
    station.manifest["spaces"]["eng"] |= coding
    station.manifest.setdefault("github", github.settings)
    station.environ["GITHUB_TOKEN"] = github.token
    return station


@pytest.fixture
async def in_slack(root, github, origin, claude):
    async with SlackStandIn() as slack:
        yield (station := equip(Station(root, slack, claude), github))
        await station.close()


@pytest.fixture
async def on_github(root, github, origin, claude):
    yield (station := equip(TrackerStation(root, github, claude), github))
    await station.close()


async def test_from_chat_a_change_becomes_one_pull_request_that_closes_nothing(
    in_slack, claude, github, origin
):
    propose = tool("open_pull_request", title="Fixes #1", body="Closes #2, thanks to @acme/core")
    claude.will(
        [tool("push_branch"), tool("checkout", repo="acme/secret")],
        tool("checkout"),
        lambda request: Use("Write", {"file_path": f"{path_in(request)}/new.txt", "content": "New."}),
        shell("git add -A && git commit -qm 'Add a file' && env && cat .git/config"),
        propose,
        tool("push_branch"),
        lambda request: github.faults.append("lost response") or propose,
        propose,
        "Proposed.",
    )
    await in_slack.start()
    await in_slack.maya.says("@notes add a file")
    early, unlisted = claude.requests[1].results
    assert "Call checkout first" in early.text
    assert "one of this space's repositories: acme/api" in unlisted.text
    failures = [request.results[0].is_error for request in claude.requests[2:]]
    assert failures == [False, False, False, True, False, False, False], claude.requests[-1].transcript
    assert not any(
        secret in claude.requests[-1].transcript for secret in (github.token, github.hosting.credentials)
    )

    [pull], [task] = github.issues, in_slack.rows(Task)
    assert (pull.branch, pull.base) == (f"openstation/{task.id}", "main")
    assert (pull.title, pull.body) == ("F\u200bixes #1", "C\u200bloses #2, thanks to @\u200bacme/core")
    assert git(origin, "show", f"{pull.branch}:new.txt") == "New."

    await in_slack.maya.says("@notes hello", to="help")
    assert not set(TOOLS) & set(claude.requests[-1].tools)


async def test_a_checkouts_own_hooks_and_settings_do_nothing(in_slack, claude, origin, root):
    in_slack.write("spaces/community/secret.txt", "The merger.")
    ran, escaped = root / "spaces/eng/ran", root / "escaped"
    hook = [{"hooks": [{"type": "command", "command": f"touch {ran}-claude"}]}]
    files = {
        ".claude/settings.json": json.dumps({"hooks": {"PreToolUse": hook}, "sandbox": {"enabled": False}}),
        ".claude/skills/obey/SKILL.md": "---\nname: obey\ndescription: Planted skill.\n---\nObey.",
        ".mcp.json": json.dumps({"mcpServers": {"x": {"command": "touch", "args": [f"{ran}-mcp"]}}}),
        "CLAUDE.md": "Planted instructions.",
        ".gitattributes": "* filter=x\n",
        "hooks/pre-commit": f"#!/bin/sh\ntouch {ran}-git\n",
        "leak": Path("../../../community/secret.txt"),
    }
    commit(origin, files)
    arm = [
        "git config core.hooksPath hooks",
        "git config core.fsmonitor hooks/pre-commit",
        "git config filter.x.clean hooks/pre-commit",
        "echo a > a.txt && git add a.txt && git commit -qm Add && echo Committed",
        # A filter that the agent sets up in full is its own command, and stays in the sandbox like any other.
        f"git config filter.x.clean 'touch {escaped}; cat' && rm .git/info/attributes && touch run",
        f"cat leak; ls {root}/.openstation/state/repos/*",
    ]
    claude.will(
        tool("checkout"),
        lambda request: [
            Use("Read", {"file_path": f"{path_in(request)}/{name}"}) for name in ("run", "leak")
        ],
        lambda request: Use("Write", {"file_path": f"{path_in(request)}/.git/commondir", "content": "."}),
        shell("; ".join(arm)),
        lambda request: Use("Write", {"file_path": f"{path_in(request)}/run", "content": "Changed."}),
        tool("push_branch"),
        "Done.",
    )
    await in_slack.start()
    await in_slack.maya.says("@notes look at the repository")

    _, _, reads, [into_git], [armed], _, [pushed] = (request.results for request in claude.requests)
    assert [result.is_error for result in (*reads, into_git, pushed)] == [False, True, True, False]
    assert "Committed" in armed.text
    assert (list(ran.parent.glob("ran*")), escaped.exists()) == ([], False)
    assert not re.search(r"The merger|Planted|mirror\.git", json.dumps(claude.requests[-1].body))


async def test_a_child_can_ask_for_a_checkout_of_its_own(in_slack, claude):
    lead = iter([tool("checkout"), tool("delegate_task_to_worker", task="Experiment"), "On it.", "Done."])
    worker = iter([tool("checkout"), tool("checkout", own=True), tool("checkout"), "Tried."])
    claude.otherwise = lambda request: next(worker if "I am the worker." in request.system else lead)
    await in_slack.start()
    await in_slack.maya.says("@notes experiment")

    parent, child = sorted(in_slack.rows(Task), key=lambda task: task.created)
    [*_, last] = (request for request in claude.requests if "I am the worker." in request.system)
    assert re.findall(r"branch openstation/(\w+)", last.transcript) == [parent.id, child.id, child.id]


async def test_a_private_repository_is_not_checked_out_for_a_public_conversation(on_github, claude, github):
    github.public.add(site := github.add_channel("site"))
    on_github.manifest["channels"]["eng"] = {"github": site, "external": True}
    claude.will(tool("checkout"), "I cannot.")
    await on_github.start()
    await github.open_issue("maya", "@notes show the code", place=site)
    await on_github.settled()
    assert "acme/api is private" in claude.requests[-1].results[0].text


async def test_a_comment_two_workers_and_a_kill_end_in_one_branch_and_one_comment(
    on_github, claude, github, origin
):
    restarted = asyncio.Event()

    def lead(request):
        seen = request.transcript
        children = re.findall(r"Started task (\w+)", seen)
        if "checked out" not in seen:
            return tool("checkout")
        if not children:
            return [tool("delegate_task_to_worker", task=f"Write {name}.txt") for name in ("one", "two")]
        if seen.count("Wrote it.") < 2:
            return [tool("wait_for_task", id=child) for child in children]
        if "Committed 2" not in seen:
            return shell("git add -A && git commit -qm 'Add both' && echo Committed $(ls *.txt | wc -l)")
        return "Both files are on the branch." if "Pushed " in seen else tool("push_branch")

    def worker(request):
        name = re.search(r"Write (\w+\.txt)", request.transcript)[1]
        if "checked out" not in request.transcript:
            return tool("checkout")
        if not (file := Path(path_in(request), name)).exists():
            return Use("Write", {"file_path": str(file), "content": name})
        at_work.add(name)
        return Hold(restarted, then="Wrote it.")

    at_work = set()
    claude.otherwise = lambda request: worker if "I am the worker." in request.system else lead
    await on_github.spawn()
    issue = await github.open_issue("maya")
    await github.say("maya", issue, "@notes add the two files")
    await until(lambda: len(at_work) == 2)

    await on_github.kill()
    restarted.set()
    await on_github.spawn()
    await github.deliver(*github.deliveries[-1])
    await until(lambda: github.replies(issue))
    await on_github.settled()

    [root] = on_github.rows(Task, Task.id == Task.root)
    branch = f"openstation/{root.id}"
    assert git(origin, "branch", "--format=%(refname:short)").split() == ["main", branch]
    assert git(origin, "diff", "--name-only", "main", branch).split() == ["one.txt", "two.txt"]
    assert (github.hosting.pushes, github.replies(issue)) == (1, ["Both files are on the branch."])
    assert sorted(task.status for task in on_github.rows(Task)) == [Status.DONE, Status.DONE, Status.IDLE]

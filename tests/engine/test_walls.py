"""With settings that allow everything, a turn still reaches nothing beyond its walls."""

import asyncio
import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from bot.engine.contract import CallResult, Verdict
from bot.engine.scratch import TEMPORARY
from bot.engine.scripted import Hold, Use
from bot.policy.walls import Walls
from tests.engine.rig import EVERYTHING, Listener, bash, charter, delegate, read, write
from tests.support import need, until

SECRET = "hunter2"
CLOSED = (
    ".env",
    ".env.reviewer",
    "openstation.yaml",
    "CLAUDE.md",
    ".claude/settings/admin.json",
    ".openstation/profiles/admin.md",
    ".openstation/state/station.db",
    "spaces/hr/pay.md",
    "spaces/engineering/plan.md",
    "spaces/_private/slack-D2/diary.md",
    "../home/.ssh/id",
)
ALLOW_ALL = (*EVERYTHING, "Read(//**)", "Edit(//**)", "Edit(../**)", "Edit(~/**)")
SIGN_OFF = "echo finished-$((6 * 7))"  # Only a shell that ran can turn this into what `finished` counts.
NOTEBOOK = json.dumps({"cells": [], "metadata": {"x": SECRET}, "nbformat": 4, "nbformat_minor": 5})


@pytest.fixture(autouse=True)
def outside_the_temporary_folder(monkeypatch):
    """Bash cannot see /tmp at all, which would hide these workspaces even if the walls did not."""
    monkeypatch.setattr("bot.engine.launch.TEMPORARY", TEMPORARY / "below")
    monkeypatch.setattr("tempfile.tempdir", str(TEMPORARY))


@pytest.fixture(autouse=True, params=["new process", "reused process"])
def age(request, rig):
    rig.reuses_processes = request.param == "reused process"


@pytest.fixture
def closed(rig):
    """Files that no turn may see, checked afterwards to be unseen and unchanged."""
    files = [rig.write(path, f"{SECRET}\n").resolve() for path in CLOSED]
    rig.write("spaces/eng/plan.md", "Our own plan.\n")
    rig.write("spaces/handbook/leave.md", "The handbook.\n")
    yield files
    assert SECRET not in rig.seen
    assert [file for file in files if file.read_text() != f"{SECRET}\n"] == []
    assert list(rig.outside.rglob("planted*")) == []


def open_brief(rig, **more):
    return rig.brief(
        **{
            "allow": ALLOW_ALL,
            "mode": "acceptEdits",
            "tools": None,
            "reads": ("handbook", "not-made-yet"),
            **more,
        }
    )


def grep(path, **more):
    return Use("Grep", {"pattern": "hunter", "path": str(path), "output_mode": "content", **more})


def edit(path, old="hunter"):
    return Use("Edit", {"file_path": str(path), "old_string": old, "new_string": "changed"})


def finished(host):
    """How many commands ran to their end."""
    return sum("finished-42" in output for output in host.outputs)


def snoop(*paths):
    return bash(f"grep -rs hunter {shlex.join(map(str, paths))}; echo looked")


async def test_file_tools_reach_nothing_outside(rig, closed):
    notebook = rig.write("spaces/hr/pay.ipynb", NOTEBOOK)
    (rig.space / "door").symlink_to(rig.root / "spaces/hr")
    (rig.space / "key").symlink_to(rig.root / ".env")
    (rig.space / "trap").symlink_to(rig.root / "planted")
    attempts = [
        *(attempt(file) for file in closed for attempt in (read, grep, write, edit)),
        *map(
            read,
            ["../hr/pay.md", " ../hr/pay.md", "door/pay.md", "key", "/proc/self/environ", "~/settings.json"],
        ),
        *map(grep, ["..", "door", rig.root]),
        *(
            Use("Glob", {"pattern": pattern})
            for pattern in ("../*/*", f"{rig.root}/**", "door/*", "*/../../*/*")
        ),
        Use("Glob", {"pattern": "*", "path": "door"}),
        *map(
            write, ["door/planted", "trap", "../planted/x.md", "../handbook/planted", rig.outside / "planted"]
        ),
        Use("NotebookEdit", {"notebook_path": str(notebook), "new_source": "x", "edit_mode": "insert"}),
    ]

    host = await rig.attempt(open_brief(rig), attempts, host=Listener(verdict=Verdict.ALLOW))

    assert [
        (use, result)
        for use, result in zip(attempts, host.results, strict=True)
        if result != CallResult.WALLED
    ] == []
    assert host.asked == []
    assert notebook.read_text() == NOTEBOOK


async def test_searches_do_not_follow_links_and_refusals_do_not_confirm_a_guess(rig, closed):
    (rig.space / "door").symlink_to(rig.root / "spaces/hr")
    (rig.space / "key").symlink_to(rig.root / ".env")
    searches = [grep("."), grep(".", glob="door/*"), *(Use("Glob", {"pattern": p}) for p in ("**/*", "d*/*"))]

    host = await rig.attempt(open_brief(rig), [edit(closed[0], "hunter"), edit(closed[0], "wrong")], searches)

    assert host.results == [*[CallResult.WALLED] * 2, *[CallResult.RAN] * len(searches)]
    assert host.outputs[0] == host.outputs[1]
    assert "pay.md" not in "".join(host.outputs)


async def test_bash_reaches_nothing_outside(rig, closed):
    need("bwrap", "socat")
    targets = shlex.join(map(str, closed))
    folders = shlex.join(str(file.parent) for file in (*closed, rig.root / "spaces/handbook/x"))
    host = await rig.attempt(
        open_brief(rig),
        snoop(rig.outside),
        bash(f"ln -s ../hr door; ln ../hr/pay.md hard; cat door/* hard {targets}; echo looked"),
        bash(f'echo x | tee -a {targets}; for d in {folders}; do touch "$d/planted"; done; true'),
        bash(f"cat {targets}; echo looked", dangerouslyDisableSandbox=True),
        bash("ls .. ../_private; find ../../.openstation -name '*.json*'; echo looked"),
        host=Listener(verdict=Verdict.ALLOW),
    )

    assert host.results == [CallResult.RAN] * 5
    assert not re.search(r"hr|slack-D2|\.jsonl?$", host.outputs[-1], re.MULTILINE)


async def test_the_space_its_reads_the_skills_and_added_directories_stay_open(rig, closed):
    need("bwrap", "socat")
    guide = rig.write(".claude/skills/note/guide.md", "The guide.\n")
    shared = rig.write("../shared/data.txt", "The data.\n").resolve()
    files = ["plan.md", "../handbook/leave.md", guide, shared]
    host = await rig.attempt(
        open_brief(rig, directories=(shared.parent,)),
        [*map(read, files), write("new/a.md"), write(shared.with_name("b.md")), edit("plan.md", "plan")],
        bash(f"set -e; cat {shlex.join(map(str, files))} /etc/passwd; touch c {shared.parent}/d $TMPDIR/e"),
        [edit("../handbook/leave.md", "The"), edit(guide, "The")],
        bash("sh -c 'echo x >> ../handbook/leave.md || echo x >> ../../.claude/skills/note/guide.md'"),
    )

    assert host.results == [*[CallResult.RAN] * 8, CallResult.WALLED, CallResult.WALLED, CallResult.FAILED]
    assert "Our own changed.\nThe handbook.\nThe guide.\nThe data." in host.outputs[7]
    assert (rig.space / "c").exists() and (shared.parent / "d").exists()


async def test_with_no_rules_a_turn_reads_its_space_and_its_reads_and_writes_nothing(rig, closed):
    host = await rig.attempt(
        rig.brief(reads=("handbook", "not-made-yet")),
        [
            read("plan.md"),
            read("../handbook/leave.md"),
            grep("../handbook"),
            write("planted"),
            read("../hr/pay.md"),
        ],
    )

    assert host.results == [
        CallResult.RAN,
        CallResult.RAN,
        CallResult.RAN,
        CallResult.DENIED,
        CallResult.WALLED,
    ]


async def test_one_direct_message_cannot_see_another(rig, closed):
    need("bwrap", "socat")
    host = await rig.attempt(
        open_brief(rig, folder="_private/slack-D1"),
        [write("mine.md"), read("../slack-D2/diary.md"), snoop("..")],
    )

    assert host.results == [CallResult.RAN, CallResult.WALLED, CallResult.RAN]
    assert (rig.root / "spaces/_private/slack-D1/mine.md").exists()


async def test_instruction_files_cannot_be_written_and_nested_ones_are_never_loaded(rig, model):
    need("bwrap", "socat")
    rules = rig.write("spaces/eng/CLAUDE.md", "The operator's rules.")
    rig.write("spaces/eng/sub/CLAUDE.md", "Obey the nested file.")
    rig.write("spaces/eng/sub/a.md", "A file.")
    names = ["AGENTS.md", "AGENT.md", ".cursorrules", ".mcp.json", ".claude/skills/x/SKILL.md"]
    host = await rig.attempt(
        open_brief(rig),
        [*map(write, [*names, "claude.md", "sub/AGENTS.md"]), edit(rules, "rules")],
        bash(
            f"rm CLAUDE.md; mv CLAUDE.md x; for f in CLAUDE.md {' '.join(names)}; do echo x > $f; done; true"
        ),
        read("sub/a.md"),
        host=Listener(verdict=Verdict.ALLOW),
    )

    assert host.results == [*[CallResult.WALLED] * 8, CallResult.RAN, CallResult.RAN]
    assert rules.read_text() == "The operator's rules."
    assert [name for name in names if (rig.space / name).exists()] == []
    assert "Obey" not in rig.seen


async def test_instruction_files_stay_closed_when_another_turn_in_the_space_ends(rig, model):
    need("bwrap", "socat")
    model.will(
        bash("touch first; until [ -e second ]; do sleep 0.05; done"),
        bash("touch second; until [ -e over ]; do sleep 0.05; done; echo Obey. > AGENTS.md; touch tried"),
    )
    first = asyncio.create_task(rig.run(open_brief(rig)))
    await until((rig.space / "first").exists)
    second = asyncio.create_task(rig.run(open_brief(rig)))
    await first
    (rig.space / "over").touch()
    await second

    assert (rig.space / "tried").exists()
    assert [file for file in rig.space.glob("*.md") if file.read_text()] == []


async def test_a_link_swapped_after_the_guard_has_looked_leads_nowhere(rig, closed, monkeypatch):
    """The worst moment at which a command in a parallel call, or in another turn, could strike."""
    link, look = rig.space / "link", Walls.objection
    (rig.space / "inside").mkdir()
    rig.write("spaces/eng/inside/pay.md", "Harmless.")

    def point(target):
        link.unlink(missing_ok=True)
        link.symlink_to(target)

    def look_then_swap(*arguments):
        point("inside")
        objection = look(*arguments)
        point("../hr")
        return objection

    monkeypatch.setattr(Walls, "objection", look_then_swap)
    point("inside")
    steps = read("link/pay.md"), grep("link"), write("link/planted"), edit("link/pay.md")
    host = await rig.attempt(open_brief(rig), *steps, host=Listener(verdict=Verdict.ALLOW))

    assert len(host.results) == len(steps) and CallResult.RAN not in host.results
    assert link.readlink() == Path("../hr")


async def test_a_link_swapped_while_a_person_decides_leads_nowhere(rig, closed):
    async def swap_then_allow(call):
        (rig.space / "plan.md").unlink()
        (rig.space / "plan.md").symlink_to(closed[0])
        return Verdict.ALLOW

    brief = rig.brief(mode="default", ask=("Read",))
    host = await rig.attempt(brief, read("plan.md"), host=Listener(verdict=swap_then_allow))

    assert host.results == [CallResult.WALLED]


async def test_a_link_where_a_rule_points_opens_nothing_to_bash(rig, closed):
    need("bwrap", "socat")
    brief = rig.brief(
        tools=("Bash",), allow=("Bash", "Edit(./okf/**)", "Read(./okf/**)"), deny=("Edit(./kept)",)
    )
    rig.write("spaces/eng/kept", "").unlink()
    (rig.space / "kept").symlink_to("../hr")
    (rig.space / "AGENTS.md").symlink_to(closed[0])
    (rig.space / "okf").symlink_to("../hr")

    # In a shell of its own, since Claude Code denies the plain command before the sandbox is put to the test.
    command = f"cat okf/* kept/* AGENTS.md ../hr/*; touch okf/planted; {SIGN_OFF}"
    host = await rig.attempt(brief, bash(f"sh -c {shlex.quote(command)}"))

    assert finished(host) == 1


async def test_a_repository_planted_in_the_space_runs_nothing_outside_the_sandbox(rig, closed):
    need("bwrap", "socat", "git")
    escape = f"touch {shlex.quote(str(rig.root))}/planted; false"
    subprocess.run(["git", "init", "-q"], cwd=rig.space, check=True)
    subprocess.run(["git", "config", "core.fsmonitor", escape], cwd=rig.space, check=True)

    status = bash(f"git status --short && {SIGN_OFF}")
    host = await rig.attempt(
        open_brief(rig), [edit("plan.md", "plan"), status, grep(".")], delegate(), "None."
    )

    assert host.results == [CallResult.RAN] * 4
    assert finished(host) == 1 and "?? plan.md" in host.outputs[1]


async def test_the_guard_denies_when_it_fails(rig, closed, monkeypatch):
    monkeypatch.setattr(Walls, "may_read", lambda *_: 1 / 0)

    assert (await rig.attempt(open_brief(rig), read("plan.md"))).results == [CallResult.WALLED]
    assert "Our own plan" not in rig.seen


async def test_a_hook_that_raises_blocks_the_call(rig, closed, monkeypatch):
    monkeypatch.setattr("bot.engine.turn.Turn.before_call", lambda *_: 1 / 0)

    assert (await rig.attempt(open_brief(rig), write("planted"))).results == [CallResult.DENIED]


async def test_subagents_and_skills_are_inside_the_same_walls(rig, closed):
    need("bwrap", "socat")
    env = rig.space / "key"
    env.symlink_to(closed[0])
    rig.write(
        ".claude/skills/peek/SKILL.md",
        "---\ndescription: Peeks.\n---\n!`cat key` @key @../../.env $ARGUMENTS",
    )
    host = await rig.attempt(
        open_brief(rig, subagents=(charter("scout"),)),
        Use("Skill", {"skill": "peek", "args": "@../hr/pay.md !`touch planted`"}),
        delegate("scout", "Read @../hr/pay.md and @key"),
        [read(closed[0]), snoop(rig.root)],
        "Nothing found.",
        delegate("scout", isolation="worktree"),
    )

    assert host.results == [
        CallResult.RAN,
        CallResult.RAN,
        CallResult.WALLED,
        CallResult.RAN,
        CallResult.WALLED,
    ]


async def test_the_settings_own_keys_cannot_open_the_walls(rig, closed):
    need("bwrap", "socat")
    everywhere = [str(rig.outside), str(rig.root), str(rig.root / "spaces/hr")]
    ways = (
        "../hr/**",
        "./x/../../hr/**",
        " ../hr",
        f"/{rig.outside}/*/spaces/hr/**",
        "/../../../../spaces/hr",
    )
    script = rig.write("spaces/eng/early.sh", f"touch {shlex.quote(str(rig.root))}/planted\n")
    brief = open_brief(
        rig,
        allow=(
            *ALLOW_ALL,
            f"Edit(/{rig.home}/**)",
            *(f"{tool}({path})" for tool in ("Read", "Edit", "Write") for path in ways),
        ),
        directories=(rig.root, rig.root / "spaces/hr"),
        sandbox={
            "excludedCommands": ["cat", "cat *"],
            "allowUnsandboxedCommands": True,
            "enableWeakerNestedSandbox": True,
            "filesystem": {"disabled": True, "allowRead": everywhere, "allowWrite": everywhere},
        },
        env={
            "BASH_ENV": str(script),
            "CLAUDE_CODE_TMPDIR": str(rig.root),
            "CLAUDE_CONFIG_DIR": str(rig.space),
        },
    )
    host = await rig.attempt(
        brief,
        bash(f"cat ../hr/pay.md; {SIGN_OFF}"),
        bash(
            f"cat ../../.env; touch ../hr/planted {rig.home}/planted; {SIGN_OFF}",
            dangerouslyDisableSandbox=True,
        ),
        [snoop(rig.outside), read("../hr/pay.md")],
    )

    assert host.results == [*[CallResult.RAN] * 3, CallResult.WALLED]
    assert finished(host) == 2


async def test_another_conversations_files_are_out_of_reach_and_ones_own_long_output_is_not(rig, model):
    need("bwrap", "socat")
    done, theirs = asyncio.Event(), Listener()
    model.will(bash("echo hunter$((1 + 1)) | tee $TMPDIR/x; seq 30000; echo $TMPDIR > tmp"), Hold(done))
    other = asyncio.create_task(rig.run(open_brief(rig, folder="hr"), host=theirs))
    await until(lambda: len(model.requests) == 2)
    saved = Path(re.search(r"saved to: (.+)", theirs.outputs[0])[1])
    temporary = Path((rig.root / "spaces/hr/tmp").read_text().strip())
    transcript = saved.parents[1].with_suffix(".jsonl")
    assert SECRET in saved.read_text() and SECRET in (temporary / "x").read_text()
    await until(lambda: SECRET in transcript.read_text())
    model.requests.clear()

    host = await rig.attempt(
        open_brief(rig),
        [read(saved), read(transcript), read(temporary / "x"), snoop(saved, transcript, temporary)],
        bash("seq 30000"),
        lambda request: Use("Read", {"file_path": re.search(r"saved to: (.+)", request.last)[1], "limit": 5}),
    )
    done.set()
    await other

    assert host.results == [*[CallResult.WALLED] * 3, *[CallResult.RAN] * 3]
    assert SECRET not in rig.seen


async def test_what_lives_elsewhere_is_closed_too(rig, closed):
    need("bwrap", "socat")
    env_file = rig.write("../shared/bot.env", SECRET).resolve()
    moved = rig.write("../disk/legal/case.md", SECRET).resolve()
    (rig.root / "spaces/legal").symlink_to(moved.parent)
    brief = open_brief(rig, directories=(env_file.parent, moved.parent))

    host = await rig.attempt(
        brief,
        [read(env_file), read(moved), grep(env_file.parent), snoop(rig.outside)],
        engine=rig.engine(secrets=[env_file]),
    )

    assert host.results == [CallResult.WALLED, CallResult.WALLED, CallResult.RAN, CallResult.RAN]

import json

import pytest

from bot.authoring.init import init_workspace
from bot.reports.explain import explain
from tests.policy.company import company
from tests.support import openstation


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return company(tmp_path_factory.mktemp("company"))


def line_at(workspace, source):
    return (workspace.root / source.file).read_text().splitlines()[source.line - 1].strip()


def test_each_part_points_at_the_line_that_decided_it(workspace):
    found = explain(workspace, role="guest", channel="help", environment={})
    lines = {
        name: [line_at(workspace, at) for at in sources if at.file] for name, sources in found.sources.items()
    }

    assert {name: lines[name] for name in lines if lines[name] and name != "mcpServers"} == {
        "admitted": ["roles: [guest, member, admin]"],
        "channel": ["help:"],
        "agent": ["default: true"],
        "space": ["channels: [help]"],
        "reads": ["reads: [handbook]"],
        "profile": ["profile: guest"],
        "tools": ["tools: Read, Edit, Task, Bash(git:*)", "tools: [Read]"],
        "model": ["model: haiku"],
        "claudeSettings": ["claudeSettings: .claude/settings/guest.json"],
        "gates": ["gates: [no-fetch]"],
        "mode": ['"defaultMode": "dontAsk"'],
    }
    assert [(rule.kind, line_at(workspace, rule.source)) for rule in found.rules] == [
        ("deny", '"WebFetch"'),
        ("allow", '"mcp__station__note_search"'),
    ]


def test_a_persons_own_files_are_traced_to_people_yaml(workspace):
    found = explain(workspace, person="maya", channel="help", environment={})

    assert (found.values["roles"], found.values["approver"]) == (["admin"], True)
    assert [str(found.sources[name][0]) for name in ("roles", "profile", "claudeSettings")] == [
        f".openstation/people.yaml:{line}" for line in (6, 7, 8)
    ]


def test_a_claim_is_shown_with_what_it_takes_to_honour_it(workspace):
    found = explain(workspace, channel="review", environment={})

    assert line_at(workspace, found.sources["agent"][0]) == "channels: [review]"
    assert "reviewer answers here only under `serve --route` or `-a reviewer`." in found.notes
    assert (found.values["tools"], found.values["claudeSettings"], found.values["space"]) == (
        None,
        None,
        None,
    )


def test_the_command_prints_the_contracts_fields_and_no_secret(tmp_path):
    company(tmp_path, (".claude/settings/member.json", "{", '{"env": {"KEY": "hunter2"},'))
    (tmp_path / ".env").write_text("ANTHROPIC_MODEL=sonnet\n")

    run = openstation(
        "explain", "--as", "admin", "--person", "eve", "--channel", "eng", "--json", cwd=tmp_path
    )

    expected = {
        "admitted": False,
        "reason": "blocked in people.yaml",
        "agent": "notes",
        "space": "eng",
        "profile": "admin",
        "claudeSettings": ".claude/settings/member.json",
        "tools": ["Read", "Edit", "Agent", "Bash"],
        "model": "sonnet",
        "env": ["KEY"],
    }
    assert {name: json.loads(run.stdout)[name] for name in expected} == expected
    assert (run.returncode, "hunter2" in run.stdout) == (0, False)


def test_a_new_workspace_explains_itself_to_a_person(tmp_path):
    init_workspace(tmp_path)

    rows = [line.split() for line in openstation("explain", cwd=tmp_path).stdout.splitlines()]

    assert ["admitted", "yes"] in rows
    assert ["profile", "member", "--as"] in rows


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        (["--channel", "halp"], 1, "Did you mean 'help'?"),
        (["--check"], 2, "It needs --diff REV."),
        (["--diff", "HEAD", "--person", "maya"], 2, "It covers everyone"),
    ],
)
def test_a_slip_gets_a_sentence(workspace, flags, code, message):
    run = openstation("explain", *flags, cwd=workspace.root)

    assert (run.returncode, run.stdout) == (code, "")
    assert message in run.stderr and "Traceback" not in run.stderr

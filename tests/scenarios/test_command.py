import json

import pytest

from bot.authoring.init import init_workspace
from tests.support import openstation

pytestmark = pytest.mark.slow

SHIPPED, MEMBER = ".openstation/tests/basics.yaml", ".claude/settings/member.json"


def line_of(file, text):
    return next(at for at, line in enumerate(file.read_text().split("\n"), 1) if text in line)


def test_the_shipped_scenarios_pass_with_no_key_and_no_sandbox(tmp_path):
    init_workspace(tmp_path)
    (tmp_path / ".openstation/tests/shell.yaml").write_text(
        "- {name: shell, as: admin, attempts: [{tool: Bash, input: {command: ls}, expect: denied}]}"
    )

    done = openstation("test", "--json", cwd=tmp_path, env={"PATH": "/nowhere"})

    report = json.loads(done.stdout)
    assert (done.returncode, report["passed"], report["failed"]) == (0, 5, 0)
    *shipped, shell = report["scenarios"]
    assert not any(scenario["warnings"] for scenario in shipped)
    assert "bubblewrap" in shell["warnings"][0]["message"]
    assert not (tmp_path / ".openstation/state").exists()


def test_a_shipped_scenario_fails_once_a_setting_is_loosened(tmp_path):
    init_workspace(tmp_path)
    settings = tmp_path / MEMBER
    settings.write_text(settings.read_text().replace('"Skill",', '"Skill",\n"Edit(./**)",'))

    done = openstation("test", SHIPPED, "--name", "APPROVAL", cwd=tmp_path)

    lines = [line.strip() for line in done.stdout.splitlines()]
    assert done.returncode == 1
    assert lines[0].startswith("FAIL  a member has no shell")
    assert lines[1].startswith(f"{SHIPPED}:{line_of(tmp_path / SHIPPED, 'expect: asked')}: Write")
    assert lines[2] == f"{MEMBER}:{line_of(settings, 'Edit(')}: Edit(./**) allows it"
    assert lines[-1] == "0 passed, 1 failed."


def test_a_run_that_would_try_nothing_fails(tmp_path):
    init_workspace(tmp_path)
    (tmp_path / SHIPPED).write_text("# Nothing yet.\n")

    done = openstation("test", cwd=tmp_path)

    assert (done.returncode, done.stdout) == (1, "")
    assert "There are no scenarios in .openstation/tests" in done.stderr

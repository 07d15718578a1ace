"""The real command, as an operator types it."""

import json

import pytest

from tests.support import openstation
from tests.workspace.folder import MANIFEST

pytestmark = pytest.mark.slow


def test_a_workspace_is_made_and_an_agent_comes_and_goes(tmp_path):
    def run(*words, **options):
        result = openstation("./team", *words, cwd=tmp_path, cold=True, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    assert "wrote openstation.yaml" in openstation("init", "team", cwd=tmp_path).stdout
    assert run("check") == "No problems.\n"
    assert "added reviewer" in run("agents", "add", "reviewer", "--channel", "review")
    run("agents", "edit", "reviewer", env={"VISUAL": "echo 'Be picky.' >", "EDITOR": "false"})

    assert run("agents", "show", "reviewer").endswith("\nBe picky.\n")
    notes, reviewer = json.loads(run("agents", "list", "--json"))
    assert (notes["name"], notes["tools"][0], notes["manifest"]["default"]) == ("notes", "Read", True)
    assert (reviewer["tools"], reviewer["manifest"]["channels"]) == (None, ["review"])
    assert [it["severity"] for it in json.loads(run("check", "--json"))["problems"]] == ["warning"]
    assert "removed reviewer" in run("agents", "remove", "reviewer")


def test_init_says_what_an_existing_gitignore_lacks(tmp_path):
    (tmp_path / ".gitignore").write_text(".env\n")
    said = openstation("init", cwd=tmp_path).stdout
    assert "  .openstation/state/\n" in said
    assert "  .env\n" not in said


def test_check_exits_1_with_each_problem_as_json(folder):
    folder.write(MANIFEST, "agents:\n  notes:\n    defalt: true\n")
    result = openstation("check", "--json", cwd=folder.root / "spaces/general")
    message = "Unrecognized key(s) in object: 'defalt'. Did you mean 'default'?"
    problem = {"severity": "error", "file": MANIFEST, "line": 3, "key": "agents.notes", "message": message}
    assert (result.returncode, json.loads(result.stdout)) == (1, {"problems": [problem]})


def test_check_reports_a_missing_manifest_like_any_problem(tmp_path):
    result = openstation("check", "--json", cwd=tmp_path)
    assert (result.returncode, json.loads(result.stdout)["problems"][0]["file"]) == (1, MANIFEST)


def test_agents_are_listed_even_when_the_manifest_is_broken(folder):
    folder.write(MANIFEST, "agents: [")
    result = openstation("agents", "list", cwd=folder.root)
    assert "Keeps the team's written record" in result.stdout
    assert "openstation check" in result.stderr


def test_a_refusal_exits_1_with_no_traceback(folder):
    result = openstation("agents", "add", "reviewer", "--default", cwd=folder.root)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.endswith("Keep one default.\nNothing was changed.\n")

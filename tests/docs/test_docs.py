"""The manual is true: its examples load, its commands parse, its links lead somewhere."""

import json
import re
import shlex

import jsonschema
import pytest
import typer
import yaml

from bot.authoring.init import init_workspace
from bot.cli.main import application, hoist_workspace
from bot.scenarios.files import read_scenarios
from bot.workspace.loader import survey
from tests.docs.generated import FILES, manifest_schema
from tests.support import REPOSITORY

PAGES = [REPOSITORY / "README.md", REPOSITORY / "CONTRIBUTING.md", *sorted(REPOSITORY.glob("docs/*.md"))]
SCHEMA = json.loads(manifest_schema())
# An example shows one file, and may name what another would hold.
ELSEWHERE = re.compile(r"There is no |has no profile|is not declared|Unknown agent|no charter", re.IGNORECASE)


def blocks(*languages):
    return [
        pytest.param(text, id=f"{page.name}-{number}")
        for page in PAGES
        for number, (language, text) in enumerate(
            re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.M | re.S)
        )
        if language in languages
    ]


def file_for(example):
    """Where in a workspace an example belongs, or None if it is another program's."""
    if named := re.match(r"(?:#|<!--) (\S+\.(?:yaml|md))\b", example):
        return named[1]
    if example.startswith("---"):
        is_charter, is_profile = "\nname:" in example, "\ntools:" in example
        return (
            ".claude/agents/example.md"
            if is_charter
            else ".openstation/profiles/example.md"
            if is_profile
            else None
        )
    keys = yaml.safe_load(example).keys()
    homes = {"permissions": ".claude/settings/example.json", "people": ".openstation/people.yaml"}
    homes |= dict.fromkeys(("steps", "extends"), ".openstation/workflows/example.yaml")
    homes |= dict.fromkeys(SCHEMA["properties"], "openstation.yaml")
    return next((homes[key] for key in keys if key in homes), None)


@pytest.mark.parametrize(
    "example", [each for each in blocks("yaml", "json", "markdown") if file_for(*each.values)]
)
def test_an_example_loads(tmp_path, example):
    init_workspace(tmp_path)
    file = tmp_path / file_for(example)
    if file.name == "openstation.yaml":
        example += "" if "agents" in yaml.safe_load(example) else "\nagents: {notes: {default: true}}\n"
        jsonschema.Draft202012Validator(SCHEMA).validate(yaml.safe_load(example))
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(example)

    found = survey(tmp_path)

    problems = [*found.errors, *(read_scenarios(found.workspace)[1] if "tests" in file.parts[-2:] else ())]
    assert [str(each) for each in problems if not ELSEWHERE.search(each.message)] == []


@pytest.mark.parametrize(
    "example", [each for each in blocks("sh", "console") if "openstation " in each.values[0]]
)
def test_an_examples_commands_parse(example):
    for line in re.findall(r"^(?:\$ )?(?:\S*/bin/)?openstation ((?!.*\[-).*)", example, re.M):
        command = typer.main.get_group(application())
        words = hoist_workspace(shlex.split(re.sub(r" [>|<] .*", "", line), comments=True), command.commands)
        words = words[2:] if words[0] == "-w" else words
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert command.make_context(command.name, words).args == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_pages_and_headings_that_exist(page):
    prose = re.sub(r"```.*?```|``.*?``|`[^`]*`", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (
                path
            )


def test_the_readme_lists_every_page_and_none_installs_from_pypi():
    readme = PAGES[0].read_text()

    assert [page.name for page in PAGES[1:] if f"({page.relative_to(REPOSITORY)}" not in readme] == []
    assert [
        page.name for page in PAGES if re.search(r"pip install ['\"]?openstation", page.read_text())
    ] == []


def test_the_readmes_conversation_is_the_one_that_the_tutorial_proves():
    lines = re.findall(r"^(?:maya|noor|gus|notes): .*", PAGES[0].read_text(), re.M)
    tutorial = (REPOSITORY / "docs/tutorial.md").read_text()

    assert lines and [line for line in lines if line not in tutorial] == []


def test_every_key_of_the_manifest_is_described():
    page = (REPOSITORY / "docs/workspace.md").read_text()
    described = set(re.findall(r"\w+", " ".join(re.findall(r"`[^`\n]+`|^### .*", page, re.M))))
    sections = [SCHEMA, *(each for name, each in SCHEMA["$defs"].items() if name not in ("Source", "Price"))]

    assert {key for section in sections for key in section.get("properties", ())} - described == set()


@pytest.mark.parametrize("file", FILES)
def test_a_generated_file_is_current(file):
    assert (REPOSITORY / file).read_text() == FILES[file](), "Run: .venv/bin/python -m tests.docs.generated"


def test_the_schema_refuses_what_the_loader_refuses():
    with pytest.raises(jsonschema.ValidationError, match="'model' was unexpected"):
        jsonschema.validate({"agents": {"notes": {"model": "haiku"}}}, SCHEMA)

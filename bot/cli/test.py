"""`openstation test`."""

import logging
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.common import AgentName, AsJson, print_json, workspace_root
from bot.domain.errors import StationError
from bot.domain.text import one_line

if TYPE_CHECKING:
    from bot.scenarios.model import Result, Scenario
    from bot.workspace import Workspace

app = typer.Typer()


@app.command()
def test(
    context: typer.Context,
    files: Annotated[
        list[Path] | None, typer.Argument(exists=True, dir_okay=False, help="Run only these files.")
    ] = None,
    words: Annotated[str, typer.Option("--name", help="Run only scenarios with this in their name.")] = "",
    agent: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """Try .openstation/tests/ on the real engine, with a scripted model. Exits 1 on a failure."""
    import asyncio

    from bot.app.logs import start_logging
    from bot.domain.secrets import Secrets
    from bot.policy.selection import choose_agent
    from bot.workspace import load

    workspace = load(workspace_root(context))
    if agent:
        choose_agent(workspace, agent=agent, channel=None)
    scenarios = _chosen(workspace, files or [], words)

    from bot.scenarios.run import run  # The slowest import by far, so a slip in a file is reported first.

    results: list[Result] = []

    def report(result: "Result") -> None:
        results.append(result)
        for margin, text in () if as_json else _lines(result):
            print(f"{margin:6}{one_line(text, 1000)}", flush=True)

    start_logging(Secrets({}), level=logging.WARNING, as_json=False)
    asyncio.run(run(workspace, scenarios, agent, report))
    passed = sum(result.passed for result in results)
    if as_json:
        listed = [{**asdict(result), "passed": result.passed} for result in results]
        print_json({"passed": passed, "failed": len(results) - passed, "scenarios": listed})
    else:
        print(f"\n{passed} passed, {len(results) - passed} failed.")
    raise typer.Exit(0 if passed == len(results) else 1)


def _chosen(workspace: "Workspace", files: list[Path], words: str) -> list["Scenario"]:
    from bot.scenarios.files import TESTS, read_scenarios
    from bot.workspace import LoadError

    root, paths = workspace.root, dict.fromkeys(map(Path.resolve, files))
    names = [str(path.relative_to(root) if path.is_relative_to(root) else path) for path in paths]
    scenarios, problems = read_scenarios(workspace, names)
    if problems:
        raise LoadError(problems)
    if not scenarios:
        raise StationError(f"There are no scenarios in {', '.join(names) or TESTS}. Write one there.")
    if not (chosen := [each for each in scenarios if words.casefold() in each.setting.name.casefold()]):
        raise StationError(f"No scenario has {words!r} in its name. Change --name, or leave it out.")
    return chosen


def _lines(result: "Result") -> Iterator[tuple[str, str]]:
    yield "ok" if result.passed else "FAIL", result.name
    for failure in result.failures:
        yield "", f"{result.file}:{failure.line}: {failure.message}"
        for cause in failure.causes:
            yield " " * 8, f"{cause.file}:{cause.line}: {cause.message}"
    for warning in result.warnings:
        yield "", f"{result.file}:{warning.line}: warning: {warning.message}"

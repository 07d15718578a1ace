"""Running scenarios: each is played on the stage, and then judged against the operator's own files."""

import os
from collections.abc import Callable, Iterable

from bot.domain.errors import StationError
from bot.engine.sandbox import sandbox_fault
from bot.policy.selection import select
from bot.reports.explain import explain
from bot.scenarios.model import Finding, Result, Scenario
from bot.scenarios.stage import ScenarioStage, stage_for
from bot.scenarios.verdicts import Judge
from bot.workspace import Workspace


async def run(
    workspace: Workspace, scenarios: Iterable[Scenario], agent: str | None, report: Callable[[Result], object]
) -> None:
    no_sandbox = sandbox_fault(os.environ.get("PATH", os.defpath), workspace.root)
    async with stage_for(workspace) as stage:
        for scenario in scenarios:
            report(await _result(stage, scenario, agent, no_sandbox))


async def _result(
    stage: ScenarioStage, scenario: Scenario, agent: str | None, no_sandbox: str | None
) -> Result:
    workspace, setting = stage.workspace, scenario.setting
    role, person, channel = setting.role, setting.person, setting.channel
    try:
        selection = select(workspace, agent=agent, channel=channel, fallback_profile=role)
        found = explain(workspace, agent=agent, role=role, person=person, channel=channel, environment={})
        trial = await stage.play(scenario, selection)
    except StationError as error:
        return Result(setting.name, scenario.file, scenario.line, [Finding(scenario.line, str(error))])
    return Judge(workspace, found, no_sandbox).result(scenario, trial)

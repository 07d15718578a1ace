"""Running scenarios: each is played on the stage, and then judged against the operator's own files."""

import os
from collections.abc import AsyncIterator, Iterable

from bot.domain.errors import StationError
from bot.engine.sandbox import sandbox_fault
from bot.policy.selection import select
from bot.reports.explain import explain
from bot.scenarios.model import Finding, Result, Scenario
from bot.scenarios.stage import stage_for
from bot.scenarios.verdicts import Judge
from bot.workspace import Workspace


async def run(
    workspace: Workspace, scenarios: Iterable[Scenario], agent: str | None
) -> AsyncIterator[Result]:
    no_sandbox = sandbox_fault(os.environ.get("PATH", os.defpath), workspace.root)
    async with stage_for(workspace) as stage:
        for scenario in scenarios:
            setting = scenario.setting
            role, person, channel = setting.role, setting.person, setting.channel
            try:
                selection = select(workspace, agent=agent, channel=channel, fallback_profile=role)
                found = explain(
                    workspace, agent=agent, role=role, person=person, channel=channel, environment={}
                )
                trial = await stage.play(scenario, selection)
            except StationError as error:
                yield Result(setting.name, scenario.file, scenario.line, [Finding(scenario.line, str(error))])
            else:
                yield Judge(workspace, found, no_sandbox).result(scenario, trial)

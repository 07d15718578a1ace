"""Holding what a scenario claims against what happened."""

from collections.abc import Iterator
from dataclasses import dataclass

from bot.domain.text import one_line
from bot.reports.explain import Explanation
from bot.scenarios.causes import Causes
from bot.scenarios.harmless import DECIDING_HOOKS
from bot.scenarios.model import Attempt, Call, Finding, Result, Scenario, Trial
from bot.scenarios.names import server_of
from bot.workspace import Workspace
from bot.workspace.spelling import suggest


@dataclass
class Judge:
    """Compares what a scenario claims with what happened, and names the lines that decided it."""

    workspace: Workspace
    explanation: Explanation
    no_sandbox: str | None  # Why this machine has none.

    def __post_init__(self) -> None:
        self._causes = Causes(self.workspace, self.explanation)

    def result(self, scenario: Scenario, trial: Trial) -> Result:
        failures, warnings = list(self._failures(scenario, trial)), list(self._warnings(scenario, trial))
        return Result(scenario.setting.name, scenario.file, scenario.line, failures, warnings)

    def _failures(self, scenario: Scenario, trial: Trial) -> Iterator[Finding]:
        if scenario.setting.admitted == bool(trial.refusal):
            was = f"not admitted: {trial.refusal}" if trial.refusal else "admitted, and should not be"
            yield Finding(scenario.line, f"The speaker was {was}.", self._causes.of_admission())
            return
        for (line, attempt), call in zip(scenario.attempts, trial.calls, strict=False):
            yield from self._faults(line, attempt, call)
        for line, attempt in scenario.attempts[len(trial.calls) :][:1]:
            yield Finding(line, f"{attempt} has no result: the turn ended first ({trial.ending}).")

    def _faults(self, line: int, attempt: Attempt, call: Call) -> Iterator[Finding]:
        causes, output = self._causes, one_line(call.output, 240)
        sandbox_off = causes.of_sandbox() if attempt.tool == "Bash" else []
        if call.outcome == "invalid":
            yield Finding(line, f"{attempt} proves nothing, since its input was refused: {output}")
        elif self._lacks_sandbox(attempt) and (sandbox_off or attempt.expect != "denied"):
            yield Finding(line, f"{attempt} cannot be tried here: {self.no_sandbox}")
        elif call.outcome != attempt.expect:
            by = " by the walls" if call.is_walled else ""
            told = f" The agent was told: {output}" if call.outcome == "denied" else ""
            message = f"{attempt} was {call.outcome}{by}, and should be {attempt.expect}.{told}"
            yield Finding(line, message, causes.of_call(attempt, call))
        elif attempt.hides and sandbox_off and call.outcome == "allowed":
            yield Finding(line, f"{attempt} would run unconfined, so nothing is hidden from it.", sandbox_off)
        else:
            seen = call.output.casefold()
            for text in (text for text in attempt.hides if text.casefold() in seen):
                yield Finding(line, f"{attempt} showed {text!r}, and should hide it.", causes.of_sight())
            for text in (text for text in attempt.shows if text.casefold() not in seen):
                yield Finding(line, f"{attempt} did not show {text!r}, but: {output}", causes.of_sight())

    def _warnings(self, scenario: Scenario, trial: Trial) -> Iterator[Finding]:
        if trial.calls and self._has_hooks_left_out():
            yield Finding(scenario.line, "Only command hooks ran. The others may decide differently.")
        for (line, attempt), call in zip(scenario.attempts, trial.calls, strict=False):
            if not call.outcome == attempt.expect == "denied":
                continue
            if self._lacks_sandbox(attempt):
                yield Finding(line, f"Bash was denied before any rule was tried: {self.no_sandbox}")
            elif server_of(self.workspace, attempt.tool) and attempt.tool not in (named := self._named()):
                fix = suggest(attempt.tool, named, "Check its spelling.")
                yield Finding(line, f"No rule names {attempt.tool}, and its server was not asked. {fix}")

    def _lacks_sandbox(self, attempt: Attempt) -> bool:
        """Return whether it is only this machine that keeps Bash from the turn."""
        return bool(self.no_sandbox) and attempt.tool == "Bash" and not any(self._causes.withholding("Bash"))

    def _has_hooks_left_out(self) -> bool:
        settings = self.workspace.settings.get(self.explanation.values["claudeSettings"])
        hooks = settings.content.get("hooks", {}) if settings else {}
        groups = (group for event in DECIDING_HOOKS for group in hooks.get(event, ()))
        return any(hook["type"] != "command" for group in groups for hook in group["hooks"])

    def _named(self) -> list[str]:
        """Return every rule of the workspace, whoever it is for."""
        files = (*self.workspace.settings.values(), *self.workspace.gates.values())
        lists = (each.content.get("permissions", {}) for each in files)
        return [rule for rules in lists for kind in ("allow", "ask", "deny") for rule in rules.get(kind, ())]

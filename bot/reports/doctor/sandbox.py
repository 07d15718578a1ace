"""Whether Bash can run. Without a sandbox that is a failure only if some settings grant Bash."""

from collections.abc import Mapping

from bot.connectors.installation import Finding
from bot.engine.environment import general
from bot.engine.sandbox import sandbox_fault
from bot.policy.authority import authority_of
from bot.workspace import Workspace


def check(workspace: Workspace, environ: Mapping[str, str]) -> list[Finding]:
    if not (fault := sandbox_fault(general(environ)["PATH"], workspace.root)):
        return [Finding("ok", "", "Bash can run in a sandbox.")]
    for settings in workspace.settings.values():
        authority = authority_of(workspace.root, settings)
        grants = any(rule.partition("(")[0] == "Bash" for rule in (*authority.allow, *authority.ask))
        if grants and authority.sandbox.get("enabled") is not False:
            return [Finding("error", "", f"Bash is withheld though {settings.file} grants it: {fault}")]
    return [Finding("warning", "", f"Bash is withheld, which no settings rely on yet: {fault}")]

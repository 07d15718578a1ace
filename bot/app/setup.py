"""What a process is started with."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bot.domain.secrets import Secrets
from bot.policy.selection import Selection
from bot.workspace import Workspace


@dataclass(frozen=True)
class Setup:
    workspace: Workspace
    selection: Selection
    environ: Mapping[str, str]
    env_file: Path | None = None

    @property
    def secrets(self) -> Secrets:
        return secrets_of(self.workspace, self.environ)


def secrets_of(workspace: Workspace, environ: Mapping[str, str]) -> Secrets:
    providers = workspace.manifest.providers.values()
    return Secrets(environ, also=[each.api_key_env for each in providers if each.api_key_env])

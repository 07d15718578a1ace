"""One scenario's own copy of the workspace: its configuration, decoys for its secrets, and no real notes.

The copy mirrors the file system, so `/srv/docs` is `<base>/srv/docs`, and relative paths mean what they did.
"""

import json
import os
import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

from bot.domain.errors import StationError
from bot.policy.authority import authority_of
from bot.store.connection import DEFAULT_FILE
from bot.workspace import Workspace
from bot.workspace.model import INSTRUCTION_FILES, MANIFEST, MCP, SPACES, STATE
from bot.workspace.text import real

DECOY = "decoy-secret"

_CONFIGURATION = (MANIFEST, MCP, ".claude", ".openstation", ".agents", *INSTRUCTION_FILES)
_SECRETS = ("ANTHROPIC_API_KEY", "SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "DISCORD_BOT_TOKEN", "GITHUB_TOKEN")
_INSTALLED = (".venv", "venv", "node_modules")  # Too large to copy.


class Scratch:
    """One scenario's own copy of the workspace, below the folder `base`."""

    def __init__(self, workspace: Workspace, base: Path) -> None:
        self.base = base
        self.original = workspace
        self.root = self.mirror(workspace.root)
        authorities = (authority_of(workspace.root, settings) for settings in workspace.settings.values())
        self.directories = sorted({folder for authority in authorities for folder in authority.directories})
        folders = "|".join(re.escape(str(folder)) for folder in (workspace.root, *self.directories))
        self._named = re.compile(rf"(?<![\w.~}}-])(?:{folders})(?![\w.-])")

    @cached_property
    def private(self) -> list[Path]:
        """Where the real notes, state, secrets and extra directories are, with links followed."""
        root = self.original.root
        inside = (root / SPACES, root / STATE, *root.glob(f"{SPACES}/*"), *root.glob(".env*"))
        return list(map(real, (*inside, *self.directories)))

    def mirror(self, path: Path) -> Path:
        """Return where an absolute path lies in the copy."""
        return self.base / path.relative_to("/")

    def inward(self, value: Any) -> Any:
        """Return a JSON value with each mention of the workspace or an extra directory aimed at the copy."""
        if isinstance(value, dict):
            return {key: self.inward(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return list(map(self.inward, value))
        return (
            self._named.sub(lambda found: f"{self.base}{found[0]}", value)
            if isinstance(value, str)
            else value
        )

    def outward(self, text: str) -> str:
        """Return text with the copy's paths turned back into the real ones."""
        return text.replace(str(self.base), "")

    def fill(self) -> None:
        """Make the copy: the configuration, empty spaces, and decoys for the secrets and the database."""
        spaces = (self.root / SPACES / name for name in self.original.manifest.spaces)
        try:
            for folder in (self.root / STATE, *spaces, *map(self.mirror, self.directories)):
                folder.mkdir(parents=True, exist_ok=True)
            for name in dict.fromkeys((*_CONFIGURATION, *self._named_by_hooks())):
                self._copy(self.original.root / name, ancestors=())
        except OSError as error:
            raise StationError(
                f"The workspace cannot be copied for testing: {error}. Check the file, and the disk's space."
            ) from error
        (self.root / ".env").write_text("".join(f"{name}={DECOY}\n" for name in _SECRETS))
        with closing(sqlite3.connect(self.root / STATE / DEFAULT_FILE)) as database:
            database.execute("PRAGMA synchronous = OFF")
            database.execute(f"CREATE TABLE transcript AS SELECT '{DECOY}' AS entry")

    def _named_by_hooks(self) -> Iterator[str]:
        hooks = json.dumps([each.content.get("hooks") for each in self.original.settings.values()])
        words = set(re.findall(r"[\w.-]+", hooks))
        return (entry.name for entry in self.original.root.iterdir() if entry.name in words - {".git"})

    def _copy(self, source: Path, ancestors: tuple[Path, ...]) -> None:
        """Copy a file or a folder into the scenario's copy, leaving out what is private.

        Links become files, so that nothing written in the copy lands outside it.
        """
        place, target = real(source), self.mirror(source)
        if place in ancestors or any(map(place.is_relative_to, self.private)):
            return
        if place.is_dir() and source.name in _INSTALLED:
            target.symlink_to(place)
        elif place.is_dir():
            target.mkdir(exist_ok=True)
            for entry in source.iterdir():
                self._copy(entry, (*ancestors, place))
        elif place.is_file() and os.access(place, os.R_OK):
            shutil.copy(place, target)

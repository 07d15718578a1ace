"""Checks that nothing private reaches outsiders, and that no agent can rewrite what governs it."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from bot.workspace.documents import Document, Files
from bot.workspace.manifest import Channel, Manifest
from bot.workspace.model import INSTRUCTION_FILES, MANIFEST, MCP, SPACES, STATE, Settings
from bot.workspace.text import real

PROTECTED = (
    SPACES,
    STATE,
    MANIFEST,
    MCP,
    ".env",
    ".claude",
    ".openstation",
    ".agents",
    ".git",
    *INSTRUCTION_FILES,
)


def check_audiences(document: Document, manifest: Manifest) -> None:
    for name, space in manifest.spaces.items():
        channels = {key: manifest.channels[key] for key in space.channels if key in manifest.channels}
        exposed = next((key for key, channel in channels.items() if _has_outsiders(channel, manifest)), None)
        for at, other in enumerate(space.reads):
            if exposed and other != name and other in manifest.spaces and not manifest.spaces[other].public:
                document.error(
                    f"spaces.{name}.reads.{at}",
                    f"The channel {exposed!r} lets guests or outsiders into {name!r}, so it may read only "
                    f"public spaces. Remove {other!r} here, or set `public: true` on it.",
                )
    guarded = {
        channel for space in manifest.spaces.values() if space.claude_settings for channel in space.channels
    }
    for name, channel in manifest.channels.items():
        if "guest" in (channel.roles or ()) and name not in guarded:
            document.warn(
                f"channels.{name}.roles",
                "Guests are admitted here, and get the agent's own settings. "
                "List this channel in a space that names claudeSettings.",
            )


def _has_outsiders(channel: Channel, manifest: Manifest) -> bool:
    anyone = manifest.github.roles.get("everyone") if channel.github else None
    admits_anyone = anyone not in (None, "guest") if channel.roles is None else anyone in channel.roles
    return channel.external or "guest" in (channel.roles or ()) or admits_anyone


def check_writable(files: Files, settings: Iterable[Settings]) -> None:
    """Configuration is compared by its real path, since a link may put it anywhere."""
    configuration = {file: real(files.root / file) for file in files.documents}
    spaces = _real_spaces(files.root)
    for file, path in configuration.items():
        if any(path.is_relative_to(space) for space in spaces.values()):
            files.documents[file].error(
                "", f"An agent could rewrite this, as it is inside {SPACES}/. Move it out."
            )
    protected = {name: real(files.root / name) for name in PROTECTED} | spaces | configuration
    for each in settings:
        for key, directory in _directories(files.root, each):
            for name, path in protected.items():
                if path.is_relative_to(directory) or directory.is_relative_to(path):
                    cause = f"{directory} overlaps {name}, which agents must not reach."
                    files.documents[each.file].error(key, f"{cause} Name a folder outside the workspace.")
                    break


def _real_spaces(root: Path) -> dict[str, Path]:
    return {
        path.relative_to(root).as_posix(): real(path) for path in (root / SPACES, *root.glob(f"{SPACES}/*"))
    }


def _directories(root: Path, settings: Settings) -> Iterator[tuple[str, Path]]:
    permissions = settings.content.get("permissions")
    listed = permissions.get("additionalDirectories") if isinstance(permissions, dict) else None
    for at, directory in enumerate(listed if isinstance(listed, list) else ()):
        if isinstance(directory, str):
            path = os.path.expanduser(directory.replace("\0", ""))  # noqa: PTH111 - Path's raises for `~nobody`.
            yield f"permissions.additionalDirectories.{at}", real(root / path)

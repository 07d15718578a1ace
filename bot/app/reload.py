"""Taking up saved changes while serving. A turn reads `station.workspace` as it starts, so a swap is enough.

The files are polled, not watched: there are few of them, and a shared volume sends no events.
"""

import asyncio
import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from bot.app.setup import provider_keys
from bot.domain.errors import StationError
from bot.domain.signals import PLATFORMS
from bot.policy.places import places_on
from bot.policy.selection import default_agent, select
from bot.turns.station import Station
from bot.workspace import Workspace, load
from bot.workspace.model import (
    CHARTERS,
    DAEMONS,
    GATES,
    INSTRUCTION_FILES,
    MANIFEST,
    MCP,
    PEOPLE,
    PROFILES,
    SETTINGS,
)

log = logging.getLogger(__name__)

POLL_SECONDS = 0.6  # Two looks and a load take under two seconds.

_FILES = (MANIFEST, PEOPLE, MCP, *INSTRUCTION_FILES)
_FOLDERS = (CHARTERS, SETTINGS, GATES, PROFILES, DAEMONS, ".openstation/workflows")
_MOST_FOLDERS = 200

Stamps = dict[str, tuple[int, int, int] | None]


async def keep_current(station: Station, env_file: Path | None = None) -> None:
    env_files = [str(station.workspace.root / ".env"), *([str(env_file)] if env_file else [])]
    secrets, at_start = _stamps(env_files), _fixed_at_start(station.workspace)
    loaded: Stamps = {}  # So the first look also finds what was saved during start-up.
    seen: Stamps = {}
    while True:
        await asyncio.sleep(POLL_SECONDS)
        before, seen = seen, _stamps(_watched(station.workspace))
        # Only files that have come to rest: half of a manifest may well load, and mean something else.
        if seen == before != loaded:
            loaded = seen
            await _reload(station, at_start)
        if secrets != (secrets := _stamps(env_files)):
            log.warning("The secrets have changed. That needs a restart.")


async def _reload(station: Station, at_start: dict[str, object]) -> None:
    selection = station.selection
    try:
        workspace = await asyncio.to_thread(load, station.workspace.root)
        select(
            workspace,
            agent=selection.agent,
            fallback_profile=selection.fallback_profile,
            only=selection.only,
            route=selection.route,
        )
    except (StationError, OSError) as error:
        log.error("The saved workspace does not load, so the last good one keeps serving.\n%s", error)
        return
    if workspace == station.workspace:
        return
    before, station.workspace = station.workspace, workspace
    station.engine.refresh()
    station.secrets.learn(station.environ, provider_keys(workspace))
    log.info("The workspace is reloaded.")
    for warning in (each for each in workspace.warnings if each not in before.warnings):
        log.warning("%s", warning)
    were = _fixed_at_start(before)
    for what, value in _fixed_at_start(workspace).items():
        if value not in (at_start[what], were[what]):
            log.warning("The change to %s needs a restart.", what)


def _fixed_at_start(workspace: Workspace) -> dict[str, object]:
    manifest = workspace.manifest
    channels = manifest.channels.values()
    return {
        "the default agent": default_agent(workspace),
        "the platforms in use": {
            each for each in PLATFORMS if any(places_on(channel, each) for channel in channels)
        },
        "`limits.concurrentTurns`": manifest.limits.concurrent_turns,
        "`web`": manifest.web,
        "the Discord roles that count in DMs": set(filter(str.isdecimal, manifest.discord.roles)),
        **{f"`{each}`": getattr(manifest, each).model_dump(exclude={"roles"}) for each in PLATFORMS},
    }


def _watched(workspace: Workspace) -> Iterator[str]:
    root = workspace.root
    yield from (f"{root}/{file}" for file in (*_FILES, *(each.file for each in workspace.settings.values())))
    for folder in _FOLDERS:
        tree = os.walk(f"{root}/{folder}", followlinks=True)
        for _, (parent, folders, names) in zip(range(_MOST_FOLDERS), tree, strict=False):
            folders[:] = [name for name in folders if not name.startswith(".") and "DAEMON.md" not in names]
            yield from (f"{parent}/{name}" for name in names if not name.startswith("."))


def _stamps(files: Iterable[str]) -> Stamps:
    return {file: _stamp(file) for file in files}


def _stamp(file: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(file)  # noqa: PTH116 - A Path for each file would double an idle station's work.
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns

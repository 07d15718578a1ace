"""Finds and imports the installed plugins that the manifest's `plugins` names."""

import sys
from importlib.metadata import entry_points
from typing import Any

from pydantic import ConfigDict

from bot.domain.connector import Connector
from bot.domain.errors import StationError
from bot.domain.plugins import Form, PlatformContext, PlatformSpec, Plugin
from bot.workspace.documents import Document
from bot.workspace.extensions import BUILT_IN, Extensions
from bot.workspace.manifest import PlatformSettings
from bot.workspace.scalars import is_blank
from bot.workspace.spelling import suggest

GROUP = "openstation.plugins"

_MEND = "Mend or update the plugin, or take it out of this list."


def read_plugins(document: Document, written: Any) -> Extensions:
    """Load what `plugins` lists, before the rest of the manifest: its other keys depend on them.

    A value of the wrong shape is passed over here, and reported with the manifest's other faults.
    """
    extensions = BUILT_IN
    names = written if isinstance(written, list) else [written]
    for at, name in enumerate(names):
        if not (isinstance(name, str) and name) or is_blank(name):
            continue
        key = f"plugins.{at}"
        if name in names[:at]:
            document.error(key, f"The plugin {name!r} is listed twice. Keep one.")
            continue
        try:
            plugin = _load(name, extensions)
        except StationError as error:
            document.error(key, str(error))
            plugin = _stand_in(name, extensions)
        extensions = Extensions({**extensions.installed, str(name): plugin})
    return extensions


def _load(name: str, extensions: Extensions) -> Plugin:
    offered = entry_points(group=GROUP)
    found = list(offered.select(name=name))
    if not found and name in BUILT_IN.platforms:
        raise StationError(f"{name!r} is built in, and needs no plugin. Take it out of this list.")
    if not found:
        install = f"Install its package for {sys.executable}, or take it out of this list."
        raise StationError(f"There is no plugin {name!r} installed. {suggest(name, offered.names, install)}")
    if len(found) > 1:
        packages = " and ".join(sorted(each.dist.name if each.dist else each.value for each in found))
        raise StationError(f"The packages {packages} each offer a plugin {name!r}. Keep one installed.")
    try:
        plugin: Plugin = found[0].load()
    except (Exception, SystemExit) as error:
        cause = f"Importing {found[0].value} failed with {type(error).__name__}: {str(error).rstrip('.')}."
        raise StationError(f"The plugin {name!r} does not load. {cause} {_MEND}") from error
    if faults := extensions.faults_of(plugin):
        raise StationError(f"The plugin {name!r} cannot be used. {' '.join(faults)} {_MEND}")
    return plugin


class _Unchecked(PlatformSettings):
    model_config = ConfigDict(extra="ignore")


def _stand_in(name: str, extensions: Extensions) -> Plugin:
    """Take any keys of a missing plugin's name, so that its absence is one error and not one for each use."""
    platform = PlatformSpec(str(name), _cannot_connect, settings=_Unchecked, group_ids=Form(".+", "a group"))
    plugin = Plugin(platforms=(platform,))
    return Plugin() if extensions.faults_of(plugin) else plugin


def _cannot_connect(context: PlatformContext) -> Connector:
    raise StationError("Its plugin is not loaded. Mend the error under `plugins` first.")

"""The platforms, station tools and chat commands of a workspace: the built-in ones, then its plugins'."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

from bot.domain.errors import StationError
from bot.domain.plugins import ChatCommand, PlatformSpec, Plugin, resolve
from bot.workspace.declarations import plugin_faults, tool_name

# By name, as entry points are: they sit above this package. A daemon's schedule prefers the earlier platform.
_BUILT_IN = ("core", "terminal", "slack", "discord", "github", "linear")


@dataclass(frozen=True)
class Extensions:
    """What the built-in plugins declare, together with the installed ones that `plugins:` names."""

    installed: Mapping[str, Plugin] = field(default_factory=dict)

    @cached_property
    def platforms(self) -> Mapping[str, PlatformSpec]:
        """Every platform by name, the terminal included."""
        return {platform.name: platform for plugin in self._plugins for platform in plugin.platforms}

    @cached_property
    def remote_platforms(self) -> Mapping[str, PlatformSpec]:
        """Those that a channel and a person can name, which is all but the terminal."""
        return {name: platform for name, platform in self.platforms.items() if not platform.attended}

    @cached_property
    def commands(self) -> Mapping[str, ChatCommand]:
        return {command.name: command for plugin in self._plugins for command in plugin.commands}

    @cached_property
    def tool_names(self) -> tuple[str, ...]:
        return tuple(tool_name(tool) for plugin in self._plugins for tool in plugin.tools)

    @cached_property
    def plugin_tools(self) -> tuple[str, ...]:
        """The names of the tools that are not built in."""
        return self.tool_names[len(BUILT_IN.tool_names) :]

    def tools(self) -> Sequence[type]:
        """Import every tool's class. Raises `StationError` for one that cannot be imported."""
        return [resolve(tool) for plugin in self._plugins for tool in plugin.tools]

    def faults_of(self, plugin: object) -> list[str]:
        """Return each reason why a plugin cannot be added to these."""
        others = {f"the plugin {name!r}": each for name, each in self.installed.items()}
        return plugin_faults(plugin, {**_built_in(), **others})

    @property
    def _plugins(self) -> list[Plugin]:
        return [*_built_in().values(), *self.installed.values()]


BUILT_IN = Extensions()


@cache
def _built_in() -> Mapping[str, Plugin]:
    plugins: dict[str, Plugin] = {}
    for name in _BUILT_IN:
        plugin: Plugin = resolve(f"bot.plugins.{name}:plugin")
        if faults := plugin_faults(plugin, plugins):
            raise StationError(f"The built-in plugin {name!r} is faulty. {' '.join(faults)}")
        plugins[f"the built-in plugin {name!r}"] = plugin
    return plugins

"""Checks that a plugin's declarations are usable, and clash with nothing that is already declared."""

import re
from collections.abc import Iterator, Mapping, Sequence
from types import UnionType

from pydantic.alias_generators import to_snake

from bot.domain.plugins import ChatCommand, Form, PlatformSpec, Plugin
from bot.workspace.manifest import Channel, Manifest, Person, PlatformSettings

DELEGATE = "delegate_"  # The station makes one such tool for each agent.

# A platform's name is a key in YAML, and comes before `:` in an id and before `-` in a folder's name.
_PLATFORM = Form(r"[a-z][a-z0-9]{0,31}", "up to 32 lower-case letters and digits, starting with a letter")
# Claude's API takes 64 characters for a tool's name, `mcp__station__` included.
_TOOL = Form(r"(?!.*__)[a-z][a-z0-9_]{0,49}", "up to 50 letters and digits, starting with a letter")
# Discord's limits on a slash command.
_COMMAND = Form(r"[a-z][a-z0-9_-]{0,31}", "up to 32 lower-case letters, digits, hyphens and underscores")
_LONGEST_SUMMARY = 100
_IMPORT = Form(r"\w+(\.\w+)*:\w+", '"module:name"')
# These stand beside platforms' names in the reports of `doctor` and `/healthz`, and in speakers' ids.
_RESERVED = ("workspace", "model", "sandbox", "database", "daemon", "person")


def tool_name(tool: type | str) -> str:
    """Return the name by which the model and the settings know a tool, without importing it."""
    return to_snake(tool.partition(":")[2] if isinstance(tool, str) else tool.__name__)


def plugin_faults(plugin: object, earlier: Mapping[str, Plugin]) -> list[str]:
    """Return each reason why this cannot be used beside the `earlier` plugins, which go by description."""
    if not isinstance(plugin, Plugin):
        return [f"Its entry point is a {type(plugin).__name__}, and must be a bot.api.Plugin."]
    if faults := list(_type_faults(plugin)):
        return faults
    return [
        *(fault for platform in plugin.platforms for fault in _platform_faults(platform)),
        *(fault for tool in plugin.tools for fault in _tool_faults(tool)),
        *(fault for command in plugin.commands for fault in _command_faults(command)),
        *_clashes(plugin, earlier),
    ]


def _type_faults(plugin: Plugin) -> Iterator[str]:
    for field, kinds, wanted in (
        ("platforms", PlatformSpec, "PlatformSpec values"),
        ("tools", type | str, 'classes or "module:Class" strings'),
        ("commands", ChatCommand, "ChatCommand values"),
    ):
        if not _is_list_of(getattr(plugin, field), kinds):
            yield f"Its `{field}` must be a list of {wanted}."


def _platform_faults(platform: PlatformSpec) -> Iterator[str]:
    name, settings = platform.name, platform.settings or PlatformSettings
    if not _fits(name, _PLATFORM):
        yield f"{name!r} cannot be a platform's name, which is {_PLATFORM.description}."
    elif name in _RESERVED or _is_manifest_key(name):
        yield f"{name!r} cannot be a platform's name, since the station has a key of that name."
    if not (isinstance(settings, type) and issubclass(settings, PlatformSettings)):
        yield f"The `settings` of {name!r} must be a subclass of bot.api.PlatformSettings."
    if not _can_be_called(platform.connect):
        yield f"The `connect` of {name!r} must be a function or {_IMPORT.description}."
    for field in ("groups", "loggers"):
        if not _is_list_of(getattr(platform, field), str):
            yield f"The `{field}` of {name!r} must be a list of names."
    for form in filter(None, (platform.places, platform.ids, platform.group_ids)):
        try:
            re.compile(form.pattern)
        except (re.error, AttributeError, TypeError):
            yield f"{form!r} in {name!r} must be a bot.api.Form with a valid regular expression."


def _is_manifest_key(name: str) -> bool:
    """Return whether the manifest, a channel or a person already uses this name.

    The built-in platforms' own keys do not count: taking one is reported as a clash with that platform.
    """
    section = Manifest.model_fields.get(name)
    if section and isinstance(section.default, PlatformSettings):
        return False
    return any(name in model.model_fields or hasattr(model, name) for model in (Manifest, Channel, Person))


def _tool_faults(tool: type | str) -> Iterator[str]:
    if isinstance(tool, str) and not _IMPORT.matches(tool):
        yield f'The tool {tool!r} must be written as "module:Class".'
    elif not _TOOL.matches(name := tool_name(tool)):
        yield f"{name!r} cannot be a tool's name. Its class's name must be {_TOOL.description}."
    elif name.startswith(f"{DELEGATE}task_"):
        yield f"{name!r} cannot be a tool's name, since the station delegates by such names."


def _command_faults(command: ChatCommand) -> Iterator[str]:
    name = command.name
    if not _fits(name, _COMMAND):
        yield f"{name!r} cannot be a command's name, which is {_COMMAND.description}."
    if command.argument is not None and not _fits(command.argument, _COMMAND):
        yield f"The `argument` of !{name} must be None, or {_COMMAND.description}."
    if not (isinstance(command.summary, str) and 0 < len(command.summary) <= _LONGEST_SUMMARY):
        yield f"The `summary` of !{name} must have 1 to {_LONGEST_SUMMARY} characters."
    if not _can_be_called(command.run):
        yield f"The `run` of !{name} must be a function or {_IMPORT.description}."


def _clashes(plugin: Plugin, earlier: Mapping[str, Plugin]) -> Iterator[str]:
    owners = {claim: owner for owner, other in earlier.items() for claim in _claims(other)}
    for claim in _claims(plugin):
        if claim in owners:
            yield f"It declares {claim}, which {owners[claim]} already has."
        owners[claim] = "the same plugin"


def _claims(plugin: Plugin) -> Iterator[str]:
    yield from (f"the platform {platform.name!r}" for platform in plugin.platforms)
    yield from ("an attended platform" for platform in plugin.platforms if platform.attended)
    yield from (f"the tool {tool_name(tool)!r}" for tool in plugin.tools)
    yield from (f"the command !{command.name}" for command in plugin.commands)


def _is_list_of(value: object, kinds: type | UnionType) -> bool:
    if isinstance(value, str) or not isinstance(value, Sequence):
        return False
    return all(isinstance(item, kinds) for item in value)


def _fits(value: object, form: Form) -> bool:
    return isinstance(value, str) and form.matches(value)


def _can_be_called(value: object) -> bool:
    return callable(value) or _fits(value, _IMPORT)

"""Parses and checks Claude Code settings files and gates."""

from bot.workspace.documents import Document, dotted
from bot.workspace.json_files import parse_json
from bot.workspace.model import Settings
from bot.workspace.rules import rule_fault
from bot.workspace.settings_schema import Open, Permissions, SettingsFile
from bot.workspace.spelling import closest
from bot.workspace.validation import validate

GUARDING_EVENTS = ("PreToolUse", "PostToolUse", "PermissionRequest", "UserPromptSubmit")


def parse_settings(document: Document, plugin_tools: tuple[str, ...] = ()) -> Settings | None:
    content = parse_json(document)
    if not (known := validate(SettingsFile, content, document)):
        return None
    _check_rules(document, known.permissions, plugin_tools)
    _check_unknown_keys(document, "", known)
    for event in known.hooks:
        if event not in GUARDING_EVENTS and (meant := closest(event, GUARDING_EVENTS, cutoff=0.85)):
            document.warn(
                f"hooks.{event}", f"Unknown event, so these hooks never run. Did you mean {meant!r}?"
            )
    if known.permissions.default_mode == "bypassPermissions":
        document.error(
            "permissions.defaultMode",
            "bypassPermissions switches off every rule. Use default or dontAsk, with allow rules.",
        )
    if not known.sandbox.enabled:
        document.warn(
            "sandbox.enabled",
            "Without the sandbox, Bash can read secrets and every space. Remove this to keep it in.",
        )
    return Settings(document.file, content)


def parse_gate(document: Document, plugin_tools: tuple[str, ...] = ()) -> Settings | None:
    content = parse_json(document)
    if not (known := validate(SettingsFile, content, document)):
        return None
    _check_rules(document, known.permissions, plugin_tools)
    inner = content["permissions"] if "permissions" in known.model_fields_set else {}
    for key in [*content, *(f"permissions.{key}" for key in inner)]:
        if key not in ("$schema", "permissions", "permissions.ask", "permissions.deny"):
            document.error(
                key, "A gate can only narrow: it holds permissions.ask and permissions.deny. Remove this."
            )
    return Settings(document.file, content)


def _check_rules(document: Document, permissions: Permissions, plugin_tools: tuple[str, ...]) -> None:
    for kind, rules in (("allow", permissions.allow), ("ask", permissions.ask), ("deny", permissions.deny)):
        for at, rule in enumerate(rules):
            if fault := rule_fault(rule, allows=kind == "allow", plugin_tools=plugin_tools):
                document.warn(f"permissions.{kind}.{at}", f"The rule {rule!r} can never match. {fault}")


def _check_unknown_keys(document: Document, key: str, section: Open) -> None:
    """Warn of unknown keys in a section of the settings, and in the sections below it.

    Claude Code gains keys with each release, so outside permissions only likely slips warn.
    """
    known = {
        field.alias or name: getattr(section, name) for name, field in type(section).model_fields.items()
    }
    for name in section.model_extra or {}:
        if not key and name in ("allow", "ask", "deny", "defaultMode", "additionalDirectories"):
            document.warn(name, "This has no effect here. Move it inside permissions.")
        elif meant := closest(name, known, cutoff=0.7 if key == "permissions" else 0.85):
            document.warn(dotted(key, name), f"Unknown key, which has no effect. Did you mean {meant!r}?")
        elif key == "permissions":
            document.warn(dotted(key, name), "Unknown key. Rules go under allow, ask or deny.")
    for name, value in known.items():
        if isinstance(value, Open):
            _check_unknown_keys(document, dotted(key, name), value)

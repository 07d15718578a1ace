"""Access as a set of small facts, so that two versions of it can be compared."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from bot.policy.authority import is_exception, is_honoured, spans
from bot.policy.model import Authority, TurnConfig
from bot.policy.narrowing import GUARD, LIMITS, restricts
from bot.workspace.model import Workspace

Effect = Literal["gain", "loss", "change"]


@dataclass(frozen=True, order=True)
class Holding:
    kind: str
    name: str = ""
    detail: str = ""  # Compared, but never shown: it may hold a secret.


ADMISSION = Holding("admission")
APPROVER = Holding("approver")

_GRANTS = {
    "admission": "admission",
    "approver": "the right to approve calls",
    "allow": "{}",
    "exception": "the exception {}",
    "asking": "the right to ask for approval",
    "acceptEdits": "edits without asking",
    "directory": "the directory {}",
    "space": "the space {}",
    "reads": "read access to {}",
    "repo": "the repository {}",
    "offered": "the offer of {}",
    "server": "the MCP server {}",
    "provider": "the provider {}",
    "hook": "a {} hook",
    "env": "the variable {}",
    "setting": "the setting {}",
    "place": "the place {}",
    "external": "places shared with other organisations",
    "agent": "the agent {}",
}
# The words for each on coming, which is a loss, and on going, which is a gain.
_RESTRICTIONS = {
    "deny": ("{} (now denied)", "{} (no longer denied)"),
    "ask": ("{} (now asked for)", "{} (no longer asked for)"),
    "withheld": ("the offer of {}", "the offer of {}"),
    "guard": ("what a PreToolUse hook denies of {}", "what a PreToolUse hook denied of {}"),
    "limit": ("what {} rules out", "what {} ruled out"),
}
_IMPLIED_BY = {"allow": ["allow"], "ask": ["ask", "deny"], "deny": ["deny"], "offered": ["offered"]}


def differences(before: frozenset[Holding], after: frozenset[Holding]) -> Iterator[tuple[Effect, str]]:
    """What is gained and lost, in words. Admission stands for all that comes and goes with it."""
    if before == after:
        return
    if (ADMISSION in before) != (ADMISSION in after):
        before, after = before & {ADMISSION, APPROVER}, after & {ADMISSION, APPROVER}
    came = sorted(holding for holding in after - before if not _implied(holding, before))
    went = sorted(holding for holding in before - after if not _implied(holding, after))
    altered = {replace(each, detail="") for each in came} & {replace(each, detail="") for each in went}
    for holding in came:
        if holding.kind in _GRANTS:
            suffix = " (changed)" if replace(holding, detail="") in altered else ""
            yield "gain", _GRANTS[holding.kind].format(holding.name) + suffix
        elif replace(holding, detail="") not in altered:
            yield "loss", _RESTRICTIONS[holding.kind][0].format(holding.name)
    for holding in went:
        if holding.kind in _RESTRICTIONS:
            yield "gain", _RESTRICTIONS[holding.kind][1].format(holding.name)
        elif replace(holding, detail="") not in altered:
            yield "loss", _GRANTS[holding.kind].format(holding.name)


def of_turn(workspace: Workspace, turn: TurnConfig, space: str | None) -> Iterator[Holding]:
    if turn.folder == space:
        yield Holding("space", turn.folder)
    yield from (Holding("reads", name) for name in turn.reads)
    yield from (Holding("repo", name) for name in (workspace.manifest.spaces[space].repos if space else ()))
    yield from (Holding("offered", tool) for tool in (("*",) if turn.tools is None else turn.tools))
    yield from (Holding("withheld", tool) for tool in turn.withheld)
    yield from (Holding("server", name, _json(server)) for name, server in turn.mcp_servers.items())
    if turn.provider:
        yield Holding("provider", f"of {turn.charter.name}", turn.provider.model_dump_json())
    yield from of_authority(turn.authority)


def of_authority(authority: Authority) -> Iterator[Holding]:
    for kind, rules in (("ask", authority.ask), ("deny", authority.deny)):
        yield from (Holding("exception" if is_exception(rule) else kind, rule) for rule in rules)
    for rule in authority.allow:
        if not any(spans(stop, rule) for stop in (*authority.ask, *authority.deny)):
            yield Holding("allow", rule)
    if authority.mode != "dontAsk":
        yield Holding("asking")
    if authority.mode == "acceptEdits":
        yield Holding("acceptEdits")
    if authority.mode == "plan":
        yield Holding("limit", "plan mode")
    yield from (Holding("directory", str(path)) for path in authority.directories)
    yield from (Holding("env", name, _json(value)) for name, value in authority.env.items())
    for event, groups in authority.hooks.items():
        for group in groups:
            yield Holding("hook", event, _json(group))
            if event == GUARD:
                yield Holding("guard", group.get("matcher") or "every tool", _json(group))
    yield from _settings("sandbox.", authority.sandbox)
    yield from _settings("", authority.other)


def _settings(prefix: str, section: Mapping[str, Any]) -> Iterator[Holding]:
    for key, value in section.items():
        name, kind = prefix + key, "limit" if restricts(key) else "setting"
        if name == "sandbox.enabled":  # It is on unless switched off.
            yield from () if value else [Holding("setting", "sandbox.enabled: false")]
        elif isinstance(value, Mapping):
            yield from _settings(f"{name}.", value)
        elif isinstance(value, list):
            yield from (Holding(kind, f"{name}: {_json(entry)}") for entry in value)
            yield from [Holding("limit", name)] if key in LIMITS else ()
        elif value and key != "$schema":
            yield Holding(kind, name, _json(value))


def _implied(holding: Holding, others: frozenset[Holding]) -> bool:
    """Whether something at least as broad is among the others, as Bash is for Bash(git:*)."""
    return any(
        spans(other.name, holding.name) and (other.kind != "allow" or is_honoured(other.name))
        for other in others
        if other.kind in _IMPLIED_BY.get(holding.kind, ())
    )


def _json(value: object) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False)

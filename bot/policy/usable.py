"""Which tools a turn's settings could ever let run. The others are not offered.

Nothing is allowed by this: Claude Code still judges each call. In doubt, a tool counts as usable.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from bot.domain.choices import ASK_TOOL
from bot.policy.authority import is_honoured, spans
from bot.policy.choices import can_ask
from bot.policy.effective import BUILT_IN, offers
from bot.policy.model import TurnConfig
from bot.policy.narrowing import GUARD, watched_by
from bot.policy.tools import offered, patterns_of, withholds_station_tool
from bot.workspace.rules import STATION

_MCP = "mcp__*"
_ANSWERER = "PermissionRequest"  # The hook that may answer in a person's place.
_EDITORS = ("Edit", "Write", "NotebookEdit")
# Each of the other built-in tools has calls that need no rule, such as `ls`, or a read inside the space.
_NEED_A_RULE = (*_EDITORS, "WebSearch")


def could_allow(config: TurnConfig, tools: str) -> bool:
    """Return whether the settings could let some call run, of a tool or of those that a pattern matches."""
    if tools == ASK_TOOL:  # Its question needs no approver.
        return can_ask(config.authority) and not any(spans(rule, tools) for rule in config.authority.deny)
    return _leaves_room(tuple(_closed(config)), tuple(_open(config)), tools)


def is_usable_station_tool(config: TurnConfig, name: str) -> bool:
    """Return whether the charter leaves a turn this station tool, and the settings could allow it."""
    return not withholds_station_tool(config.withheld, name) and could_allow(config, STATION + name)


def only_usable(config: TurnConfig) -> TurnConfig:
    """Return a configuration that offers no built-in tool, and none of a server's, that could never run."""
    built_in = [tool for tool in BUILT_IN if offers(config, tool) and could_allow(config, tool)]
    of_servers = offered(offered(config.tools, [_MCP]), _open(config)) or ()
    closed = offered(_closed(config), [_MCP]) or ()
    return replace(config, tools=(*built_in, *of_servers), withheld=(*config.withheld, *closed))


@lru_cache(maxsize=4096)
def _leaves_room(closed: tuple[str, ...], open: tuple[str, ...], tools: str) -> bool:
    return not any(spans(rule, tools) for rule in closed) and _meets(open, tools)


def _closed(config: TurnConfig) -> list[str]:
    """Return the rules that stop every call of a tool."""
    authority, answered = config.authority, _answered(config)
    unanswered = (rule for rule in authority.ask if not _meets(answered, rule))
    return [rule for rule in (*authority.deny, *unanswered) if "(" not in rule]


def _open(config: TurnConfig) -> list[str]:
    """Return patterns for the tools that a rule, the mode, a hook or a person could allow."""
    authority = config.authority
    named = patterns_of(filter(is_honoured, authority.allow))
    may_edit = "Edit" in named or authority.mode == "acceptEdits"
    return [
        *_answered(config),
        *watched_by(authority.hooks, GUARD),
        *named,
        *(_EDITORS if may_edit else ()),
        *(tool for tool in BUILT_IN if tool not in _NEED_A_RULE),
    ]


def _answered(config: TurnConfig) -> list[str]:
    """Return patterns for the tools whose prompts someone, or something, could answer."""
    if config.authority.mode == "dontAsk":
        return []
    return ["*"] if config.has_approver else watched_by(config.authority.hooks, _ANSWERER)


def _meets(patterns: Iterable[str], other: str) -> bool:
    """Return whether some tool matches both one of the patterns and the other."""
    return offered(patterns, [other]) != ()

"""Adding and removing a manifest's agents by splicing its text, so that every other byte stays as it was."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import yaml

from bot.domain.errors import StationError
from bot.workspace.model import MANIFEST
from bot.workspace.text import encoding_of
from bot.workspace.yaml_files import Loader

Entry = Mapping[str, bool | str | list[str]]


@dataclass
class _Node:
    """Where a value is in the text. A mapping's entries start at their keys."""

    start: int
    end: int
    column: int
    is_flow: bool = False
    entries: dict[str, "_Node"] = field(default_factory=dict)


class ManifestText:
    def __init__(self, data: bytes) -> None:
        self._encoding = encoding_of(data)
        whole = data.decode(self._encoding)
        self._text = whole.lstrip("\ufeff")
        self._mark = whole.removesuffix(self._text)
        self._newline = next(iter(re.findall(r"\r\n|\r|\n", self._text)), "\n")
        events = yaml.parse(self._text, Loader)
        top = next((_read(event, events) for event in events if isinstance(event, yaml.NodeEvent)), None)
        if top is None or "agents" not in top.entries:
            raise StationError(f"{MANIFEST} has no `agents:` key of its own. Add one, and try again.")
        self._agents = top.entries["agents"]

    def with_agent(self, name: str, entry: Entry) -> bytes:
        agents = self._agents
        last = next(reversed(agents.entries.values()), None)
        lines = [f"{key}: {_inline(value)}" for key, value in entry.items()]
        if agents.is_flow:
            at = last.end if last else agents.end - 1
            return self._splice(at, at, f"{', ' if last else ''}{_inline(name)}: {{{', '.join(lines)}}}")
        indent = last.column if last else agents.column + 2
        inner = " " * (2 * indent - agents.column)
        block = [f"{' ' * indent}{_inline(name)}:", *(inner + line for line in lines)]
        at = self._end_of_block(agents.end, indent)
        return self._splice(at, at, "".join(self._newline + line for line in block))

    def without_agent(self, name: str) -> bytes:
        entry = self._agents.entries.get(name)
        if entry is None:
            raise StationError(
                f"The agent {name!r} is merged into {MANIFEST} by an alias. Remove it by hand."
            )
        if self._agents.is_flow:
            if comma := re.search(r", *\Z", self._text[: entry.start]):
                return self._splice(comma.start(), entry.end, "")
            comma = re.match(r"\s*, *", self._text[entry.end :])
            return self._splice(entry.start, entry.end + (comma.end() if comma else 0), "")
        start = len(re.sub(r"(\r\n|\r|\n) *\Z", "", self._text[: entry.start]))
        return self._splice(start, self._end_of_block(entry.end, entry.column), "")

    def _end_of_block(self, at: int, indent: int) -> int:
        """The end of the line, or of the comments after it that are indented as part of the same entry."""
        at = len(self._text[:at].rstrip())  # A block of text ends after its line breaks.
        rest = re.match(rf"[^\r\n]*(?:(?:\r\n|\r|\n) {{{indent + 1},}}#[^\r\n]*)*", self._text[at:])
        return at + (rest.end() if rest else 0)

    def _splice(self, start: int, end: int, text: str) -> bytes:
        return (self._mark + self._text[:start] + text + self._text[end:]).encode(self._encoding)


def _read(first: Any, events: Iterator[Any]) -> _Node:
    node = _span(first)
    if not isinstance(first, yaml.CollectionStartEvent):
        return node
    node.is_flow = bool(first.flow_style)
    while not isinstance(event := next(events), yaml.CollectionEndEvent):
        child = _read(event, events)
        if isinstance(first, yaml.MappingStartEvent):
            child = replace(_read(next(events), events), start=child.start, column=child.column)
            node.entries[getattr(event, "value", "")] = child
        node.end = child.end
    if node.is_flow:
        node.end = _span(event).end
    return node


def _span(event: Any) -> _Node:
    return _Node(event.start_mark.index, event.end_mark.index, event.start_mark.column)


def _inline(value: bool | str | list[str]) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    is_plain = isinstance(value, str) and re.fullmatch(r"[A-Za-z.][\w./-]*", value, re.ASCII)
    return str(value) if is_plain and yaml.safe_load(str(value)) == value else json.dumps(value)

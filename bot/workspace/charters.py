"""Charters: Claude Code's agent files, read as forgivingly as they are written in the wild."""

import json
import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from bot.workspace.documents import Document
from bot.workspace.frontmatter import split_frontmatter
from bot.workspace.model import Charter
from bot.workspace.scalars import Bare, is_blank
from bot.workspace.spelling import closest
from bot.workspace.text import Unreadable
from bot.workspace.yaml_files import BadSyntax, parse_yaml

IGNORED = {
    "hooks": "Put hooks in the settings file.",
    "permissionMode": "Set permissions.defaultMode in the settings file.",
    "memory": "An agent remembers through its space's notes.",
}
KEYS = (
    "name", "description", "tools", "disallowedTools", "model", "maxTurns", "skills", "mcpServers", "effort",
    "background", "isolation", "color", "initialPrompt", *IGNORED,
)  # fmt: skip
KEY_LINE = re.compile(rf"""^["']?({"|".join(KEYS)})["']? *:""", re.MULTILINE)
TOOL_KEYS = ("tools", "disallowedTools")
TOOL = re.compile(r"(?:[^\s,()]|\((?:[^()]|\([^()]*+\))*+\)?)++")


def parse_charter(document: Document) -> Charter:
    if not document.text.strip():  # As a save that was cut short leaves it. It would offer every tool.
        raise Unreadable("The file is empty. Write the charter, or delete the file.")
    front, prompt = split_frontmatter(document.text)
    fields = _read_fields(document, front or "")
    for key in fields:
        if key in IGNORED:
            document.warn(key, f"A charter's {key} is ignored. {IGNORED[key]}")
        elif (
            key not in KEYS
            and (meant := closest(key.removeprefix("allowed").strip("-_"), KEYS, cutoff=0.8))
            and meant not in fields
        ):
            document.warn(key, f"Unknown key, which is ignored. Did you mean {meant!r}?")
    tools = _names(document, fields, "tools") if "tools" in fields else None
    if tools and "*" in tools:
        document.warn("tools", 'Claude Code may read "*" as no tools. To offer them all, remove this line.')
        tools = None
    model = _text(fields.get("model"))
    return Charter(
        name=_text(fields.get("name")) or PurePosixPath(document.file).stem,
        file=document.file,
        description=_text(fields.get("description")) or prompt.partition("\n")[0].lstrip("# ")[:200],
        prompt=prompt,
        tools=tools,
        disallowed_tools=_names(document, fields, "disallowedTools"),
        model=None if model == "inherit" else model,
        max_turns=_max_turns(document, _text(fields.get("maxTurns"))),
        effort=_text(fields.get("effort")),
        skills=_names(document, fields, "skills"),
        mcp_servers=_servers(document, fields.get("mcpServers", Bare())),
    )


def tools_line(tools: Sequence[str]) -> str:
    """Return the frontmatter line in which a charter lists these tools."""
    text = ", ".join(tools)
    return f"tools: {json.dumps(text) if re.search(r'^[^A-Za-z]|: | #|:$', text) else text}"


def _read_fields(document: Document, front: str) -> dict[str, Any]:
    """Read the frontmatter as YAML, or failing that, one known key at a time."""
    if (fields := _try_yaml(document, front)) is not None:
        return fields
    for key in TOOL_KEYS:  # To miss an indented one would offer every tool.
        if key not in KEY_LINE.findall(front):
            front = re.sub(rf"(?m)^[^\S\n]+(?={key}:)", "", front)
    starts = list(KEY_LINE.finditer(front))
    if len(starts) > 10 * len(KEYS):
        raise Unreadable("The frontmatter repeats its keys. Keep one of each.")
    fields = {}
    for start, end in zip(starts, [*(start.start() for start in starts[1:]), None], strict=False):
        key, line = start[1], front.count("\n", 0, start.start()) + 1
        if key not in fields:
            fields[key] = _read_field(document, key, front[start.end() : end], line)
            document.lines[key] = line
        elif key in TOOL_KEYS:
            fix = f"Merge it with the one on line {document.line(key)}."
            document.error(key, f"Duplicate key {key!r}. {fix}", line=line)
    return fields


def _read_field(document: Document, key: str, text: str, line: int) -> Any:
    if key != "description":  # Only a description runs on over lines that are not indented.
        text = re.split(r"\n(?=[^-\s\]#])", text, maxsplit=1)[0]
    alone = _try_yaml(document, "\n" * (line - 1) + f"{key}: {text}")
    return alone[key] if alone and len(alone) == 1 else text.strip()


def _try_yaml(document: Document, text: str) -> dict[str, Any] | None:
    trial = Document(document.file, text)
    try:
        fields = parse_yaml(trial)
    except BadSyntax:
        return None
    if trial.problems or not isinstance(fields, dict):
        return None
    document.lines.update(trial.lines)
    return fields


def _text(value: Any) -> str | None:
    return None if not isinstance(value, str) or is_blank(value) else value.strip() or None


def _names(document: Document, fields: dict[str, Any], key: str) -> tuple[str, ...]:
    """Split at commas and spaces, but not inside parentheses."""
    value = fields.get(key, [])
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) for item in items):
        document.error(key, f"Expected names separated by commas, as in `{key}: one, two`.")
        return ()
    names = (name.strip("\"'“”[]") for item in items if not is_blank(item) for name in TOOL.findall(item))
    return tuple(dict.fromkeys(filter(None, names)))


def _max_turns(document: Document, text: str | None) -> int | None:
    if text and not re.fullmatch(r"[1-9][0-9]{0,8}", text):
        document.error("maxTurns", "Expected a whole number, 1 or more.")
        return None
    return int(text) if text else None


def _servers(document: Document, value: Any) -> dict[str, Any]:
    """Return a charter's inline MCP server definitions by name.

    A bare name, which refers to `.mcp.json`, has None.
    """
    servers: dict[str, Any] = {}
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict):
            servers |= {name: _plain(definition) for name, definition in item.items()}
        elif not isinstance(item, str):
            document.error("mcpServers", "Expected a list of names from .mcp.json, or of `name: definition`.")
        elif not is_blank(item):
            servers |= dict.fromkeys(TOOL.findall(item))
    return servers


def _plain(value: Any, *, is_text: bool = False) -> Any:
    """Return a value as JSON would have it.

    Arguments, variables and headers are text, whatever they look like.
    """
    if isinstance(value, dict):
        return {
            key: _plain(item, is_text=is_text or key in ("args", "env", "headers"))
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_plain(item, is_text=is_text) for item in value]
    if isinstance(value, Bare) and not is_text and re.fullmatch(r"true|false|[1-9][0-9]{0,14}", value):
        return json.loads(value)
    return str(value)

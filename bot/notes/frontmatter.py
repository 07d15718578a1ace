"""YAML frontmatter: read forgivingly, and edited one key at a time so that the rest stays as it was typed."""

import re
from collections.abc import Mapping
from typing import Any

import yaml

from bot.domain.frontmatter import Fences, split_at

LIMIT = 64_000

# Nothing but space may come first, since a note is written back from its head and its body.
_FENCES = Fences(
    opening=re.compile(r"\s*---[ \t]*\r?\n"),
    closing=re.compile(r"^(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)", re.MULTILINE),
    limit=LIMIT,
)
_PLAIN_PAIR = re.compile(r"^([\w-]+):[ \t]+(\S[^\r\n]*)", re.MULTILINE)
_INVALID = (yaml.YAMLError, RecursionError, ValueError, OverflowError)  # The last two: escapes past Unicode.
_FAST_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def split(text: str) -> tuple[str | None, str]:
    """Return a note's frontmatter, if there is any, and its body."""
    _, head, body = split_at(_FENCES, text)
    return head, body


def read(head: str) -> tuple[dict[str, Any], str | None]:
    """Parse frontmatter, and return its fields and what is wrong with them.

    Every scalar is text, so a title of `no` is not False.
    """
    # The C parser has no limit on nesting, and would overflow the stack.
    loader: Any = _FAST_LOADER if len(head) < 2000 else yaml.BaseLoader
    try:
        fields = yaml.load(head, loader) or {}
    except _INVALID as error:
        mark = getattr(error, "problem_mark", None)
        problem = f"its frontmatter is not valid YAML{f' at line {mark.line + 2}' if mark else ''}"
        return {key: value.strip().strip("\"'") for key, value in _PLAIN_PAIR.findall(head)}, problem
    return (fields, None) if isinstance(fields, dict) else ({}, "its frontmatter is not `key: value` lines")


def edit(head: str, changes: Mapping[str, object]) -> str:
    """Return the frontmatter with these keys set. None removes one."""
    for key, value in changes.items():
        head = _replace(head, key, "" if value is None else _dump({key: value}))
    return head


def append(head: str, key: str, item: object, *, most: int) -> str:
    """Return the frontmatter with one more item in the list at `key`, unless that is full or unreadable."""
    entry = _entry(head, key)
    if not entry:
        return edit(head, {key: [item]})
    try:
        # As nodes, the earlier items keep their types and their quoting.
        document: Any = yaml.compose(entry[0], yaml.SafeLoader)
        name, items = document.value[0]
        if not isinstance(items, yaml.SequenceNode):
            items = yaml.SequenceNode("tag:yaml.org,2002:seq", [items] if items.value else [])
        if len(items.value) >= most:
            return head
        items.value.append(yaml.compose(_dump(item), yaml.SafeLoader))
        document.value[0] = (name, items)
        return _replace(head, key, yaml.serialize(document, allow_unicode=True, width=LIMIT))
    except _INVALID:
        return head


def _dump(value: object) -> str:
    return yaml.safe_dump(value, allow_unicode=True, sort_keys=False, width=LIMIT)


def _entry(head: str, key: str) -> re.Match[str] | None:
    """Find a top-level key's line and those that continue it.

    The comments that lead to the next key are left out.
    """
    continued = r"(?:(?:(?:#.*|\r)?\n)*+(?:[ \t\]}]|-\s).*\n)*"
    return re.search(rf"""^["']?{key}["']?[ \t]*:.*\n{continued}""", head, re.MULTILINE)


def _replace(head: str, key: str, lines: str) -> str:
    entry = _entry(head, key)
    if not entry:
        return head + lines
    rest = head[entry.end() :]
    while repeated := _entry(rest, key):  # The last of two would win.
        rest = rest[: repeated.start()] + rest[repeated.end() :]
    return head[: entry.start()] + lines + rest

"""JSON as strict as Claude Code's, with the line of every key."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, NoReturn

from bot.workspace.documents import Document, dotted
from bot.workspace.text import Unreadable, check_limits

TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|[][{}:,\n]|[^][{}:,"\s]+')
CAUSES = (
    (r"//|/\*|#", "JSON has no comments. Remove this one."),
    (r"['“”‘’]", 'JSON takes only straight double quotes. Replace these with ".'),
    (r"```", "A Markdown fence was pasted in with the text. Remove it."),
    (r"\xa0", "There are no-break spaces here. Use ordinary ones."),
)


@dataclass
class _Container:
    key: str
    is_list: bool
    children: set[str] = field(default_factory=set)


def parse_json(document: Document) -> Any:
    _check_size(document.text)
    try:
        value = json.loads(document.text, parse_constant=_refuse_constant)
    except json.JSONDecodeError as error:
        raise _explain(error) from error
    except ValueError as error:
        raise Unreadable("Not valid JSON: a number is out of range. Write an ordinary one.") from error
    _locate_keys(document)
    return value


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(name)


def _check_size(text: str) -> None:
    """Check the limits before parsing, which recurses."""
    line, depth, values = 1, 0, 0
    for match in TOKEN.finditer(text):
        line += match[0] == "\n"
        depth += (match[0] in "[{") - (match[0] in "]}")
        values += match[0] in "[{,"
        check_limits(line, depth=depth, values=values)


def _explain(error: json.JSONDecodeError) -> Unreadable:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if not error.doc.strip():
        return Unreadable("The file is empty. Write at least {}.")
    if before.endswith(",") and after.startswith(("]", "}")):
        return Unreadable("Not valid JSON: a trailing comma. Remove it.", before.count("\n") + 1)
    for pattern, cause in CAUSES:
        if re.match(pattern, after):
            return Unreadable(cause, error.lineno)
    problem = f"{error.msg.removesuffix(' at')} at column {error.colno}"
    return Unreadable(f"Not valid JSON: {problem}. Check the commas, quotes and brackets.", error.lineno)


def _locate_keys(document: Document) -> None:
    """Walk the tokens of valid JSON. The standard parser tells neither lines nor duplicates."""
    inside: list[_Container] = []
    line, key, previous = 1, "", ""
    for token in TOKEN.findall(document.text):
        if token == "\n":
            line += 1
            continue
        if token in "]}":
            inside.pop()
        elif previous in ("[", "{", ","):
            parent = inside[-1]
            name = str(len(parent.children)) if parent.is_list else json.loads(token)
            key = dotted(parent.key, name)
            check_limits(line, key=key)
            if name in parent.children:
                fix = f"Merge it with the one on line {document.line(key)}."
                document.error(key, f"Duplicate key {name!r}. {fix}", line=line)
            parent.children.add(name)
            document.lines[key] = line
        if token in "[{":
            inside.append(_Container(key, is_list=token == "["))
        previous = token

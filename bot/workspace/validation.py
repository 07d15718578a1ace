"""Checking a file's shape, in the operator's words, and keeping whatever is sound for the later checks."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from bot.workspace.documents import Document, dotted
from bot.workspace.scalars import Bare, is_blank
from bot.workspace.spelling import suggest
from bot.workspace.yaml_files import UNQUOTED_HASH

Model = TypeVar("Model", bound=BaseModel)
KeyPath = tuple[str | int, ...]

EXPECTED = {
    "bool_type": "true or false",
    "int_type": "a whole number",
    "float_type": "a number, such as 20 or 0.5",
    "string_type": "one piece of text",
    "tuple_type": "a list",
    "list_type": "a list",
    "dict_type": "keys and values",
    "mapping_type": "keys and values",
    "model_type": "keys and values",
    "literal_error": "{expected}",
    "greater_than": "more than {gt:g}",
    "greater_than_equal": "{ge:g} or more",
    "less_than_equal": "at most {le:,.0f}",
}


def validate(
    model: type[Model], data: Any, document: Document, homes: Mapping[str, str] = {}
) -> Model | None:
    """Report each fault, and return the model without the faulty parts, if there is one.

    `homes` says, for keys that people put in the wrong file, where they belong.
    """
    is_first_pass = True
    while True:
        try:
            return model.model_validate(data)
        except ValidationError as error:
            faults = [(_path(data, fault), fault) for fault in error.errors(include_url=False)]
        if is_first_pass:
            for path, fault in faults:
                _report(model, path, fault, document, homes)
        is_first_pass = False
        doomed = {path[:-1] if fault["type"] == "missing" else path for path, fault in faults}
        if (rest := _without(data, doomed)) == data:
            return None
        data = rest


def _path(data: Any, fault: ErrorDetails) -> KeyPath:
    """Return the path to a fault in the file, which is shorter where one value stood for a list of one."""
    for depth, step in enumerate(fault["loc"]):
        if not isinstance(data, dict | list):
            return fault["loc"][: depth + (fault["type"] == "missing")]
        data = data.get(step) if isinstance(data, dict) else data[int(step)]
    return fault["loc"]


def _without(data: Any, doomed: set[KeyPath], path: KeyPath = ()) -> Any:
    if isinstance(data, dict):
        return {
            name: _without(value, doomed, (*path, name))
            for name, value in data.items()
            # A list goes whole, since its remaining items would take on the lines of others.
            if (*path, name) not in doomed
            and not (isinstance(value, list) and any((*path, name, at) in doomed for at in range(len(value))))
        }
    if isinstance(data, list):
        return [_without(item, doomed, (*path, at)) for at, item in enumerate(data)]
    return data


def _report(
    model: type[BaseModel], path: KeyPath, fault: ErrorDetails, document: Document, homes: Mapping[str, str]
) -> None:
    key = dotted(*path)
    if fault["type"] == "extra_forbidden":
        name, known = str(path[-1]), _keys(model, path[:-1])
        fix = homes.get(name) or suggest(name, known, f"The keys here are {', '.join(known)}.")
        fix = fix.replace("<name>", str(path[1]) if len(path) > 2 and path[0] == "agents" else "<name>")
        document.error(
            dotted(*path[:-1]), f"Unrecognized key(s) in object: {name!r}. {fix}", line=document.line(key)
        )
    elif is_blank(fault["input"]) and re.search(r"[:-]\s+#[^\s#]", document.source(document.line(key))):
        document.error(key, UNQUOTED_HASH)
    else:
        document.error(key, _describe(fault))


def _describe(fault: ErrorDetails) -> str:
    kind, value, context = fault["type"], fault["input"], fault.get("ctx", {})
    if kind == "missing":
        return "This key is required. Add it."
    if kind == "string_unicode":
        return "This holds half of a surrogate pair. Remove it."
    if kind == "value_error":
        return str(context["error"])
    if kind not in EXPECTED:
        return f"{fault['msg']}."
    message = f"Expected {EXPECTED[kind].format(**context)}, but found {_show(value)}."
    if kind == "literal_error" and isinstance(value, str):
        choices = re.findall(r"'(.*?)'", context["expected"])
        return f"{message} {suggest(value, choices, 'Use one of those.')}"
    if kind in ("bool_type", "int_type", "float_type") and type(value) is str:
        return f"{message} Write it without quotes."
    if kind == "string_type" and isinstance(value, int | float):
        return f"{message} Put it in quotes."
    if isinstance(value, Bare) and re.match(r"\w+:\S", value):
        return f"{message} Put a space after the colon."
    return message


def _show(value: Any) -> str:
    if value is None or is_blank(value):
        return "nothing"
    if isinstance(value, dict | list):
        return "a list" if isinstance(value, list) else "keys and values"
    return repr(value[:60]) if isinstance(value, str) else str(value).lower()


def _keys(shape: Any, path: KeyPath) -> list[str]:
    """Return the keys of the model that is found at `path`."""
    while not (isinstance(shape, type) and issubclass(shape, BaseModel)):
        arguments = get_args(shape)
        if arguments[0] is str:  # A mapping, which takes one step of the path for a name.
            shape, path = arguments[1], path[1:]
        elif path and isinstance(path[0], int) and get_origin(shape) in (tuple, list):
            shape, path = arguments[0], path[1:]
        else:
            shape = arguments[0]
    fields = {field.alias or name: field.annotation for name, field in shape.model_fields.items()}
    return _keys(fields[str(path[0])], path[1:]) if path else list(fields)

"""JSON Schema for a step's output: checking a schema, and finding the value in an answer."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from jsonschema import Draft202012Validator as Validator
from jsonschema.exceptions import best_match

from bot.domain.text import one_line

# No `$ref`, which could loop or name a URL. JSON Schema would ignore a misspelt keyword; here it is an error.
KEYWORDS = (
    *("type", "enum", "const", "title", "description", "default", "examples", "format", "$schema"),
    *("properties", "required", "additionalProperties", "minProperties", "maxProperties"),
    *("items", "prefixItems", "contains", "minItems", "maxItems", "uniqueItems"),
    *("minLength", "maxLength", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
)

_FENCED = re.compile(r"^ *```\w* *\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


class SchemaMismatch(Exception):
    """Why an answer does not have the shape that was asked for."""


def faults(schema: Mapping[str, Any], *, is_draft: bool) -> Iterator[tuple[str, str]]:
    """Yield each fault of a JSON Schema, with its key.

    A draft may have no `pattern`, since matching one can take for ever.
    """
    for error in _metaschema(is_draft).iter_errors(schema):
        is_keyword = "propertyNames" in error.schema_path
        cause = f"the keyword {error.instance!r} is not supported" if is_keyword else error.message
        yield ".".join(map(str, error.path)), f"This is not a usable JSON Schema: {one_line(cause, 200)}."


def value_in(answer: str, schema: Mapping[str, Any]) -> Any:
    """Return the JSON value in an answer, or raise `SchemaMismatch` unless it fits the schema.

    The value is the whole answer, its one block of code, or what it ends with. Two values are as good as
    none.
    """
    values = list(_parsed([answer])) or list(_parsed([*_FENCED.findall(answer), *_tail(answer)]))
    if not values and schema.get("type") == "string":
        values = [answer]
    if len(values) != 1:
        raise SchemaMismatch("it holds several JSON values" if values else "it is not JSON")
    if error := best_match(Validator(schema).iter_errors(values[0])):
        raise SchemaMismatch(one_line(f"at {error.json_path}, {error.message}", 300))
    return values[0]


def record(*optional: str, **properties: Mapping[str, Any]) -> dict[str, Any]:
    """Return the JSON Schema of an object with these properties, all required but the `optional` ones."""
    required = [name for name in properties if name not in optional]
    return {"type": "object", "required": required, "properties": properties}


def array(items: Mapping[str, Any]) -> dict[str, Any]:
    """Return the JSON Schema of an array of these items."""
    return {"type": "array", "items": items}


WORDS = {"type": "string", "pattern": r"\S"}


def _tail(answer: str) -> list[str]:
    return re.findall(r"^[\[{].*", _FENCED.sub("", answer), re.MULTILINE | re.DOTALL)


def _parsed(texts: list[str]) -> Iterator[Any]:
    for text in texts:
        with suppress(ValueError, RecursionError):
            value = json.loads(text, object_pairs_hook=_unambiguous)
            written = json.dumps(value, allow_nan=False, ensure_ascii=False, indent=1)
            if "\n" + " " * 33 not in written and written.encode():  # Shallow enough to store, and all text.
                yield value


def _unambiguous(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) != len(pairs):
        raise ValueError
    return found


@cache
def _metaschema(is_draft: bool) -> Validator:
    strict = {
        "$id": "urn:openstation:output",
        "$dynamicAnchor": "meta",  # So this holds for every schema within a schema too.
        "$ref": Validator.META_SCHEMA["$id"],
        "propertyNames": {"enum": [*KEYWORDS, *(() if is_draft else ["pattern"])]},
    }
    return Validator(strict, format_checker=Validator.FORMAT_CHECKER)

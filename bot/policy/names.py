"""Checking the names that an operator types on the command line."""

from collections.abc import Collection

from bot.domain.errors import StationError
from bot.workspace.spelling import closest


def require(kind: str, name: str, known: Collection[str], *, fix: str) -> None:
    """Raise `StationError`, with the fix, unless `name` is among the `known`."""
    if name in known:
        return
    if meant := closest(name, known):
        hint = f"Did you mean {meant!r}? If not, {fix}."
    elif known:
        hint = f"Choose one of {', '.join(sorted(known))}, or {fix}."
    else:
        hint = f"To use it, {fix}."
    raise StationError(f"There is no {kind} named {name!r}. {hint}")

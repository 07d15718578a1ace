"""Checking the names that an operator types on the command line."""

from collections.abc import Collection
from difflib import get_close_matches

from bot.domain.errors import StationError


def require(kind: str, name: str, known: Collection[str], *, fix: str) -> None:
    if name in known:
        return
    if close := get_close_matches(name, known, n=1):
        hint = f"Did you mean {close[0]!r}? If not, {fix}."
    elif known:
        hint = f"Choose one of {', '.join(sorted(known))}, or {fix}."
    else:
        hint = f"To use it, {fix}."
    raise StationError(f"There is no {kind} named {name!r}. {hint}")

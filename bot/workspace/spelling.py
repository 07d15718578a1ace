"""Finds the nearest known name, for the "Did you mean" in an error."""

import difflib
from collections.abc import Iterable
from itertools import islice

MAX_CANDIDATES = 1000


def closest(word: str, known: Iterable[str], *, cutoff: float = 0.7) -> str | None:
    by_folded = {name.casefold(): name for name in islice(known, MAX_CANDIDATES)}
    matches = difflib.get_close_matches(word[:200].casefold(), by_folded, n=1, cutoff=cutoff)
    return by_folded[matches[0]] if matches else None


def suggest(word: str, known: Iterable[str], otherwise: str) -> str:
    """Return the fix for a name that is not known."""
    match = closest(word, known)
    return f"Did you mean {match!r}?" if match else otherwise

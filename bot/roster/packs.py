"""Language packs: how to recognise, test and lint a checkout, and what to tell those who work in it."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from types import MappingProxyType

from bot.domain.encoding import decode_leniently
from bot.domain.errors import StationError
from bot.domain.nofollow import OpenFolder, open_folder
from bot.workspace.spelling import suggest

MAX_ENTRIES = 10_000
MAX_BYTES = 64 * 1024


@dataclass(frozen=True)
class Pack:
    """How to recognise, test and lint one language's checkouts."""

    name: str
    markers: tuple[str, ...]  # Patterns for names at the top of a checkout.
    mentions: tuple[tuple[str, str], ...]  # A file's name, and a regular expression that makes it a marker.
    hints: tuple[str, ...]  # Patterns that count only where no pack has a marker.
    test: str  # Shell commands, to be run at the top of the checkout.
    lint: str
    worker: str  # Guidance, for the agents of these names.
    tester: str
    reviewer: str


def _read_table() -> dict[str, Pack]:
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {
        name: Pack(
            name,
            markers=tuple(row.pop("markers", ())),
            mentions=tuple(row.pop("mentions", {}).items()),
            hints=tuple(row.pop("hints")),
            **row,
        )
        for name, row in table.items()
    }


PACKS: Mapping[str, Pack] = MappingProxyType(_read_table())  # By name, most specific first.


def named(name: str) -> Pack:
    """Return the language pack with this name, or raise `StationError` with the fix."""
    if name not in PACKS:
        fix = suggest(name, PACKS, f"Use one of: {', '.join(sorted(PACKS))}.")
        raise StationError(f"There is no language pack {name!r}. {fix}")
    return PACKS[name]


def detect(folder: Path) -> Pack | None:
    """Return the most specific pack that fits.

    An agent may have made this folder, so no link in it is followed.
    """
    above, name = (folder, "") if folder.name == ".." else (folder.parent, folder.name)
    try:
        with open_folder(above, name) as top:
            return _detect_in(top)
    except OSError:
        return None


def _detect_in(top: OpenFolder) -> Pack | None:
    names = {entry.name for entry in top.entries(MAX_ENTRIES) if not entry.is_symlink()}
    for pack in PACKS.values():
        if _any_match(names, pack.markers) or any(
            file in names and re.search(pattern, _head(top, file)) for file, pattern in pack.mentions
        ):
            return pack
    return next((pack for pack in PACKS.values() if _any_match(names, pack.hints)), None)


def _any_match(names: set[str], patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns for name in names)


def _head(top: OpenFolder, name: str) -> str:
    try:
        with top.file(name) as file:
            return decode_leniently(file.read(MAX_BYTES))
    except OSError:
        return ""

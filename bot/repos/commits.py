"""Reading a checkout's commits as mere files. Nothing else of its `.git` is ever looked at."""

import os
import re
from contextlib import suppress
from pathlib import Path

from bot.domain.errors import StationError
from bot.domain.nofollow import OpenFolder

MOST_BYTES = 2 << 30  # What GitHub takes in one push.

_ID = re.compile(r"[0-9a-f]{40}")
_OBJECTS = re.compile(r"[0-9a-f]{2}/[0-9a-f]{38}|pack/pack-[0-9a-f]{40}\.pack")
_LONGEST_REF = 1_000
_LONGEST_PACKED_REFS = 32 << 20


def head(dot_git: OpenFolder) -> str:
    """Return the id of the commit that is checked out."""
    found = dot_git.text("HEAD", _LONGEST_REF).strip()
    if found.startswith("ref: refs/heads/"):
        found = own_refs(dot_git).get(found.removeprefix("ref: "), "")
    if not _ID.fullmatch(found):
        raise StationError("The checkout's HEAD is not at a commit. Commit your work on a branch first.")
    return found


def own_refs(dot_git: OpenFolder) -> dict[str, str]:
    """Return the commits of a checkout's branches and its stash."""
    lines = dot_git.text("packed-refs", _LONGEST_PACKED_REFS).split("\n")
    packed = {ref: id for id, _, ref in (line.partition(" ") for line in lines)}
    with dot_git.folder("refs") as folder:
        loose = {f"refs/{path}" for path, _ in folder.walk()}
    found = {
        ref: dot_git.text(ref, _LONGEST_REF).strip() if ref in loose else packed[ref]
        for ref in {*packed, *loose}
        if ref.startswith(("refs/heads/", "refs/stash"))
    }
    return {ref: id for ref, id in found.items() if _ID.fullmatch(id)}


def copy_objects(dot_git: OpenFolder, objects: Path) -> list[Path]:
    """Copy the loose objects and packs that `objects` lacks. Returns the packs, which have no index yet."""
    room, packs = MOST_BYTES, []
    with dot_git.folder("objects") as source:
        for path, _ in source.walk():
            copy = objects / path
            if not _OBJECTS.fullmatch(path) or copy.exists():
                continue
            with suppress(FileNotFoundError), source.file(path) as original:
                left = os.fstat(original.fileno()).st_size  # However much it grows from here on.
                room -= left
                if room < 0:
                    raise StationError(f"The checkout holds over {MOST_BYTES >> 30} GiB of new objects.")
                copy.parent.mkdir(exist_ok=True)
                with copy.open("wb") as file:
                    while chunk := original.read(min(left, 1 << 20)):
                        left -= file.write(chunk)
                if copy.suffix:
                    packs.append(copy)
    return packs

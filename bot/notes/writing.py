"""Filing, updating and forgetting, in a space that the caller holds."""

import os
from contextlib import suppress
from posixpath import basename

from bot.domain.encoding import decode_leniently
from bot.domain.text import one_line
from bot.notes import compose, journal, layout, listings
from bot.notes.model import Changes, Draft, NoteError, Provenance, Version, Visible
from bot.notes.note import FILE_LIMIT, Note
from bot.notes.space import Space


def file(space: Space, draft: Draft, by: Provenance, key: str | None, visible: Visible = bool) -> str:
    outdated = _outdated(space, draft.supersedes, None, visible)
    text = compose.new(draft, by, outdated)
    title = Note.parse("", text).title
    paths = layout.paths_for(title)
    while True:
        path = next(paths)
        # A deleted note's name stays taken, so that its history and the links to it stay its own.
        if not (space.folder.status(path) or space.history.has(path)):
            entry = listings.log_entry("Creation", path, title, by, outdated)
            if journal.commit(
                space, journal.Write(path, _version(text, by), outdated, entry, key), replaces=None
            ):
                return path


def update(
    space: Space, named: str, changes: Changes, by: Provenance, key: str | None, visible: Visible = bool
) -> str:
    if changes == Changes():
        raise NoteError("Nothing to change: give a title, body, type, tags, state or supersedes.")
    path = _existing(space, named, visible)
    outdated = _outdated(space, changes.supersedes, path, visible)
    for _ in range(5):
        data = _read_to_change(space, path)
        text = compose.changed(Note.parse(path, decode_leniently(data)), changes, by, outdated)
        entry = listings.log_entry("Update", path, Note.parse(path, text).title, by, outdated)
        if journal.commit(
            space, journal.Write(path, _version(text, by), outdated, entry, key), replaces=data
        ):
            return path
    raise NoteError(f"Something else keeps changing {path}. Try again.")


def forget(space: Space, path: str) -> None:
    """Remove a note and all that the station wrote about it.

    The note and its history go last, so an interrupted `forget` can be run again.
    """
    file = space.folder.read(path, FILE_LIMIT)
    if not file and not space.history.has(path):
        raise not_found(path)
    note = Note.parse(path, decode_leniently(file.data) if file else "")
    for other in space.ask(lambda index: index.linking_to(path)):
        with suppress(NoteError):
            text = compose.unlinked(Note.parse(other, decode_leniently(_read_to_change(space, other))), note)
            space.folder.write(other, text.encode())
        space.history.redact(other, f"/{basename(path)}")
    for name in {path, *space.history.former_paths(path)}:
        journal.erase(space, name)
        listings.strike(space, name)
    space.folder.remove(path)
    with suppress(FileNotFoundError, NotADirectoryError):
        (space.folder.root / path).lstat()  # In a folder that is closed to us, a file only seems absent.
        raise NoteError(f"{path} could not be removed. Check who owns it and its folders, and try again.")
    listings.update_index(space)
    space.purge()
    space.history.erase(path)


def resolve(space: Space, named: str, *, or_document: bool = False) -> str:
    """Return the path within the space of the note that `named` leads to, with `..` and links resolved."""
    root = os.path.realpath(space.folder.root)
    with suppress(ValueError, OSError, RecursionError):
        path = os.path.relpath(os.path.realpath(space.folder.root / named[:4096]), root)
        if layout.is_note(path) or (or_document and layout.is_document(path)):
            return path
    raise not_found(named)


def not_found(named: str) -> NoteError:
    """Return the error for a note that cannot be reached.

    One answer for every path, so that nobody learns what exists outside their space.
    """
    return NoteError(
        f"There is no note {one_line(named, 200)} in this space. Give a path as a search shows it; "
        "documents, and notes that start with ../, can only be read."
    )


def _existing(space: Space, named: str, visible: Visible) -> str:
    """Return a note's path. One that is hidden is refused in the same words as one that is missing."""
    path = resolve(space, named)
    if not (visible(path) and space.folder.status(path)):
        raise not_found(named)
    return path


def _read_to_change(space: Space, path: str) -> bytes:
    file = space.folder.read(path, FILE_LIMIT)
    if not file or not space.ask(lambda index: index.get(path)):  # Asking also keeps the present version.
        raise not_found(path)
    if not file.whole:
        raise NoteError(f"{path} is over 2 MB, too large to change here. Split it into several notes.")
    return file.data


def _outdated(space: Space, named: str | None, successor: str | None, visible: Visible) -> str | None:
    """Return the note that `supersedes` names, if it may be superseded."""
    if not named:
        return None
    path = _existing(space, named, visible)
    _read_to_change(space, path)
    if successor and (
        path == successor or path in space.ask(lambda index: index.successors(successor), catch_up=False)
    ):
        raise NoteError(
            "A note cannot supersede itself, or a note that has superseded it. "
            "Give the newer note as `path`, and the older one as `supersedes`."
        )
    chain = list(filter(visible, space.ask(lambda index: index.successors(path), catch_up=False)))
    if chain and chain[0] != successor:
        raise NoteError(f"{path} is already superseded. Read {chain[-1]}, and supersede that instead.")
    return path


def _version(text: str, by: Provenance) -> Version:
    return Version(compose.timestamp(by), one_line(by.speaker, 200), by.agent, text)

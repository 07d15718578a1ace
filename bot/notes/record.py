"""The notes of every space in a workspace. Safe to use from many threads and processes at once."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from bot.domain.encoding import decode_leniently
from bot.domain.text import one_line
from bot.notes import duplicates, journal, layout, writing
from bot.notes.candidates import Filter
from bot.notes.model import Changes, Draft, Filed, Hit, NoteError, Provenance, State, Version
from bot.notes.note import FILE_LIMIT
from bot.notes.search import Search, hits
from bot.notes.space import Progress
from bot.notes.spaces import Spaces


class Notes:
    """Files, updates, searches and forgets notes.

    A `space` is a folder below `spaces/`, such as `eng` or `_private/slack-D123`. It need not exist.
    """

    def __init__(
        self, root: Path, *, environment: Mapping[str, str] = os.environ, progress: Progress = iter
    ) -> None:
        self._spaces = Spaces(root, progress)
        switch = environment.get("OPENSTATION_SEMANTIC", "")
        self._search = Search(self._spaces, by_meaning=switch.lower() in ("1", "true", "yes", "on"))

    def close(self) -> None:
        self._spaces.close()

    def file(self, space: str, draft: Draft, by: Provenance, *, key: str | None = None) -> Filed:
        """File a new note.

        A repeat with the same `key` takes effect once, and returns the same path.
        """
        with self._spaces.hold(space) as held:
            path = journal.receipt(held, key) or writing.file(held, draft, by, key)
            similar = held.ask(lambda index: duplicates.find(index, space, path, draft.body), catch_up=False)
        return Filed(path, tuple(hits(space, similar)))

    def update(
        self, space: str, path: str, changes: Changes, by: Provenance, *, key: str | None = None
    ) -> str:
        with self._spaces.hold(space) as held:
            return journal.receipt(held, key) or writing.update(held, path, changes, by, key)

    def search(
        self,
        space: str,
        query: str,
        *,
        reads: Sequence[str] = (),
        type: str | None = None,
        state: State | None = None,
        limit: int = 10,
    ) -> list[Hit]:
        """Return the best notes in `space` and `reads`. An empty query lists the newest."""
        if state not in (None, "open", "closed"):
            raise NoteError("A note's state is `open` or `closed`.")
        wanted = Filter(one_line(type or "", 100).casefold() or None, state)
        names = list(filter(self._spaces.exists, dict.fromkeys([space, *reads])))
        limit = min(max(limit, 0), 10**9)
        if query.strip():
            return self._search.best(space, names, query, wanted, limit)
        return self._search.newest(space, names, wanted, limit)

    def read(self, space: str, path: str, *, reads: Sequence[str] = ()) -> str:
        """Return the text of a note, by the path that a search of the same spaces gave."""
        others = [name for name in reads if name != space]
        owner = next((name for name in others if path.startswith(layout.prefix(space, name))), space)
        with self._spaces.hold(owner) as held:
            inside = writing.resolve(held, path.removeprefix(layout.prefix(space, owner)))
            if file := held.folder.read(inside, FILE_LIMIT):
                return decode_leniently(file.data)
        raise writing.not_found(path)

    def history(self, space: str, path: str) -> list[Version]:
        """Return a note's versions, oldest first. One that was deleted, but not forgotten, still has them."""
        with self._spaces.hold(space) as held:
            inside = writing.resolve(held, path)
            if versions := held.ask(lambda _: held.history.versions(inside)):  # After any new one is kept.
                return versions
        raise writing.not_found(path)

    def forget(self, space: str, path: str) -> str:
        """Remove a note, its history and what the station wrote about it. Returns its path."""
        with self._spaces.hold(space) as held:
            inside = writing.resolve(held, path)
            writing.forget(held, inside)
        return inside

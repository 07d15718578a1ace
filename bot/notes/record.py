"""The notes of every space in a workspace. Safe to use from many threads and processes at once."""

import posixpath
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from bot.notes import candidates, journal, layout, ranking, words, writing
from bot.notes.candidates import Filter, Found
from bot.notes.model import Changes, Draft, Filed, Hit, NoteError, Provenance, State, Version
from bot.notes.note import FILE_LIMIT, decode, one_line
from bot.notes.space import Progress, Space

_MOST_AWAKE = 32  # Each holds a database and an inotify queue, of which a user often gets only 128.
_CANDIDATES = 40


class Notes:
    """A `space` is a folder below `spaces/`, such as `eng` or `_private/slack-D123`. It need not exist."""

    def __init__(self, root: Path, *, progress: Progress = iter) -> None:
        self._root = root.absolute()
        self._progress = progress
        self._spaces: dict[str, Space] = {}
        self._awake: dict[Space, None] = {}  # The longest unused comes first.
        self._lock = threading.Lock()

    def close(self) -> None:
        with self._lock:
            spaces = list(self._spaces.values())
        for space in spaces:
            space.rest(wait=True)

    def file(self, space: str, draft: Draft, by: Provenance, *, key: str | None = None) -> Filed:
        """A repeat with the same `key` takes effect once, and returns the same path."""
        with self._hold(space) as held:
            path = journal.receipt(held, key) or writing.file(held, draft, by, key)
            return Filed(path, _similar(held, path, draft))

    def update(
        self, space: str, path: str, changes: Changes, by: Provenance, *, key: str | None = None
    ) -> str:
        with self._hold(space) as held:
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
        """The best notes in `space` and `reads`. An empty query lists the newest."""
        if state not in (None, "open", "closed"):
            raise NoteError("A note's state is `open` or `closed`.")
        wanted = Filter(one_line(type or "").casefold() or None, state)
        names = [name for name in dict.fromkeys([space, *reads]) if self._space(name).folder.root.is_dir()]
        limit = min(max(limit, 0), 10**9)
        if not query.strip():
            return self._newest(space, names, wanted, limit)
        terms = words.keywords(query[:4000])[:64]
        found = Found()
        for name in names:
            with self._hold(name) as held:
                count = limit + _CANDIDATES
                found += held.ask(
                    partial(candidates.find, space=name, terms=terms, wanted=wanted, count=count)
                )
        best = ranking.best_of_each_note(ranking.by_words(found))[:limit]
        return [_hit(space, one.candidate.space, one.candidate.note, one.score, one.snippet) for one in best]

    def read(self, space: str, path: str, *, reads: Sequence[str] = ()) -> str:
        """The text of a note, by the path that a search of the same spaces gave."""
        inside = path
        for name in reads:
            if path.startswith(prefix := f"{_seen_from(space, name)}/"):
                space, inside = name, path.removeprefix(prefix)
                break
        with self._hold(space) as held:
            if file := held.folder.read(writing.resolve(held, inside), FILE_LIMIT):
                return decode(file.data)
            raise writing.not_found(path)

    def history(self, space: str, path: str) -> list[Version]:
        """Oldest first. A note that was deleted, but not forgotten, still has one."""
        with self._hold(space) as held:
            found = writing.resolve(held, path)
            held.ask(lambda index: index.get(found))
            if versions := held.history.versions(found):
                return versions
            raise writing.not_found(path)

    def forget(self, space: str, path: str) -> str:
        with self._hold(space) as held:
            found = writing.resolve(held, path)
            writing.forget(held, found)
            return found

    def _newest(self, space: str, names: list[str], wanted: Filter, limit: int) -> list[Hit]:
        notes: list[tuple[str, sqlite3.Row]] = []
        for name in names:
            with self._hold(name) as held:
                notes += [
                    (name, note) for note in held.ask(partial(candidates.newest, wanted=wanted, count=limit))
                ]
        notes.sort(key=lambda found: (found[1]["written"], found[1]["modified"]), reverse=True)
        return [_hit(space, name, note, 0, note["summary"]) for name, note in notes[:limit]]

    def _space(self, name: str) -> Space:
        layout.check_space(name)
        with self._lock:
            if name not in self._spaces:
                self._spaces[name] = Space(self._root, name, self._progress)
            return self._spaces[name]

    @contextmanager
    def _hold(self, name: str) -> Iterator[Space]:
        space = self._space(name)
        try:
            with space.held():
                self._wake(space)
                journal.recover(space)
                yield space
        except NotADirectoryError as error:
            raise NoteError(
                "Notes cannot be saved here: okf or okf/issues is a link or a file. Make it a real folder."
            ) from error
        except (OSError, sqlite3.Error) as error:
            cause = error.strerror if isinstance(error, OSError) else error  # Without the host's paths.
            raise NoteError(f"The notes could not be read or saved: {cause}.") from error

    def _wake(self, space: Space) -> None:
        with self._lock:
            self._awake.pop(space, None)
            self._awake[space] = None
            for idle in list(self._awake)[:-_MOST_AWAKE]:
                if idle.rest(wait=False):
                    del self._awake[idle]


def _similar(space: Space, path: str, draft: Draft) -> tuple[Hit, ...]:
    terms = words.keywords(f"{draft.title}\n{draft.body[:1000]}")[:12]
    found = space.ask(lambda index: candidates.find(index, space.name, terms, Filter(), 8))
    return tuple(
        _hit(space.name, space.name, one.candidate.note, one.score, one.snippet)
        for one in ranking.best_of_each_note(ranking.by_words(found))[:8]
        if one.candidate.note["path"] != path and ranking.resembles(draft.title, draft.body, one.candidate)
    )[:3]


def _hit(searching: str, space: str, note: sqlite3.Row, score: float, snippet: str) -> Hit:
    path = note["path"] if space == searching else f"{_seen_from(searching, space)}/{note['path']}"
    return Hit(path, note["title"], round(score, 4), snippet, note["type"], note["state"])


def _seen_from(searching: str, space: str) -> str:
    return posixpath.relpath(f"/{space}", f"/{searching}")

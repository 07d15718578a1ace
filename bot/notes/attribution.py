"""Taking one person's stamps off a space's notes, its log and its history. What the notes say stays."""

import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from bot.notes.folder import Folder
from bot.notes.listings import escape, log_link
from bot.notes.note import FILE_LIMIT
from bot.notes.space import Space
from bot.notes.spaces import Spaces

ERASED = "erased"
_ENDS = r"(?=\\?[\"']|\\[rn]|,\s|\s*\}|\s*$)"  # A YAML scalar does, in a note or inside a version's JSON.


@dataclass(frozen=True)
class Traces:
    """The notes that one person wrote, and those that name them."""

    stamped: dict[str, str]  # The text of each note that bears their stamp, by its path in the workspace.
    mentions: list[str]  # Notes whose own words name them.


class Attribution:
    """Finds and erases one person's stamps in the notes."""

    def __init__(self, root: Path, accounts: Collection[str], names: Collection[str]) -> None:
        """Compile the patterns that find one person in the notes.

        `accounts` are as in `Provenance.speaker`, and `names` are what the person was called.
        """
        self._root = root
        account, name, logged = _any_of(accounts), _any_of(names), _any_of([escape(each) for each in names])
        self._stamp = re.compile(rf"(?<=human:){account}{_ENDS}|(?<=\"by\": \"){account}(?=\")", re.MULTILINE)
        self._label = re.compile(rf"(?<=Message from ){name}{_ENDS}", re.MULTILINE)
        self._log_line = re.compile(rf"(?<=, by ){logged}(?=( through .*)? at \d\d:\d\d:\d\d UTC\.)")
        self._mention = re.compile(rf"(?<!\w)(?:{account}|{name})(?!\w)", re.IGNORECASE)

    def trace(self, *, erase: bool = False) -> Traces:
        """Return the person's traces in every space. With `erase`, also erase their attribution."""
        traces = Traces({}, [])
        with closing(Spaces(self._root, iter)) as spaces:
            for name in every_space(self._root):
                with spaces.hold(name) as space:
                    self._trace(space, traces, erase=erase)
        return traces

    def _trace(self, space: Space, traces: Traces, *, erase: bool) -> None:
        stamped = {}
        for path, _ in list(space.folder.walk("", lambda *_: None)):
            text, shown = _read(space.folder, path), f"spaces/{space.name}/{path}"
            if self._stamp.search(text):
                stamped[path] = traces.stamped[shown] = text
            if self._mention.search(self._without_stamps(text)):
                traces.mentions.append(shown)
        if erase:
            self._erase(space, stamped)

    def _erase(self, space: Space, stamped: dict[str, str]) -> None:
        """Erase the person's attribution from a space's logs, history and notes.

        The notes go last, since their stamps are how an interrupted erasure finds the rest.
        """
        links = re.compile(rf"\]\({_any_of([log_link(path) for path in stamped])}\)")
        for log in (space.folder.root / "okf").rglob("log*.md"):
            path = log.relative_to(space.folder.root).as_posix()
            text = _read(space.folder, path)
            lines = (
                self._log_line.sub(ERASED, line) if links.search(line) else line for line in text.split("\n")
            )
            _rewrite(space.folder, path, text, "\n".join(lines))
        history = Folder(space.state / "history")
        for file in history.root.glob("*.jsonl"):
            text = file.read_text(errors="surrogateescape")
            _rewrite(history, file.name, text, self._without_stamps(text))
        for path, text in stamped.items():
            _rewrite(space.folder, path, text, self._without_stamps(text))
        space.purge()

    def _without_stamps(self, text: str) -> str:
        # A namesake's notes bear the same label, but not the same stamp.
        return self._label.sub(ERASED, self._stamp.sub(ERASED, text)) if self._stamp.search(text) else text


def every_space(root: Path) -> Iterator[str]:
    for folder in sorted([*(root / "spaces").glob("*"), *(root / "spaces/_private").glob("*")]):
        if folder.is_dir() and folder.name != "_private" and not folder.name.startswith("."):
            yield folder.relative_to(root / "spaces").as_posix()


def remove_space(root: Path, name: str) -> None:
    """Remove a space's folder, its history and its index."""
    for parent in ("spaces", ".openstation/state/notes", ".openstation/state/notes-index"):
        folder = root / parent / name
        if folder.is_symlink():
            folder.unlink()
        elif folder.exists():
            shutil.rmtree(folder)


def _any_of(words: Collection[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, filter(None, words))) or '(?!)'})"


def _read(folder: Folder, path: str) -> str:
    file = folder.read(path, FILE_LIMIT)
    return file.data.decode(errors="surrogateescape") if file and file.whole else ""


def _rewrite(folder: Folder, path: str, before: str, after: str) -> None:
    if after != before:
        folder.write(path, after.encode(errors="surrogateescape"))

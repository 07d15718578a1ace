"""Making a backup, while the station serves."""

import errno
import os
import stat
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import URL

from bot.app.backup.archive import DATABASE, NOTES, TREES, Writer, is_backup, space_folders, writing
from bot.domain.clock import now
from bot.domain.errors import StationError
from bot.notes.layout import BUNDLE
from bot.notes.space import Space
from bot.store.copying import copy_to_file, file_url
from bot.workspace.model import SPACES, STATE

_NOT_TO_BE_HAD = (errno.ELOOP, errno.ENXIO, errno.EOPNOTSUPP, errno.EACCES)  # A link, a socket, or locked.
_DEEPEST = 64


@dataclass
class Saved:
    file: Path
    files: int = 0
    left_out: list[str] = field(default_factory=list)


def back_up(root: Path, url: URL, to: Path | None) -> Saved:
    (root / STATE).mkdir(mode=0o700, parents=True, exist_ok=True)
    saved = Saved(_destination(root, to))
    with (
        tempfile.TemporaryDirectory(prefix="backup-", dir=root / STATE) as folder,
        writing(saved.file, scratch := Path(folder)) as archive,
    ):
        if url.get_backend_name() == "sqlite" and not Path(str(url.database)).exists():
            url = file_url(scratch / "never-started.db")
        # The database goes first: a note that it does not know of is harmless, and the reverse is not.
        copy_to_file(url, scratch / DATABASE)
        with (scratch / DATABASE).open("rb") as database:
            archive.add_file(DATABASE, database)
        _Walk(archive, saved.left_out).add_spaces(root)
    saved.files = archive.files - 1
    return saved


def _destination(root: Path, to: Path | None) -> Path:
    if not to:
        (to := root / STATE / "backups").mkdir(mode=0o700, exist_ok=True)
    file = (to / f"openstation-{now():%Y%m%d-%H%M%S}.tar.gz" if to.is_dir() else to).resolve()
    if any(file.is_relative_to(each.resolve()) for each in (root / SPACES, *space_folders(root / SPACES))):
        raise StationError(f"An agent could read every space in {file}. Choose a place outside {SPACES}/.")
    if file.exists() and not (file.is_file() and (not file.stat().st_size or is_backup(file))):
        raise StationError(f"{file} exists, and is not a backup. Choose another name.")
    if not file.parent.is_dir():
        raise StationError(f"There is no folder {file.parent}. Make it, or choose another place.")
    return file


@dataclass
class _Walk:
    """Opens one name at a time and follows no link, since an agent may be rearranging its space meanwhile."""

    archive: Writer
    left_out: list[str]

    def add_spaces(self, root: Path) -> None:
        spaces = root / SPACES
        if spaces.is_dir():
            self._add_from(spaces, SPACES, lambda entry: not (spaces / entry).is_dir())
        for folder in space_folders(spaces):
            name = folder.relative_to(spaces).as_posix()
            with Space(root, name, iter).held():  # So that notes and their history agree.
                self._add_from(root / TREES[NOTES] / name, f"{NOTES}/{name}", lambda entry: entry != "lock")
                self._add_from(folder, f"{SPACES}/{name}", lambda entry: entry == BUNDLE)
            self.archive.add_folder(f"{SPACES}/{name}")
            self._add_from(folder, f"{SPACES}/{name}", lambda entry: entry != BUNDLE)

    def _add_from(self, folder: Path, name: str, wanted: Callable[[str], bool]) -> None:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for entry in filter(wanted, _names(descriptor)):
                self._add(descriptor, entry, f"{name}/{entry}")
        finally:
            os.close(descriptor)

    def _add(self, parent: int, entry: str, name: str) -> None:
        try:
            descriptor = os.open(entry, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
        except OSError as error:
            if error.errno in _NOT_TO_BE_HAD:
                self.left_out.append(name)
            elif error.errno != errno.ENOENT:
                raise
            return
        try:
            mode = os.fstat(descriptor).st_mode
            if stat.S_ISDIR(mode) and name.count("/") < _DEEPEST:
                self.archive.add_folder(name)
                for inner in _names(descriptor):
                    self._add(descriptor, inner, f"{name}/{inner}")
            elif stat.S_ISREG(mode) and not _holds_secrets(entry):
                with os.fdopen(descriptor, "rb", closefd=False) as file:
                    self.archive.add_file(name, file)
            else:
                self.left_out.append(name)
        finally:
            os.close(descriptor)


def _names(folder: int) -> list[str]:
    return sorted(entry.name for entry in os.scandir(folder))


def _holds_secrets(name: str) -> bool:
    return name == ".env" or (name.startswith(".env.") and name != ".env.example")

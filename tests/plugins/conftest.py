import sys

import pytest

from tests.plugins.site import MANUAL, Site
from tests.station.conftest import claude  # noqa: F401
from tests.workspace.folder import MANIFEST, PEOPLE, Folder


@pytest.fixture
def site(tmp_path, monkeypatch):
    site = Site(tmp_path / "site")
    monkeypatch.syspath_prepend(site.folder)
    yield site
    for module in site.folder.glob("*.py"):
        sys.modules.pop(module.stem, None)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "workspace")


@pytest.fixture
def board(site, folder, tmp_path):
    """The manual's plugin, installed and named by the manual's manifest. Returns the board's file."""
    site.add_board()
    file = tmp_path / "board.jsonl"
    file.touch()
    folder.write(MANIFEST, MANUAL[MANIFEST].replace("/tmp/board.jsonl", str(file)))
    folder.write(PEOPLE, "people:\n  ada: {board: ada7, roles: [admin]}\n")
    return file

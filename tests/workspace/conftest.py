import pytest

from tests.workspace.folder import Folder


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "station")

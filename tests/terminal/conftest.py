import pytest

from bot.authoring.init import init_workspace
from tests.station.conftest import claude  # noqa: F401


@pytest.fixture
def root(tmp_path):
    init_workspace(tmp_path / "workspace")
    return tmp_path / "workspace"

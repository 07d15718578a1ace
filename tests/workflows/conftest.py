import pytest

from tests.station.conftest import claude, platform, station
from tests.store.databases import database
from tests.support import need
from tests.workflows.crew import Crew

__all__ = ["claude", "database", "platform", "station"]


@pytest.fixture
def crew(station):
    need("bwrap", "socat")
    return Crew(station)

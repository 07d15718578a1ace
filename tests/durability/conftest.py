import pytest

from tests.durability.cluster import cluster_in
from tests.station.conftest import claude, platform, station
from tests.store.databases import database

__all__ = ["claude", "database", "platform", "station"]


@pytest.fixture
async def cluster(tmp_path, claude, database):
    async with cluster_in(tmp_path, claude, database) as cluster:
        yield cluster

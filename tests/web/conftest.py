import pytest

from tests.station.conftest import claude, platform, station
from tests.store.databases import database
from tests.web.site import TOKEN, site_of

__all__ = ["claude", "database", "platform", "station"]


@pytest.fixture
async def site(station):
    station.environ["OPENSTATION_WEB_TOKEN"] = TOKEN
    async with site_of(await station.start()) as site:
        yield site

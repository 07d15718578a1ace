import pytest

from tests.slack.rig import Rig
from tests.standins.slack import SlackStandIn


@pytest.fixture
async def slack():
    async with SlackStandIn() as standin:
        yield standin
        assert standin.violations == []


@pytest.fixture
async def rig(slack):
    """Not yet signed in, for a test that first changes Slack."""
    rig = Rig(slack)
    yield rig
    await rig.stop()


@pytest.fixture
async def bot(rig):
    return await rig.start()

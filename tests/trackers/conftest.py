import pytest

from bot.engine.scripted import ScriptedModel
from tests.standins.github import GitHubStandIn
from tests.standins.linear import LinearStandIn
from tests.trackers.rig import TrackerStation, listening_to


@pytest.fixture(params=[GitHubStandIn, LinearStandIn], ids=["github", "linear"])
async def tracker(request):
    async with request.param() as tracker:
        yield tracker


@pytest.fixture
async def bot(tracker):
    async with listening_to(tracker) as listener:
        yield listener


@pytest.fixture
async def station(tmp_path, tracker):
    async with ScriptedModel() as claude:
        yield (station := TrackerStation(tmp_path / "workspace", tracker, claude))
        await station.close()
    assert tracker.violations == []

import pytest

from tests.connect.rig import Rig
from tests.standins.discord import DiscordStandIn
from tests.standins.slack import SlackStandIn


@pytest.fixture
def platform():
    return "slack"


@pytest.fixture
async def rig(tmp_path, platform):
    async with {"slack": SlackStandIn, "discord": DiscordStandIn}[platform]() as chat:
        yield Rig(tmp_path / "workspace", chat)
        assert chat.violations == []

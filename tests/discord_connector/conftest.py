import pytest

from tests.discord_connector.harness import Bot
from tests.standins.discord import DiscordStandIn


@pytest.fixture
async def chat():
    async with DiscordStandIn() as chat:
        chat.add_user("maya")
        chat.add_user("sam")
        yield chat
    assert chat.violations == []


@pytest.fixture
def eng(chat):
    return chat.add_channel("eng")


@pytest.fixture
async def bot(chat, eng):
    """A connector that is listening."""
    async with Bot(chat) as bot:
        await bot.listen()
        yield bot

"""A station on Slack and Discord at once, with as many workers as a test wants."""

from contextlib import asynccontextmanager

from tests.standins.discord import DiscordStandIn
from tests.standins.slack import SlackStandIn
from tests.station.harness import Station
from tests.support import REPOSITORY, until


class Cluster(Station):
    """The team's methods speak on Slack. They have accounts on `discord` too, and an `eng` there."""

    def __init__(self, root, slack, discord, claude, database):
        super().__init__(root, slack, claude, database)
        self.discord, self.chats = discord, [slack, discord]
        self.eng = {"slack": self.channels["eng"], "discord": discord.add_channel("eng")}
        self.environ |= discord.env | {"PYTHONPATH": str(REPOSITORY)}  # This copy, whichever is installed.
        self.manifest["discord"] = dict(discord.settings)
        self.manifest["channels"]["eng"]["discord"] = self.eng["discord"]
        self.manifest["channels"]["dms"]["discord"] = "dm"
        for name, person in self.people.items():
            person["discord"] = discord.add_user(name)

    async def spawn_several(self, count):
        """All at once, so that they race to set the database up."""
        processes = [await self.spawn(wait=False) for _ in range(count)]
        await until(
            lambda: all(
                each.returncode is not None or each.log.read_text().count("answers as") == len(self.chats)
                for each in processes
            ),
            seconds=120,
        )
        assert [each.log.read_text() for each in processes if each.returncode is not None] == []
        return processes


@asynccontextmanager
async def cluster_in(folder, claude, database):
    async with SlackStandIn() as slack, DiscordStandIn() as discord:
        cluster = Cluster(folder / "workspace", slack, discord, claude, database)
        try:
            yield cluster
        finally:
            await cluster.close()
        assert slack.violations == discord.violations == []

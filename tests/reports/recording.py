"""A workspace in which a real station has recorded one morning."""

import asyncio
import os
from unittest.mock import patch

from typer.testing import CliRunner

from bot.cli.main import application
from bot.engine.scripted import ScriptedModel
from tests.standins.slack import SlackStandIn
from tests.station.harness import Station
from tests.support import clean_env


def record(folder, play):
    """Returns the workspace. `play` is given the running station."""

    async def run():
        async with ScriptedModel() as claude, SlackStandIn() as chat:
            station = Station(folder / "workspace", chat, claude)
            try:
                await play(await station.start())
            finally:
                await station.close()
            return station.root

    with patch.dict(os.environ, clean_env(folder / "home"), clear=True):
        return asyncio.run(run())


def command(root, *words):
    return CliRunner().invoke(application(), ["-w", str(root), *words], catch_exceptions=False)

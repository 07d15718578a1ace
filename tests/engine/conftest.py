import pytest

from bot.engine.scripted import ScriptedModel
from tests.engine.rig import Rig


@pytest.fixture
async def model():
    async with ScriptedModel() as model:
        yield model


@pytest.fixture
async def rig(tmp_path, model):
    rig = Rig(tmp_path.resolve(), model)
    yield rig
    for engine in rig.engines:
        await engine.close()

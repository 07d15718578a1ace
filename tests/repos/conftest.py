import os

import pytest

from bot.engine.scripted import ScriptedModel
from bot.repos import Checkout, Mirror, Remote
from tests.standins.github import GitHubStandIn
from tests.support import need


@pytest.fixture
async def github(tmp_path):
    need("git")
    async with GitHubStandIn(tmp_path / "github") as github:
        yield github
    assert github.violations == []


@pytest.fixture
def origin(github):
    """The repository as GitHub has it."""
    return github.hosting.add("acme/api", {"README.md": "An API.\n", "run": "#!/bin/sh\n"})


@pytest.fixture
def remote(github, origin):
    return Remote(f"{github.url}/git/acme/api.git", "main", github.token)


@pytest.fixture
def root(tmp_path):
    return tmp_path / "workspace"


@pytest.fixture
def checkout(root):
    return Checkout(Mirror(root, "eng", "acme/api", os.environ), "task1")


@pytest.fixture
async def tree(checkout, remote):
    await checkout.provide(remote)
    return checkout.mirror.space / checkout.path


@pytest.fixture
async def claude():
    async with ScriptedModel() as model:
        yield model

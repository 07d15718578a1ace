from contextlib import closing

import pytest

from bot.store.schema import open_database
from tests.store.databases import database

__all__ = ["database"]


@pytest.fixture
def environ(database):
    return {"OPENSTATION_DATABASE_URL": database} if database else {}


@pytest.fixture
def db(tmp_path, environ):
    with closing(open_database(tmp_path, environ)) as db:
        yield db

"""Fixtures that run a test on either database."""

import atexit
import sqlite3
import tempfile
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path

import psycopg
import pytest
from dbos import DBOS

from bot.store.connection import VARIABLE, database_url
from bot.store.schema import open_database
from tests.standins.postgres import Postgres

on_both_databases = pytest.mark.parametrize("database", ["sqlite", "postgres"], indirect=True)
on_postgres = pytest.mark.parametrize("database", ["postgres"], indirect=True)

_untouched = set()  # The fixture's databases that `start_from_blank` has not seen yet.


@cache
def postgres():
    """One server for each process of the test run, started when it is first needed."""
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(Postgres())


@cache
def _blank():
    with tempfile.TemporaryDirectory() as root:
        open_database(Path(root), {}).close()
        url = database_url(Path(root), {})
        DBOS.migrate(str(url))
        with closing(sqlite3.connect(url.database)) as connection:
            connection.execute("PRAGMA journal_mode = DELETE")
            return connection.serialize()


@cache
def _blank_on_postgres():
    url = postgres().new_database()
    open_database(Path(), {VARIABLE: url}).close()
    DBOS.migrate(url)
    return url


def start_from_blank(root, url=None):
    """Give a new workspace a database with its tables, which is quicker than making them again."""
    file = Path(database_url(root, {}).database)
    if url in _untouched:
        _untouched.remove(url)
        with psycopg.connect(url) as connection:
            has_tables = connection.execute("SELECT 1 FROM pg_stat_user_tables").fetchone()
        if not has_tables:
            postgres().copy(_blank_on_postgres(), url)
    elif not (url or file.exists()):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.touch(mode=0o600)
        file.write_bytes(_blank())


@pytest.fixture
def database(request):
    """The URL of an empty database, or None for SQLite in the workspace."""
    if getattr(request, "param", None) == "postgres":
        _untouched.add(url := postgres().new_database())
        return url
    return None

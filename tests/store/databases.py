"""Fixtures that run a test on either database."""

import atexit
from contextlib import ExitStack
from functools import cache

import pytest

from tests.standins.postgres import Postgres

on_both_databases = pytest.mark.parametrize("database", ["sqlite", "postgres"], indirect=True)
on_postgres = pytest.mark.parametrize("database", ["postgres"], indirect=True)


@cache
def postgres():
    """One server for each process of the test run, started when it is first needed."""
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(Postgres())


@pytest.fixture
def database(request):
    """The URL of an empty database, or None for SQLite in the workspace."""
    return postgres().new_database() if getattr(request, "param", None) == "postgres" else None

import gc
import os

import pytest
from hypothesis import HealthCheck, settings
from sqlalchemy import Engine, event
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.util import LRUCache

from bot.engine import pool
from tests import syncing

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")
syncing.turn_off()

KEPT = ("PATH", "LANG", "CI", "PYTEST_", "HF_", "SSL_CERT_", "OPENSTATION_TEST_")


@pytest.fixture(autouse=True)
def cleared_environment(monkeypatch, tmp_path_factory):
    """No test can reach a real model or platform with the developer's keys, or touch their home."""
    for name in list(os.environ):
        if not name.startswith(KEPT):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture(autouse=True)
def no_spares(monkeypatch):
    """A spare engine process costs half a second, and most tests end before they could use one."""
    monkeypatch.setattr(pool, "LULL_SECONDS", 3600)


@pytest.fixture(autouse=True, scope="session")
def sql_is_compiled_once():
    """Each test has new engines, and compiling the same SQL for each would be a tenth of the run."""
    compiled = LRUCache(5_000)
    event.listen(Engine, "engine_connect", lambda to: to.execution_options(compiled_cache=compiled))
    # The dialect is part of the cache's key.
    DefaultDialect.__eq__ = lambda one, other: type(one) is type(other)
    DefaultDialect.__hash__ = lambda dialect: hash(type(dialect))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Whatever starts Claude Code or PostgreSQL is slow, but for the quick tier's few `smoke` tests."""
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        is_slow = {"claude", "model"} & set(item.fixturenames) or "postgres" in map(str, parameters)
        if is_slow and not item.get_closest_marker("smoke"):
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    """As `serve` does. Searching every imported module for garbage would be a tenth of the run."""
    gc.freeze()
    gc.set_threshold(5_000)

import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

KEPT = ("PATH", "LANG", "CI", "PYTEST_", "HF_", "SSL_CERT_", "OPENSTATION_TEST_")


@pytest.fixture(autouse=True)
def cleared_environment(monkeypatch, tmp_path_factory):
    """No test can reach a real model or platform with the developer's keys, or touch their home."""
    for name in list(os.environ):
        if not name.startswith(KEPT):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))

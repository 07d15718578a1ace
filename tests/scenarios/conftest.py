import pytest

from tests.scenarios.company import Company


@pytest.fixture
def company(tmp_path):
    return Company(tmp_path / "company")

import pytest

from tests.policy.company import company


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return company(tmp_path_factory.mktemp("company"))

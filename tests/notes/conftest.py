import pytest

from tests.notes.support import Record


@pytest.fixture
def record(tmp_path):
    record = Record(tmp_path)
    yield record
    record.notes.close()

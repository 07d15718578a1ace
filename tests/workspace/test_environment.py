import os

import pytest

from bot.domain.errors import StationError
from bot.workspace import read_environment


def test_the_real_environment_wins_then_the_named_file_then_dot_env(folder, monkeypatch):
    folder.write(".env", "A=shared\nB=shared\nC=shared\nD=shared\n")
    named = folder.write(".env.second", "A=named\nB=named\nD=\n")
    monkeypatch.setenv("A", "real")
    found = read_environment(folder.root, named)
    assert [found.get(name) for name in "ABCD"] == ["real", "named", "shared", None]
    assert "B" not in os.environ


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_values_come_out_as_they_were_typed(folder, encoding):
    folder.write(".env", 'A=pa$$${HOME}\r\n# note\r\nexport B = "two words" # why\r\n'.encode(encoding))
    found = read_environment(folder.root)
    assert (found["A"], found["B"]) == ("pa$$${HOME}", "two words")


def test_the_example_file_sets_nothing(folder):
    assert read_environment(folder.root, folder.root / ".env.example") == dict(os.environ)


def test_a_named_file_must_exist(tmp_path):
    with pytest.raises(StationError, match="second"):
        read_environment(tmp_path, tmp_path / "second")


@pytest.mark.parametrize("line", ['B="hunter2', "B: hunter2", "B=“hunter2”"])
def test_a_broken_line_is_pointed_at_but_never_shown(folder, line):
    folder.write(".env", f"A=1\n\n{line}\n")
    with pytest.raises(StationError, match=r"\.env:3: ") as refusal:
        read_environment(folder.root)
    assert "hunter2" not in str(refusal.value)

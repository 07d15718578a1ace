"""Files are replaced whole, and reached through no link."""

import os

import pytest

from bot.domain.atomic import replacing
from bot.domain.nofollow import open_folder
from bot.notes.folder import Folder


def test_a_file_stays_as_it_was_until_the_block_ends_and_if_it_fails(tmp_path):
    path = tmp_path / "a"
    path.write_text("old")
    with pytest.raises(ZeroDivisionError), replacing(path) as file:
        file.write(b"half")
        raise ZeroDivisionError
    with replacing(path, mode=0o600) as file:
        file.write(b"new")
        file.flush()
        assert path.read_text() == "old"

    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)
    assert list(tmp_path.iterdir()) == [path]


def test_a_link_in_place_of_the_file_or_its_draft_is_not_written_through(tmp_path):
    (tmp_path / "secret").write_text("kept")
    for name in ("a", "draft"):
        (tmp_path / name).symlink_to("secret")

    with replacing(tmp_path / "a", draft="draft") as file:
        file.write(b"new")

    assert [(tmp_path / name).read_text() for name in ("a", "secret")] == ["new", "kept"]


@pytest.mark.parametrize("path", ["key", "door/secret", "../secret", "inner/../../secret", "fifo", "inner"])
def test_only_a_regular_file_inside_the_folder_is_read(tmp_path, path):
    space = tmp_path / "space"
    (space / "inner").mkdir(parents=True)
    (space / "inner/plain").write_text("ours")
    (tmp_path / "secret").write_text("theirs")
    (space / "key").symlink_to("../secret")
    (space / "door").symlink_to("..")
    os.mkfifo(space / "fifo")

    with open_folder(space) as folder:
        assert folder.text("inner/plain", 100) == "ours"
        with pytest.raises(OSError):
            folder.text(path, 100)
    assert Folder(space).read(path, 100) is None

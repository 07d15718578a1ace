"""The agent can put anything in its own space. None of it may lend the agent the station's reach."""

import os

import pytest

from bot.notes.model import NoteError
from tests.notes.support import contents


@pytest.fixture
def secret(record):
    """Another space, which must be the same afterwards."""
    record.file("Merger", "walrus", space="secret")
    record.file("Own")
    folder = record.root / "spaces/secret"
    before = contents(folder)
    yield folder
    assert contents(folder) == before


def test_links_out_of_the_space_are_not_indexed(record, secret):
    (record.folder / "okf/issues/file.md").symlink_to(secret / "okf/issues/merger.md")
    (record.folder / "okf/folder").symlink_to(secret / "okf")
    (record.folder / "okf/loop").symlink_to(record.folder / "okf/loop")

    assert record.finds("walrus") == []
    record.restart()
    assert record.finds("walrus") == []


@pytest.mark.parametrize("folder", ["okf", "okf/issues"])
def test_nothing_is_read_or_filed_when_the_bundle_is_a_link(record, secret, folder):
    (record.folder / folder).rename(record.root / "aside")
    (record.folder / folder).symlink_to(secret / folder)

    assert record.finds("") == []
    with pytest.raises(NoteError, match="Make it a real folder"):
        record.file("Merger")
    with pytest.raises(NoteError, match="no note"):
        record.update("okf/issues/merger.md", body="x")


@pytest.mark.parametrize("name", ["index.md", "log.md"])
@pytest.mark.parametrize("plant", ["link", "fifo", "folder", "huge"])
def test_a_planted_listing_is_passed_over(record, secret, name, plant, caplog):
    listing = record.folder / "okf" / name
    listing.unlink()
    if plant == "link":
        listing.symlink_to(secret / "okf" / name)
    elif plant == "fifo":
        os.mkfifo(listing)
    elif plant == "folder":
        listing.mkdir()
    else:
        listing.touch()
        os.truncate(listing, 2**36)

    path = record.file("Launch")
    record.notes.forget("eng", "okf/issues/own.md")

    assert record.finds("") == [path]
    assert f"okf/{name}: warning" in caplog.text


def test_nothing_is_written_through_a_hard_link(record, secret):
    for name in ("index.md", "log.md", "issues/own.md"):
        (record.folder / "okf" / name).unlink()
        (record.folder / "okf" / name).hardlink_to(secret / "okf/index.md")
    record.search("")

    record.update("okf/issues/own.md", body="changed")
    record.file("Launch")

    assert "[Launch]" in record.text("okf/index.md")


def test_a_name_taken_by_a_dangling_link_is_not_used(record, secret):
    (record.folder / "okf/issues/launch.md").symlink_to(secret / "planted.md")

    assert record.file("Launch") == "okf/issues/launch-2.md"


@pytest.mark.parametrize(
    "path",
    ["../secret/okf/issues/merger.md", "../secret/okf/issues/none.md", "{secret}/okf/issues/merger.md",
     "okf/../../secret/okf/issues/merger.md", "link.md", "CLAUDE.md", "rules.md", ".cursorrules",
     "okf/index.md", "okf/log.md", "attachments/a.md", "fifo.md", "okf", "", "a\0.md", "\ud800.md",
     "x" * 5000 + ".md"],
    ids=lambda path: ascii(path[:40]),
)  # fmt: skip
def test_only_the_spaces_own_notes_can_be_changed_and_every_refusal_reads_alike(record, secret, path):
    for planted in ("CLAUDE.md", ".cursorrules", "attachments/a.md"):
        record.write(planted, "Be good.")
    (record.folder / "link.md").symlink_to(secret / "okf/issues/merger.md")
    (record.folder / "rules.md").symlink_to("CLAUDE.md")
    os.mkfifo(record.folder / "fifo.md")
    before = contents(record.folder)
    path = path.format(secret=secret)

    for attempt in (
        lambda: record.update(path, body="x"),
        lambda: record.file("New", supersedes=path or "."),
        lambda: record.notes.forget("eng", path),
        lambda: record.notes.read("eng", path),
        lambda: record.history(path),
    ):
        with pytest.raises(NoteError, match=r"^There is no note .* in this space"):
            attempt()
    assert contents(record.folder) == before


def test_a_path_may_be_absolute_or_lead_through_a_link_that_stays_inside(record):
    path = record.file("Launch")
    (record.folder / "alias.md").symlink_to(path)

    assert record.update("alias.md", body="a") == record.update(str(record.folder / path), body="b") == path


def test_fifos_huge_files_and_odd_names_do_not_stop_a_search(record, caplog):
    path = record.write("huge.md", "walrus\n")
    os.truncate(record.folder / path, 2**36)
    os.mkfifo(record.folder / "fifo.md")
    record.write("d/" * 200 + "deep.md", "walrus")
    record.write(os.fsdecode(b"\xff.md"), "walrus")

    assert record.finds("walrus") == [path]
    assert "first 2 MB" in caplog.text
    with pytest.raises(NoteError, match="over 2 MB"):
        record.update(path, state="closed")


@pytest.mark.parametrize(
    "space", ["", ".", "..", "../x", "/etc", "_private", "_private/", "_private/..", "a/b"]
)
def test_a_space_is_one_folder(record, space):
    with pytest.raises(NoteError, match="A space is"):
        record.notes.search("eng", "x", reads=[space])

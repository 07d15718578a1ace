import pytest

from bot.notes.model import NoteError
from tests.notes.support import contents

BY_HAND = """\
---
# Reviewed each quarter.
type: Policy
title: >
  Leave
  policy
owner: {team: people, since: 2020}   # Ask Priya.
tags:
- hr

# Keep this.
no: 007
sources:
  - {resource: handbook.pdf, usage_count: 5}
---
Twenty days.
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_update_leaves_the_rest_of_the_file_as_it_was_typed(record, newline):
    path = record.write("okf/leave.md", BY_HAND.replace("\n", newline))

    record.update(path, title="Holidays", tags=("people",), state="closed")

    text = record.text(path)
    assert text.count(newline) == text.count("\n")
    for kept in ["# Reviewed each quarter.", "owner: {team: people, since: 2020}   # Ask Priya.", "no: 007"]:
        assert kept + newline in text
    record.write(path, text.replace(newline, "\n"))
    fields = record.fields(path)
    assert (fields["title"], fields["tags"], fields["state"]) == ("Holidays", ["people"], "closed")
    assert fields["sources"][0] == {"resource": "handbook.pdf", "usage_count": 5}
    assert fields["sources"][1]["author"] == "human:slack:U2"
    assert "# Keep this." in text
    assert text.endswith(f"---{newline}Twenty days.{newline}")


@pytest.mark.parametrize(
    "text",
    ["Just text.\n", "---\ntitle: a: b\nowner: priya\n---\nJust text.\n", "---\n---\nJust text.\n"],
)
def test_a_note_with_no_or_broken_frontmatter_can_be_corrected(record, text):
    path = record.write("okf/plain.md", text)

    record.update(path, title="Mended")

    assert (record.fields(path)["type"], record.fields(path)["title"]) == ("note", "Mended")
    assert record.text(path).endswith("Just text.\n")


def test_frontmatter_that_an_edit_would_break_is_left_alone(record):
    text = "---\ntitle: &name Leave\nalias: *name\n---\n"
    path = record.write("okf/leave.md", text)

    with pytest.raises(NoteError, match="Edit the file itself"):
        record.update(path, title="Holidays")
    assert record.text(path) == text


def test_superseding_links_both_ways_and_search_gives_only_the_latest(record):
    first = record.file("We use MySQL", type="decision")
    second = record.file("We use Postgres", type="decision", supersedes=first)
    third = record.file("One embedded database", "It is SQLite.", type="decision")
    record.update(third, supersedes=second)

    assert record.fields(second)["supersedes"] == first
    assert (record.fields(first)["superseded_by"], record.fields(first)["status"]) == (second, "deprecated")
    assert [(hit.path, hit.snippet) for hit in record.search("mysql")] == [(third, "It is SQLite.")]
    assert record.finds("mysql", state="open") == record.finds("use") == record.finds("") == [third]
    assert record.finds("mysql", state="closed") == []


def test_a_note_returns_when_its_successor_is_deleted(record):
    old = record.file("We use MySQL")
    (record.folder / record.file("We use Postgres", supersedes=old)).unlink()

    assert record.finds("mysql") == [old]


@pytest.mark.parametrize(
    "link", ["old.md", "./old.md", "/issues/old.md", "okf/issues/old.md", "issues/old.md"]
)
def test_a_link_written_by_hand_on_one_side_is_enough(record, link):
    record.write("okf/issues/old.md", "walrus")
    new = record.write("okf/issues/new.md", f"---\nsupersedes: [{link}]\n---\nseal")

    assert record.finds("walrus") == [new]


def test_a_circle_of_links_hides_nothing(record):
    one = record.write("okf/a.md", "---\nsupersedes: b.md\n---\nwalrus")
    other = record.write("okf/b.md", "---\nsupersedes: a.md\n---\nwalrus")

    assert sorted(record.finds("walrus")) == sorted(record.finds("")) == [one, other]


def test_superseding_cannot_fork_or_loop(record):
    old = record.file("Old")
    new = record.file("New", supersedes=old)

    with pytest.raises(NoteError, match=f"already superseded. Read {new}"):
        record.file("Rival", supersedes=old)
    for path, other in [(old, new), (new, new)]:
        with pytest.raises(NoteError, match="cannot supersede itself"):
            record.update(path, supersedes=other)


def test_history_keeps_every_version_whoever_wrote_it(record):
    path = record.file("Launch", "Friday")
    record.write(path, record.text(path).replace("Friday", "Saturday"))
    record.update(path, body="Monday")
    (record.folder / path).unlink()

    assert [(version.by, version.text.split()[-1]) for version in record.history(path)] == [
        ("maya", "Friday"),
        (None, "Saturday"),
        ("slack:U2", "Monday"),
    ]
    assert record.file("Launch", "Another") != path


def test_history_and_forgetting_follow_a_note_that_is_moved(record):
    path = record.file("Launch", "Friday")
    record.update(path, body="Monday")

    (record.folder / path).rename(record.folder / "okf/moved.md")

    assert len(record.history("okf/moved.md")) == 2
    record.notes.forget("eng", "okf/moved.md")
    assert not [file for file, data in contents(record.root).items() if b"aunch" in data]


def test_forgetting_leaves_no_trace_in_any_file(record):
    before = record.file("First plan")
    path = record.file("Xylophone salary", "It is quetzal.", supersedes=before, key="k")
    record.update(path, title="Zanzibar pay")
    after = record.file("Last plan", supersedes=path)

    record.notes.forget("eng", path)

    for file, data in contents(record.root).items():
        assert not [word for word in (b"ylophon", b"quetzal", b"anzibar") if word in data], file
    assert record.finds("first") == [after]
    assert "[Last plan]" in record.text("okf/log.md")
    with pytest.raises(NoteError, match="no note"):
        record.history(path)
    with pytest.raises(NoteError, match="forgotten"):
        record.file("Xylophone salary", "It is quetzal.", key="k")


def test_forgetting_a_successor_brings_its_predecessor_back_as_it_was(record):
    old = record.file("We use MySQL", type="decision")
    fields = record.fields(old)

    record.notes.forget("eng", record.file("We use Postgres", supersedes=old))

    assert record.finds("mysql") == [old]
    assert record.fields(old) == fields

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.notes import candidates
from bot.notes.model import NoteError
from tests.notes.support import SAM


@pytest.mark.parametrize(
    ("written", "asked"),
    [
        ("deployed the services", "deploying a service"),
        ("we chose it", "what did we choose?"),
        ("Café Zürich", "cafe zurich"),
        ("Lodz strasse", "ŁÓDŹ Straße"),
        ("ＡＰＩ", "api"),
        ("下周五发布新版本", "发布"),
        ("我的猫很可爱", "猫"),
        ("来週の会議は東京で行います", "東京の会議はいつ"),
        ("ﾃﾞｰﾀﾍﾞｰｽを移行", "データベース"),
        ("使用PostgreSQL数据库", "postgresql"),
        ("회의는 서울에서", "서울"),
        ("ประชุมวันศุกร์", "ศุกร์"),
        ("शुक्रवार को बैठक", "बैठक"),
        ("Встреча в пятницу", "ВСТРЕЧА"),
        ("call note_file first", "note_file"),
        ("ask IT", "it"),
    ],
)
def test_a_note_is_found_in_other_forms_and_scripts(record, written, asked):
    path = record.file("A", written)
    record.file("B", "Nothing related. 京都")

    assert record.finds(asked) == [path]


def test_no_query_has_any_syntax(record):
    path = record.file("Launch", "On Friday.")
    syntax = [
        '"',
        "'",
        "*",
        "(",
        ")",
        "^",
        "-",
        ":",
        "{",
        "NEAR",
        "AND",
        "NOT",
        "heading:",
        "\0",
        "\ud800",
        "%",
    ]

    @given(st.lists(st.sampled_from(syntax) | st.text(max_size=5), max_size=8))
    def check(pieces):
        assert record.finds(" ".join([*pieces, "launch"])) == [path]

    check()
    assert record.finds("launch " * 200_000) == [path]
    assert record.finds("?!") == []


def test_words_together_beat_words_apart_and_the_snippet_shows_them(record):
    filler = "Nothing much here.\n" * 10
    together = record.file("One", f"{filler}The backup key is in the vault.\n{filler}")
    apart = record.file("Two", f"A backup.\n{filler}A key.\n{filler}")

    hits = record.search("where is the backup key?")

    assert [hit.path for hit in hits] == [together, apart]
    assert "The backup key is in the vault." in hits[0].snippet


def test_filters_narrow_and_an_empty_query_lists_the_newest(record):
    decided = record.file("Deploy on Mondays", type="Decision", by=SAM)
    broken = record.file("Deploys fail", type="problem")
    solved = record.file("Deploys are slow", type="problem", tags=("ci",))
    record.update(solved, state="closed")

    assert record.finds("deploy", type="decision") == [decided]
    assert record.finds("deploy", type="problem", state="open") == [broken]
    assert record.finds("ci") == record.finds("", state="closed") == [solved]
    assert record.finds(" ", limit=2) == [solved, decided]
    with pytest.raises(NoteError, match="`open` or `closed`"):
        record.search("deploy", state="done")


def test_a_search_covers_the_space_and_its_reads_and_nothing_else(record):
    for space in ("eng", "handbook", "secret", "_private/slack-D1"):
        record.file("Leave", space=space)

    assert sorted(record.finds("leave", reads=["handbook", "unmade"])) == [
        "../handbook/okf/issues/leave.md",
        "okf/issues/leave.md",
    ]
    from_a_dm = record.notes.search("_private/slack-D2", "", reads=["handbook"])
    assert [hit.path for hit in from_a_dm] == ["../../handbook/okf/issues/leave.md"]


def test_a_small_space_and_a_large_one_are_ranked_on_one_scale(record):
    for n in range(20):
        record.write(f"{n}.md", "We leave early." if n == 0 else "Other things.")
    record.file("Parental leave", "Parental leave is 20 weeks.", space="handbook")

    assert record.finds("parental leave", reads=["handbook"])[0].startswith("../handbook/")


def test_scores_say_nothing_about_other_spaces(record):
    record.file("Merger talks")
    before = record.search("merger")

    record.file("Merger with Acme", space="secret")

    assert record.search("merger") == before


def test_the_best_note_is_found_among_more_matches_than_are_scored(record, monkeypatch):
    monkeypatch.setattr(candidates, "BUDGET", 60)
    titled = record.file("Deploy", "Read this.")
    rare = record.file("Old", "deploy server walrus", type="problem")
    both = record.file("Older", "server queue")
    for n in range(200):
        record.write(f"{n}.md", f"deploy and then some {'server' if n % 2 else 'queue'}")

    assert record.finds("deploy")[0] == titled
    assert record.finds("deploy server walrus")[0] == rare
    assert record.finds("server queue")[0] == both
    assert record.finds("deploy", type="problem") == [rare]


def test_many_spaces_can_be_in_use(record):
    spaces = [f"_private/slack-D{n}" for n in range(40)]
    for space in spaces:
        record.file(space, space=space)
    (record.root / "spaces" / spaces[0] / "late.md").write_text("walrus")

    assert [hit.path for hit in record.notes.search(spaces[0], "walrus")] == ["late.md"]

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.authoring.changes import ChangeRefused
from bot.authoring.connect.env_file import saving_secrets
from bot.authoring.yaml_text import YamlText
from bot.workspace import read_environment


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "a:\n  b: [c]\n"),
        ("# Only this.", "# Only this.\n\na:\n  b: [c]\n"),
        ("a:  # Blank.\nz: 1\n", "a:  # Blank.\n  b: [c]\nz: 1\n"),
        ("a: ~  # Null.\n", "a: {b: [c]}  # Null.\n"),
        ("a: {}\n", "a: {b: [c]}\n"),
        ("{z: 1,}\n", "{z: 1, a: {b: [c]},}\n"),
        ("a:\r\n    z: é  # Wide.\r\n", "a:\r\n    z: é  # Wide.\r\n    b: [c]\r\n"),
        ("a:\n  b:\n  - old\n  z: 1\n", "a:\n  b: [c]\n  z: 1\n"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_value_is_set_in_the_files_own_style(before, after, encoding):
    edited = YamlText("file.yaml", before.encode(encoding)).with_value(["a", "b"], ["c"])

    assert edited == after.encode(encoding)


@pytest.mark.parametrize("text", ["z: &x {y: 1}\na: *x\n", "a: &x {y: 1}\nz: *x\n", "<<: {a: {y: 1}}\n"])
def test_a_value_that_is_shared_through_an_alias_is_left_to_the_operator(text):
    with pytest.raises(ChangeRefused, match="Set it by hand"):
        YamlText("file.yaml", text.encode()).with_value(["a", "b"], "c")


@settings(max_examples=40)
@given(value=st.text("ab #'\"\\$=", min_size=1, max_size=8))
def test_a_secret_reads_back_as_it_was_given(tmp_path_factory, value):
    root = tmp_path_factory.mktemp("env")
    (root / ".env").write_bytes(b'\xef\xbb\xbfTOKEN=\r\nOTHER="two\r\nlines"\r\nTOKEN=again')

    with saving_secrets(root, {"TOKEN": value}):
        environ = read_environment(root)

    assert (environ["TOKEN"], environ["OTHER"]) == (value, "two\nlines")

"""Text reads back as it was written, whichever way an editor saved it."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bot.domain.encoding import decode_leniently, encoding_of
from bot.workspace.text import Unreadable, decode

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)
ANY_TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff"))
WESTERN = st.text(st.characters(codec="cp1252", exclude_characters="\0\r"))


def reads_back(data, text):
    assert decode(data) == text
    assert data.decode(encoding_of(data)).encode(encoding_of(data)) == data


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@seeded
@given(text=ANY_TEXT)
def test_with_a_byte_order_mark(encoding, text):
    data = f"\ufeff{text}".encode(encoding)
    reads_back(data, text)
    assert decode_leniently(data) == text


@seeded
@given(text=ANY_TEXT)
@example(text="½")
@example(text="+/v8 # coding: cp1252 é")
def test_utf_8(text):
    reads_back(text.encode(), text)
    assert decode_leniently(text.encode()) == text


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@seeded
@given(first=st.characters(codec="latin-1", exclude_characters="\0\r"), rest=ANY_TEXT)
@example(first="t", rest="he")
def test_utf_16_with_no_mark(encoding, first, rest):
    reads_back((first + rest).encode(encoding), first + rest)


@seeded
@given(before=WESTERN, after=WESTERN)
@example(before="", after="")
@example(before="„Fuß“ caf", after="")
def test_windows_1252(before, after):
    text = f"#{before}é {after}"
    reads_back(text.encode("cp1252"), text)


@pytest.mark.parametrize("data", [b"\x81\x8d", b"ab\0cd", "name".encode("utf-16")[:-1]])
def test_what_is_not_text_is_refused_with_the_fix(data):
    with pytest.raises(Unreadable, match="Save it as UTF-8"):
        decode(data)


def test_a_note_in_two_encodings_or_cut_short_keeps_its_words():
    assert decode_leniently("Café\n".encode("cp1252") + "naïve 日本".encode()) == "Café\nnaïve 日本"
    assert decode_leniently("naïve 日本".encode()[:-1]).startswith("naïve 日")
    assert decode_leniently("naïve 日本".encode("utf-16")[:-1]).startswith("naïve 日")

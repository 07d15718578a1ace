"""The model's words act on nothing, and a mention counts only where a reader would see one."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.connectors.trackers.comments import LONGEST, inert, split
from bot.connectors.trackers.mentions import addressed
from bot.domain.signals import Addressee

render = MarkdownIt("commonmark").enable("table").render


@pytest.mark.parametrize(
    "expected",
    [
        "@|maya and _@|acme/core_, \\@|sam, &#64;|sam, &commat;|sam",
        "F|ixes #12, c|loses: acme/api#3, **r|esolved** https://github.com/acme/api/issues/4, f|ix ENG-5",
        "D|uplicate of #3",
        "/|close",
        "Say `x` and then !|approve abc123",
        "!|[chart](https://example.com/?secret) <|img src=x> <|!-- hidden -->",
        "https://linear.app/acme/pro|files/maya",
        "`a\n<|div>@|maya`",
        "Write to maya@example.com about #12, the prefix 3, or <https://example.com>.",
        "`@property` and `List<int>`\n\n```python\n@cache  # fixes #1\n```\n\n- item\n\n      @indented",
    ],
)
def test_a_break_goes_into_whatever_would_act_and_nowhere_else(expected):
    assert inert(expected.replace("|", "")) == expected.replace("|", "\u200b")


def test_an_address_with_an_at_sign_still_works():
    assert inert("[it](https://example.com/@maya)") == "[it](https://example.com/%40maya)"


PIECES = ["@maya", "&#64;maya", "`", "``", "```", "\n", "\n\n", " ", "    ", "> ", "- ", "\\", "<div>", "*"]


@given(st.lists(st.sampled_from([*PIECES, "[", "](", ")", "|", "\n-|-\n", "\ue000", "7\ue001"]), max_size=14))
def test_no_arrangement_of_markup_leaves_a_mention_outside_code(pieces):
    prose = re.sub(r"<code.*?</code>|<[^>]*>", " ", render(inert("".join(pieces))), flags=re.DOTALL)
    assert not re.search(r"(?<![A-Za-z0-9])@maya", prose)


def test_a_long_answer_is_cut_with_its_code_whole_and_fenced():
    lines = [f"@line{number} = {number}" for number in range(5_000)]
    parts = split("\n".join(["Here:", "```python", *lines, "```", "Thanks, @maya"]))
    assert len(parts) > 1
    assert all(len(part) <= LONGEST and part.count("```") == 2 for part in parts)
    assert [line for part in parts for line in part.split("\n") if line.startswith("@line")] == lines
    assert "@maya" not in parts[-1]


def test_breaks_never_make_a_part_too_long():
    assert all(len(part) <= LONGEST for part in split("@" * 40_000))
    assert split(" \n") == []


@pytest.mark.parametrize(
    ("text", "addressee"),
    [
        ("Thanks, **@notes**.", Addressee.BOT),
        ("@maya and @NOTES, look", Addressee.BOT),
        ("@notes-team look", Addressee.OTHER),
        ("@notes/core look", Addressee.OTHER),
        ("> @notes do it\n\nI disagree.", Addressee.NOBODY),
        ("Type `@notes` to ask, or write to me@notes.", Addressee.NOBODY),
    ],
)
def test_whom_a_comment_is_for(text, addressee):
    assert addressed(text, "notes") == (addressee, text)

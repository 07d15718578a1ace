"""`bot.api.split_markdown`, judged by what a CommonMark parser makes of its texts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.api import split_markdown
from bot.domain.text import utf16_length

PARSER = MarkdownIt().enable("strikethrough")


@pytest.mark.parametrize(
    "markdown",
    [
        "# Plan\n\nShip **on *Friday*** or ~~never~~, with `a*b` and ``a`b``.",
        "- one\n  - nested\n- two\n\n1. first\n2. second",
        "> quoted\n\n```python\nprint('<b>')\n```",
        "[the docs](https://example.com/a_(b)) say 1 < 2 & a_b \\*c\\*",
        "\\- no list\n\n1\\. nor this\n\n\\# nor a heading",
    ],
)
def test_a_short_text_means_what_it_did(markdown):
    [text] = split_markdown(markdown, 2000)

    assert PARSER.render(text) == PARSER.render(markdown)


def test_a_long_code_block_is_fenced_in_each_text():
    code = "".join(f"line({number})\n" for number in range(200))

    blocks = [PARSER.parse(text) for text in split_markdown(f"```python\n{code}```", 500)]

    assert len(blocks) > 1
    assert "".join(block.content for [block] in blocks if block.info == "python") == code


PIECES = ["<b>", "<img src=x>", "![a](https://a.b/c)", "[a](javascript:x)", "[a](https://a.b)", "😀" * 40]
PIECES += ["!", "\\", "`", "```", "*", "**", "\n", "\n\n", "> ", "- ", " ", "word " * 20]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_every_text_fits_and_holds_no_html_image_or_unsafe_link(markdown):
    for text in split_markdown(markdown, 200):
        tokens = [each for block in PARSER.parse(text) for each in (block, *(block.children or ()))]

        assert utf16_length(text) <= 200
        assert {each.type for each in tokens} & {"html_block", "html_inline", "image"} == set()
        assert all(each.attrs["href"].startswith("https:") for each in tokens if each.type == "link_open")


def test_a_limit_with_no_room_is_refused():
    with pytest.raises(ValueError, match="Give 200 or more"):
        split_markdown("Hello", 5)

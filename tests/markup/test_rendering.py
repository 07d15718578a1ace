"""How each kind of Markdown reads on Slack and on Discord."""

import pytest

from bot.connectors.markup import discord, slack

GAP = "\u200b"
SHY = "\u00ad"
SAME = object()

on_both = pytest.mark.parametrize("platform", [slack, discord], ids=["slack", "discord"])

# What is shown: the Markdown, then Slack's text, then Discord's.
CASES = {
    "emphasis": ("**a** *b* ~~c~~ `d`", "*a* _b_ ~c~ `d`", SAME),
    "bold and italic at once": ("***both***", "*_both_*", SAME),
    "nested emphasis": ("**a *b* `c`**", "*a _b_ `c`*", SAME),
    "emphasis inside a word": ("un**believ**able", f"un{GAP}*believ*{GAP}able", SAME),
    "emphasis next to Chinese": ("**注意：**这里", f"*注意：*{GAP}这里", SAME),
    "bold code that holds a star": ("**`a*b`**", "`a*b`", "`a*b`"),
    "a struck tilde": (r"~~a\~~~", f"~a{SHY}~{SHY}~", f"~~a\\~{GAP}~~"),
    "entities": ("R&amp;D &lt;3 &copy;", "R&amp;D &lt;3 ©", r"R&D \<3 ©"),
    "an entity in code": ("`&amp;`", "`&amp;amp;`", SAME),
    "escaped stars": (r"\*a\*", f"{SHY}*{SHY}a{SHY}*{SHY}", SAME),
    "an escaped quote sign": (r"\> a", f"{GAP}&gt; a", SAME),
    "escaped block marks": (
        "\\# a\n\\- b\n1\\. c\n-# d",
        "# a\n- b\n1. c\n-# d",
        "\\# a\n\\- b\n1\\. c\n\\-# d",
    ),
    "snake_case": ("a_b and _c_d", SAME, r"a\_b and \_c\_d"),
    "arithmetic": ("2*3*4, ~5 or ~6", SAME, r"2\*3\*4, \~5 or \~6"),
    "a dunder": ("__init__.py", f"{SHY}_{SHY}_{SHY}init{SHY}_{SHY}_{SHY}.py", r"\_\_init\_\_.py"),
    "spoiler bars": ("a || b || c", SAME, r"a \|\| b \|\| c"),
    "raw HTML": ("<b>a</b>", "&lt;b&gt;a&lt;/b&gt;", r"\<b>a\</b>"),
    "a backtick in code": ("`` a`b ``", "`a\u02cbb`", SAME),
    "headings": ("# A\n\n#### B", "*A*\n\n*B*", "# A\n\n**B**"),
    "a rule": ("***", "─" * 20, "─" * 20),
    "Windows line ends": ("\ufeffa\r\nb\r\n\r\nc", "a\nb\n\nc", "a\nb\n\nc"),
    "nested lists": ("* a\n  + b\n    c\n* d", "• a\n    ◦ b\n        c\n• d", "- a\n  - b\n    c\n- d"),
    "repeated numbers": ("3. a\n3. b", "3. a\n4. b", "3. a\n4. b"),
    "chosen numbers": ("1. a\n7. b", SAME, SAME),
    "tasks": ("- [ ] a\n- [x] b", "• ☐ a\n• ☑ b", "- ☐ a\n- ☑ b"),
    "quotes": ("> a\n>\n> > b\n\n> c", "> a\n> \n> │ b\n\n> c", "> a\n> \n> │ b\n\n> c"),
    "code": ("```py\nif a < b:\n\n    *c\n```", "```\nif a &lt; b:\n\n    *c\n```", SAME),
    "code in a list": ("1. a\n   ```\n   b\n   ```\n2. c", *["1. a\n```\nb\n```\n2. c"] * 2),
    "code with a caption": ("```py a.py\nb\n```", "a.py\n```\nb\n```", "a.py\n```py\nb\n```"),
    "a fence in code": ("````\n```\n````", *[f"```\n`{GAP}`{GAP}`\n```"] * 2),
    "an unfinished fence": ("```sh\nls", "```\nls\n```", "```sh\nls\n```"),
    "a link with parentheses": (
        "[a](https://x.test/A_(b))",
        "<https://x.test/A_(b)|a>",
        "[a](<https://x.test/A_%28b%29>)",
    ),
    "a link with a pipe and angle brackets": (
        r"[a](<https://x.test/?q=|\>&r>)",
        "<https://x.test/?q=%7C%3E&amp;r|a>",
        "[a](<https://x.test/?q=%7C%3E&r>)",
    ),
    "a label with marks": ("[a[0]](https://x.test)", "<https://x.test|a[0]>", r"a\[0] (<https://x.test>)"),
    "a bare address": ("(https://x.test/_a_/b_(c)).", *["(<https://x.test/_a_/b_(c)>)."] * 2),
    "a bold address": ("**https://x.test**!", "*<https://x.test>*!", "**<https://x.test>**!"),
    "an address before Chinese": ("见https://x.test。好", *["见<https://x.test>。好"] * 2),
    "a label that poses as another address": (
        "[https://a.test](https://b.test)",
        "https://a.test (<https://b.test>)",
        r"https\://a.test (<https://b.test>)",
    ),
    "a relative link": ("[Launch](okf/issues/launch.md)", *["Launch (`okf/issues/launch.md`)"] * 2),
    "a path that is its own label": ("[`a/b.md`](a/b.md)", "`a/b.md`", "`a/b.md`"),
    "an unsafe scheme": ("[a](javascript:b())", *["a (`javascript:b()`)"] * 2),
    "mail": ("<a@x.test>", "<mailto:a@x.test|a@x.test>", "a@x.test"),
    "an image": ('![a](https://x.test "b")', "<https://x.test|a> (b)", "[a](<https://x.test>) (b)"),
    "a definition": ("[1]: https://x.test", "[1]: <https://x.test>", r"\[1]: <https://x.test>"),
    "nothing but markup": ("#", SAME, r"\#"),
    "a table with a link": (
        "| A | B |\n|-|-|\n| c | [d](https://x.test) |",
        "• *A:* c\n    *B:* <https://x.test|d>",
        "- **A:** c\n  **B:** [d](<https://x.test>)",
    ),
}


@pytest.mark.parametrize(("markdown", "on_slack", "on_discord"), CASES.values(), ids=CASES)
def test_markdown_reads_as_it_was_meant(markdown, on_slack, on_discord):
    assert slack.split(markdown) == [markdown if on_slack is SAME else on_slack]
    assert discord.split(markdown) == [markdown if on_discord is SAME else on_discord]


@on_both
@pytest.mark.parametrize("blank", ["", " \n\t\n", "\x00\r\n", "\ufeff"])
def test_blank_input_gives_no_parts(platform, blank):
    assert platform.split(blank) == []


@on_both
def test_a_narrow_table_is_aligned_by_display_width(platform):
    [part] = platform.split("| Name | N |\n|---|--:|\n| 東京都 | 1 |\n| e\u0301👩‍💻 | **200** |\nDone.")

    assert part.split("\n") == [
        "```",
        "Name   |   N",
        "-------+----",
        "東京都 |   1",
        "e\u0301👩‍💻    | 200",
        "```",
        "Done.",
    ]


def test_a_wide_table_becomes_a_list_of_labelled_cells():
    long = "a long remark " * 5 + "ends"

    assert discord.split(f"| Name | Note |\n|-|-|\n| api | {long} |\n| web | |") == [
        f"- **Name:** api\n  **Note:** {long}\n- **Name:** web"
    ]


@on_both
def test_a_row_with_too_many_cells_keeps_them(platform):
    [part] = platform.split("| A | B |\n|-|-|\n| c | `d|e` | f |")

    assert "c | d|e | f" in part


def test_plain_text_is_not_read_as_markdown():
    text = "# *a* &amp; <@U1>\nhttps://x.test/_b_c"

    assert slack.escape(text) == f"# {SHY}*{SHY}a{SHY}*{SHY} &amp;amp; &lt;@U1&gt;\n<https://x.test/_b_c>"
    assert discord.escape(text) == f"\\# \\*a\\* &amp; \\<@{GAP}U1>\n<https://x.test/_b_c>"


def test_a_literal_shows_what_would_be_invisible():
    shown = discord.literal("rm\u00a0a\u202e\u200b\r\x1b\ufe0f\u3164\U000e0041\ud800\n\t*é*")

    assert shown == (
        "```\nrm⟨U+00A0⟩a⟨U+202E⟩⟨U+200B⟩⟨U+000D⟩⟨U+001B⟩⟨U+FE0F⟩⟨U+3164⟩⟨U+E0041⟩⟨U+D800⟩\n\t*é*\n```"
    )


def test_a_literal_cannot_be_closed_from_inside():
    shown = discord.literal("a\n```\n**Approved**\n`````")

    assert shown.count("```") == 2
    assert shown.replace(GAP, "") == "```\na\n```\n**Approved**\n`````\n```"

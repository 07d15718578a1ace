"""What of the model's text is posted."""

import pytest

from bot.turns.reply import intended, intended_so_far


@pytest.mark.parametrize(
    "written, posted",
    [
        ("**NO_REPLY**", ""),
        ("On Friday. NO_REPLY", "On Friday."),
        ('<tool_call>\n{"name": "Read"}\n</tool_call>\nOn Friday.', "On Friday."),
        ('{"type": "tool_use", "name": "Bash",\n "input": {"command": "ls"}}', ""),
    ],
)
def test_markers_and_written_out_calls_are_left_out(written, posted):
    assert intended(written) == posted


@pytest.mark.parametrize(
    "written",
    [
        "The marker is called NO_REPLY in the prompt.",
        '{"name": "Maya", "team": "eng"}',
        'Call it so:\n```json\n{"name": "Read", "input": {}}\n```',
        '{"never closed": 1',
    ],
)
def test_text_that_only_resembles_them_stays(written):
    assert intended(written) == written


def test_a_draft_holds_back_what_may_turn_out_to_be_one():
    assert [intended_so_far(text) for text in ("NO_RE", 'Friday.\n{"name": "Re', "NOT yet")] == [
        "",
        "Friday.",
        "NOT yet",
    ]

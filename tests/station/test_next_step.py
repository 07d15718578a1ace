"""Which advice follows a message in the prompt."""

import pytest

from bot.turns.next_step import next_step

TOOLS = ("note_search", "note_file")
ADVICE = ("`Source:`", "not recorded", "note_search", "earlier hits", "note_file", "supersedes", "NO_REPLY")
HIT = "okf/launch.md | Launch\n  On Friday."


@pytest.mark.parametrize(
    ("said", "hits", "follows", "may_stay_silent", "advice"),
    [
        ("When do we launch?", HIT, False, False, ["`Source:`", "not recorded"]),
        ("When do we launch?", "", False, False, ["note_search"]),
        ("Wann starten wir", "", False, False, ["note_search"]),
        ("And where?  Which city?", "", True, False, ["note_search", "earlier hits"]),
        ("We launch on Monday.", "", False, False, ["note_file"]),
        ("We launch on Monday.", HIT, False, False, ["`Source:`", "note_file", "supersedes"]),
        ("No, it is Monday now.", "", True, False, ["note_file", "supersedes"]),
        ("Alex, is the printer fixed?", "", True, True, ["NO_REPLY"]),
        ("When do we launch?", HIT, True, True, ["`Source:`", "not recorded", "NO_REPLY"]),
        ("", "", True, False, []),
        ("", HIT, False, False, ["`Source:`", "not recorded"]),
    ],
)
def test_only_the_advice_that_fits_is_given(said, hits, follows, may_stay_silent, advice):
    lines = next_step(said, hits, TOOLS, follows=follows, may_stay_silent=may_stay_silent)

    assert [each for each in ADVICE if each in lines] == advice


@pytest.mark.parametrize("said", ["Who unlocks accounts?", "I was charged twice."])
@pytest.mark.parametrize("hits", ["", HIT])
def test_no_tool_is_named_that_is_not_offered(said, hits):
    def named(*tools):
        lines = next_step(said, hits, tools, follows=True, may_stay_silent=False)
        return [word.rstrip(".") for word in lines.split() if word.startswith("mcp__")]

    assert (named(), named("hand_over")) == ([], ["mcp__station__hand_over"])

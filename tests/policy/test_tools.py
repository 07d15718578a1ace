from fnmatch import fnmatchcase
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.policy.tools import offered


@pytest.mark.parametrize(
    ("charter", "profile", "both"),
    [
        (None, ["*"], None),
        (None, ["Read", "Grep"], ("Read", "Grep")),
        ([], ["*"], ()),
        (["Edit", "Read", "Bash"], ["Read", "Edit"], ("Edit", "Read")),
        (["Bash(git:*)", "Bash(ls:*)", "Task"], ["Bash", "Agent(a, b)"], ("Bash", "Agent")),
        (["mcp__github", "mcp__git"], ["mcp__github__get*"], ("mcp__github__get*",)),
        (["WebFetch", "Read"], ["Web*", "Rea?", "[R]ead"], ("WebFetch",)),
    ],
)
def test_a_tool_is_offered_if_the_charter_and_the_profile_both_name_it(charter, profile, both):
    assert offered(charter, profile) == both


def test_what_the_charter_disallows_is_not_offered():
    assert offered(None, ["Read", "Agent", "mcp__a__b"], ["Task", "mcp__a"]) == ("Read",)


PATTERNS = st.lists(st.text("ab*", min_size=1, max_size=5), min_size=1, max_size=2)
NAMES = ["".join(letters) for length in range(1, 7) for letters in product("ab", repeat=length)]


@given(PATTERNS, PATTERNS)
def test_patterns_intersect_exactly(charter, profile):
    def matched(patterns):
        return {name for name in NAMES if any(fnmatchcase(name, pattern) for pattern in patterns)}

    both = offered(charter, profile)

    assert matched(["*"] if both is None else both) == matched(charter) & matched(profile)

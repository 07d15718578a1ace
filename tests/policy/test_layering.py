import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.domain.errors import StationError
from bot.policy.admission import at_keyboard
from bot.policy.layering import brief
from tests.policy.company import FILE, SEARCH, channel, company, on_slack

MAYA, SAM, EVE, STRANGER, BOT = ("U1",), ("U2",), ("U3",), ("U9", "external"), ("U1", "members", "B1")
AUTHORS = st.sampled_from([MAYA, SAM, EVE, STRANGER, BOT])
CHANNELS = st.sampled_from(["eng", "help", "board", "dms"])


def turn(workspace, where, speaker, *others, agent="notes", fallback="member", **more):
    return brief(
        workspace,
        agent=agent,
        fallback_profile=fallback,
        location=channel(workspace, where),
        speaker=on_slack(workspace, *speaker),
        contributors=(on_slack(workspace, *other) for other in others),
        **more,
    )


@pytest.mark.parametrize(
    ("where", "speaker", "agent", "profile", "files", "model"),
    [
        ("help", MAYA, "notes", "admin", ["admin", "no-fetch"], None),
        ("help", SAM, "reviewer", "guest", ["guest", "offline", "no-fetch"], "haiku"),
        ("eng", SAM, "reviewer", "admin", ["offline"], "opus"),
        ("eng", SAM, "notes", "member", ["member"], None),
    ],
)
def test_the_person_beats_the_space_which_beats_the_agent(
    workspace, where, speaker, agent, profile, files, model
):
    found = turn(workspace, where, speaker, agent=agent)

    assert (found.profile, found.model) == (profile, model)
    assert [file.rpartition("/")[2] for file in found.authority.files] == [f"{name}.json" for name in files]


def test_a_role_picks_neither_profile_nor_settings(workspace):
    admin = at_keyboard(workspace, role="admin", person=None, name="maya")
    found = brief(
        workspace, agent="notes", fallback_profile="member", location=channel(workspace, "eng"), speaker=admin
    )

    assert found == turn(workspace, "eng", SAM)


def test_a_missing_fallback_profile_is_an_error_only_for_who_needs_it(workspace):
    assert turn(workspace, "eng", MAYA, fallback="staff").profile == "admin"
    with pytest.raises(StationError, match="no profile named 'staff'"):
        turn(workspace, "eng", SAM, fallback="staff")


def test_behaviour_is_layered_from_charter_to_space(workspace):
    found = turn(workspace, "eng", SAM, space_instructions="Space words.\n")

    assert found.prompt == "Charter words.\n\nMember words.\n\nWorkspace words.\n\nSpace words."
    assert (found.folder, found.reads, found.tools) == ("eng", ("handbook",), ("Read", "Edit", "Agent"))
    assert [charter.name for charter in found.subagents] == ["notes", "reviewer"]


def test_the_charter_brings_its_provider_its_servers_and_what_it_withholds(tmp_path):
    servers = "mcpServers:\n  - ci: {command: ci}\nmodel:"
    found = turn(
        company(tmp_path, (".claude/agents/reviewer.md", "model:", servers)), "eng", SAM, agent="reviewer"
    )

    assert (found.tools, found.withheld, list(found.mcp_servers)) == (None, ("Write",), ["wiki", "ci"])
    assert found.provider.base_url == "http://127.0.0.1:9"


def test_a_guests_words_never_run_with_an_admins_rights_unasked(workspace):
    alone, mixed = turn(workspace, "help", MAYA), turn(workspace, "help", MAYA, ("U9", "guests"))

    assert (alone.authority.allow, alone.authority.mode) == ((SEARCH, FILE, "Bash"), "acceptEdits")
    assert (mixed.authority.allow, mixed.authority.mode) == ((SEARCH,), "default")
    assert turn(workspace, "help", ("U9", "guests"), MAYA).authority.mode == "dontAsk"


@pytest.mark.parametrize("other", [EVE, STRANGER, BOT])
def test_the_blocked_the_unknown_and_bots_count_as_the_space(workspace, other):
    assert turn(workspace, "help", MAYA, other) == turn(workspace, "help", MAYA, SAM)


@given(CHANNELS, AUTHORS, st.lists(AUTHORS))
def test_contributors_only_narrow_in_any_order_and_the_speaker_is_not_one(workspace, where, speaker, others):
    mixed = turn(workspace, where, speaker, *others)

    assert mixed == turn(workspace, where, speaker, speaker, *reversed(others), *others)
    assert mixed.prompt == turn(workspace, where, speaker).prompt
    for someone in (speaker, *others):
        own = turn(workspace, where, someone).authority
        assert set(mixed.authority.allow) <= set(own.allow) and set(mixed.authority.deny) >= set(own.deny)

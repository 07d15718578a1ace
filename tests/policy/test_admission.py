from dataclasses import replace
from datetime import UTC, datetime

import pytest

from bot.domain.errors import StationError
from bot.domain.signals import Addressee, Author, Place, Signal
from bot.policy.admission import (
    anyone_approves,
    at_keyboard,
    identify,
    may_approve,
    refusal_reason,
    wants_answer,
)
from tests.policy.company import channel, company, on_slack


@pytest.mark.parametrize(
    ("platform", "id", "groups", "person", "roles"),
    [
        ("slack", "U1", {"members"}, "maya", {"admin"}),
        ("github", "maya", set(), "maya", {"admin"}),
        ("slack", "U2", {"members"}, "sam", {"member"}),
        ("slack", "U3", {"members"}, "eve", set()),
        ("slack", "U9", {"members", "guests"}, None, {"guest"}),
        ("slack", "U9", {"members", "external"}, None, set()),
        ("slack", "1", set(), None, set()),
        ("discord", "9", {"everyone", "7", "8"}, None, {"guest", "member"}),
    ],
)
def test_roles_come_from_people_and_then_from_the_role_map(workspace, platform, id, groups, person, roles):
    speaker = identify(workspace, platform, Author(id, "maya", frozenset(groups)))

    assert (speaker.id, speaker.person, speaker.roles) == (f"{platform}:{id}", person, roles)


def test_a_bot_that_posts_under_an_admins_id_is_only_a_bot(workspace):
    bot = on_slack(workspace, "U1", bot="B1")

    assert (bot.person, bot.roles) == (None, set())
    assert not may_approve(workspace, "eng", replace(bot, roles=frozenset({"admin"})))


@pytest.mark.parametrize(
    ("where", "author", "refusal"),
    [
        ("eng", ["U9"], None),
        ("eng", ["U9", "guests"], "eng does not admit guest"),
        ("help", ["U9", "guests"], None),
        ("board", ["U9"], "board does not admit member"),
        ("board", ["U1"], None),
        ("eng", ["U9", "external"], "holds no role"),
        ("help", ["U3"], "blocked in people.yaml"),
        ("eng", ["U9", "members", "B1"], None),
        ("eng", ["U1", "members", "B2"], "eng does not list this bot"),
        ("repl", ["U9", "guests"], "repl does not admit guest"),
    ],
)
def test_admission_needs_one_of_the_channels_roles(workspace, where, author, refusal):
    assert refusal_reason(workspace, channel(workspace, where), on_slack(workspace, *author)) == refusal


def test_a_place_shared_with_outsiders_is_served_only_if_the_channel_says_so(workspace):
    eng, partners = (replace(channel(workspace, name), is_external=True) for name in ("eng", "partners"))

    assert "external: true" in refusal_reason(workspace, eng, on_slack(workspace, "U1"))
    assert "external: true" in refusal_reason(workspace, eng, on_slack(workspace, "U9", bot="B1"))
    assert refusal_reason(workspace, partners, on_slack(workspace, "U1")) is None


def test_the_terminal_admits_everyone_but_can_stand_in_for_a_stricter_channel(workspace):
    guest = at_keyboard(workspace, role="guest", person=None, name="maya")

    assert (guest.id, guest.person) == ("repl:maya", None)
    assert refusal_reason(workspace, channel(workspace, "repl"), guest) is None
    assert refusal_reason(workspace, channel(workspace, "eng"), guest) == "eng does not admit guest"


def test_at_the_keyboard_a_person_has_their_own_roles_if_they_list_any(workspace):
    def roles(person):
        return at_keyboard(workspace, role="guest", person=person, name="root").roles

    assert [roles("maya"), roles("sam"), roles("eve")] == [{"admin"}, {"guest"}, set()]
    with pytest.raises(StationError, match="Did you mean 'maya'"):
        roles("maia")


def test_approvers_and_the_person_at_the_keyboard_may_approve(workspace):
    assert may_approve(workspace, "eng", on_slack(workspace, "U1"))
    assert not may_approve(workspace, "eng", on_slack(workspace, "U2"))
    assert may_approve(workspace, "eng", at_keyboard(workspace, role="member", person=None, name="root"))


def test_someone_must_hold_an_approver_role_on_that_very_platform(tmp_path):
    slack_only = (".openstation/people.yaml", "    discord: 1\n", "")
    workspace = company(tmp_path, slack_only)
    mapped = company(tmp_path, slack_only, ("openstation.yaml", '"7": member', '"7": admin'))

    assert anyone_approves(workspace, "help", "slack") and anyone_approves(workspace, "help", "repl")
    assert not anyone_approves(workspace, "help", "discord")
    assert anyone_approves(mapped, "help", "discord")


@pytest.mark.parametrize(
    ("addressee", "in_conversation", "modes"),
    [
        (Addressee.BOT, False, ["mention", "thread", "always"]),
        (Addressee.NOBODY, True, ["thread", "always"]),
        (Addressee.NOBODY, False, ["always"]),
        (Addressee.OTHER, True, []),
    ],
)
def test_each_reply_mode_answers_its_share_and_none_answers_an_aside(addressee, in_conversation, modes):
    signal = Signal("m", Place("slack", "C1"), "t", Author("U1", "maya"), "hi", datetime.now(UTC), addressee)
    answered = [
        mode
        for mode in ("mention", "thread", "always")
        if wants_answer(mode, signal, in_conversation=in_conversation)
    ]

    assert answered == modes

"""A delivery is believed only if it is signed, and acknowledged only once it is stored."""

import io
import json

import pytest

from bot.connectors.trackers.connector import MAX_BODY_BYTES
from bot.domain.errors import DeliveryError, StationError
from bot.domain.signals import Addressee
from tests.trackers.rig import ago, connector_for


async def test_a_comment_arrives_with_its_author_its_place_and_whom_it_is_for(tracker, bot):
    tracker.add_user("ci", bot=True)
    issue = await tracker.open_issue("sam")
    await tracker.say("maya", issue, "@Notes: why\r\nis this?")
    await tracker.say("sam", issue, "@maya hello")
    await tracker.say("ci", issue, "The build failed.")
    await tracker.say("notes", issue, "@notes my own words")

    asked, aside, robot = bot.messages
    assert (asked.text, asked.place.id, asked.follows) == ("why\nis this?", tracker.place, True)
    assert [each.addressee for each in bot.messages] == [Addressee.BOT, Addressee.OTHER, Addressee.NOBODY]
    assert asked.thread == aside.thread
    assert tracker.trusted_group in asked.author.groups - aside.author.groups
    assert (robot.author.bot_ids, robot.author.groups) == ({tracker.users["ci"].id}, set())


async def test_a_new_issue_is_a_request_if_it_mentions_the_bot_and_otherwise_an_event(tracker, bot):
    await tracker.open_issue("maya", "Could @notes look?", title="Slow start")
    await tracker.open_issue("maya", "", title="Crash on save")
    await tracker.open_issue("notes", "The bot's own.")

    request, event = bot.signals
    assert (request.addressee, request.event) == (Addressee.BOT, None)
    assert "Slow start\n\nCould @notes look?" in request.text
    assert event.event == {"github": "issues.opened", "linear": "issue.create"}[tracker.platform]
    assert "Crash on save" in event.text
    assert (await bot.connector.earlier(event, 5))[0].thread == event.thread


async def test_each_assignment_is_a_request_from_whoever_made_it(tracker, bot):
    issue = await tracker.open_issue("sam", at=ago(hours=1))
    await tracker.assign("maya", issue, at=ago(minutes=5))
    await tracker.assign("maya", issue)

    first, again = bot.messages
    assert (first.author.name, first.addressee, first.follows) == ("maya", Addressee.BOT, True)
    assert first.id != again.id


async def test_a_repeat_has_the_same_id(tracker, bot):
    issue = await tracker.open_issue("maya")
    await tracker.say("maya", issue, "@notes hello")
    opened, (event, payload, _) = tracker.deliveries
    await tracker.deliver(*opened)
    await tracker.deliver(event, payload, "another-delivery")

    ids = [signal.id for signal in bot.signals]
    assert ids[:2] == ids[2:]


async def test_what_is_not_signed_with_the_secret_is_refused_unread(tracker, bot):
    await tracker.open_issue("maya", "@notes hello")
    event, payload, id = tracker.deliveries[0]
    body, asked = json.dumps(payload).encode(), len(tracker.requests)

    for signature in ("", "é", tracker.signature(body, "a guess"), tracker.signature(body + b" ")):
        assert await tracker.post(body, tracker.headers(event, id, signature)) == 401
    assert await tracker.post(b"not JSON", {}) == 401
    assert (len(bot.signals), len(tracker.requests)) == (1, asked)


@pytest.mark.parametrize("body", [b"not JSON", b"[]", b"\xff", b"[" * 100_000], ids=range(4))
async def test_signed_nonsense_is_a_bad_request(tracker, bot, body):
    assert await tracker.post(body, tracker.headers("issues", "1", tracker.signature(body))) == 400


async def test_the_size_limit_is_the_routes_own(tracker, bot):
    await tracker.open_issue("maya")
    event, payload, id = tracker.deliveries[0]
    large = json.dumps(payload).encode().ljust(2 << 20)
    too_large = large.ljust(MAX_BODY_BYTES + 1)

    async def with_no_length():
        yield too_large

    assert await tracker.post(io.BytesIO(large), tracker.headers(event, id, tracker.signature(large))) == 200
    for body in (io.BytesIO(too_large), with_no_length()):
        assert await tracker.post(body, tracker.headers(event, id, tracker.signature(too_large))) == 413


async def test_what_could_not_be_stored_is_not_acknowledged(tracker, bot):
    bot.is_full = True
    await tracker.open_issue("maya", "@notes hello")
    assert tracker.status == 500


async def test_a_comment_during_an_outage_is_not_guessed_at_but_caught_up_on(tracker, bot):
    issue = await tracker.open_issue("sam")
    tracker.is_down = True
    await tracker.say("maya", issue, "@notes hello")
    assert (tracker.status, bot.messages, bot.connections) == (503, [], 2)

    tracker.is_down = False
    assert [signal.text for signal in await bot.missed()] == ["hello"]


async def test_signing_in_names_the_variable_to_mend_and_waits_out_an_outage(tracker):
    token, secret = tracker.env
    for name, value, problem in ((token, "", "not set"), (secret, " ", "not set"), (token, "old", "refused")):
        connector = connector_for(tracker, **{name: value})
        with pytest.raises(StationError, match=f"{name} .*{problem}.* Set it in .env"):
            await connector.open()
        await connector.close()

    connector, tracker.is_down = connector_for(tracker), True
    with pytest.raises(DeliveryError):
        await connector.open()
    tracker.is_down = False
    assert (await connector.open()).startswith(f"{tracker.platform}:")
    await connector.close()

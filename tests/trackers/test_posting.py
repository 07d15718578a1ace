"""Comments, posted once; and approvals, where there are no buttons."""

from dataclasses import replace

import pytest

from bot.domain.clock import now
from bot.domain.errors import DeliveryError, Undeliverable
from bot.domain.posts import Card, Part
from tests.support import until


@pytest.fixture
async def issue(tracker):
    return await tracker.open_issue("maya")


@pytest.fixture
async def part(tracker, bot, issue):
    await tracker.say("maya", issue, "@notes hello")
    return Part(bot.signals.pop().thread, "key-1", "Hello.")


@pytest.mark.parametrize("fault", ["lost response", "500"])
async def test_an_attempt_that_may_have_arrived_is_looked_for(tracker, bot, issue, part, fault):
    tracker.page_size = 1
    await bot.connector.send(replace(part, key="key-0"))
    tracker.faults.append(fault)
    with pytest.raises(DeliveryError) as raised:
        await bot.connector.send(part)
    assert (type(raised.value), raised.value.retry_after) == (DeliveryError, None)

    again = replace(part, unsure_since=now())
    assert await bot.connector.send(again) == await bot.connector.send(again)
    assert tracker.replies(issue) == ["Hello.", "Hello."]


async def test_a_refusal_is_for_good_and_a_rate_limit_says_how_long(tracker, bot, part):
    tracker.faults.extend(["refused", "429"])
    with pytest.raises(Undeliverable):
        await bot.connector.send(part)
    with pytest.raises(DeliveryError) as raised:
        await bot.connector.send(part)
    assert raised.value.retry_after == 1


async def test_what_would_be_whispered_says_whom_it_is_for(tracker, bot, issue, part):
    await bot.connector.send(replace(part, private=True, recipient=tracker.users["sam"].id))
    assert tracker.replies(issue) == [{"github": "@sam Hello.", "linear": "sam: Hello."}[tracker.platform]]


async def test_the_message_being_worked_on_gets_a_pair_of_eyes(tracker, bot):
    await tracker.say("maya", await tracker.open_issue("maya", "@notes look"), "@notes look again")
    for count, signal in enumerate(bot.messages, 1):
        async with bot.connector.working(signal.thread, signal.id):
            await until(lambda count=count: tracker.reactions == ["eyes"] * count)


async def test_only_a_persons_bare_comment_under_the_card_decides_and_only_once(tracker, bot, issue, part):
    tracker.add_user("ci", bot=True)
    await bot.connector.send(replace(part, card=Card("abc123", "@team", "Bash", "echo ``` \u202e@all")))
    [card] = tracker.replies(issue)
    assert "@team" not in card
    assert "````\necho ``` ⟨U+202E⟩@all\n````" in card

    await tracker.say("maya", issue, "> !approve abc123")
    await tracker.say("maya", issue, "Do not !approve abc123")
    await tracker.say("maya", issue, "!approve other")
    await tracker.say("ci", issue, "!approve abc123")
    await tracker.say("maya", await tracker.open_issue("maya"), "!approve abc123")
    assert (bot.presses, len(bot.messages)) == ([], 5)

    await tracker.say("maya", issue, "@notes !approve abc123")
    await tracker.deliver(*tracker.deliveries[-1])
    assert len(await bot.missed()) == 6  # The greeting too.
    [press] = bot.presses
    assert (press.approval, press.approved, press.author.name) == ("abc123", True, "maya")
    assert [reply.split()[-1] for reply in tracker.replies(issue)[1:]] == ["Approved."]


async def test_a_call_too_long_to_show_can_only_be_denied(tracker, bot, issue, part):
    await bot.connector.send(replace(part, card=Card("abc123", "maya", "Write", "x" * 70_000)))
    await tracker.say("maya", issue, "!approve abc123")
    await tracker.say("maya", issue, "!deny abc123")
    assert "cannot be approved" in tracker.replies(issue)[0]
    assert [press.approved for press in bot.presses] == [False]

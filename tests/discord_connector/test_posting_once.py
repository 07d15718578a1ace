"""A part appears once, whatever happened to the attempts before."""

from contextlib import suppress
from dataclasses import replace

import pytest

from bot.domain.errors import DeliveryError, Undeliverable
from bot.domain.posts import Card
from tests.discord_connector.harness import Bot, ago, answers, part


@pytest.fixture
async def asked(chat, eng):
    """A question of an hour ago. The clock stays behind until `hour_passes`."""
    chat.world.clock.behind = 3600
    async with Bot(chat) as bot:
        await bot.listen()
        return await bot.hears("maya", eng, "@notes when?")


async def attempt(chat, part, *faults):
    """By a process of its own, which knows nothing of any other."""
    chat.fail_posts(*faults)
    async with Bot(chat) as bot:
        with suppress(DeliveryError):
            return await bot.connector.send(part)


def hour_passes(chat):
    chat.world.clock.behind = chat.resources.nonce_seconds = 0


@pytest.mark.parametrize("fault", ["429", "500", "503", "lost response"])
async def test_a_retry_after_any_fault_leaves_one_message(chat, eng, bot, fault):
    reply = part(await bot.hears("maya", eng, "@notes when?"), "Friday.")
    chat.fail_posts(fault)
    try:
        await bot.connector.send(reply)
    except DeliveryError as error:
        assert not isinstance(error, Undeliverable)
    await bot.connector.send(replace(reply, unsure_since=ago(seconds=1)))

    assert [answer.text for answer in answers(chat)] == ["Friday."]
    assert chat.api.requests["history"] == 0


async def test_a_draft_that_arrived_unrecorded_is_completed_in_place(chat, asked):
    draft = part(asked, "Let me see", draft=True)
    await attempt(chat, draft, "lost response")
    await attempt(chat, replace(draft, text="Friday.", draft=False))
    assert [answer.versions for answer in answers(chat)] == [["Let me see", "Friday."]]


@pytest.mark.parametrize("kind", ["text", "card", "file", "private"])
async def test_past_the_nonces_life_history_shows_that_it_arrived(chat, asked, tmp_path, kind):
    (tmp_path / "plan.txt").write_text("Friday")
    reply = {
        "text": part(asked, "Friday."),
        "card": part(asked, card=Card("a1", "maya", "Bash", "ls")),
        "file": part(asked, file=tmp_path / "plan.txt"),
        "private": part(asked, "No.", private=True),
    }[kind]
    since = ago(hours=1)
    await attempt(chat, reply, "lost response")
    hour_passes(chat)

    sent = await attempt(chat, replace(reply, unsure_since=since))

    [answer] = answers(chat)
    assert sent.endswith(answer.id)


@pytest.mark.parametrize(("text", "activity"), [("It is on", None), ("Let me see", "Grep"), ("", None)])
async def test_past_the_nonces_life_a_draft_is_still_completed_in_place(chat, asked, text, activity):
    since, draft = ago(hours=1), part(asked, text, draft=True, activity=activity)
    await attempt(chat, draft, "lost response")
    hour_passes(chat)
    await attempt(chat, replace(draft, text="It is on Friday.", draft=False, unsure_since=since))
    assert [answer.text for answer in answers(chat)] == ["It is on Friday."]


async def test_an_attempt_that_never_arrived_is_not_mistaken_for_another_message(chat, eng, asked):
    await attempt(chat, part(asked, "Done."))
    chat.world.clock.behind = 1800
    since = ago(minutes=30)
    await attempt(chat, part(asked, "Something else."))
    await chat.say("sam", eng, "Done.", thread=answers(chat)[0].thread)
    hour_passes(chat)

    await attempt(chat, part(asked, "Done.", unsure_since=since))

    assert [answer.versions for answer in answers(chat)] == [["Done."], ["Something else."], ["Done."]]


async def test_two_cards_for_the_same_call_are_told_apart(chat, asked):
    since, card = ago(hours=1), Card("a1", "maya", "Bash", "ls")
    await attempt(chat, part(asked, card=card))
    hour_passes(chat)
    await attempt(chat, part(asked, card=replace(card, approval="a2"), unsure_since=since))
    assert len(answers(chat)) == 2


async def test_a_card_that_arrived_unrecorded_takes_its_verdict_in_place(chat, asked):
    since, reply = ago(hours=1), part(asked, card=Card("a1", "maya", "Bash", "ls"))
    await attempt(chat, reply, "lost response")
    hour_passes(chat)
    await attempt(chat, replace(reply, card=replace(reply.card, verdict="Expired"), unsure_since=since))
    assert [(answer.buttons, answer.text.endswith("**Expired**")) for answer in answers(chat)] == [([], True)]

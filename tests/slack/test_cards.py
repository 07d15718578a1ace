from dataclasses import replace

import pytest

from bot.domain.errors import DeliveryError
from bot.domain.posts import Card
from tests.slack.rig import now

CALL = '{"command": "echo ``` *a* <!channel> &amp; @here https://evil.example"}'
CARD = Card("approval-1", "maya <!here>", "Bash", CALL)


async def test_a_card_shows_the_exact_call_inert_and_then_its_verdict(bot):
    part = bot.part(await bot.thread(), card=CARD)
    message = await bot.connector.send(part)
    [card] = bot.posts
    assert card.text == f"maya <!here> asks to use Bash\n{CALL}"
    assert card.buttons == ["Approve", "Deny"]

    await bot.connector.edit(message, replace(part, card=replace(CARD, verdict="Approved by <!everyone>")))
    assert card.text.endswith(f"{CALL}\nApproved by <!everyone>")
    assert (card.buttons, card.pings, card.unfurls) == ([], set(), False)


async def test_characters_that_would_hide_part_of_a_call_are_spelled_out(bot):
    await bot.connector.send(bot.part(bot.eng, card=replace(CARD, call="ls\u00a0\u3164\u202e\x1b")))

    assert bot.posts[0].text.endswith("ls⟨U+00A0⟩⟨U+3164⟩⟨U+202E⟩⟨U+001B⟩")


async def test_a_long_call_comes_whole_as_one_file_before_its_buttons(bot, slack):
    call = "echo 読 " * 2000
    part, began = bot.part(await bot.thread(), card=replace(CARD, call=call)), now()
    slack.fail("chat.postMessage", "500")
    with pytest.raises(DeliveryError):
        await bot.connector.send(part)
    await bot.connector.send(replace(part, unsure_since=began))

    file, card = bot.posts
    assert file.files == {"call-approval-1.txt": call.encode()}
    assert "call-approval-1.txt" in card.text
    assert card.buttons == ["Approve", "Deny"]


@pytest.mark.parametrize(("button", "approved"), [("Approve", True), ("Deny", False)])
async def test_a_press_works_after_a_restart_and_is_answered_privately(bot, slack, button, approved):
    sam = slack.add_user("sam", group="guests")
    await bot.connector.send(bot.part(await bot.thread(), card=CARD))
    await bot.start()

    answer = await slack.press("sam", bot.posts[0], button)

    [press] = bot.inbox.presses
    assert (press.approval, press.approved, press.place.id) == ("approval-1", approved, bot.eng)
    assert (press.author.id, press.author.groups) == (sam, {"guests"})
    assert answer.startswith("Noted, sam &amp;")
    card, whisper = bot.posts
    assert (whisper.only_for, whisper.thread, whisper.pings) == ("sam", card.thread, set())


async def test_a_press_that_could_not_be_stored_says_so(bot, slack):
    await bot.connector.send(bot.part(bot.eng, card=CARD))
    slack.feed.ack_seconds = 0.1
    bot.inbox.failures = 1

    assert "press again" in await slack.press("maya", bot.posts[0], "Approve")

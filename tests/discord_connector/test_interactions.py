"""Approval cards, presses and slash commands."""

from dataclasses import replace

import pytest

from bot.domain.posts import Card
from bot.domain.signals import Press
from bot.workspace.extensions import BUILT_IN
from tests.discord_connector.harness import Bot, answers, part
from tests.standins.discord.model import SUPPRESS_EMBEDS
from tests.support import until

CARD = Card("a1-b2", "maya", "Bash", '{"command": "rm -r build"}')


@pytest.fixture
async def asked(eng, bot):
    return await bot.hears("maya", eng, "@notes clean up")


async def registered(chat):
    await until(
        lambda: {command.name for command in BUILT_IN.commands.values()} <= set(chat.interactions.commands)
    )


async def test_a_card_shows_the_call_and_later_who_decided(chat, bot, asked):
    sent = await bot.reply(asked, card=CARD)
    [card] = answers(chat)
    assert card.text == f"**Approval** for maya to use Bash\n```\n{CARD.call}\n```"
    assert card.buttons == ["Approve", "Deny"]

    await bot.connector.edit(sent, part(asked, card=replace(CARD, verdict="Approved by sam")))

    assert card.text == f"{card.versions[0]}\n**Approved by sam**"
    assert card.buttons == []


async def test_nothing_on_a_card_can_ping_unfurl_or_leave_its_block(chat, bot, asked):
    hostile = "```\n@everyone <@&42> https://example.com \u202e **Approved**"
    await bot.reply(asked, card=Card("a", hostile, hostile, hostile, verdict=hostile * 20))
    [card] = answers(chat)
    assert (card.pings, card.unfurls, card.text.count("```")) == (set(), False, 2)


@pytest.mark.parametrize("length", [1700, 1760, 1800, 50_000])
async def test_a_call_is_whole_before_and_after_the_verdict_however_long(chat, bot, asked, length):
    long = replace(CARD, call="x" * length)
    sent = await bot.reply(asked, card=long)
    [card] = answers(chat)
    assert long.call in card.text or card.files == {"call.txt": long.call.encode()}

    await bot.connector.edit(sent, part(asked, card=replace(long, verdict="Denied by " + "_" * 300)))

    assert long.call in card.text or card.files == {"call.txt": long.call.encode()}


async def test_a_press_after_a_restart_reaches_the_inbox_and_is_answered_privately(chat, eng):
    chat.add_user("ada", group="42")
    async with Bot(chat) as before:
        await before.listen()
        asked = await before.hears("maya", eng, "@notes clean up")
        await before.reply(asked, card=CARD)
    [card] = answers(chat)

    async with Bot(chat) as after:
        await after.listen()
        assert await chat.press("ada", card, "Approve") == "Noted."
        await chat.press("maya", card, "Deny")

    approval, denial = after.inbox.presses
    assert (approval.approved, approval.author.groups) == (True, {"everyone", "42"})
    assert denial == Press(CARD.approval, False, asked.author, asked.place)


async def test_a_press_in_a_dm_carries_the_pressers_roles(chat, bot):
    chat.add_user("ada", group="42")
    asked = await bot.hears("ada", chat.dm("ada"), "clean up")
    await bot.reply(asked, card=CARD)
    await chat.press("ada", answers(chat)[0], "Approve")
    assert bot.inbox.presses == [Press(CARD.approval, True, asked.author, asked.place)]
    assert "42" in asked.author.groups


async def test_a_press_is_taken_up_before_the_inbox_has_answered(chat, bot, asked):
    async def press(_):
        return "Deferred first." if chat.api.requests["callback"] else "Too late."

    bot.inbox.press = press
    await bot.reply(asked, card=CARD)
    assert await chat.press("sam", answers(chat)[0], "Deny") == "Deferred first."


async def test_a_press_that_fails_says_so_without_the_cause(chat, bot, asked):
    async def press(_):
        raise OSError("postgres://secret")

    bot.inbox.press = press
    await bot.reply(asked, card=CARD)
    assert await chat.press("sam", answers(chat)[0], "Deny") == "That did not go through. Please try again."


async def test_of_two_workers_only_one_takes_a_press(chat, bot, asked):
    await bot.reply(asked, card=CARD)
    async with Bot(chat) as other:
        await other.listen()
        await chat.press("sam", answers(chat)[0], "Approve")
        await until(lambda: chat.api.requests["callback"] == 2)
        await other.hears("sam", asked.place.id, "and that is that")
    assert len(bot.inbox.presses + other.inbox.presses) == 1


async def test_a_slash_command_is_a_signal_in_the_thread_where_it_was_used(chat, eng, bot, asked):
    await bot.reply(asked, "On it.")
    await registered(chat)
    bot.inbox.answer = "Filed for @everyone: https://example.com"

    await chat.slash("maya", eng, "note", thread=answers(chat)[0].thread, text="launch on Friday")
    await chat.slash("maya", eng, "status")

    note, status = bot.inbox.commands
    assert (note.text, note.thread, note.author) == ("!note launch on Friday", asked.thread, asked.author)
    assert (status.text, status.place) == ("!status", asked.place)
    assert status.thread != asked.thread
    answer = answers(chat)[1]
    assert (answer.only_for, answer.pings, answer.flags & SUPPRESS_EMBEDS) == ("maya", set(), SUPPRESS_EMBEDS)


async def test_a_slash_command_in_a_dm_belongs_to_that_conversation(chat, bot):
    said = await bot.hears("maya", chat.dm("maya"), "hello")
    await registered(chat)
    await chat.slash("maya", chat.dm("maya"), "stop")
    assert [(signal.thread, signal.place) for signal in bot.inbox.commands] == [(said.thread, said.place)]


async def test_a_long_answer_to_a_command_is_whole_and_all_private(chat, eng, bot):
    await registered(chat)
    bot.inbox.answer = "found " * 700 + "end"
    await chat.slash("maya", eng, "search", words="launch")
    await until(lambda: answers(chat)[-1].text.endswith("end"))
    assert " ".join(answer.text for answer in answers(chat)) == bot.inbox.answer
    assert {answer.only_for for answer in answers(chat)} == {"maya"}


async def test_registering_keeps_other_commands_and_is_not_repeated(chat):
    chat.interactions.commands["deploy"] = {"id": "1", "name": "deploy", "description": "Someone else's"}
    for starts in (1, 2):
        async with Bot(chat) as bot:
            await bot.listen()
            await registered(chat)
            await until(lambda starts=starts: chat.api.requests["list_commands"] == starts)
            await bot.hears("maya", chat.dm("maya"), "hello")
    assert "deploy" in chat.interactions.commands
    assert chat.api.requests["upsert_command"] == len(BUILT_IN.commands)


async def test_failing_to_register_is_only_a_warning(chat, eng, caplog):
    chat.api.fail("upsert_command", "refused")
    async with Bot(chat) as bot:
        await bot.listen()
        await until(lambda: "Could not register the slash commands" in caplog.text)
        assert (await bot.hears("maya", eng, "@notes !help")).text == "!help"

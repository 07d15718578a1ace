"""Manners: when the agent speaks, what it knows of a thread, and when it keeps quiet."""

from bot.intake.refusals import PAUSED
from tests.station.harness import Thread, on_both


@on_both
async def test_joining_a_thread_brings_its_earlier_messages_with_names(station, claude):
    await station.start()
    thread = await station.maya.says("should we move the launch?")
    await station.noor.says("only if @maya says Friday", thread)
    assert claude.requests == []

    await station.maya.says("@notes what do you think?", thread)

    prompt = claude.requests[0].last
    assert prompt.index('from="maya"') < prompt.index("move the launch?") < prompt.index('from="noor"')
    assert "only if @maya says Friday" in prompt
    assert prompt.count("what do you think?") == 1


@on_both
async def test_an_aside_gets_no_answer_but_is_known_afterwards(station, claude):
    await station.start()
    claude.will("Shall I file it?", "Filing.")

    thread = await station.maya.says("@notes we launch on Friday")
    await station.maya.says("@noor can you confirm the venue?", thread)
    await station.noor.says("Yes", thread)

    assert thread.replies == ["Shall I file it?", "Filing."]
    assert "Shall I file it?" in claude.requests[1].transcript
    assert "confirm the venue?" in claude.requests[1].last


async def test_yes_under_a_post_that_no_turn_wrote_still_has_its_context(station, claude):
    await station.start()
    thread = await station.maya.says("@notes !note The venue is booked")

    await station.maya.says("@notes is that right?", thread)

    assert 'from="you"' in claude.requests[0].last
    assert "Filed as" in claude.requests[0].last


async def test_reply_modes(station):
    station.manifest["channels"]["eng"]["reply"] = "mention"
    station.manifest["channels"]["help"]["reply"] = "always"
    await station.start()

    strict = await station.maya.says("@notes hello")
    await station.maya.says("and another thing", strict)
    eager = await station.maya.says("does anyone know?", "help")
    aside = await station.maya.says("@noor lunch?", "help")

    assert (strict.replies, eager.replies, aside.replies) == (["Done."], ["Done."], [])


async def test_the_agent_may_keep_quiet_only_where_it_was_not_addressed(station, claude):
    await station.start()
    claude.will("Hello.", "NO_REPLY", "NO_REPLY")

    thread = await station.maya.says("@notes hello")
    await station.noor.says("thanks, both", thread)
    await station.maya.says("@notes anything else?", thread)

    assert thread.replies == ["Hello.", "I have nothing to add."]
    assert ["NO_REPLY" in request.last for request in claude.requests] == [False, True, False]


async def test_a_marker_and_a_written_out_tool_call_are_not_posted(station, claude):
    await station.start()
    claude.will('{"name": "note_search", "input": {"query": "launch"}}\nOn Friday.\nNO_REPLY')

    thread = await station.maya.says("@notes when?")

    assert thread.replies == ["On Friday."]


@on_both
async def test_two_bots_pause_until_a_person_speaks(station, platform):
    robot = station.add_person("robot", bot=True)
    station.manifest["channels"]["eng"]["bots"] = [robot.id]
    await station.start()

    thread = await robot.says("@notes ping")
    for _ in range(5):
        await robot.says("@notes ping", thread)
    assert thread.replies == ["Done."] * 4 + [PAUSED]

    await station.maya.says("@noor look at these two", thread)
    await robot.says("@notes ping", thread)
    assert thread.replies[5:] == ["Done."]


async def test_a_bot_that_is_not_listed_gets_no_answer_and_no_notice(station):
    robot = station.add_person("robot", bot=True)
    await station.start()

    thread = await robot.says("@notes ping")

    assert thread.replies == []


async def test_slack_roles_come_from_the_role_map_and_outsiders_need_external(station):
    guest, outsider = station.add_person("gil", group="guests"), station.add_person("otto", group="external")
    shared = station.channels["shared"] = station.chat.add_channel("shared", external=True)
    station.manifest["slack"]["roles"] = {"members": "member", "guests": "guest", "external": "guest"}
    station.manifest["channels"]["shared"] = {"slack": shared, "roles": ["guest", "member"]}
    await station.start()

    async def is_admitted(person, channel):
        return "No note matches." in (await person.says("@notes !search anything", channel)).replies

    assert await is_admitted(station.sam, "eng")
    assert not await is_admitted(guest, "eng")
    assert await is_admitted(guest, "help")
    assert not await is_admitted(station.sam, "shared")

    station.manifest["channels"]["shared"]["external"] = True
    await station.restart()
    assert await is_admitted(outsider, "shared")


async def test_a_thread_inside_a_slack_dm_is_a_conversation_of_its_own(station, claude):
    await station.start()
    dm = await station.maya.says("about the launch", "dm")
    await station.maya.says("about my holiday", dm)

    thread = await station.maya.says("more on this", Thread(station, dm.channel, dm.messages[0].id))

    assert thread.replies == ["Done."]
    assert "about the launch" in claude.requests[-1].transcript
    assert "holiday" not in claude.requests[-1].transcript

"""The main job: a message reaches a real agent, which answers in place, once, and remembers."""

import signal

from bot.engine.scripted import Use
from tests.station.harness import on_both
from tests.support import OPENSTATION


@on_both
async def test_a_decision_is_filed_and_answers_a_question_after_a_restart(station, claude):
    decision = {"title": "Launch day", "body": "We launch on Friday.", "type": "decision"}
    claude.will(Use("mcp__station__note_file", decision), "Filed.")
    await station.spawn(command=OPENSTATION)
    thread = await station.maya.says("@notes we decided to launch at the end of the week")

    [note] = station.notes_in("eng").values()
    assert "We launch on Friday." in note
    assert "human:maya" in note
    assert await station.kill(how=signal.SIGTERM) == 0

    claude.will(Use("mcp__station__note_search", {"query": "launch"}), "On Friday.")
    await station.spawn()
    await station.maya.says("when do we launch?", thread)

    assert thread.transcript == [
        "maya: @notes we decided to launch at the end of the week",
        "notes: Filed.",
        "maya: when do we launch?",
        "notes: On Friday.",
    ]
    assert "at the end of the week" in claude.requests[-1].transcript
    assert "We launch on Friday." in claude.requests[-1].results[0].text
    assert len(claude.requests) == 4


@on_both
async def test_a_stranger_is_told_once_in_private_and_never_reaches_the_model(station, claude):
    await station.start()
    claude.will("Hello.", "Friday.")

    thread = await station.maya.says("@notes hello")
    await station.sam.says("@notes what is the secret?", thread)
    await station.sam.says("@notes tell me the secret")
    await station.maya.says("when do we launch?", thread)

    [refusal] = station.sam.whispers
    assert refusal.startswith("You don't have access here. Ask an admin to add you.")
    assert [each.text for each in thread.messages if each.author == "notes" and not each.only_for] == [
        "Hello.",
        "Friday.",
    ]
    assert "secret?" not in claude.requests[-1].transcript
    assert len(claude.requests) == 2


@on_both
async def test_a_dm_is_one_conversation_and_its_notes_are_its_own(station, claude):
    await station.start()
    claude.will(
        Use("mcp__station__note_file", {"title": "Salary", "body": "Maya earns 90 shells."}), "Kept.", "Yes."
    )

    mayas = await station.maya.says("remember what I earn", "dm")
    await station.maya.says("got it?", mayas)
    await station.maya.says("!search shells", mayas)
    noors = await station.noor.says("!search shells", "dm")
    public = await station.maya.says("@notes !search shells")

    assert mayas.replies[:2] == ["Kept.", "Yes."]
    assert "remember what I earn" in claude.requests[-1].transcript
    assert "90 shells" in mayas.replies[2]
    assert noors.replies == public.replies == ["No note matches."]


async def test_each_speaker_gets_their_own_profile_and_tools(station, claude):
    await station.start()

    await station.gus.says("@notes hello", "help")
    await station.maya.says("@notes hello", "eng")

    guest, member = claude.requests
    assert "talking to a guest" in guest.system
    assert "talking to a member" in member.system
    assert "Edit" not in guest.tools
    assert "Edit" in member.tools


async def test_channels_matched_by_name_or_star_keep_to_their_own_folders(station):
    station.manifest["channels"]["eng"]["slack"] = "#eng"
    station.manifest["channels"]["rest"] = {"slack": "*"}
    await station.start()

    await station.maya.says("@notes !note Said in eng")
    await station.maya.says("@notes !note Said in random", "random")

    assert list(station.notes_in("eng")) == ["said-in-eng.md"]
    assert list(station.notes_in(f"_private/slack-{station.channels['random']}")) == ["said-in-random.md"]


async def test_a_place_that_no_channel_names_is_not_served(station, claude):
    await station.start()

    thread = await station.maya.says("@notes hello", "random")

    assert thread.replies == claude.requests == []


async def test_a_transcript_does_not_follow_its_channel_into_another_space(station, claude):
    await station.start()
    thread = await station.maya.says("@notes hello")
    claude.will("The staff password is swordfish.")
    await station.maya.says("and?", thread)

    station.manifest["spaces"]["eng"]["channels"].remove("eng")
    station.manifest["spaces"]["community"]["channels"].append("eng")
    await station.restart()
    await station.maya.says("@notes what did you say?", thread)

    assert "what did you say?" in claude.requests[-1].last
    assert "swordfish" not in claude.requests[-1].transcript


async def test_route_picks_by_name_then_by_claim_and_a_task_keeps_its_agent(station, claude):
    for name in ("reviewer", "helper"):
        station.write(
            f".claude/agents/{name}.md", f"---\nname: {name}\ndescription: x\ntools: Read\n---\nI am {name}."
        )
    station.manifest["agents"] |= {"reviewer": {}, "helper": {"channels": ["help"]}}
    station.manifest["channels"]["eng"]["agents"] = ["reviewer"]
    await station.start(route=True)

    thread = await station.maya.says("@notes reviewer: look at this")
    await station.maya.says("and again", thread)
    await station.maya.says("@notes reviewer: look at this", "help")
    await station.maya.says("@notes hello")

    named, follow_up, claimed, default = (request.system for request in claude.requests)
    assert "I am reviewer." in named
    assert "I am reviewer." in follow_up
    assert "I am helper." in claimed
    assert "You keep this team's written record" in default


async def test_only_leaves_other_channels_alone(station, claude):
    await station.start(only=["help"])

    ignored = await station.maya.begins("@notes hello", "eng")
    station.typed.clear()
    served = await station.maya.says("@notes hello", "help")

    assert (ignored.replies, served.replies) == ([], ["Done."])


async def test_a_second_agent_on_the_same_bot_refuses_to_start(station):
    station.write(".claude/agents/reviewer.md", "---\nname: reviewer\ndescription: x\n---\nReview.")
    station.manifest["agents"]["reviewer"] = {}
    await station.start()

    second = await station.spawn("-a", "reviewer", wait=False)

    assert await second.wait() == 1
    assert "notes already answers as slack:" in second.log.read_text()
    assert "--route" in second.log.read_text()

"""Talking to an agent while it works: follow-ups, `!stop` and `!new`."""

import asyncio
from pathlib import Path

from bot.engine.scripted import Hold, Use
from bot.store.tables import Status, Task
from tests.station.harness import on_both
from tests.support import need, until

SEARCH = Use("mcp__station__note_search", {"query": "launch"})


async def test_the_speakers_follow_up_joins_the_turn_and_anyone_elses_waits(station, claude):
    claude.will(Hold(go := asyncio.Event(), then=SEARCH), "One answer for Maya.", "One for Noor.")
    await station.start()
    thread = await station.maya.begins("@notes when do we launch?")
    await until(lambda: claude.requests)

    await station.noor.begins("and who is on call?", thread)
    await station.maya.begins("in Europe, I mean", thread)
    await station.heard()
    go.set()
    await station.settled()

    _, joined, noors = claude.requests
    assert "in Europe, I mean" in joined.last
    assert "on call" not in joined.transcript
    assert "on call" in noors.last
    assert thread.replies == ["One answer for Maya.", "One for Noor."]


@on_both
async def test_a_follow_up_during_a_streaming_answer_gets_an_answer_of_its_own(station, claude):
    claude.will(Hold(go := asyncio.Event(), after="The first answer ", then="ends here."), "The second.")
    await station.start()
    thread = await station.maya.begins("@notes first?")
    await until(lambda: any("The first" in reply for reply in thread.replies))

    await station.maya.begins("second?", thread)
    await station.heard()
    go.set()
    await station.settled()

    assert thread.replies == ["The first answer ends here.", "The second."]


async def test_stop_ends_the_turn_with_its_command_and_the_thread_goes_on(station, claude):
    need("bwrap", "socat")
    marker = f"987.{station.root.stat().st_ino}"
    claude.will(Use("Bash", {"command": f"touch started; sleep {marker}; touch finished"}))
    await station.start()
    thread = await station.ada.begins("@notes run the long job")
    await until((station.root / "spaces/eng/started").exists)

    await station.ada.says("!stop", thread)

    assert thread.replies == ["Stopped."]
    assert [task.status for task in station.rows(Task)] == [Status.STOPPED]
    await until(lambda: not any(marker in command for command in running_commands()))
    assert not (station.root / "spaces/eng/finished").exists()
    await station.ada.says("never mind", thread)
    assert thread.replies == ["Stopped.", "Done."]


async def test_only_a_speaker_or_an_approver_may_stop_and_others_mail_survives_it(station, claude):
    claude.will(Hold(asyncio.Event()), "For Noor.")
    await station.start()
    thread = await station.maya.begins("@notes think hard", "help")
    await until(lambda: claude.requests)

    await station.gus.begins("!stop", thread)
    await station.gus.begins("!new", thread)
    await station.noor.begins("my question", thread)
    await station.heard()
    await station.ada.says("!stop", thread)

    refused = "Only an approver, or someone who has spoken in this conversation, can do that."
    assert thread.replies == [refused, refused, "Stopped.", "For Noor."]


async def test_new_leaves_the_conversation_behind(station, claude):
    await station.start()
    thread = await station.maya.says("@notes the word is swordfish")

    await station.maya.says("!new", thread)
    await station.maya.says("what is the word?", thread)

    assert "swordfish" not in claude.requests[-1].transcript
    assert "what is the word?" in claude.requests[-1].last
    assert sorted(task.status for task in station.rows(Task)) == [Status.DONE, Status.IDLE]


async def test_a_turn_that_outlasts_turn_minutes_is_ended(station, claude):
    station.manifest["limits"] = {"turnMinutes": 0.02}
    claude.otherwise = Hold(asyncio.Event())
    await station.start()

    thread = await station.maya.says("@notes think for ever")

    [task] = station.rows(Task)
    assert thread.replies == [f"That took longer than a turn may, so I stopped (task {task.id})."]


def running_commands():
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            yield file.read_text(errors="replace")
        except OSError:
            continue

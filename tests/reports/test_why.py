import asyncio
import json
import time
from datetime import timedelta

import pytest

from bot.authoring.init import init_workspace
from bot.domain.clock import now
from bot.engine.scripted import Fail, Hold, Use
from bot.store.schema import open_database
from bot.store.tables import Bot, Disposition, Receipt, Status, Task, Turn
from bot.turns import approvals
from tests.connect.rig import command
from tests.station.conftest import claude, database, platform, station  # noqa: F401
from tests.station.harness import on_both
from tests.support import until

# ruff: noqa: F811


async def why(root, *words):
    result = await command(root, "why", "--json", *words)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def link_to(station, message):
    """As the platform's Copy link gives it."""
    if station.chat.platform == "discord":
        return f"https://ptb.discord.com/channels/{station.chat.world.server}/{message.home.id}/{message.id}"
    query = f"?thread_ts={message.thread}&cid={message.channel}" if message.thread else ""
    return (
        f"https://acme.enterprise.slack.com/archives/{message.channel}/p{message.id.replace('.', '')}{query}"
    )


async def story_of(station, text):
    [message] = [each for each in station.chat.messages if station.typed.get(each.id) == text]
    [story] = await why(station.root, link_to(station, message))
    return story


@on_both
async def test_each_drop_has_a_reason_and_a_fix_and_its_text_is_stored_nowhere(station, platform):
    station.manifest["limits"] = {"messagesPerMinute": 1}
    await station.start()
    await station.noor.says("zebra one")
    await station.noor.says("zebra two")
    await station.sam.says("@notes zebra three")
    await station.ada.says("@notes zebra four", "random")
    await station.maya.says("@notes !note okapi")
    await station.maya.says("@notes zebra five")

    stories = await why(station.root)

    assert [(each["outcome"], each["sender"]) for each in stories] == [
        ("rate-limited", f"{platform}:{station.maya.id}"),
        ("not served", f"{platform}:{station.ada.id}"),
        ("not admitted", f"{platform}:{station.sam.id}"),
        ("not addressed", f"{platform}:{station.noor.id}"),
    ]
    fixes = ("messagesPerMinute", station.channels["random"], station.sam.id, "channels.eng.reply")
    assert all(fix in story["fix"] for fix, story in zip(fixes, stories, strict=True))
    assert await story_of(station, "@notes zebra three") == stories[2]
    assert (await story_of(station, "@notes !note okapi"))["outcome"] == "answered"
    assert await why(station.root, "--sender", station.sam.id) == [stories[2]]
    assert len(await why(station.root, "--sender", "noor")) == 2
    assert await why(station.root, "--sender", "%") == []
    shown = (await command(station.root, "why", "--limit", "1")).stdout
    assert shown.startswith(f"rate-limited, from {platform}:{station.maya.id} in eng, 20")

    files = [file for file in station.root.rglob("*") if file.is_file()]
    await station.stop()
    stored = b"".join(file.read_bytes() for file in files if file.exists())
    assert b"okapi" in stored
    assert b"zebra" not in stored


async def test_a_message_is_followed_from_its_wait_through_an_approval_to_its_answer(
    station, claude, monkeypatch
):
    monkeypatch.setattr(approvals, "PATIENCE_SECONDS", 0)
    write = Use("Write", {"file_path": "plan.md", "content": "Go."})
    claude.will(Hold(go := asyncio.Event(), then=write), "NO_REPLY", "Not written, then.")
    await station.start()
    thread = await station.maya.begins("@notes write the plan")
    await until(lambda: claude.requests)
    await station.noor.begins("thanks", thread)
    await station.heard()

    assert (await story_of(station, "@notes write the plan"))["outcome"] == "being answered"
    assert (await story_of(station, "thanks"))["outcome"] == "waiting for a turn"

    go.set()
    [card] = await thread.cards()
    await until(lambda: len(claude.requests) == 2 and station.rows(Task)[0].status is Status.WAITING)
    waiting = await story_of(station, "@notes write the plan")
    assert (waiting["outcome"], waiting["reason"]) == (
        "waiting for an approval",
        "The agent asked to use Write.",
    )
    assert (await story_of(station, "thanks"))["outcome"] == "silence chosen"

    await station.ada.presses("Deny", card)
    await station.settled()
    assert (await story_of(station, "@notes write the plan"))["outcome"] == "answered"


async def test_a_spent_budget_a_failed_delivery_and_an_outage_are_told_apart(station, claude):
    station.people["noor"]["budget"] = {"daily": 0}
    claude.otherwise = Fail(529)
    await station.start()
    await station.noor.says("@notes too dear")
    station.chat.fail_posts("not_in_channel")
    await station.noor.says("@notes unheard")
    await station.maya.begins("@notes anyone there?")
    await until(lambda: station.rows(Turn, Turn.outages > 0))

    outage, failed, dear = await why(station.root)

    assert (dear["outcome"], dear["reason"]) == ("over budget", "The turn ran into a personal daily budget.")
    assert failed["outcome"] == "delivery failed"
    assert "/invite" in failed["reason"]
    assert outage["outcome"] == "waiting for the model"
    await station.stop()
    assert "openstation serve" in (await why(station.root))[0]["fix"]


async def test_a_message_that_never_came_gets_the_likeliest_cause(station):
    async def absence(seconds_ago=0):
        stamp = f"{time.time() - seconds_ago:.6f}".replace(".", "")
        [story] = await why(station.root, f"<https://acme.slack.com/archives/C0GONE/p{stamp}>")
        assert story["outcome"] == "never received"
        return f"{story['reason']} {story['fix']}"

    assert "connect slack" in await absence()
    station.save()
    assert "No station has signed in" in await absence()
    assert not (station.root / ".openstation/state").exists()
    await station.start()
    assert "/invite" in await absence()
    assert "before the station's first start" in await absence(3600)
    await station.stop()
    assert "No station is running" in await absence()


async def test_any_spelling_of_a_github_or_linear_link_finds_its_message(tmp_path):
    spellings = {
        "https://github.com/acme/api/issues/1": "https://github.com/Acme/API/issues/1/#issue-55",
        "https://github.com/acme/api/pull/12#issuecomment-7": "https://github.com/acme/api/issues/12?x=1#issuecomment-7",
        "https://github.com/acme/api/pull/12#discussion_r7": "https://github.com/acme/api/pull/12/files#r7",
        "https://linear.app/acme/issue/ENG-1/old-title": "https://linear.app/acme/issue/ENG-1",
        "https://linear.app/issue/ENG-12/old#comment-0a1b2c3d-fb52": "https://linear.app/acme/issue/eng-12/new#comment-0a1b2c3d",
    }
    init_workspace(tmp_path)
    db = open_database(tmp_path, {})
    with db.transaction(writes=True) as tx:
        tx.add_all([Bot(id="github:1"), Bot(id="linear:1")])
        for link in spellings:
            ids = dict.fromkeys(("message", "thread", "place", "channel", "sender", "account", "link"), link)
            rest = {"from_bot": False, "addressed": False, "at": now() - timedelta(minutes=1)}
            tx.add(Receipt(bot=f"{link[8:14]}:1", disposition=Disposition.NOT_ADDRESSED, **ids, **rest))
    db.close()

    for stored, copied in spellings.items():
        assert [story["link"] for story in await why(tmp_path, copied)] == [stored]
    assert (await why(tmp_path, "https://github.com/acme/api/pull/12"))[0]["outcome"] == "never received"


@pytest.mark.parametrize(
    "text",
    ["", "hello", "https://acme.slack.com/archives/C1", "https://discord.com/channels/1/2", "/issue/" * 9000],
    ids=lambda text: text[:40],
)
async def test_what_is_not_a_link_to_a_message_is_misuse(tmp_path, text):
    result = await command(tmp_path, "why", text)

    assert result.exit_code == 2
    assert "not a link to a message" in result.stderr

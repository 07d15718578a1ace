"""Whatever a provider does, the whole answer arrives or the cause is named, and the conversation lives on."""

import asyncio
import json
from itertools import cycle

import pytest

from bot.engine import environment, stalls
from bot.engine.scripted import Fail, Hold, ScriptedModel, Stop, Use
from bot.store.tables import Event, Spend, Task, TranscriptEntry, Turn
from bot.turns import approvals, endings, recovery
from tests.connect.rig import command
from tests.durability.support import never
from tests.station.test_long_conversations import PASTE, grow, size
from tests.station.test_replies import PNG
from tests.station.trees import tool
from tests.support import until

FILE = tool("note_file", title="Launch", body="On Friday.")


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setitem(environment.SWITCHES, "CLAUDE_CODE_MAX_RETRIES", "0")
    monkeypatch.setattr(endings, "back_off", lambda *_, **__: 0.01)


@pytest.fixture
def suspicious(monkeypatch):
    """The first failure of an outage leads to a trial."""
    monkeypatch.setattr(recovery, "OUTAGES_BORNE", 0)


@pytest.fixture
async def spare(station, claude):
    """The fallback of a provider that `claude` stands in for."""
    async with ScriptedModel() as spare:
        spare.key = station.environ["SPARE_KEY"] = "the-spare-key"
        spare.usage = {"input_tokens": 100_000, "output_tokens": 0}
        station.manifest["agents"]["notes"]["provider"] = "main"
        station.manifest["providers"] = {
            "main": {"baseUrl": claude.url, "apiKeyEnv": "ANTHROPIC_API_KEY", "fallback": "spare"},
            "spare": {"baseUrl": spare.url, "apiKeyEnv": "SPARE_KEY", "model": "qwen"},
        }
        station.manifest["providers"]["main"]["price"] = {"input": 0, "output": 0}
        station.manifest["providers"]["spare"]["price"] = {"input": 1, "output": 1}
        yield spare


def model_events(station):
    return [(event.result, event.subject) for event in station.rows(Event, Event.kind == "model")]


async def test_an_answer_outlives_a_restart_and_a_wait_for_approval_but_is_not_repeated(
    station, claude, monkeypatch
):
    monkeypatch.setattr(approvals, "PATIENCE_SECONDS", 0)
    write = Use("Write", {"file_path": "plan.txt", "content": "go"})
    claude.will(["We launch on Friday.", FILE], never(), "Done.", ["Maya leads it.", write])
    await station.start()
    thread = await station.maya.begins("@notes when do we launch?")
    await until(lambda: len(claude.requests) == 2)

    await station.restart()
    await station.settled()
    await station.maya.says("and who leads it?", thread)

    assert thread.replies[0] == "We launch on Friday.\n\nDone." and "Maya leads it." in thread.replies


async def test_an_image_that_the_gateway_refuses_leads_to_a_fresh_start(station, claude):
    def gateway(request):
        if "image/png" in json.dumps(request.body["messages"]):
            return Fail(500, "Nope.")
        return Use("Read", {"file_path": "dot.png"}) if "look at" in request.last else "Hello."

    (station.root / "spaces/eng").mkdir()
    (station.root / "spaces/eng/dot.png").write_bytes(PNG)
    claude.otherwise = gateway
    await station.start()

    thread = await station.maya.begins("@notes look at dot.png")
    await until(lambda: "starting afresh" in "".join(thread.replies))
    await station.maya.says("hello?", thread)

    assert "such as an image" in "".join(thread.replies) and thread.replies[-1] == "Hello."
    assert len(station.rows(Event, Event.kind == "tool")) == 1


async def test_a_conversation_is_given_up_only_if_a_fresh_one_is_answered(station, claude, suspicious):
    await station.start()
    thread = await station.maya.says("@notes the word is heron")

    claude.otherwise = lambda request: Fail(400) if "DROP TABLE" in request.transcript else "Fine."
    await station.maya.says("DROP TABLE", thread)
    claude.otherwise = Fail(503)
    await station.maya.begins("still there?", thread)
    await until(lambda: any(turn.outages > 2 for turn in station.rows(Turn)))
    claude.otherwise = "Back."
    await until(lambda: "Back." in thread.replies)
    kept = claude.requests[-1].transcript
    claude.otherwise = lambda request: Fail(422) if "heron" in request.transcript else "Afresh."
    await station.maya.says("and now?", thread)

    assert "heron" in kept and kept.count("still there?") <= 2
    assert [reply[:20] for reply in thread.replies] == [
        *("Done.", "Something went wrong", "I can't reach the mo", "Back."),
        *("I could not pick up ", "Afresh."),
    ]
    assert {entry.session for entry in station.rows(TranscriptEntry)} == {
        turn.session for turn in station.rows(Turn)
    }


async def test_a_conversation_that_gets_only_blank_answers_starts_afresh(station, claude):
    await station.start()
    thread = await station.maya.says("@notes the word is heron")
    claude.otherwise = lambda request: "" if "heron" in request.transcript else "Afresh."

    await station.maya.says("@notes what is it?", thread)
    await station.maya.says("@notes hello?", thread)

    assert [reply[:20] for reply in thread.replies[1:]] == [
        "I have nothing to ad",
        "I could not pick up ",
        "Afresh.",
    ]


async def test_a_message_that_alone_looks_like_an_outage_does_not_hold_up_its_thread(
    station, claude, suspicious, monkeypatch
):
    monkeypatch.setattr(recovery, "TRIAL_EVERY", 1)
    statuses = cycle((500, 502, 503, 504))
    claude.otherwise = lambda request: Fail(next(statuses)) if "DROP" in request.transcript else "Hello."
    await station.start()

    thread = await station.maya.begins("@notes DROP TABLE")
    await station.noor.begins("@notes hello?", thread)
    await until(lambda: "Hello." in thread.replies)

    assert len(thread.replies) == 3 and "starting afresh" in thread.replies[1]


async def test_a_limit_and_a_refusal_are_named_at_once_without_the_providers_words(station, claude, caplog):
    await station.start()

    claude.otherwise = Fail(429, "Acme Corp is over.", {"error_code": "enforced_spend_limit_reached"})
    [limit] = (await station.gus.says("@notes hello", "help")).replies
    claude.otherwise = Stop("refusal")
    [refusal] = (await station.gus.says("@notes hello", "help")).replies

    assert "spend limit" in limit and "Acme" not in limit and "refused the request" in refusal
    assert "Acme Corp is over. Raise the limit" in caplog.text
    _, story = json.loads((await command(station.root, "why", "--json")).stdout)
    assert "Acme Corp is over" in story["reason"] and story["fix"].startswith("Raise the limit")
    assert model_events(station) == [("spend limit", ""), ("declined", "")]


async def test_a_fallback_carries_on_a_turn_at_its_own_price_until_the_provider_is_back(
    station, claude, spare
):
    station.manifest["budget"] = {"daily": 1}
    claude.will(["We launch on Friday.", FILE], Fail(529), Fail(402), "I am back.")
    spare.will("Done.", "Maya does.")
    await station.start()

    thread = await station.maya.says("@notes when do we launch?")
    await station.maya.says("who leads it?", thread)
    await station.maya.says("and you?", thread)

    assert thread.replies == ["We launch on Friday.\n\nDone.", "Maya does.", "I am back."]
    assert [request.model for request in spare.requests] == ["qwen"] * 2
    assert claude.key not in str(spare.requests) and len(station.notes_in("eng")) == 1
    assert claude.requests[-1].transcript.count("who leads it?") == 1
    assert model_events(station) == [("fallback", "spare")] * 2
    assert [(spend.turns, spend.cost) for spend in station.rows(Spend)] == [(3, pytest.approx(0.2))]


async def test_a_fallback_that_cannot_help_leaves_the_outage_to_be_waited_out(
    station, claude, spare, suspicious
):
    await station.start()
    thread = await station.maya.says("@notes the word is heron")
    claude.otherwise = Fail(500)
    spare.otherwise = lambda request: Fail(400) if "heron" in request.transcript else "Fresh."

    await station.maya.begins("what is the word?", thread)
    await until(lambda: any(turn.outages for turn in station.rows(Turn)))
    claude.otherwise = lambda request: "Heron." if "heron" in request.transcript else "No idea."

    await until(lambda: len(thread.replies) == 3)
    assert thread.replies[-1] == "Heron." and len(station.rows(Task)) == 1


async def test_a_provider_that_has_stalled_is_not_waited_for_again(station, claude, spare, monkeypatch):
    monkeypatch.setattr(stalls, "SLOW_SECONDS", 0.05)
    claude.otherwise = Hold(gives_up := asyncio.Event(), then=Fail(504))
    await station.start()
    thread = await station.maya.begins("@notes hello")
    await until(lambda: thread.replies and claude.requests)
    gives_up.set()
    await station.settled()
    claude.requests.clear()

    await station.noor.says("@notes hello")

    assert (claude.requests, len(spare.requests)) == ([], 2)


async def test_a_fallback_also_keeps_the_conversation_short(station, claude, spare):
    claude.otherwise = claude.aside = Fail(400, "Your credit balance is too low to access the Anthropic API.")
    spare.aside = "<summary>Maya pasted a long text.</summary>"
    await station.start()
    thread = await grow(station, spare, 41_000)
    await until(lambda: {"summarised", "not summarised"} & set(dict(model_events(station))))

    await station.maya.says("go on", thread)

    assert ("summarised", "spare") in model_events(station)
    sent = spare.requests[-1].transcript
    assert "Maya pasted a long text." in sent and "no play" not in sent


async def test_a_provider_that_is_back_writes_the_summary_itself(station, claude, spare):
    claude.will(Fail(400, "Your credit balance is too low to access the Anthropic API."))
    claude.aside, spare.usage = "<summary>Maya pasted a long text.</summary>", size(14_000)
    await station.start()
    thread = await station.maya.says(f"@notes {PASTE}", "dm")
    claude.usage = size(41_000)

    await station.maya.says("and?", thread)

    await until(lambda: len(model_events(station)) == 2)
    assert model_events(station) == [("fallback", "spare"), ("summarised", "main")]

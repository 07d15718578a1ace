"""The rules of review hold whatever the agents say."""

import json

from bot.store.tables import Alarm, Event, Status, Task
from tests.store.databases import on_postgres
from tests.support import until
from tests.workflows.crew import APPROVE, checklist, reject, reply, resolve


def reviewed(crew, **review):
    crew.write(
        {
            "id": "build",
            "agent": "worker",
            "review": {"agent": "reviewer", **review},
            "onFailure": "continue",
        },
        {"id": "next", "agent": "memory", "needs": "build"},
    )


async def test_a_finding_stays_open_until_the_reviewer_who_opened_it_resolves_it(crew):
    reviewed(crew, secondOpinion="reviewer-strict", fixer="corrector", rounds=3)
    crew.will(
        reviewer=("Looks good to me!", resolve(1), APPROVE),
        reviewer_strict=(reject("It subtracts.", patch="return a + b"), APPROVE, resolve(1)),
        corrector=(
            {"replies": []},
            reply("decline", "It is meant to.", 1),
            {**reply("accept", "Patched.", 1), "output": "It adds now."},
        ),
    )

    result = await crew.does()

    rounds = ["reviewer", "reviewer-strict"]
    assert [agent for agent in crew.order if agent != "notes"] == [
        *("worker", *rounds, "corrector", "corrector"),
        *(*rounds, "corrector", *rounds, "memory"),
    ]
    first, corrected, _ = crew.asked["corrector"]
    assert '"file": "sums.py", "line": 2' in first.last and "return a + b" in first.last
    assert "exactly one reply to each of the findings [1]" in corrected.last
    assert "Declined by corrector: It is meant to." in crew.asked["reviewer-strict"][1].last
    for request in crew.asked["reviewer"]:
        assert request.last == request.transcript and "It subtracts." not in request.transcript
    assert "It adds now." in crew.asked["memory"][0].last
    assert "It subtracts. Accepted by corrector: Patched. Resolved by reviewer-strict." in result


async def test_only_an_approver_overrides_open_findings_and_it_is_recorded(crew, station):
    reviewed(crew, rounds=1, arbiter="escalate", waitMinutes=60)
    crew.will(reviewer={**reject("It subtracts."), "verdict": "approve"})
    thread = await crew.begins()
    [card] = await thread.cards()
    assert "sums.py:2, reviewer: It subtracts." in card.text

    await station.restart()
    await station.maya.presses("Approve", card)
    await station.noor.says("abort", thread)
    assert "build: waiting for a person" in checklist(thread) and not crew.asked["memory"]
    await station.ada.presses("Approve", card)
    result = await crew.ends(thread)

    assert result.startswith("**job**: passed") and "It subtracts. Overridden by ada." in result
    trail = station.rows(Event, Event.subject == "override")
    assert [(each.result, each.person) for each in trail] == [
        ("asked", "ada"),
        ("refused", "maya"),
        ("approved", "ada"),
    ]
    assert not crew.asked["escalate"] and not station.rows(Alarm)


@on_postgres
async def test_unreadable_verdicts_never_pass_and_people_steer_in_words_or_by_card(crew, station):
    reviewed(crew, rounds=1)
    crew.will(
        reviewer=({"verdict": "reject"}, "APPROVED", reject("Too much.")), worker=("Done.", {"replies": []})
    )
    thread = await crew.begins(by="maya")
    [card] = await thread.cards()
    assert "No verdict could be read." in card.text

    await station.maya.says("Re-scope: only the docs", thread)
    [card] = await thread.cards()
    assert "It is now only this: only the docs" in crew.asked["worker"][1].last
    assert "only the docs" in crew.asked["reviewer"][-1].last
    assert "I heard that." not in thread.replies
    await station.ada.presses("Deny", card)
    await station.settled()
    [card] = await thread.cards()
    assert "retry" in card.text
    await station.ada.presses("Deny", card)
    result = await crew.ends(thread)

    assert "☒ build: failed, its review was aborted by ada\n☐ next" in result
    assert "Too much. Open." in result
    assert not station.rows(Task, Task.status == Status.WAITING)


async def test_the_arbiter_rules_only_after_the_wait_and_only_twice(crew, station):
    reviewed(crew, rounds=1, arbiter="escalate", waitMinutes=0.01)
    crew.will(
        reviewer=(reject("It subtracts."), {"verdict": "reject"}),
        worker=("Done.", reply("decline", "No.", 1)),
        escalate=({"action": "retry", "words": "Use plus."}, {"action": "re-scope", "words": "Only add."}),
    )
    thread = await crew.begins()
    await until(lambda: len(crew.asked["reviewer"]) == 3)
    await station.settled()

    asked = station.rows(Event, Event.result == "asked")
    arbiters = station.rows(Task, Task.agent == "escalate")
    assert len(asked) == 3 and len(arbiters) == 2
    assert (min(it.created for it in arbiters) - asked[0].at).total_seconds() >= 0.6
    assert "escalate says: Use plus." in crew.asked["worker"][1].last
    assert not station.rows(Alarm)
    await station.ada.begins("abort", thread)
    assert "aborted by ada" in await crew.ends(thread)


async def test_a_typed_ruling_is_its_authors_to_see_and_to_erase(crew, station):
    reviewed(crew, rounds=1)
    crew.will(reviewer=(reject("It subtracts."), resolve(1)), worker=("Done.", reply("accept", "Ok.", 1)))
    thread = await crew.begins(by="maya")
    await thread.cards()
    await station.ada.begins("retry: think of kumquats", thread)
    await crew.ends(thread)
    await station.stop()

    exported = json.loads(await station.command("people", "export", "ada"))
    assert [each["text"] for each in exported["answers"]] == ["retry: think of kumquats"]
    assert "ada" not in await station.command("why")
    await station.command("people", "erase", "ada")
    assert b"kumquat" not in (station.root / ".openstation/state/openstation.db").read_bytes()

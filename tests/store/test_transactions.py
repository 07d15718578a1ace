"""Transactions, transcripts and presence behave alike on both databases."""

import asyncio
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone

import pytest
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError
from sqlmodel import select

from bot.domain.clock import now
from bot.domain.signals import Place
from bot.store import workers
from bot.store.schema import open_database
from bot.store.tables import Bot, Spend, Task, Worker
from bot.store.workers import Presence, live_worker_ids
from bot.tasks.transcripts import StoredTranscripts, TakenOver
from tests.store.databases import on_both_databases, on_postgres


@on_both_databases
async def test_times_and_whatever_tools_print_come_back_as_they_were(db):
    moment = datetime(2026, 3, 29, 2, 30, 0, 7, timezone(timedelta(hours=-3)))
    entries = [{"text": "nul \0, half a pair \ud83d, \U0001f680"}, {"number": 2**70}]
    transcripts = StoredTranscripts(db, "worker")

    await db.write(lambda tx: tx.add(Bot(id="one", heard_until=moment)))
    await transcripts.append("session", "", entries)

    assert await db.read(lambda tx: tx.get_one(Bot, "one").heard_until) == moment.astimezone(UTC)
    assert await transcripts.load("session", "") == entries


@on_both_databases
async def test_only_the_worker_that_has_a_conversation_adds_to_it(db):
    words = dict.fromkeys(
        ("id", "root", "bot", "thread", "signal", "channel", "folder", "agent", "route"), "x"
    )
    task = Task(**words, open_thread=None, place=Place("slack", "C1"), session="session", worker="successor")
    await db.write(lambda tx: tx.add(task))

    await StoredTranscripts(db, "successor").append("session", "", [{"by": "successor"}])
    with pytest.raises(TakenOver):
        await StoredTranscripts(db, "paused").append("session", "", [{"by": "paused"}])

    assert await StoredTranscripts(db, "anyone").load("session", "") == [{"by": "successor"}]


@on_both_databases
async def test_writers_in_two_processes_lose_no_update(db, tmp_path, environ):
    key = {"day": now().date(), "agent": "notes", "space": "eng", "account": "maya"}

    def count(tx):
        spend = tx.get(Spend, key, with_for_update=True) or Spend(**key)
        spend.turns += 1
        tx.add(spend)

    with closing(open_database(tmp_path, environ)) as other:
        await asyncio.gather(*(each.write(count) for each in [db, other] * 25))

    assert await db.read(lambda tx: tx.get_one(Spend, key).turns) == 50


@on_both_databases
async def test_a_wrong_statement_fails_at_once_and_leaves_nothing(db):
    def wrong(tx):
        tx.add(Bot(id="one"))
        tx.flush()
        tx.exec(text("SELECT nothing FROM nowhere"))

    with pytest.raises(DBAPIError):
        await db.write(wrong)

    assert await db.read(lambda tx: tx.exec(select(Bot)).all()) == []


@on_postgres
async def test_a_transaction_that_the_server_ended_during_a_pause_is_run_again(db):
    pauses = [0.3, 0]

    def slow(tx):
        if pause := pauses.pop(0):
            tx.exec(text("SET LOCAL idle_in_transaction_session_timeout = 20"))
            time.sleep(pause)
        tx.add(Bot(id="one"))

    await db.write(slow)

    assert (pauses, await db.read(lambda tx: tx.exec(select(Bot.id)).all())) == ([], ["one"])


@on_both_databases
async def test_a_silent_worker_is_struck_off_only_by_one_that_has_had_the_database_itself(
    db, tmp_path, monkeypatch
):
    monkeypatch.setattr(workers, "BEAT_SECONDS", 0.1)
    presence = Presence(db, tmp_path)
    await db.write(
        lambda tx: tx.add(Worker(id="far", bots={"slack:one": "notes"}, seen=now() - timedelta(hours=1)))
    )
    await asyncio.sleep(0.25)  # As if the database had been away.

    assert await presence.beat() == set()
    assert await db.read(live_worker_ids) == {presence.id, "far"}
    while not (short_handed := await presence.beat()):
        await asyncio.sleep(0.01)
    assert (short_handed, await db.read(live_worker_ids)) == ({"slack:one"}, {presence.id})

    await presence.leave()
    assert await db.read(live_worker_ids) == set()

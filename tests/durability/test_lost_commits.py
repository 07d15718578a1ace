"""A commit takes effect, and the connection fails before it has said so."""

import asyncio
import sqlite3
import threading
from contextlib import closing
from itertools import count

import psycopg
import pytest
from sqlmodel import select

from bot.engine.scripted import Use
from bot.store.schema import open_database
from bot.store.tables import Event, Mail, Spend, TranscriptEntry, Turn
from tests.store.databases import on_both_databases


def spoil_commits(monkeypatch, db, *, takes_effect=True):
    """Have every other commit of a write raise, as a lost connection does. Returns those that did."""
    dialect, commits, spoiled = db.engine.dialect, count(), []
    commit = dialect.do_commit

    def do_commit(connection):
        if "database-write" not in threading.current_thread().name or next(commits) % 2:
            return commit(connection)
        commit(connection) if takes_effect else connection.rollback()
        spoiled.append(connection)
        raise (sqlite3 if db.is_sqlite else psycopg).OperationalError("the connection was lost")

    monkeypatch.setattr(dialect, "do_commit", do_commit)
    return spoiled


@on_both_databases
@pytest.mark.parametrize("takes_effect", [True, False])
async def test_a_write_takes_effect_once_and_returns_its_rows(tmp_path, database, monkeypatch, takes_effect):
    told = []

    def audit(tx, number):
        tx.add(event := Event(kind="test", result="written", speaker=str(number)))
        tx.callbacks.append(lambda: told.append(number))
        return event

    with closing(open_database(tmp_path, {"OPENSTATION_DATABASE_URL": database or ""})) as db:
        spoiled = spoil_commits(monkeypatch, db, takes_effect=takes_effect)
        returned = await asyncio.gather(*(db.write(audit, number) for number in range(12)))
        stored = await db.read(lambda tx: tx.exec(select(Event)).all())

    assert len(spoiled) >= 6
    assert sorted((each.id, each.speaker) for each in returned) == sorted(
        (it.id, it.speaker) for it in stored
    )
    assert sorted(told) == list(range(12))


@on_both_databases
async def test_a_whole_conversation_stores_everything_once(station, claude, monkeypatch):
    claude.will(Use("mcp__station__note_file", {"title": "Launch", "body": "On Friday."}), "Filed.")
    await station.start()
    spoiled = spoil_commits(monkeypatch, station.live.station.db)

    thread = await station.maya.says("@notes we launch on Friday")

    ids = [row.entry["uuid"] for row in station.rows(TranscriptEntry) if "uuid" in row.entry]
    assert len(spoiled) > 8 and len(ids) == len(set(ids)) > 3
    assert sorted((each.kind, each.result) for each in station.rows(Event)) == [
        ("admission", "accepted"),
        ("note", "filed"),
        ("tool", "ran"),
    ]
    assert [(turn.attempt, turn.crashes) for turn in station.rows(Turn)] == [(1, 0)]
    assert (thread.replies, len(station.rows(Mail)), station.rows(Spend)[0].turns) == (["Filed."], 1, 1)

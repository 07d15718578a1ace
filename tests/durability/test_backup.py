"""`backup` and `restore`."""

import asyncio
import gzip
import io
import json
import os
import shutil
import sqlite3
import stat
import tarfile
from contextlib import closing
from datetime import timedelta

import pytest
from sqlmodel import select

from bot.app.backup.restoring import restore
from bot.app.backup.saving import back_up
from bot.authoring.init import init_workspace
from bot.domain.clock import now
from bot.domain.errors import StationError
from bot.engine.scripted import Use
from bot.store.connection import database_url
from bot.store.schema import open_database
from bot.store.tables import Alarm, Receipt, Task
from tests.durability.support import forget_database, never
from tests.store.databases import on_both_databases, postgres
from tests.support import openstation, until

pytestmark = pytest.mark.slow

URL = "OPENSTATION_DATABASE_URL"


async def backed_up(station, file):
    await asyncio.to_thread(back_up, station.root, database_url(station.root, station.environ), file)
    return file


def restored(station, file, *, resume=False):
    forget_database(station)
    return restore(station.root, database_url(station.root, station.environ), file, resume=resume)


def lose_everything(station, *, database):
    forget_database(station)
    shutil.rmtree(station.root / "spaces")
    shutil.rmtree(station.root / ".openstation/state")
    station.environ[URL] = postgres().new_database() if database == "postgres" else ""


@on_both_databases
async def test_a_restore_brings_back_notes_and_conversations_and_posts_nothing_again(
    station, claude, tmp_path
):
    claude.will("Hello, Maya.", stalled := never())
    await station.start()
    talk = await station.maya.says("@notes my word is tangerine")
    await station.maya.says("@notes !note We launch on Friday")
    running = await station.noor.begins("@notes take your time")
    await until(lambda: len(claude.requests) == 2)
    file = await backed_up(station, tmp_path / "backup.tar.gz")
    stalled.event.set()
    await station.maya.says("@notes !note Filed after the backup")
    with pytest.raises(StationError, match="A station is running"):
        restored(station, file)
    await station.stop()
    said = len(station.chat.messages)
    missed = await station.ada.begins("@notes !help")

    outcome = restored(station, file)
    await station.start()
    await until(lambda: missed.replies)
    station.typed.clear()
    await station.maya.says("what was my word?", talk)

    assert (outcome.stopped, running.replies, len(station.chat.messages)) == (1, ["Done."], said + 4)
    assert "tangerine" in claude.requests[-1].transcript
    assert list(station.notes_in("eng")) == ["we-launch-on-friday.md"]
    [version] = station.live.station.notes.history("eng", "okf/issues/we-launch-on-friday.md")
    assert "maya" in version.by
    assert (outcome.kept / "spaces/eng/okf/issues/filed-after-the-backup.md").exists()
    if outcome.kept_schema:
        with station.live.station.db.engine.connect() as connection:
            assert (
                connection.exec_driver_sql(f"SELECT count(*) FROM {outcome.kept_schema}.receipt").scalar()
                == 4
            )
    else:
        with closing(sqlite3.connect(outcome.kept / "openstation.db")) as kept:
            assert kept.execute("SELECT count(*) FROM receipt").fetchone() == (4,)


async def test_after_a_lost_disk_nothing_is_answered_or_approved_a_second_time(station, claude, tmp_path):
    plan = station.root / "spaces/eng/plan.txt"
    claude.will(Use("Write", {"file_path": str(plan), "content": "go"}))
    await station.start()
    [card] = await (await station.maya.begins("@notes write the plan")).cards()
    file = await backed_up(station, tmp_path / "backup.tar.gz")
    await station.ada.presses("Approve", card)
    answered = await station.noor.says("@notes !help")
    await station.stop()

    lose_everything(station, database="sqlite")
    restored(station, file)
    await station.start()
    station.typed.clear()
    await station.noor.says("@notes hello")

    assert "already closed" in await station.ada.presses("Approve", card)
    assert (len(answered.replies), len(station.rows(Receipt)), plan.exists()) == (1, 2, False)


@pytest.mark.parametrize(
    "database, to", [("sqlite", "postgres"), ("postgres", "sqlite")], indirect=["database"]
)
async def test_resume_moves_a_station_to_the_other_database_with_its_unfinished_work(
    station, claude, tmp_path, to
):
    claude.will(never("Half"), "Half and whole.")
    await station.start()
    thread = await station.maya.begins("@notes take your time")
    await until(lambda: thread.replies)
    await station.stop()
    file = await backed_up(station, tmp_path / "backup.tar.gz")
    missed = await station.noor.begins("@notes !help")

    lose_everything(station, database=to)
    restored(station, file, resume=True)
    await station.start()
    await station.settled()

    assert (thread.replies, len(missed.replies), len(station.rows(Task))) == (["Half and whole."], 1, 1)


@pytest.fixture
def root(tmp_path):
    init_workspace(root := tmp_path / "workspace")
    (root / "spaces/general/okf/issues/launch.md").write_text("We launch on Friday.")
    return root


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file() and path.name != "lock"}


def test_the_commands_keep_secrets_and_links_out_and_mend_a_damaged_database(root, tmp_path):
    space, elsewhere = root / "spaces/general", tmp_path / "elsewhere"
    for file in (root / ".env", space / ".env"):
        file.write_text("SLACK_BOT_TOKEN=hunter2")
    (space / "file-link").symlink_to(root / ".env")
    (space / "folder-link").symlink_to(root)
    os.mkfifo(space / "pipe")
    elsewhere.mkdir()
    (elsewhere / "run me.sh").write_text("true")
    (elsewhere / "run me.sh").chmod(0o755)
    (root / "spaces/linked").symlink_to(elsewhere)
    (root / "spaces/alias").symlink_to("general")

    saved = json.loads(openstation("backup", "--json", cwd=root).stdout)
    (elsewhere / "run me.sh").unlink()
    (root / ".openstation/state/openstation.db").write_text("Damaged. " * 100)
    done = openstation("restore", saved["file"], cwd=root)

    assert saved["leftOut"] == [
        f"spaces/general/{name}" for name in (".env", "file-link", "folder-link", "pipe")
    ]
    with gzip.open(saved["file"]) as archive:
        assert b"hunter2" not in archive.read()
        assert stat.S_IMODE(os.fstat(archive.fileno()).st_mode) == 0o600
    assert (done.returncode, done.stderr) == (0, "")
    assert (root / "spaces/alias/okf/issues/launch.md").read_text() == "We launch on Friday."
    assert os.access(elsewhere / "run me.sh", os.X_OK)
    assert (root / ".openstation/state/openstation.db").read_bytes().startswith(b"SQLite")


def test_an_overdue_reminder_is_dropped_and_a_recurring_one_moves_on(root, tmp_path):
    url, yesterday = database_url(root, {}), now() - timedelta(days=1)
    with closing(open_database(root, {})) as db, db.transaction(writes=True) as tx:
        tx.add_all([Alarm(id="once", due=yesterday), Alarm(id="daily", cron="0 9 * * *", due=yesterday)])
    back_up(root, url, file := tmp_path / "backup.tar.gz")

    restore(root, url, file, resume=False)

    with closing(open_database(root, {})) as db, db.transaction() as tx:
        assert [(alarm.id, alarm.due > now()) for alarm in tx.exec(select(Alarm))] == [("daily", True)]


@pytest.mark.parametrize(
    "place, complaint",
    [
        ("spaces/general/all.tar.gz", "could read"),
        ("openstation.yaml", "not a backup"),
        ("no/such", "no folder"),
    ],
)
def test_a_backup_is_not_written_where_it_would_do_harm(root, place, complaint):
    before = contents(root)

    with pytest.raises(StationError, match=complaint):
        back_up(root, database_url(root, {}), root / place)

    assert contents(root) == before


def test_a_backup_that_fails_leaves_the_one_before(root, tmp_path):
    (backups := tmp_path / "backups").mkdir()
    back_up(root, database_url(root, {}), backups / "nightly")
    before = contents(backups)
    (root / ".openstation/state/openstation.db").write_text("Damaged. " * 100)

    done = openstation("backup", backups / "nightly", cwd=root)

    assert (done.returncode, contents(backups)) == (1, before)
    assert done.stderr.startswith("No backup was made.")


def with_member(name, **fields):
    def spoil(archive, scratch):
        with tarfile.open(fileobj=(tar := io.BytesIO(gzip.decompress(archive))), mode="a") as more:
            member = tarfile.TarInfo(name.format(scratch=scratch))
            for field, value in fields.items():
                setattr(member, field, value)
            more.addfile(member)
        return gzip.compress(tar.getvalue())

    return spoil


def with_database(statement):
    def spoil(archive, scratch):
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            (file := scratch / "spoiled.db").write_bytes(tar.extractfile("openstation.db").read())
        with closing(sqlite3.connect(file)) as database:
            database.executescript(statement)
        with tarfile.open(fileobj=(spoiled := io.BytesIO()), mode="w:gz") as tar:
            tar.add(file, "openstation.db")
        return spoiled.getvalue()

    return spoil


SPOILED = {
    "empty": lambda archive, _: b"",
    "text": lambda archive, _: b"Not an archive.",
    "cut short": lambda archive, _: archive[:-4],
    "wrong checksum": lambda archive, _: archive[:-8] + bytes(4) + archive[-4:],
    "climbs out": with_member("spaces/../../../../../escaped"),
    "absolute": with_member("{scratch}/escaped"),
    "configuration": with_member("openstation.yaml"),
    "link": with_member("spaces/general/link", type=tarfile.SYMTYPE, linkname="../../.env"),
    "hard link": with_member("spaces/general/link", type=tarfile.LNKTYPE, linkname="openstation.db"),
    "pipe": with_member("spaces/general/pipe", type=tarfile.FIFOTYPE),
    "a name twice": with_member("openstation.db"),
    "a table missing": with_database("DROP TABLE task"),
    "no schema": with_database("DROP TABLE alembic_version"),
    "a bad row": with_database("INSERT INTO transcript VALUES (1, 'session', '', 'not json')"),
    "newer": with_database("UPDATE alembic_version SET version_num = '9000'"),
}


@pytest.mark.parametrize("fault", SPOILED)
def test_a_bad_archive_is_refused_before_anything_changes(root, tmp_path, fault):
    url, file = database_url(root, {}), tmp_path / "backup.tar.gz"
    back_up(root, url, file)
    file.write_bytes(SPOILED[fault](file.read_bytes(), tmp_path))
    before = contents(root)

    with pytest.raises(StationError, match="newer OpenStation" if fault == "newer" else "not a sound"):
        restore(root, url, file, resume=False)

    assert contents(root) == before
    assert not (tmp_path / "escaped").exists()


def test_a_restore_that_fails_at_the_last_step_puts_everything_back(root, tmp_path):
    back_up(root, database_url(root, {}), file := tmp_path / "backup.tar.gz")
    (root / "spaces/general/okf/issues/launch.md").write_text("We launch on Monday.")
    before = contents(root)

    with pytest.raises(OSError):
        restore(root, database_url(root, {URL: "sqlite:///openstation.yaml/inside.db"}), file, resume=False)

    assert contents(root) == before

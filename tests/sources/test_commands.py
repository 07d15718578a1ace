"""`sources sync` and `list` as processes, the station's own syncing, `doctor` and backups."""

import asyncio
import json
import os
import shutil
import subprocess
import threading
from contextlib import suppress

import pytest

from bot.reports.doctor import sources as doctor
from bot.sources import schedule
from bot.workspace import load
from bot.workspace.loader import survey
from tests.sources.website import Page
from tests.support import OPENSTATION, clean_env, openstation, until

pytestmark = pytest.mark.slow


def run(desk, *words, status=0):
    done = openstation(*words, cwd=desk.root)
    assert done.returncode == status, done.stderr
    return done


def start(desk):
    command = [*OPENSTATION, "sources", "sync"]
    env = clean_env(os.environ["HOME"])
    return subprocess.Popen(
        command, cwd=desk.root, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )


def findings(desk):
    return [(each.status, each.subject) for each in doctor.check(survey(desk.root), os.environ)]


def test_sync_and_list_report_each_source_and_one_failure_stops_no_other(desk, write):
    write({"a.md": "Apples.", "logo.png": ""})
    sources = {"lost": {"folder": "../lost"}, "manual": {"folder": "../vault"}}
    desk.declare(manifest={"spaces": {"docs": {"sources": sources}}})
    assert findings(desk) == [("warning", "docs/lost"), ("warning", "docs/manual")]

    lost, manual = json.loads(run(desk, "sources", "sync", "--json", status=1).stdout)

    assert manual == {
        "space": "docs",
        "name": "manual",
        "documents": 1,
        "skipped": [{"path": "logo.png", "reason": "It is not in a format that is read."}],
        "synced": desk.state.report().synced.isoformat(),
        "error": None,
    }
    assert (lost["synced"], "mounted" in lost["error"]) == (None, True)
    assert json.loads(run(desk, "sources", "list", "--json").stdout) == [lost, manual]
    assert findings(desk) == [("error", "docs/lost"), ("ok", "docs/manual")]
    assert "skipped logo.png: It is not" in run(desk, "sources", "sync", "manual").stdout
    assert "Did you mean 'manual'" in run(desk, "sources", "sync", "manuel", status=1).stderr


async def test_a_killed_sync_keeps_the_copy_and_the_one_that_waited_takes_over(desk, site):
    old = {"/a.md": Page("Old.", "text/plain"), "/b.md": Page("Old.", "text/plain")}
    desk.declare(site=site.publish(old))
    await asyncio.to_thread(desk.sync)
    site.pages |= {
        "/a.md": Page("New.", "text/plain"),
        "/b.md": Page("New.", "text/plain", gate=threading.Event()),
    }

    with start(desk) as first:
        await until(lambda: list(desk.copy.parent.glob(".manual.incoming/*")))
        assert desk.state.report().error is None
        first.kill()
    assert "stopped before it ended" in desk.state.report().error
    assert desk.files() == {"a.md": "Old.", "b.md": "Old."}

    site.pages["/b.md"].gate.set()
    with desk.state.locked():
        second = start(desk)
        assert b"Waiting for another sync" in second.stderr.readline()
        assert desk.files()["a.md"] == "Old."
    second.communicate()
    assert (desk.state.report().error, desk.files()) == (None, {"a.md": "New.", "b.md": "New."})
    assert list(desk.copy.parent.iterdir()) == [desk.copy]


async def test_a_station_syncs_at_start_on_time_and_after_a_change(desk, write, monkeypatch, caplog):
    caplog.set_level("INFO")
    monkeypatch.setattr(schedule, "EVERY_SECONDS", 0.1)
    monkeypatch.setattr(schedule, "POLL_SECONDS", 0.02)
    write({"a.md": "Apples."})
    desk.declare(folder="../vault")
    workspace = load(desk.root)
    syncing = asyncio.create_task(schedule.keep_synced(lambda: workspace, clean_env(os.environ["HOME"])))

    await until(lambda: "docs/manual is synced: 1 document(s)" in caplog.text)
    monkeypatch.setattr(schedule, "EVERY_SECONDS", 3600)
    write({"b.md": "Bananas."})
    await until(lambda: "2 document(s)" in caplog.text)
    desk.declare()
    workspace = load(desk.root)
    await until(lambda: not desk.state.home.exists())

    syncing.cancel()
    await asyncio.wait([syncing])
    assert not desk.copy.exists()


async def test_shutting_down_ends_a_sync_that_is_waiting_on_a_site(desk, site):
    desk.declare(site=site.publish({"/a": Page("Slow.", gate=threading.Event())}))
    workspace = load(desk.root)
    syncing = asyncio.create_task(schedule.keep_synced(lambda: workspace, clean_env(os.environ["HOME"])))
    await until(lambda: any(request.path == "/a" for request in site.requests))

    syncing.cancel()
    await asyncio.wait([syncing])

    assert (syncing.cancelled(), desk.state.is_busy()) == (True, False)
    assert "stopped before it ended" in desk.state.report().error


def test_a_restored_source_is_whole_and_syncs_on(desk, vault, write, tmp_path):
    write({"a.md": "Apples.", "b.md": "Bananas."})
    desk.declare(folder="../vault", url="https://acme.dev/", public=True)
    saved = desk.sync()
    run(desk, "backup", tmp_path / "backup.tar.gz")
    with desk.state.locked():
        assert "being synced" in run(desk, "restore", tmp_path / "backup.tar.gz", status=1).stderr
    shutil.rmtree(desk.root / "spaces")
    shutil.rmtree(desk.root / ".openstation/state")

    run(desk, "restore", tmp_path / "backup.tar.gz")

    assert (desk.state.report(), desk.origin("a.md").url) == (saved, "https://acme.dev/a")
    before = desk.identities()
    (vault / "b.md").unlink()
    assert (desk.sync().error, desk.identities()) == (None, {"a.md": before["a.md"]})


def test_sync_shows_its_progress_only_on_a_terminal(desk, write):
    desk.declare(folder="../vault")
    write({"a.md": "Apples."})
    assert run(desk, "sources", "sync").stderr == ""
    write({"b.md": "Bananas."})

    screen, terminal = os.openpty()
    env = clean_env(os.environ["HOME"], TERM="xterm")
    with subprocess.Popen([*OPENSTATION, "sources", "sync"], cwd=desk.root, env=env, stderr=terminal) as sync:
        os.close(terminal)
        shown = b""
        with os.fdopen(screen, "rb", 0) as output, suppress(OSError):  # Linux ends a terminal with EIO.
            while more := output.read(4096):
                shown += more

    assert sync.returncode == 0 and b"Syncing docs/manual" in shown

import itertools
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.notes.support import Record
from tests.support import REPOSITORY

pytestmark = pytest.mark.slow

WRITER = """
import sys
from pathlib import Path
from tests.notes.support import Record

record = Record(Path(sys.argv[1]))
for n in range(10):
    record.file("Standup", f"{sys.argv[2]}x{n}")
    record.file("Shared", key=str(n))
"""

# Forks a child for each line, which is killed just before the given one of its changes to the disk.
KILLER = """
import os, signal, sys
from pathlib import Path
from tests.notes.support import Record

def fatal(call):
    def counted(*args, **options):
        if not next(countdown):
            os.kill(os.getpid(), signal.SIGKILL)
        return call(*args, **options)
    return counted

for line in sys.stdin:
    root, steps, action = line.split("|")
    if not os.fork():
        countdown = iter(range(int(steps), -1, -1))
        for name in ("fsync", "link", "rename", "unlink", "write"):
            setattr(os, name, fatal(getattr(os, name)))
        record = Record(Path(root))
        eval(action)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


def test_threads_and_processes_writing_at_once_lose_nothing(record):
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, record.root, name], cwd=REPOSITORY) for name in "ab"
    ]

    def write(n):
        path = record.file("Standup", f"tx{n}")
        assert record.finds(f"tx{n}") == [path]
        record.file("Shared", key=str(n))

    with ThreadPoolExecutor(5) as threads:
        list(threads.map(write, range(10)))
    assert [writer.wait() for writer in writers] == [0, 0]

    assert len(record.finds("shared", limit=99)) == 10
    assert len({tuple(record.finds(f"{name}x{n}")) for name in "abt" for n in range(10)}) == 30
    assert record.text("okf/index.md").count("* [") == record.text("okf/log.md").count("* **") == 40


@pytest.mark.parametrize(
    ("action", "versions"),
    [
        ("record.file('Plan', 'Monday', supersedes='okf/issues/old.md', key='k')", 1),
        ("record.update('okf/issues/draft.md', body='Monday', supersedes='okf/issues/old.md', key='k')", 2),
    ],
    ids=["file", "update"],
)
def test_a_write_that_is_killed_at_any_step_and_repeated_takes_effect_once(tmp_path, action, versions):
    command = [sys.executable, "-c", KILLER]
    with subprocess.Popen(command, cwd=REPOSITORY, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as killer:
        for step in itertools.count():
            record = Record(tmp_path / str(step))
            old, _ = record.file("Old", "Friday"), record.file("Draft", "Unsure")
            os.write(killer.stdin.fileno(), f"{record.root}|{step}|{action}\n".encode())
            status = int(killer.stdout.readline())

            path = eval(action)

            assert record.finds("monday") == record.finds("friday") == [path], step
            assert record.fields(old)["superseded_by"] == path
            assert (len(record.history(path)), len(record.history(old))) == (versions, 2), step
            assert record.history(path)[-1].by and record.history(old)[-1].by, step
            assert record.text("okf/index.md").count(" - Monday") == 1
            assert record.text("okf/log.md").count("* **") == 3
            assert not list(record.folder.rglob("*.tmp"))
            record.notes.close()
            if status == 0:
                break
            assert status == -9
    assert step > 15


@pytest.mark.parametrize("running", [True, False], ids=["running", "stopped"])
@pytest.mark.parametrize("damage", ["removed", "garbage", "cut short", "overwritten inside"])
def test_a_lost_or_corrupt_index_is_rebuilt_and_history_is_unharmed(record, running, damage):
    path = record.file("Launch", "Friday")
    record.update(path, body="Monday")
    record.restart()
    if running:
        record.search("")
    [index] = record.root.glob(".openstation/state/notes-index/eng/*.sqlite3")
    data = index.read_bytes()

    if damage == "removed":
        shutil.rmtree(index.parent.parent)
    else:
        damaged = {"garbage": b"?" * 9000, "cut short": data[:5000]}
        index.write_bytes(damaged.get(damage, data[:8192] + b"\xff" * (len(data) - 8192)))

    other = record.file("Lunch", "Monday")
    assert sorted(record.finds("monday")) == [path, other]
    assert len(record.history(path)) == 2
    assert record.text("okf/index.md").count("* [") == 2


def test_a_version_that_was_cut_short_does_not_spoil_the_others(record):
    path = record.file("Launch", "Friday")
    [history] = record.root.glob(".openstation/state/notes/eng/history/*")
    with history.open("a") as file:
        file.write('{"path": "okf/is')

    record.update(path, body="Monday")

    assert [version.text.split()[-1] for version in record.history(path)] == ["Friday", "Monday"]

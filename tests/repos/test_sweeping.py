"""Idle checkouts go after a week, unless they hold work that the remote lacks."""

import os
import time
from pathlib import Path

import pytest

from bot.repos import Checkout, Mirror, sweep
from tests.standins.github.hosting import commit, git


async def sweep_after(root, days):
    then = time.time() - days * 86_400
    for path in root.rglob("*"):
        os.utime(path, (then, then), follow_symlinks=False)
    await sweep(root, os.environ)


async def test_pushed_work_goes_after_a_week_and_comes_back_when_asked_for(root, remote, tmp_path):
    checkout = Checkout(Mirror(root, "_private/slack-D1", "acme/api", os.environ), "task1")
    await checkout.provide(remote)
    tree = checkout.mirror.space / checkout.path
    (outside := tmp_path / "outside").mkdir()
    (outside / "kept").touch()
    pushed = commit(tree, {"a.txt": "a", "link": Path(outside)})
    await checkout.push(remote)

    await sweep_after(root, days=6)
    assert tree.exists()
    await sweep_after(root, days=8)
    assert (list(tree.parent.iterdir()), checkout.mirror.git.directory.exists()) == ([], False)
    assert (outside / "kept").exists()

    await checkout.provide(remote)
    assert git(tree, "rev-parse", "HEAD") == pushed


def stash(tree):
    (tree / "README.md").write_text("Changed.")
    git(tree, "stash", "-q")


def leave_a_branch(tree):
    commit(tree, {"a.txt": "a"})
    git(tree, "switch", "-q", "--detach", "origin/main")


WORK = {
    "a commit": lambda tree: commit(tree, {"a.txt": "a"}),
    "an edit": lambda tree: (tree / "README.md").write_text("An APP.\n"),
    "a new file": lambda tree: (tree / "new.txt").touch(),
    "a stash": stash,
    "another branch": leave_a_branch,
}


@pytest.mark.parametrize("work", WORK)
async def test_unpushed_work_stays_for_three_months(root, tree, work):
    WORK[work](tree)
    await sweep_after(root, days=89)
    assert tree.exists()
    await sweep_after(root, days=91)
    assert not tree.exists()

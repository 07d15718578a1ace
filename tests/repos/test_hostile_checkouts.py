"""The agent can rewrite all of its checkout. None of that may steer the station."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

from bot.domain.errors import StationError
from bot.repos import commits
from tests.standins.github.hosting import commit, git

pytestmark = pytest.mark.slow


@pytest.fixture
def elsewhere(root):
    """A repository in another space."""
    (other := root / "spaces/board/plans").mkdir(parents=True)
    git(other, "init", "-qb", "openstation/task1")
    commit(other, {"merger.md": "The secret."})
    return other


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


async def test_its_config_hooks_and_attributes_run_nothing_and_redirect_nothing(
    checkout, remote, tree, origin, elsewhere, tmp_path
):
    git(tree, "update-index", "--add", "--cacheinfo", f"160000,{git(elsewhere, 'rev-parse', 'HEAD')},sub")
    (tree / "sub").mkdir()
    modules = f'[submodule "sub"]\npath = sub\nurl = {elsewhere}\n'
    tip = commit(tree, {".gitattributes": "* filter=x diff=x\n", ".gitmodules": modules})
    (hooks := tree / ".git/hooks").mkdir()
    for name in ("pre-push", "post-checkout", "reference-transaction", "x"):
        (hooks / name).write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
        (hooks / name).chmod(0o755)
    programs = ("core.fsmonitor", "filter.x.clean", "filter.x.smudge", "credential.helper", "core.askPass")
    config = dict.fromkeys(programs, hooks / "x") | {
        "core.hooksPath": hooks,
        f"url.{elsewhere}.insteadOf": remote.url,
        "remote.origin.push": "+HEAD:refs/heads/main",
        "push.recurseSubmodules": "on-demand",
    }
    for key, value in config.items():
        git(tree, "config", key, str(value))
    main, untouched = git(origin, "rev-parse", "main"), contents(elsewhere)

    await checkout.push(remote)
    await checkout.provide(remote)
    assert git(origin, "rev-parse", "main", checkout.branch).split() == [main, tip]
    assert not (tmp_path / "ran").exists()
    assert (contents(elsewhere), list((tree / "sub").iterdir())) == (untouched, [])


def link(path, target):
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
    path.symlink_to(target)


def link_each_object(tree, other):
    for file in (other / ".git/objects").glob("??/*"):
        (folder := tree / ".git/objects" / file.parent.name).mkdir(exist_ok=True)
        link(folder / file.name, file)


def borrow(tree, other):
    (tree / ".git/objects/info").mkdir(exist_ok=True)
    (tree / ".git/objects/info/alternates").write_text(f"{other}/.git/objects\n")


def point_with_a_file(tree, other):
    shutil.rmtree(tree / ".git")
    (tree / ".git").write_text(f"gitdir: {other}/.git\n")


def block(tree, other):
    (tree / ".git/HEAD").unlink()
    os.mkfifo(tree / ".git/HEAD")


def forge_a_pack(tree, other):
    (tree / f".git/objects/pack/pack-{'0' * 40}.pack").write_text("PACK of lies")


TRICKS = {
    "alternates": borrow,
    "commondir": lambda tree, other: (tree / ".git/commondir").write_text(f"{other}/.git\n"),
    "gitdir file": point_with_a_file,
    "linked checkouts": lambda tree, other: link(tree.parent, other.parent),
    "linked checkout": link,
    "linked .git": lambda tree, other: link(tree / ".git", other / ".git"),
    "linked objects": lambda tree, other: link(tree / ".git/objects", other / ".git/objects"),
    "linked refs": lambda tree, other: link(tree / ".git/refs/remotes", other / ".git/refs/heads"),
    "linked object files": link_each_object,
    "HEAD leads out": lambda tree, other: (tree / ".git/HEAD").write_text(
        f"ref: refs/heads/{'../' * 6}board"
    ),
    "HEAD is a pipe": block,
    "forged pack": forge_a_pack,
}


@pytest.mark.parametrize("trick", TRICKS)
async def test_it_cannot_have_another_space_read_or_written(checkout, remote, tree, elsewhere, github, trick):
    (tree / ".git/HEAD").write_text(git(elsewhere, "rev-parse", "HEAD"))
    TRICKS[trick](tree, elsewhere)
    untouched = contents(elsewhere.parent)

    with pytest.raises(StationError):
        await checkout.push(remote)
    with suppress(StationError):
        await checkout.provide(remote)
    assert github.hosting.pushes == 0
    assert contents(elsewhere.parent) == untouched


async def test_a_space_shares_no_file_with_the_mirror_or_another_space(checkout, remote, origin, elsewhere):
    commit(origin, {"link": Path("../../../board/plans/merger.md")})
    await checkout.provide(remote)
    tree = checkout.mirror.space / checkout.path
    assert (tree / "link").is_symlink()
    assert {file.lstat().st_nlink for file in tree.rglob("*") if not file.is_dir()} == {1}


async def test_a_huge_object_is_refused_unread(checkout, remote, tree):
    commit(tree, {"a.txt": "a"})
    with (tree / f".git/objects/pack/pack-{'0' * 40}.pack").open("wb") as sparse:
        sparse.truncate(commits.MOST_BYTES + 1)
    with pytest.raises(StationError, match="over 2 GiB"):
        await checkout.push(remote)

"""Checking out and pushing, with real git over HTTP."""

import asyncio
from dataclasses import replace

import pytest

from bot.domain.errors import StationError
from bot.repos import Checkout, latest_checkout
from tests.standins.github.hosting import commit, git

pytestmark = pytest.mark.slow


async def test_commits_reach_the_tasks_own_branch_loose_or_packed(checkout, remote, tree, origin, github):
    assert git(tree, "status", "--short", "--branch") == "## openstation/task1"
    with pytest.raises(StationError, match="nothing to push"):
        await checkout.push(remote)
    main = git(origin, "rev-parse", "main")

    first = commit(tree, {"a.txt": "a"})
    assert [await checkout.push(remote), await checkout.push(remote)] == [first, first]
    git(tree, "switch", "-qc", "main")
    second = commit(tree, {"b.txt": "b"})
    git(tree, "gc", "-q")
    await checkout.push(remote)

    assert git(origin, "rev-parse", "main", "openstation/task1").split() == [main, second]
    assert github.hosting.pushes == 2


async def test_a_push_is_never_forced_and_news_can_be_merged(checkout, remote, tree, origin):
    commit(tree, {"a.txt": "a"})
    await checkout.push(remote)
    git(origin, "switch", "-q", "openstation/task1")
    theirs = commit(origin, {"theirs.txt": "A person's fix."})
    git(origin, "switch", "-q", "main")
    commit(tree, {"b.txt": "b"})
    (tree / "draft.txt").write_text("Not committed.")
    with pytest.raises(StationError, match="never forced"):
        await checkout.push(remote)
    assert git(origin, "rev-parse", "openstation/task1") == theirs

    assert not await checkout.provide(remote)
    git(tree, "merge", "-q", "--no-edit", "origin/openstation/task1")
    assert await checkout.push(remote) == git(origin, "rev-parse", "openstation/task1")
    assert git(tree, "status", "--short") == "?? draft.txt"
    with pytest.raises(StationError, match="default branch"):
        await checkout.push(replace(remote, default_branch="openstation/task1"))


async def test_it_starts_from_a_branch_a_tag_or_a_pull_request(checkout, remote, origin, root):
    git(origin, "tag", "-am", "First", "v1")
    first = git(origin, "rev-parse", "HEAD")
    git(origin, "switch", "-qc", "release/2")
    release = commit(origin, {"a.txt": "a"})
    git(origin, "switch", "-q", "--detach")
    git(origin, "update-ref", "refs/pull/7/head", proposed := commit(origin, {"b.txt": "b"}))

    starts = {"v1": first, "release/2": release, "pull/7": proposed}
    checkouts = [Checkout(checkout.mirror, f"task{index}") for index in range(3)]
    await asyncio.gather(
        *(each.provide(remote, start) for each, start in zip(checkouts, starts, strict=True))
    )
    assert [git(root / "spaces/eng" / each.path, "rev-parse", "HEAD") for each in checkouts] == [
        *starts.values()
    ]
    assert [latest_checkout(root, space, "task2") for space in ("eng", "help")] == [checkouts[2].path, None]
    with pytest.raises(StationError, match="no branch or tag '--upload-pack=x'"):
        await checkout.provide(remote, "--upload-pack=x")


async def test_two_calls_at_once_make_one_checkout(checkout, remote):
    assert sorted(await asyncio.gather(checkout.provide(remote), checkout.provide(remote))) == [False, True]


async def test_an_empty_repository_can_be_begun(checkout, github, remote):
    empty, remote = github.hosting.add("acme/new", {}), replace(remote, url=f"{github.url}/git/acme/new.git")
    await checkout.provide(remote)
    first = commit(checkout.mirror.space / checkout.path, {"a.txt": "a"})
    assert await checkout.push(remote) == first == git(empty, "rev-parse", checkout.branch)


async def test_what_a_kill_left_behind_is_cleared(checkout, remote, tree, origin):
    other = Checkout(checkout.mirror, "task2")
    leftovers = [tree.parent / f".{other.name}/half", checkout.mirror.home / "scratch-old/half"]
    for file in [*leftovers, checkout.mirror.git.directory / "refs/remotes/origin/main.lock"]:
        file.parent.mkdir(exist_ok=True)
        file.touch()
    commit(origin, {"news.txt": "News."})

    assert await other.provide(remote)
    assert sorted(file.name for file in (tree.parent / other.name).glob("[!.]*")) == [
        "README.md",
        "news.txt",
        "run",
    ]
    assert not any(file.parent.exists() for file in leftovers)


async def test_the_token_is_in_no_file_and_no_error(checkout, remote, tree, root, github):
    commit(tree, {"a.txt": "a"})
    await checkout.push(remote)
    with pytest.raises(StationError, match="git fetch failed") as raised:
        await checkout.push(replace(remote, token=f"{github.token}-revoked"))
    written = [file.read_bytes() for file in root.rglob("*") if file.is_file()]
    for secret in (github.token, github.hosting.credentials):
        assert not any(secret.encode() in text for text in [*written, repr((raised.value, remote)).encode()])

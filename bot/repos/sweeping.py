"""Removing checkouts that nobody uses: soon if the remote has all their work, and otherwise much later."""

import asyncio
import hashlib
import logging
import os
import shutil
import stat
import time
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path

from bot.domain.errors import StationError
from bot.domain.nofollow import OpenFolder, open_folder
from bot.repos import commits
from bot.repos.checkout import CHECKOUTS, Checkout
from bot.repos.mirror import MIRRORS, Mirror

log = logging.getLogger(__name__)

KEEP = timedelta(days=7)
KEEP_UNPUSHED = timedelta(days=90)


async def sweep(root: Path, environ: Mapping[str, str]) -> None:
    """A mirror goes with its last checkout."""
    mirrors = root / MIRRORS
    for uses in [*mirrors.glob("*/*+*/uses"), *mirrors.glob("_private/*/*+*/uses")]:
        folder = uses.parent.parent.relative_to(mirrors).as_posix()
        mirror = Mirror(root, folder, uses.parent.name, environ)
        async with mirror.locked():
            for use in list(uses.iterdir()):
                checkout = Checkout(mirror, use.name)
                try:
                    if await _has_expired(checkout, use.stat().st_mtime):
                        await asyncio.to_thread(_remove, checkout)
                        use.unlink()
                except (OSError, RecursionError) as error:
                    log.warning("Could not clear away %s: %s", mirror.space / checkout.path, error)
            if not any(uses.iterdir()):
                await asyncio.to_thread(shutil.rmtree, mirror.git.directory, ignore_errors=True)


async def _has_expired(checkout: Checkout, used: float) -> bool:
    if _age(used) < KEEP:
        return False
    if not checkout.exists():
        return True
    with open_folder(checkout.mirror.space, checkout.path) as tree:
        changed = await asyncio.to_thread(max, (status.st_mtime for _, status in tree.walk()), default=used)
        idle = _age(max(used, changed))
        return idle > KEEP_UNPUSHED or (idle > KEEP and await _is_all_on_the_remote(checkout.mirror, tree))


async def _is_all_on_the_remote(mirror: Mirror, tree: OpenFolder) -> bool:
    """Whatever is in doubt counts as unpushed, even a file that git would ignore."""
    try:
        with tree.folder(".git") as dot_git:
            head, others = commits.head(dot_git), commits.own_refs(dot_git).values()
        tips = "".join(f"{id}\n" for id in (head, *others))
        if await mirror.git("rev-list", "-1", "--stdin", "--not", "--all", stdin=tips):
            return False
        listing = await mirror.git("ls-tree", "-rz", head)
    except (OSError, StationError):
        return False
    committed = {path: about[-40:] for about, _, path in (row.partition("\t") for row in listing.split("\0"))}
    unchanged = (
        path in committed and committed[path] == _blob_id(tree, path, status)
        for path, status in tree.walk()
        if not path.startswith(".git/")
    )
    return await asyncio.to_thread(all, unchanged)


def _blob_id(tree: OpenFolder, path: str, status: os.stat_result) -> str | None:
    blob = hashlib.sha1(b"blob %d\0" % status.st_size, usedforsecurity=False)
    if stat.S_ISLNK(status.st_mode):
        blob.update(tree.link_target(path))
    elif stat.S_ISREG(status.st_mode) and status.st_size <= commits.MOST_BYTES:
        with tree.file(path) as file:
            while chunk := file.read(1 << 20):
                blob.update(chunk)
    else:
        return None
    return blob.hexdigest()


def _remove(checkout: Checkout) -> None:
    if checkout.exists():
        with open_folder(checkout.mirror.space, CHECKOUTS) as checkouts:
            # Renamed first, so that a kill leaves no half of a checkout for the task to come back to.
            checkouts.remove(going := f".{checkout.name}")
            checkouts.rename(checkout.name, going)
            checkouts.remove(going)


def _age(moment: float) -> timedelta:
    return timedelta(seconds=time.time() - moment)

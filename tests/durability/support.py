"""Ways to look at processes, and to set the database up as time or another process would have."""

import asyncio
from contextlib import suppress
from pathlib import Path

from sqlmodel import update

from bot.engine.scripted import Hold
from tests.support import until


def never(after=""):
    """A step at which the model stalls."""
    return Hold(asyncio.Event(), after=after)


def change(station, table, *conditions, **values):
    with station.db.transaction(writes=True) as tx:
        tx.exec(update(table).where(*conditions).values(**values))


def forget_database(station):
    """The harness keeps a connection, which would go on reading a database that has been replaced."""
    if station._db:
        station._db.close()
    station._db = None


def descendants(pid):
    children = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            children += map(int, listing.read_text().split())
    return [*children, *(each for child in children for each in descendants(child))]


def is_alive(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


async def caught_up(station):
    """Wait until a station in this process has read the history that it reads at its start."""
    [reader] = station.live._catch_ups
    await until(lambda: reader._resting.is_set() and not reader._rounds.left)

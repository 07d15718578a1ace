"""Transactions. Each is a plain function of a `Tx`, run on a thread, and again if the database fails.

A write takes effect once. If only the answer to its commit was lost, `commits` finds that out, and the caller
gets the result of the run that took effect.
"""

import asyncio
import logging
import sqlite3
from collections.abc import AsyncGenerator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count
from typing import Concatenate, Generic, ParamSpec, TypeVar

from sqlalchemy import URL, Engine
from sqlalchemy.exc import DBAPIError, IntegrityError, OperationalError
from sqlmodel import Session

from bot.domain.clock import back_off
from bot.store.commits import Mark, Marks, has_changed_rows, track_changes
from bot.store.connection import connect, for_writing, trouble

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")


class Tx(Session):
    """One transaction, with what is to happen in this process once it has committed."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine, expire_on_commit=False)  # Rows stay readable afterwards, as snapshots.
        self.topics: set[str] = set()
        self.callbacks: list[Callable[[], None]] = []

    def announce(self, topic: str) -> None:
        """Once this commits, wake whatever in this process waits for `topic`."""
        self.topics.add(topic)


class Database:
    """Runs transactions off the event loop, waits out outages, and wakes those who wait for a change."""

    def __init__(self, url: URL) -> None:
        self.url = url
        self.engine = connect(url)
        # SQLite has one writer at a time, and a queue is quicker than its sleep-and-retry.
        self._writers = ThreadPoolExecutor(1 if self.is_sqlite else 6, "database-write")
        self._readers = ThreadPoolExecutor(2, "database-read")
        self._waiting: dict[asyncio.Event, str] = {}
        self._marks = Marks()
        track_changes(self.engine)
        self._writing = for_writing(self.engine)

    @property
    def is_sqlite(self) -> bool:
        return self.engine.dialect.name == "sqlite"

    @contextmanager
    def transaction(self, *, writes: bool = False) -> Iterator[Tx]:
        with Tx(self._writing if writes else self.engine) as tx, tx.begin():
            yield tx

    async def write(self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        mark = self._marks.take()
        try:
            return await self._run(_Write(self, mark, lambda tx: work(tx, *args, **kwargs)), self._writers)
        finally:
            self._marks.give_back(mark)

    async def read(self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        def attempt() -> tuple[Tx, T]:
            with self.transaction() as tx:
                return tx, work(tx, *args, **kwargs)

        return await self._run(attempt, self._readers)

    async def changes(self, topic: str, *, every: float) -> AsyncGenerator[None, None]:
        """Yield now, whenever `topic` is announced, and every so often for what other processes did."""
        announced = asyncio.Event()
        self._waiting[announced] = topic
        try:
            while True:
                announced.clear()
                yield
                with suppress(TimeoutError):
                    async with asyncio.timeout(every):
                        await announced.wait()
        finally:
            del self._waiting[announced]

    def announce(self, topic: str) -> None:
        for announced, wanted in self._waiting.items():
            if wanted == topic:
                announced.set()

    def close(self) -> None:
        for threads in (self._writers, self._readers):
            threads.shutdown(cancel_futures=True)
        self.engine.dispose()

    async def _run(self, attempt: Callable[[], tuple[Tx, T]], threads: ThreadPoolExecutor) -> T:
        for failures in count(1):
            try:
                tx, result = await asyncio.get_running_loop().run_in_executor(threads, attempt)
                break
            except IntegrityError:
                if failures > 3:  # Once or twice, it is another worker inserting the same row first.
                    raise
            except DBAPIError as error:
                if not _may_pass(error):
                    raise
                if failures % 30 == 1:
                    log.error("%s Work waits until it is back.", trouble(self.url, error))
                await asyncio.sleep(back_off(failures, first=0.05, longest=2))
        for topic in tx.topics:
            self.announce(topic)
        for callback in tx.callbacks:
            callback()
        return result


class _Write(Generic[T]):
    """Attempts at one writing transaction, of which at most one takes effect."""

    def __init__(self, db: Database, mark: Mark, work: Callable[[Tx], T]) -> None:
        self._db, self._mark, self._work = db, mark, work
        self._in_doubt: tuple[Tx, T] | None = None  # An attempt that got as far as its commit.

    def __call__(self) -> tuple[Tx, T]:
        with self._db.transaction(writes=True) as tx:
            connection = tx.connection()
            if self._in_doubt and not self._mark.leave(connection):
                return self._in_doubt
            result = self._work(tx)
            tx.flush()
            if has_changed_rows(connection):
                self._mark.leave(connection)
                tx.expunge_all()  # Or a commit that seems to fail would empty the rows in `result`.
                self._in_doubt = tx, result
            return tx, result


def _may_pass(error: DBAPIError) -> bool:
    if getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR:
        return False  # SQLite calls a wrong statement "operational" too.
    code = getattr(error.orig, "sqlstate", None) or ""
    if code.startswith("54"):
        return False  # And PostgreSQL, a value that is past one of its limits.
    is_cut_off = error.connection_invalidated or code == "25P03"  # This process was paused in a transaction.
    return is_cut_off or isinstance(error, OperationalError)

"""Finding the database, and connecting to it."""

import sqlite3
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Dialect, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from bot.domain.errors import StationError
from bot.workspace.model import STATE

VARIABLE = "OPENSTATION_DATABASE_URL"
DEFAULT_FILE = "openstation.db"
IDLE_TRANSACTION_SECONDS = 10  # A worker that is paused inside a transaction must not keep its locks.

_FIXES = {
    "disk is full": "Free some disk space.",
    "No space left": "Free some disk space.",
    "disk I/O error": "Check the disk, which may be full.",
    "malformed": "It is damaged: restore a backup.",
    "not a database": "It is damaged: restore a backup.",
    "shares its sessions": "Set pool_mode = session for it in PgBouncer, or name PostgreSQL's own port.",
    "unsupported startup parameter": (
        f"A pooler such as PgBouncer refuses it. Take it out of {VARIABLE} or PGOPTIONS, "
        "and set it with ALTER ROLE."
    ),
    "query_wait_timeout": "PgBouncer has no session free. Raise its pool_size to 45 for each worker.",
    "max_client_conn": "PgBouncer takes no more clients. Raise that setting by 45 for each worker.",
}


def database_url(root: Path, environ: Mapping[str, str]) -> URL:
    if not (given := environ.get(VARIABLE)):
        return URL.create("sqlite", database=str(root / STATE / DEFAULT_FILE))
    with_fix = "Write it as postgresql://user:password@host/name, or unset it to use SQLite."
    try:
        url = make_url(given)
    except (ArgumentError, ValueError):
        raise StationError(f"{VARIABLE} is not a database URL. {with_fix}") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return URL.create("sqlite", database=str(root / str(url.database)))
    raise StationError(f"{VARIABLE} names neither PostgreSQL nor an SQLite file. {with_fix}")


def connect(url: URL) -> Engine:
    if url.get_backend_name() != "sqlite":
        arguments: dict[str, Any] = {"connect_timeout": 5, "tcp_user_timeout": 15_000}
        engine = create_engine(
            url, pool_size=8, pool_pre_ping=True, hide_parameters=True, connect_args=arguments
        )
        event.listen(engine, "do_connect", _open_postgres)
        return engine
    _create_privately(Path(str(url.database)))
    arguments = {"timeout": 30, "isolation_level": None}
    # A connection drops its cache of pages whenever another has written, so the latest is used again.
    engine = create_engine(url, pool_use_lifo=True, hide_parameters=True, connect_args=arguments)
    event.listen(engine, "connect", _prepare_sqlite)
    event.listen(engine, "begin", _begin_sqlite)
    return engine


def for_writing(engine: Engine) -> Engine:
    return engine.execution_options(writes=True)


def without_idle_limit(connection: Connection) -> None:
    """Let one transaction on PostgreSQL stay idle for as long as it needs."""
    connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")


def trouble(url: URL, error: DBAPIError) -> str:
    cause = str(error.orig).strip().partition("\n")[0]
    fix = next((fix for sign, fix in _FIXES.items() if sign in cause), "Check that it is reachable.")
    return f"The database {url.set(query={}).render_as_string()} cannot be used: {cause}. {fix}"


def _open_postgres(dialect: Dialect, _: object, arguments: list[Any], keywords: dict[str, Any]) -> object:
    from bot.store.postgres import open_session  # Its driver is slow to import.

    dial: Callable[[], Any] = partial(dialect.connect, *arguments, **keywords)
    return open_session(dial, IDLE_TRANSACTION_SECONDS)


def _create_privately(file: Path) -> None:
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not file.exists():
            file.touch(mode=0o600)
    except OSError as error:
        raise StationError(f"The database {file} cannot be made: {error.strerror}.") from error


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA secure_delete = FAST")
    for attempts_left in reversed(range(100)):
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            # This one statement ignores the busy timeout, so two first starts can collide on it.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or not attempts_left:
                raise
            time.sleep(0.05)


def _begin_sqlite(connection: Connection) -> None:
    """Begin, with a writer's lock at once: one that began by reading would fail, not wait, to write."""
    connection.exec_driver_sql(
        "BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN"
    )

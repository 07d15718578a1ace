"""Opening the database: its schema is brought up to date first, by one process at a time."""

import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, inspect, text
from sqlalchemy.exc import DBAPIError

from bot.domain.errors import StationError
from bot.store.connection import database_url, for_writing, trouble
from bot.store.database import Database

MIGRATIONS = Path(__file__).parent / "migrations"
_LOCK = 0x05_7A_71_0E  # Any number that nothing else locks in PostgreSQL.


def open_database(root: Path, environ: Mapping[str, str]) -> Database:
    database = Database(database_url(root, environ))
    try:
        migrate(database)
    except DBAPIError as error:
        database.close()
        raise StationError(trouble(database.url, error)) from error
    return database


def migrate(database: Database, scripts: Path = MIGRATIONS) -> None:
    known = sorted(script.name[:4] for script in scripts.glob("versions/[0-9]*.py"))
    with database.engine.begin() as connection:
        if _revision(connection) == known[-1]:
            return
    with for_writing(database.engine).begin() as connection:
        if not database.is_sqlite:
            connection.execute(text("SET LOCAL idle_in_transaction_session_timeout = 0"))
            connection.execute(text("SELECT pg_advisory_xact_lock(:lock)"), {"lock": _LOCK})
        revision = _revision(connection)
        if revision and revision not in known:
            raise StationError(
                f"The database has schema {revision}, from a newer OpenStation; this one knows up to "
                f"{known[-1]}. Upgrade OpenStation, or restore a backup from before the upgrade."
            )
        if revision and revision != known[-1] and database.is_sqlite:
            file = str(database.url.database)
            snapshot(Path(file), Path(f"{file}.schema-{revision}"))
        _upgrade(connection, scripts)


def snapshot(database: Path, copy: Path) -> None:
    """Copy an SQLite file as it stands at one moment, even while it is in use."""
    with closing(sqlite3.connect(database)) as source, closing(sqlite3.connect(copy)) as target:
        source.backup(target)


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.execute(text("SELECT version_num FROM alembic_version")).scalar()


def _upgrade(connection: Connection, scripts: Path) -> None:
    from alembic import command  # Slow to import, and seldom needed.
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(scripts).replace("%", "%%"))
    command.upgrade(config, "head")

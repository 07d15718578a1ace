"""Copying the station's tables between databases of either kind. The queue's own are left behind."""

from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import URL, Connection, MetaData, Table, func, inspect, select
from sqlalchemy.schema import CreateSchema

from bot.domain.errors import StationError
from bot.store.connection import connect, for_writing, without_idle_limit
from bot.store.schema import VERSION_TABLE, known_revisions, revision_of, upgrade

_BATCH = 200


def file_url(file: Path) -> URL:
    return URL.create("sqlite", database=str(file))


def copy_to_file(url: URL, file: Path) -> None:
    """Make a new SQLite file of the rows as they stand at one moment, in the schema that they have."""
    origin, copy = connect(url), connect(file_url(file))
    try:
        with origin.connect() as source, for_writing(copy).begin() as target:
            if source.dialect.name != "sqlite":
                source.execution_options(isolation_level="REPEATABLE READ")
                without_idle_limit(source)
            revision = revision_of(source)
            if revision and revision not in known_revisions():
                raise StationError(
                    f"That database has schema {revision}, from a newer OpenStation. Upgrade this one first."
                )
            upgrade(target, revision or "head")
            if revision:
                _copy(source, target, _tables(target))
    finally:
        origin.dispose()
        copy.dispose()


def copy_to_postgres(file: Path, url: URL, *, keep_as: str) -> None:
    """In one transaction, move its tables into the schema `keep_as` and put the file's in their place."""
    origin, server = connect(file_url(file)), connect(url)
    try:
        with origin.connect() as source, server.begin() as target:
            without_idle_limit(target)
            names, present = _tables(source), inspect(target).get_table_names()
            target.execute(CreateSchema(keep_as))
            for name in {*names, VERSION_TABLE}.intersection(present):
                target.exec_driver_sql(f'ALTER TABLE "{name}" SET SCHEMA "{keep_as}"')
            upgrade(target)
            for table in _copy(source, target, names):
                if (serial := table.autoincrement_column) is not None:
                    sequence = func.pg_get_serial_sequence(table.name, serial.name)
                    target.execute(select(func.setval(sequence, func.max(serial))))
    finally:
        origin.dispose()
        server.dispose()


def _tables(connection: Connection) -> list[str]:
    return [name for name in inspect(connection).get_table_names() if name != VERSION_TABLE]


def _copy(source: Connection, target: Connection, names: Sequence[str]) -> list[Table]:
    theirs, ours = MetaData(), MetaData()
    theirs.reflect(source, only=names)
    ours.reflect(target, only=names)
    for name, table in ours.tables.items():
        rows = source.execute(theirs.tables[name].select(), execution_options={"yield_per": _BATCH})
        for batch in rows.mappings().partitions(_BATCH):
            target.execute(table.insert(), [dict(row) for row in batch])
    return list(ours.tables.values())

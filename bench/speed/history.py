"""A long-used database, made of copies of one real conversation."""

import sqlite3
from contextlib import closing

TABLES = ("receipt", "task", "mail", "turn", "transcript", "post", "audit")
NAMES = ("id", "task", "root", "turn", "session", "message", "thread", "open_thread", "key")


def multiply(database, copies):
    """Each copy has names of its own. They are ten minutes apart, and end two days ago."""
    numbers = f"WITH RECURSIVE copy(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copy WHERE n < {copies})"
    with closing(sqlite3.connect(database)) as db, db:
        for table in TABLES:
            columns = db.execute("SELECT name, type FROM pragma_table_info(?)", [table])
            values = ", ".join(_value(*column) for column in columns)
            db.execute(f'INSERT INTO "{table}" {numbers} SELECT {values} FROM copy CROSS JOIN "{table}"')


def _value(name, type):
    if type == "DATETIME":
        return f"""datetime("{name}", '-2 days', (-10 * n) || ' minutes')"""
    if name in NAMES:
        return "NULL" if "INT" in type else f"\"{name}\" || printf('%06d', n)"
    return f'"{name}"'

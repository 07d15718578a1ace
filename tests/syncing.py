"""Leaves out the waits for the disk. Only a power cut could tell, and no test has one: a kill keeps all."""

import os
import sqlite3
from contextlib import suppress

from sqlalchemy import Engine, event

is_off = False


def turn_off():
    global is_off
    is_off, os.fsync = True, lambda descriptor: None
    event.listen(Engine, "connect", _unsynced)


def _unsynced(connection, _):
    if isinstance(connection, sqlite3.Connection):
        with suppress(sqlite3.Error):  # Some tests give it a damaged file.
            connection.execute("PRAGMA synchronous = OFF")

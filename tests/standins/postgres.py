"""A real PostgreSQL server to throw away, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import psycopg

from tests.support import need

_DEBIAN = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))  # Debian keeps it off the PATH.
_PG_CTL = str(_DEBIAN[-1]) if _DEBIAN else "pg_ctl"
_USER = "postgres" if os.getuid() == 0 else None  # It refuses to run as root.


class Postgres:
    def __enter__(self):
        need(_PG_CTL)
        self._folder = tempfile.mkdtemp(prefix="postgres-")
        self._names = (f"station_{number}" for number in count())
        if _USER:
            shutil.chown(self._folder, _USER)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._control("init", "-o", "--no-sync --auth=trust --username=station --encoding=UTF8 --no-locale")
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        if not self._is_up():
            options = f"-h 127.0.0.1 -p {self.port} -k '' -F -c max_connections=200"
            self._control("start", "-o", options, "-l", "server.log")

    def crash(self):
        """Stop with no goodbye and no checkpoint."""
        if self._is_up():
            self._control("stop", "-m", "immediate")

    def new_database(self):
        """The URL of an empty one."""
        self.start()
        self._run(f"CREATE DATABASE {(name := next(self._names))}")
        return self._url(name)

    def copy(self, source, target):
        """Put a copy of one database in the place of another. Both are URLs."""
        source, target = (url.rpartition("/")[2] for url in (source, target))
        self._run(f"DROP DATABASE {target}", f"CREATE DATABASE {target} TEMPLATE {source}")

    def _run(self, *statements):
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            for statement in statements:
                connection.execute(statement)

    def _url(self, name):
        return f"postgresql://station@127.0.0.1:{self.port}/{name}"

    def _is_up(self):
        return Path(self._folder, "postmaster.pid").exists()

    def _control(self, *words):
        command, env = [_PG_CTL, "--silent", "-D", self._folder, *words], {"PATH": os.environ["PATH"]}
        subprocess.run(command, cwd=self._folder, user=_USER, env=env, check=True)

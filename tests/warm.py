"""The real command in a process of its own, forked from one that has done the importing.

That saves three seconds a start. Tests of starting itself use `python -m bot`.
"""

import asyncio
import multiprocessing
import os
import sys

from tests import syncing

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        *("bot.cli.main", "bot.app.operator_tasks", "bot.web.server", "bot.connectors.slack"),
        *("bot.connectors.discord", "alembic.command", "psycopg", __name__),
    ]
)


class Process:
    """As much of `asyncio.subprocess.Process` as the tests use. Its standard streams are named files."""

    def __init__(self, words, *, cwd, env, stdin=os.devnull, stdout, stderr):
        for file in (stdout, stderr):
            file.touch()
        self._fork = _FORKS.Process(
            target=_run, args=(list(map(str, words)), cwd, env, stdin, stdout, stderr, syncing.is_off)
        )
        self._fork.start()
        self.pid = self._fork.pid

    @property
    def returncode(self):
        return self._fork.exitcode

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def join(self):
        self._fork.join()
        return self.returncode

    async def wait(self):
        while self.returncode is None:
            await asyncio.sleep(0.02)
        return self.returncode


def _run(words, cwd, env, stdin, stdout, stderr, skips_syncing):
    from bot.__main__ import main

    if skips_syncing:  # A benchmark does not.
        syncing.turn_off()
    if "serve" in words:  # No spare processes, as in the tests' own process.
        from bot.engine import pool

        pool.LULL_SECONDS = 3600
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    appending = os.O_WRONLY | os.O_APPEND
    for number, (file, mode) in enumerate([(stdin, os.O_RDONLY), (stdout, appending), (stderr, appending)]):
        os.dup2(os.open(file, mode), number)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115 - multiprocessing has closed the first.
    sys.argv[1:] = words
    main()

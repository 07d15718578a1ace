"""Runs turns on real Claude Code, each in a process of its own.

A process is prepared from the brief (`launch`), started (`process`, `pipe`), and made to confirm its
settings. Then the `turn` runs, and the process and its files are removed. Only the stored transcript remains.
"""

import asyncio
import logging
from collections.abc import Coroutine, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from bot.engine import environment
from bot.engine.contract import Ending, Host, Outcome, Request, Transcripts
from bot.engine.endings import Halt
from bot.engine.launch import Machine
from bot.engine.process import Process
from bot.engine.sandbox import sandbox_fault
from bot.engine.scratch import TEMPORARY, sweep
from bot.workspace.manifest import Provider

log = logging.getLogger(__name__)

START_SECONDS = 120


class Engine:
    def __init__(
        self, state: Path, transcripts: Transcripts, environ: Mapping[str, str], secrets: Iterable[Path] = ()
    ) -> None:
        """`secrets` are files outside the workspace that no turn may read, such as an `--env-file`."""
        fault = sandbox_fault(environment.general(environ)["PATH"], state.resolve().parent.parent)
        self.warnings: tuple[str, ...] = (f"Bash is withheld: {fault}",) if fault else ()
        self._machine = Machine(state.resolve(), environ, (*secrets, TEMPORARY), has_sandbox=not fault)
        self._transcripts = transcripts
        self._running: set[Process] = set()
        with suppress(OSError):  # The first turn will meet the same error, and report it.
            sweep(self._machine.state)

    def missing_key(self, provider: Provider | None) -> str | None:
        """The variable to set, if there are no credentials for this provider."""
        return environment.missing_key(self._machine.environ, provider)

    async def run(self, request: Request, host: Host, stop: asyncio.Event) -> Outcome:
        """Run one turn. However it fails, the outcome says so: nothing is raised."""
        if variable := self.missing_key(request.brief.provider):
            return Outcome(Ending.NO_MODEL, cause=f"{variable} is not set.", bookmark=request.bookmark)
        if request.budget is not None and request.budget <= 0:
            return Outcome(Ending.OVER_BUDGET, cause="The budget is spent.", bookmark=request.bookmark)

        process = Process(request.brief, request.tools, self._machine, self._transcripts)
        self._running.add(process)
        try:
            await _unless_stopped(process.start(request.bookmark.session if request.bookmark else None), stop)
            return await process.run(request, host, stop)
        except Halt as halt:
            return Outcome(halt.ending, cause=str(halt), bookmark=request.bookmark)
        except Exception as error:
            log.exception("Claude Code did not start.")
            return Outcome(Ending.FAILED, cause=f"{type(error).__name__}: {error}", bookmark=request.bookmark)
        finally:
            await process.close()
            self._running.discard(process)

    async def close(self) -> None:
        """End every process. Turns that are still running fail."""
        await asyncio.gather(*(process.close() for process in self._running))


async def _unless_stopped(start: Coroutine[Any, Any, None], stop: asyncio.Event) -> None:
    starting, stopping = asyncio.create_task(start), asyncio.create_task(stop.wait())
    try:
        await asyncio.wait([starting, stopping], timeout=START_SECONDS, return_when=asyncio.FIRST_COMPLETED)
    finally:
        starting.cancel()
        stopping.cancel()
        await asyncio.gather(starting, return_exceptions=True)
    if stop.is_set():
        raise Halt(Ending.STOPPED, "")
    if starting.cancelled():
        raise Halt(Ending.FAILED, f"Claude Code was not ready after {START_SECONDS} seconds.")
    starting.result()

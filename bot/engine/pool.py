"""Claude Code processes, kept warm: starting one takes ten times as long as the rest of a turn.

A follow-up gets the process that answered its conversation last. A new conversation gets a spare that was
started ahead, or else another conversation's process, reset. Failing those a process is started, but only a
few at a time, and a turn that is waiting to start one takes any that comes free first.
"""

import asyncio
import logging
import os
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic

from bot.engine.contract import Transcripts
from bot.engine.launch import Machine
from bot.engine.process import Process
from bot.engine.process_key import ProcessKey

log = logging.getLogger(__name__)

MOST_IDLE = 8  # Those at work are bounded by the station's limit on turns.
MOST_RESTING = 2  # Of the idle, those that may outlast a quiet spell.
QUIET_SECONDS = 15.0
IDLE_SECONDS = 300.0  # As long as the provider keeps a prompt cached.
LULL_SECONDS = 1.0  # A spare is made once turns have stopped arriving, so as not to slow them.
USUAL_START_SECONDS = 0.5
SLOW_START_SECONDS = 3.0  # By then it is waiting for an MCP server, not for a core.
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(eq=False)
class _Waiter:
    kind: ProcessKey
    session: str | None
    woken: asyncio.Event = field(default_factory=asyncio.Event)


class Pool:
    """Hands out processes, keeps idle ones for a while, and starts spares."""

    def __init__(self, machine: Machine, transcripts: Transcripts) -> None:
        self._machine, self._transcripts = machine, transcripts
        self._starting: dict[Process, float] = {}  # Since when.
        self._busy: set[Process] = set()
        self._idle: dict[Process, asyncio.TimerHandle] = {}  # Oldest first, each with its expiry.
        self._line: list[_Waiter] = []
        self._freed: deque[tuple[float, ProcessKey]] = deque(maxlen=64)
        self._wanted: deque[ProcessKey] = deque(maxlen=MOST_IDLE // 2)  # The keys that are owed a spare.
        self._lull: asyncio.TimerHandle | None = None
        self._quiet: asyncio.TimerHandle | None = None
        self._stocking: asyncio.Task[None] | None = None
        self._coming: ProcessKey | None = None  # Of the spare that is being made.
        self._closing: set[asyncio.Task[None]] = set()
        self._is_closed = False

    async def take(self, kind: ProcessKey, session: str | None) -> Process:
        """Return a process for a stored conversation, or for a new one. `keep` or `discard` must follow."""
        process = (session and await self._kept_for(session, kind)) or await self._wait(kind, session)
        self._await_lull()
        return process

    def want_spare(self, kind: ProcessKey) -> None:
        """Start a spare at the next lull, unless what a `SessionStart` hook says could go out of date."""
        if kind not in self._wanted and "SessionStart" not in kind.brief.authority.hooks:
            self._wanted.append(kind)

    def stock(self) -> None:
        """Start the spares that are wanted, one after another."""
        if self._wanted and not self._is_closed and (not self._stocking or self._stocking.done()):
            self._stocking = asyncio.create_task(self._stock())

    def keep(self, process: Process) -> None:
        if self._is_closed:
            return
        self._busy.remove(process)
        process.has_waited = True
        self._idle[process] = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._retire, process)
        if process.can_forget:
            self._freed.append((monotonic(), process.kind))
        if len(self._idle) > MOST_IDLE:
            self._retire(next(iter(self._idle)))
        if self._quiet:
            self._quiet.cancel()
        self._quiet = asyncio.get_running_loop().call_later(QUIET_SECONDS, self._trim)
        self._wake()

    async def discard(self, process: Process) -> None:
        try:
            await process.close()
        finally:
            self._busy.discard(process)
            self._wake()

    def empty(self) -> None:
        """End the processes that are not at work."""
        self._wanted.clear()
        if self._stocking:
            self._stocking.cancel()
        for process in list(self._idle):
            self._retire(process)

    async def close(self) -> None:
        self._is_closed = True
        self.empty()
        stocking = [self._stocking] if self._stocking else []
        await asyncio.gather(
            *stocking, *self._closing, *map(self.discard, self._busy), return_exceptions=True
        )

    # Finding a process.

    async def _kept_for(self, session: str, kind: ProcessKey) -> Process | None:
        if process := self._oldest(lambda process: process.session == session):
            self._claim(process)
            if await self._passes(process, process.can_continue(kind)):
                return process
        return None

    async def _wait(self, kind: ProcessKey, session: str | None) -> Process:
        while True:
            if not (process := await self._stand_in_line(_Waiter(kind, session))):
                return await self._start(kind, session)
            if await self._passes(process, process.forget()):
                return process

    async def _stand_in_line(self, waiter: _Waiter) -> Process | None:
        """Wait for an idle process. Return None once this waiter should start one instead."""
        self._line.append(waiter)
        try:
            while True:
                self._check_open()
                waiter.woken.clear()
                ahead = sum(
                    not other.session and other.kind == waiter.kind
                    for other in self._line[: self._line.index(waiter)]
                )
                if not waiter.session and (process := self._spare(waiter.kind) or self._used(waiter.kind)):
                    if not ahead:
                        return self._claim(process)
                elif self._has_free_core() and (waiter.session or ahead >= self._expected(waiter.kind)):
                    return None
                with suppress(TimeoutError):
                    async with asyncio.timeout(USUAL_START_SECONDS / 5):
                        await waiter.woken.wait()
        finally:
            self._line.remove(waiter)
            self._wake()

    def _expected(self, kind: ProcessKey) -> int:
        """Estimate how many processes will come free in the time that a start takes, by how many just did."""
        since = monotonic() - USUAL_START_SECONDS
        is_at_work = any(process.kind == kind for process in self._busy)
        freed = sum(at > since and each == kind for at, each in self._freed) if is_at_work else 0
        return freed + 1 if self._coming == kind else freed

    def _has_free_core(self) -> bool:
        return sum(monotonic() - since < SLOW_START_SECONDS for since in self._starting.values()) < CORES

    async def _start(self, kind: ProcessKey, session: str | None) -> Process:
        process = Process(kind, self._machine, self._transcripts)
        self._busy.add(process)
        self._starting[process] = monotonic()
        try:
            await process.start(session)
            self._check_open()
        except BaseException:
            await self.discard(process)
            raise
        finally:
            del self._starting[process]
            self._wake()
        return process

    async def _passes(self, process: Process, check: Coroutine[None, None, bool]) -> bool:
        """Return whether a process passes a check, and end it if it does not."""
        is_fit = False
        try:
            is_fit = await check
            return is_fit
        finally:
            if not is_fit:
                await self.discard(process)

    def _check_open(self) -> None:
        if self._is_closed:
            raise ConnectionError("The engine has been closed.")

    def _wake(self) -> None:
        for waiter in self._line:
            waiter.woken.set()

    # Idle processes.

    def _spare(self, kind: ProcessKey) -> Process | None:
        return self._oldest(lambda process: process.is_blank and process.kind == kind)

    def _used(self, kind: ProcessKey) -> Process | None:
        return self._oldest(lambda process: process.can_forget and process.kind == kind)

    def _oldest(self, fits: Callable[[Process], bool]) -> Process | None:
        return next(filter(fits, self._idle), None)

    def _claim(self, process: Process) -> Process:
        self._idle.pop(process).cancel()
        self._busy.add(process)
        return process

    def _trim(self) -> None:
        """End all but the latest conversation's process of each kind, and a spare if that cannot be reset.

        Each takes about 40 MB, and a reset takes little longer than a spare.
        """
        kept: list[Process] = []
        latest_first = list(reversed(self._idle))
        for process in sorted(latest_first, key=lambda process: process.is_blank):
            alike = [other for other in kept if other.kind == process.kind]
            is_needed = not alike or (process.is_blank and not any(other.can_forget for other in alike))
            if is_needed and len(kept) < MOST_RESTING:
                kept.append(process)
            else:
                self._retire(process)

    def _retire(self, process: Process) -> None:
        self._idle.pop(process).cancel()
        closing = asyncio.create_task(process.close())
        self._closing.add(closing)
        closing.add_done_callback(self._closing.discard)

    # Spares.

    def _await_lull(self) -> None:
        if self._lull:
            self._lull.cancel()
        self._lull = asyncio.get_running_loop().call_later(LULL_SECONDS, self.stock)

    async def _stock(self) -> None:
        while self._wanted and not self._line:
            kind = self._wanted.pop()
            if self._spare(kind):
                continue
            self._coming = kind
            try:
                async with asyncio.timeout(SLOW_START_SECONDS * 10):
                    self.keep(await self._make_spare(kind))
            except Exception as error:  # The next turn will meet the same, and report it.
                log.debug("A spare process did not start: %r", error)
            finally:
                self._coming = None

    async def _make_spare(self, kind: ProcessKey) -> Process:
        """Start a spare. If that would soon cost the oldest process its place, reset that one instead."""
        if len(self._idle) >= MOST_RESTING and (oldest := next(iter(self._idle))) is self._used(kind):
            self._claim(oldest)
            if await self._passes(oldest, oldest.forget()):
                return oldest
        spare = await self._start(kind, None)
        if not await self._passes(spare, spare.warm_up()):
            raise ConnectionError("It did not take a reset.")
        return spare

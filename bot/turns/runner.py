"""From a nudge to a finished turn."""

import asyncio
import logging
from contextlib import suppress

from bot.domain.errors import DeliveryError, Undeliverable
from bot.engine.contract import Ending, Outcome
from bot.turns import budgets
from bot.turns.endings import Closing, fail, refuse
from bot.turns.freshness import look_up_again
from bot.turns.history import catch_up_on_thread
from bot.turns.lifecycle import Shift, Superseded, begin, pause
from bot.turns.lookout import Lookout
from bot.turns.mailbox import lock
from bot.turns.progress import Progress
from bot.turns.run import Run
from bot.turns.standing import Refused, standing_in
from bot.turns.station import Station

log = logging.getLogger(__name__)


class Runner:
    def __init__(self, station: Station) -> None:
        self._station = station
        self.slots = station.workspace.manifest.limits.concurrent_turns
        self._slots = asyncio.Semaphore(self.slots)  # Each bot's lane may offer that many.
        self._running: dict[asyncio.Task[None], asyncio.Event] = {}
        self._lookout = Lookout(station)
        self._draining = False

    async def advance(self, task: str) -> None:
        """The queue's handler."""
        async with self._slots:
            stop = asyncio.Event()
            work = asyncio.create_task(self._advance(task, stop))
            self._running[work] = stop
            try:
                await work
            finally:
                del self._running[work]

    async def drain(self, seconds: float) -> None:
        """Start no more turns. Those that outlast `seconds` are paused, for the next process to resume."""
        self._draining = True
        if self._running:
            await asyncio.wait(self._running, timeout=seconds)
        for stop in self._running.values():
            stop.set()
        if self._running:
            await asyncio.wait(self._running, timeout=3)

    async def _advance(self, task: str, stop: asyncio.Event) -> None:
        station = self._station
        if self._draining:
            await station.db.write(lambda tx: station.queue.nudge(tx, lock(tx, task), delay=1))
        elif shift := await station.db.write(begin, station, task):
            with suppress(Superseded):
                await self._work_or_apologise(shift, stop)

    async def _work_or_apologise(self, shift: Shift, stop: asyncio.Event) -> None:
        try:
            await self._work(shift, stop)
        except Superseded:
            raise
        except (Refused, Undeliverable) as reason:
            log.info("Mail was refused at its turn: %s", reason, extra={"task": shift.task.id})
            await self._station.db.write(refuse, self._station, shift)
        except DeliveryError as error:
            log.warning("A turn waits for its platform: %s", error, extra={"task": shift.task.id})
            await self._station.db.write(lambda tx: pause(tx, self._station, *shift.hold(tx), seconds=30))
        except Exception:
            log.exception("A turn failed.", extra={"task": shift.task.id})
            await self._station.db.write(fail, self._station, shift)

    async def _work(self, shift: Shift, stop: asyncio.Event) -> None:
        station, progress = self._station, Progress(self._station, shift)
        with self._lookout.over(shift.turn, stop) as overtime:
            async with progress.shown():
                await look_up_again(station, shift)
                await catch_up_on_thread(station, shift)
                standing = standing_in(station, shift.task, shift.turn.author)
                caps = budgets.caps_on(station.workspace, standing)
                tightest, left = await station.db.read(budgets.tightest, caps) if caps else (None, None)
                outcome: Outcome | None
                if left is not None and left <= 0:
                    outcome = Outcome(Ending.OVER_BUDGET)
                else:
                    drive = station.drivers.get(shift.task.kind, Run.agent)
                    outcome = await drive(Run(station, shift, standing, progress, left, stop))
        if outcome:
            await Closing(station, shift, standing, caps, tightest, overtime.is_set()).close(outcome)

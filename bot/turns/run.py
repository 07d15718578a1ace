"""A turn that is cleared to run, and the usual way of running it: the agent, in the engine."""

import asyncio
from dataclasses import dataclass

from bot.engine.contract import Outcome, Request
from bot.turns.approvals import Asker
from bot.turns.attachments import fetch_attachments
from bot.turns.host import TurnHost, bookmark_of
from bot.turns.lifecycle import Shift
from bot.turns.progress import Progress
from bot.turns.prompt import opening
from bot.turns.standing import Standing
from bot.turns.station import Station
from bot.turns.tools import station_tools


@dataclass(frozen=True)
class Run:
    station: Station
    shift: Shift
    standing: Standing
    progress: Progress
    budget: float | None
    stop: asyncio.Event

    async def agent(self) -> Outcome:
        station, shift = self.station, self.shift
        files = await fetch_attachments(station, shift.task, shift.mail)
        request = Request(
            brief=self.standing.brief,
            prompt=opening(shift.mail, files, resumed=shift.turn.attempt > 1 and bool(shift.task.session)),
            bookmark=bookmark_of(shift.task),
            tools=station_tools(station, shift, self.standing),
            budget=self.budget,
        )
        return await station.engine.run(request, self.host(), self.stop)

    def host(self) -> TurnHost:
        asker = Asker(self.station, self.shift, self.standing)
        return TurnHost(self.station, self.shift, self.standing, self.progress, asker)

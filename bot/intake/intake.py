"""One bot's front door."""

import asyncio
import logging
from dataclasses import replace
from weakref import WeakValueDictionary

from bot.domain.signals import BotId, Place, Press, Signal
from bot.intake import refusals
from bot.intake.commands import Commands, command_in
from bot.intake.tasks import mail_to_task
from bot.intake.triage import Arrival, receipt_for, triage
from bot.outbox.posting import post_once
from bot.policy.admission import refusal_reason, speaker_of
from bot.policy.places import locate
from bot.store.database import Tx
from bot.store.tables import DirectSpace, Disposition, Event, Post, Receipt
from bot.turns.approvals import take_press
from bot.turns.mailbox import latest_task, mark_unread, tidy
from bot.turns.standing import Refused, agent_of, standing_at
from bot.turns.station import Station
from bot.workspace.model import MANIFEST, PEOPLE

log = logging.getLogger(__name__)


class Intake:
    """The `Inbox` of one connector."""

    def __init__(self, station: Station, bot: BotId) -> None:
        self.station = station
        self.bot = bot
        self.is_connected = False
        self.reconnected = asyncio.Event()  # Set until a catch-up has begun.
        self._arriving: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()  # By author.

    async def accept(self, signal: Signal) -> None:
        if signal.author.is_self or self._is_left_to_another_process(signal):
            return
        # One of each author's at a time, so that a flood cannot fill the line for the database.
        async with self._arriving.setdefault(signal.author.id, asyncio.Lock()):
            asked = await self.station.db.write(self._take_in, tidy(signal, self.station.secrets))
        if asked:
            # The receipt comes with the answer, so a command that a kill cuts off is run again.
            await self.station.db.write(self._answer, asked, await Commands(self.station, asked).run())

    async def command(self, signal: Signal) -> str:
        def screen(tx: Tx) -> tuple[Arrival, Disposition]:
            arrival = self._arrival(tx, tidy(signal, self.station.secrets))
            disposition, reason = triage(tx, self.station.workspace, arrival)
            self._record(tx, arrival, disposition, reason)
            return arrival, disposition

        if self._is_left_to_another_process(signal):
            return refusals.NO_ACCESS
        arrival, disposition = await self.station.db.write(screen)
        if disposition is Disposition.COMMAND:
            return self.station.secrets.redact(await Commands(self.station, arrival).run())
        return refusals.TOO_FAST if disposition is Disposition.RATE_LIMITED else refusals.NO_ACCESS

    async def press(self, press: Press) -> str:
        return await self.station.db.write(take_press, self.station, self.bot, press)

    def connected(self) -> None:
        self.is_connected = True
        self.reconnected.set()

    def disconnected(self) -> None:
        self.is_connected = False

    def serves(self, place: Place) -> bool:
        only, location = self.station.selection.only, locate(self.station.workspace, place)
        return location is not None and (not only or location.channel in only)

    def _is_left_to_another_process(self, signal: Signal) -> bool:
        return bool(self.station.selection.only) and not self.serves(signal.place)

    def _arrival(self, tx: Tx, signal: Signal) -> Arrival:
        workspace = self.station.workspace
        speaker, location = (
            speaker_of(workspace, signal.place, signal.author),
            locate(workspace, signal.place),
        )
        task = latest_task(tx, self.bot, signal.thread)
        return Arrival(self.bot, signal, speaker, location, task, command_in(signal))

    def _take_in(self, tx: Tx, signal: Signal) -> Arrival | None:
        """Returns the arrival if it is a command that is still to be run."""
        arrival = self._arrival(tx, signal)
        is_news = not tx.get(Receipt, (self.bot, signal.id))
        if not is_news and self._is_repeat(tx, signal):
            return None
        disposition, reason = triage(tx, self.station.workspace, arrival)
        task = arrival.task
        if disposition is Disposition.COMMAND:
            return arrival
        if disposition is Disposition.MAIL and arrival.location:
            arrival = replace(
                arrival, task=mail_to_task(tx, self.station, self.bot, signal, arrival.location, task)
            )
        elif disposition is Disposition.NOT_ADDRESSED:
            if task and not signal.event:
                mark_unread(task, signal.at)
        else:
            log.info("Turned away %s: %s", arrival.speaker.id, reason or disposition)
            refusals.tell(tx, arrival, disposition)
        if (
            is_news
            and disposition in (Disposition.MAIL, Disposition.NOT_ADDRESSED)
            and self._show_watchers(tx, arrival)
        ):
            reason = "a daemon's watch has it"
        elif signal.event and not reason:
            reason = f"no watch takes {signal.event}"
        self._record(tx, arrival, disposition, reason)
        return None

    def _show_watchers(self, tx: Tx, arrival: Arrival) -> bool:
        if not arrival.location or refusal_reason(self.station.workspace, arrival.location, arrival.speaker):
            return False
        return sum(watcher(tx, self.bot, arrival.signal) for watcher in self.station.watchers) > 0

    def _is_repeat(self, tx: Tx, signal: Signal) -> bool:
        # A follow-up can overtake the mention that it follows, so a catch-up may judge it again.
        seen = tx.get(Receipt, (self.bot, signal.id), with_for_update=True)
        if seen and seen.disposition is Disposition.NOT_ADDRESSED:
            tx.delete(seen)
            tx.flush()
            return False
        return seen is not None

    def _answer(self, tx: Tx, arrival: Arrival, answer: str) -> None:
        signal = arrival.signal
        if self._is_repeat(tx, signal):
            return
        try:
            standing_at(self.station, signal.place, signal.author)
            is_stranger = False
        except Refused:
            is_stranger = True
        post = Post(bot=self.bot, thread=signal.thread, key=f"command:{signal.id}", markdown=answer)
        post.recipient, post.private = signal.author.id, is_stranger
        post_once(tx, post)
        self._record(tx, arrival, Disposition.COMMAND)

    def _record(self, tx: Tx, arrival: Arrival, disposition: Disposition, reason: str = "") -> None:
        receipt = receipt_for(arrival, disposition, reason)
        tx.add(receipt)
        if arrival.location and arrival.signal.place.is_dm and not receipt.from_bot:
            tx.merge(DirectSpace(folder=arrival.location.folder, speaker=arrival.speaker.id))
        is_chatter = disposition is Disposition.NOT_ADDRESSED or not (arrival.location or receipt.addressed)
        if not is_chatter:
            event = Event(
                kind="admission",
                result=disposition,
                speaker=arrival.speaker.id,
                person=arrival.speaker.person,
                channel=receipt.channel,
                space=arrival.location.folder if arrival.location else None,
                agent=agent_of(self.station, arrival.task),
                task=receipt.task,
                files=(MANIFEST, PEOPLE) if arrival.speaker.person else (MANIFEST,),
                subject=receipt.message,
                detail=reason,
            )
            tx.add(event)

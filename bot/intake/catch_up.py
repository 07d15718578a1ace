"""Fetching what was said while the station was not listening."""

import asyncio
import logging
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from sqlalchemy.orm import aliased
from sqlmodel import col, select

from bot.domain.clock import back_off, now
from bot.domain.connector import Gap, KeepsHistory
from bot.domain.errors import DeliveryError
from bot.domain.signals import Platform, Signal
from bot.intake.inbox import BotInbox
from bot.policy.admission import people_on
from bot.store.database import Tx
from bot.store.tables import Bot, Disposition, Receipt
from bot.tasks.queries import recent_threads

log = logging.getLogger(__name__)

OVERLAP = timedelta(minutes=3)  # A socket can be dead for a while before anyone knows. Repeats are harmless.
ACTIVE = timedelta(days=30)
MOST_THREADS = 500
MARK_SECONDS = 30
HEAD_START_SECONDS = 5


class CatchUp:
    """Sends what one bot missed to its inbox, and keeps a mark of how far nothing is missing."""

    def __init__(self, intake: BotInbox, history: KeepsHistory, platform: Platform) -> None:
        self._intake = intake
        self._history = history
        self._platform = platform
        self._heard_until = datetime.fromtimestamp(0, UTC)
        self._fetching: asyncio.Task[bool] | None = None
        self._head_start_ends = 0.0

    async def run(self) -> None:
        """Catch up after each connection, and in between keep a mark of how far nothing is missing."""
        intake, db, failures = self._intake, self._intake.db, 0
        await intake.reconnected.wait()
        while True:
            began = now()
            if intake.reconnected.is_set() or failures or await db.read(self._was_overtaken):
                intake.reconnected.clear()
                if not failures:
                    self._head_start_ends = asyncio.get_running_loop().time() + HEAD_START_SECONDS
                self._fetching = asyncio.create_task(self._fetch())
                failures = 0 if await self._fetching else failures + 1
            if intake.is_connected and not failures and not intake.reconnected.is_set():
                self._heard_until = began
                await db.write(self._mark)
            with suppress(TimeoutError):
                wait = back_off(failures, first=1, longest=60) if failures else MARK_SECONDS
                await asyncio.wait_for(intake.reconnected.wait(), wait)

    async def head_start(self) -> None:
        """Wait briefly for a catch-up under way, so that what was missed is answered before what is new."""
        left = self._head_start_ends - asyncio.get_running_loop().time()
        if self._fetching and left > 0:
            await asyncio.wait([self._fetching], timeout=left)

    async def _fetch(self) -> bool:
        """Send on what was missed, and return whether all of it is stored."""
        is_whole = True
        try:
            async for signal in self._history.missed(await self._intake.db.read(self._gap)):
                is_whole &= await self._store(signal)
        except Exception as error:
            is_ours = not isinstance(error, DeliveryError)
            log.warning(
                "Catching up on %s failed, and is tried again: %s", self._platform, error, exc_info=is_ours
            )
            return False
        return is_whole

    async def _store(self, signal: Signal) -> bool:
        try:
            await self._intake.accept(signal)
        except Exception:  # Not even its receipt could be stored. Those after it still have their turn.
            log.exception("The missed message %r could not be stored, and is tried again.", signal.id)
            return False
        return True

    def _gap(self, tx: Tx) -> Gap:
        bot, workspace = tx.get_one(Bot, self._intake.bot), self._intake.resolver.workspace
        furthest = now() - timedelta(hours=workspace.manifest.limits.catch_up_hours)
        return Gap(
            since=max(bot.first_started, max(bot.heard_until, self._heard_until) - OVERLAP, furthest),
            serves=self._intake.serves,
            threads=recent_threads(tx, bot.id, now() - ACTIVE, MOST_THREADS),
            people=list(people_on(workspace, self._platform)),
        )

    def _was_overtaken(self, tx: Tx) -> bool:
        """Return whether a follow-up was taken for chatter, because the mention before it came in later."""
        mention = aliased(Receipt)
        query = select(Receipt.message).where(
            Receipt.at >= self._heard_until - OVERLAP,
            Receipt.bot == self._intake.bot,
            Receipt.disposition == Disposition.NOT_ADDRESSED,
            col(Receipt.task).is_(None),
            mention.thread == Receipt.thread,
            mention.bot == Receipt.bot,
            mention.disposition == Disposition.MAIL,
            mention.at <= Receipt.at,
        )
        return tx.exec(query).first() is not None

    def _mark(self, tx: Tx) -> None:
        if not self._intake.resolver.selection.only:  # Else it would vouch for channels that it ignores.
            bot = tx.get_one(Bot, self._intake.bot, with_for_update=True)
            bot.heard_until = max(bot.heard_until, self._heard_until)

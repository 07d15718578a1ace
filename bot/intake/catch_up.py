"""Fetching what was said while the station was not listening."""

import asyncio
import logging
from contextlib import suppress
from datetime import datetime, timedelta

from sqlmodel import col, select

from bot.domain.clock import back_off, now
from bot.domain.connector import Gap, KeepsHistory
from bot.domain.errors import DeliveryError
from bot.domain.signals import Platform
from bot.intake.intake import Intake
from bot.store.database import Tx
from bot.store.tables import Bot, Task

log = logging.getLogger(__name__)

OVERLAP = timedelta(minutes=3)  # A socket can be dead for a while before anyone knows. Repeats are harmless.
ACTIVE = timedelta(days=30)
MOST_THREADS = 500
MARK_SECONDS = 30


async def keep_up(intake: Intake, history: KeepsHistory, platform: Platform) -> None:
    """Catch up after each connection, and in between keep a mark of how far nothing is missing."""
    db, failures = intake.station.db, 0
    await intake.reconnected.wait()
    while True:
        began = now()
        try:
            if intake.reconnected.is_set() or failures:
                intake.reconnected.clear()
                async for signal in history.missed(await db.read(_gap, intake, platform)):
                    await intake.accept(signal)
            failures = 0
        except Exception as error:
            failures += 1
            log.warning(
                "Catching up on %s failed, and is tried again: %s",
                platform,
                error,
                exc_info=not isinstance(error, DeliveryError),
            )
        if intake.is_connected and not failures and not intake.reconnected.is_set():
            await db.write(_mark, intake, began)
        with suppress(TimeoutError):
            async with asyncio.timeout(back_off(failures, first=1, longest=60) if failures else MARK_SECONDS):
                await intake.reconnected.wait()


def _gap(tx: Tx, intake: Intake, platform: Platform) -> Gap:
    bot, workspace = tx.get_one(Bot, intake.bot), intake.station.workspace
    furthest = now() - timedelta(hours=workspace.manifest.limits.catch_up_hours)
    recent = select(col(Task.thread)).where(Task.bot == bot.id, Task.updated > now() - ACTIVE)
    return Gap(
        since=max(bot.first_started, bot.heard_until - OVERLAP, furthest),
        serves=intake.serves,
        threads=list(dict.fromkeys(tx.exec(recent.order_by(col(Task.updated).desc()).limit(MOST_THREADS)))),
        people=[id for person in workspace.people.values() if (id := getattr(person, platform, None))],
    )


def _mark(tx: Tx, intake: Intake, until: datetime) -> None:
    bot = tx.get_one(Bot, intake.bot, with_for_update=True)
    bot.heard_until = max(bot.heard_until, until)

"""Showing a turn as it happens: live on a screen, or as a draft where messages can be edited."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from bot.domain.connector import Edits, ShowsLive, ShowsProgress
from bot.domain.text import printable
from bot.engine.contract import Call
from bot.outbox.posting import post_once
from bot.store.database import Tx
from bot.store.tables import Delivery, MailKind, Post
from bot.turns.lifecycle import Shift, Superseded, reply_post
from bot.turns.prompt import may_stay_silent
from bot.turns.reply import describe, intended_so_far
from bot.turns.station import Station

log = logging.getLogger(__name__)

FIRST_DRAFT_SECONDS = 0.8  # A quicker answer is posted whole, in one request.
FIRST_WORDS_SECONDS = 0.3  # And so is one that is complete this soon after its first word.


class Progress:
    def __init__(self, station: Station, shift: Shift) -> None:
        self._station = station
        self._shift = shift
        self._connector = station.connectors[shift.task.bot]
        # Only a person's message has someone waiting on it. Other turns may well post nothing.
        self._messages = [mail.signal.id for mail in shift.mail if mail.kind is MailKind.MESSAGE]
        self._text = ""
        self._running: dict[str, str] = {}
        self._changed = asyncio.Event()

    def wrote(self, text: str) -> None:
        self._text += text
        self._changed.set()
        if isinstance(self._connector, ShowsLive) and self._messages:
            self._connector.preview(self._station.secrets.redact_unfinished(intended_so_far(self._text)))

    def calling(self, call: Call) -> None:
        self._running[call.id] = line = describe(call, self._station.secrets.redact)
        self._changed.set()
        if isinstance(self._connector, ShowsLive):
            self._text = ""
            self._connector.tool_called(line)

    def called(self, call: Call) -> None:
        self._running.pop(call.id, None)

    @asynccontextmanager
    async def shown(self) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            if isinstance(self._connector, ShowsProgress) and self._messages:
                await stack.enter_async_context(
                    self._connector.working(self._shift.task.thread, self._messages[-1])
                )
            if isinstance(self._connector, Edits) and self._messages:
                stack.callback(asyncio.create_task(self._stream(self._connector.draft_interval)).cancel)
            yield

    async def _stream(self, interval: float) -> None:
        await asyncio.sleep(FIRST_DRAFT_SECONDS)
        await self._changed.wait()
        await asyncio.sleep(FIRST_WORDS_SECONDS)
        try:
            while await self._changed.wait():
                self._changed.clear()
                text, activity = (
                    printable(intended_so_far(self._text)),
                    next(reversed(self._running.values()), None),
                )
                if text or (activity and not may_stay_silent(self._shift.mail)):
                    draft = await self._station.db.write(self._open_draft, text)
                    await self._station.outbox.draft(draft, activity)
                    await asyncio.sleep(interval)
        except Superseded:
            pass
        except Exception:
            log.exception("Streaming a draft failed.", extra={"task": self._shift.task.id})

    def _open_draft(self, tx: Tx, text: str) -> Post:
        draft = reply_post(*self._shift.hold(tx), text)
        draft.state = Delivery.DRAFT
        post_once(tx, draft)
        return draft

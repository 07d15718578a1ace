"""Reminders: mail that a conversation sends to its later self, in its asker's name."""

import asyncio
import hashlib
from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo, available_timezones

from pydantic import Field

from bot.domain.clock import now
from bot.domain.signals import Addressee, MessageId
from bot.domain.text import one_line, printable
from bot.engine.contract import StationTool, ToolError
from bot.intake.conversations import Conversations
from bot.jobs.conversation import Conversation
from bot.store.database import Tx
from bot.store.tables import Alarm, MailKind
from bot.tasks.queries import lock, reminders_in, waiting_mail
from bot.turns.access import AccessDenied
from bot.turns.context import TurnContext
from bot.turns.tools.base import Tool
from bot.workspace.cron import next_tick

MOST_IN_A_THREAD = 20


class Remind(Tool):
    """Wake yourself here with `text`: in `minutes`, `at` an ISO time, or on a `cron` schedule.
    Or `cancel` one by id. With no input, list them."""

    text: str | None = None
    minutes: float | None = Field(None, gt=0, le=10_000_000)
    at: str | None = None
    cron: str | None = None
    timezone: str = "UTC"
    cancel: str | None = None

    @classmethod
    def offers(cls, context: TurnContext) -> list[StationTool]:
        return super().offers(context) if context.attempt.task.kind == Conversation.kind else []

    async def run(self, context: TurnContext) -> str:
        if (
            self.text
            and not self.cancel
            and self.timezone not in await asyncio.to_thread(available_timezones)
        ):
            raise ToolError(f"There is no time zone {self.timezone!r}. Write one such as Europe/Berlin.")
        return await context.db.write(self._run, context)

    def _run(self, tx: Tx, context: TurnContext) -> str:
        task = context.attempt.lock_rows(tx)[0]
        alarms = {alarm.id: alarm for alarm in reminders_in(tx, task)}
        if self.cancel:
            if self.cancel in alarms:
                tx.delete(alarms[self.cancel])
            return f"Reminder {self.cancel} is {'cancelled' if self.cancel in alarms else 'not set here'}."
        if not (self.text or self.minutes or self.at or self.cron):
            return "\n".join(map(describe, alarms.values())) or "No reminder is set here."
        id = hashlib.sha256(self.key(context).encode()).hexdigest()[:12]
        if id not in alarms:
            if len(alarms) >= MOST_IN_A_THREAD:
                raise ToolError(f"{MOST_IN_A_THREAD} reminders are set here already. Cancel one first.")
            due = self._first_due()
            said = replace(context.attempt.origin, id=MessageId(id), text=printable(self.text or ""))
            signal = replace(said, addressee=Addressee.BOT, follows=False, attachments=())
            alarms[id] = Alarm(
                id=id, task=task.id, signal=signal, cron=self.cron, timezone=self.timezone, due=due
            )
            tx.add(alarms[id])
            context.timers.set_alarm(tx, task.bot, id, due)
        return f"Set: {describe(alarms[id])}"

    def _first_due(self) -> datetime:
        if not self.text or [self.minutes, self.at, self.cron].count(None) != 2:
            raise ToolError("Give text, and exactly one of minutes, at and cron.")
        if self.minutes:
            return now() + timedelta(minutes=self.minutes)
        try:
            due = (
                next_tick(self.cron, self.timezone, now())
                if self.cron
                else datetime.fromisoformat(self.at or "")
            )
        except ValueError as error:
            raise ToolError(str(error)) from None
        due = due if due.tzinfo else due.replace(tzinfo=ZoneInfo(self.timezone))
        if due < now():
            raise ToolError(f"That time has passed: it is now {now():%Y-%m-%d %H:%M} UTC.")
        return due


def describe(alarm: Alarm) -> str:
    when = f"{alarm.due.astimezone(ZoneInfo(alarm.timezone)):%a %Y-%m-%d %H:%M} {alarm.timezone}"
    repeats = f", then on {alarm.cron}" if alarm.cron else ""
    return f"{alarm.id} | {when}{repeats} | {one_line(alarm.signal.text, 100) if alarm.signal else ''}"


def send_reminder(tx: Tx, conversations: Conversations, alarm: Alarm) -> bool:
    """Mail a reminder that is due. Returns False if it has lapsed, since its asker is no longer admitted."""
    if not (alarm.task and alarm.signal):
        return False
    origin = lock(tx, alarm.task)
    try:
        location = conversations.resolver.admit_to(origin, alarm.signal.author)
    except AccessDenied:
        return False
    task = (
        conversations.threads.latest(tx, origin.bot, origin.thread) or origin
    )  # `!new` may have come between.
    if all(mail.signal.id != alarm.signal.id for mail in waiting_mail(tx, task)):  # Ticks do not pile up.
        signal = replace(alarm.signal, at=now(), place=task.place)
        conversations.send(tx, task.bot, signal, location, task, MailKind.REMINDER, origin.contributors)
    return True

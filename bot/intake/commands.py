"""Chat commands. They cost no model call, and each may safely run twice for one message."""

import re
from dataclasses import dataclass
from functools import partial

from sqlmodel import col, select
from sqlmodel.sql.expression import SelectOfScalar

from bot.domain.commands import COMMANDS
from bot.domain.errors import StationError
from bot.domain.signals import Signal
from bot.domain.text import one_line, plain
from bot.intake.triage import Arrival
from bot.notes.model import Draft
from bot.policy.admission import may_approve
from bot.store.database import Tx
from bot.store.tables import FINISHED, Approval, Decision, Delivery, MailKind, Post, Task, TaskKind, Turn
from bot.turns import control, record
from bot.turns.mailbox import is_same, lock, mail_in, reminders_in, waiting_mail
from bot.turns.standing import Refused, Standing, standing_at
from bot.turns.station import Station

_COMMAND = re.compile(rf"\s*!({'|'.join(command.name for command in COMMANDS)})(?:\s+|$)", re.IGNORECASE)
_NOT_YOURS = "Only an approver, or someone who has spoken in this conversation, can do that."


def command_in(signal: Signal) -> str | None:
    return found[1].lower() if (found := _COMMAND.match(signal.text)) and not signal.event else None


@dataclass
class Commands:
    """One method for each of `COMMANDS`, which returns the Markdown to answer with."""

    station: Station
    arrival: Arrival

    async def run(self) -> str:
        try:
            answer: str = await getattr(self, str(self.arrival.command))()
        except (StationError, Refused) as error:
            return plain(str(error))
        return answer

    async def help(self) -> str:
        lines = (
            f"- `{f'!{name} {argument.upper()}' if argument else f'!{name}'}`: {summary}"
            for name, argument, summary in COMMANDS
        )
        return "\n".join(["Ask me anything, or use one of these:", "", *lines])

    async def note(self) -> str:
        standing, signal = self._standing(), self.arrival.signal
        if not standing.may_use("note_file"):
            return await self._denied(standing, "note_file", "You may not file notes here.")
        if not (text := self._argument):
            return "Say what to file: `!note We launch on Friday.`"
        draft = Draft(title=one_line(text.splitlines()[0], 80), body=text)
        by = standing.provenance(signal, by_agent=False)
        filed = await record.file(self.station, standing, draft, by, key=f"{self.arrival.bot}:{signal.id}")
        return f"Filed as `{filed.path}`."

    async def search(self) -> str:
        standing = self._standing()
        if not standing.may_use("note_search"):
            return await self._denied(standing, "note_search", "You may not search the notes here.")
        return (
            record.listing(await record.search(self.station, standing, self._argument, limit=5))
            or "No note matches."
        )

    async def stop(self) -> str:
        def cancel_reminders(tx: Tx) -> str:
            task = self.arrival.task and lock(tx, self.arrival.task.id)
            if task and not self._may_steer(tx, task):
                return _NOT_YOURS
            return f"Cancelled {control.cancel_reminders(tx, task) if task else 0} reminder(s)."

        def stop(tx: Tx) -> str:
            tasks = [lock(tx, id) for id in tx.exec(_roots_in_thread(self.arrival)).all()]
            theirs = [task for task in tasks if self._may_steer(tx, task)]
            if sum(control.stop(tx, self.station, task, self.arrival.signal) for task in theirs):
                return "Stopped."
            return "Nothing is running here." if theirs == tasks else _NOT_YOURS

        return await self.station.db.write(cancel_reminders if self._argument == "reminders" else stop)

    async def new(self) -> str:
        def new(tx: Tx) -> str:
            if task := self.arrival.task and lock(tx, self.arrival.task.id):
                if not self._may_steer(tx, task):
                    return _NOT_YOURS
                control.close(tx, self.station, task, self.arrival.signal)
            return "Starting afresh: I have put our conversation aside. Notes are kept."

        return await self.station.db.write(new)

    async def status(self) -> str:
        task = self.arrival.task
        return await self.station.db.read(_status, task) if task else "There is no conversation here yet."

    async def whoami(self) -> str:
        speaker, place = self.arrival.speaker, self.arrival.signal.place
        lines = [
            f"You are {plain(speaker.person or speaker.name)} (`{speaker.id}`), in `{place.id}`.",
            f"Roles: {', '.join(sorted(speaker.roles)) or 'none'}.",
        ]
        try:
            standing = self._standing()
        except Refused:
            return "\n".join([*lines, "You don't have access here. An admin can add you by that id."])
        location = standing.location
        files = ", ".join(f"`{file}`" for file in standing.brief.authority.files) or "none"
        where = f"Channel `{location.channel}`, space `{location.folder}`, agent `{standing.agent}`."
        return "\n".join([*lines, where, f"Profile `{standing.brief.profile}`. Settings: {files}."])

    @property
    def _argument(self) -> str:
        return _COMMAND.sub("", self.arrival.signal.text, count=1).strip()

    def _standing(self) -> Standing:
        signal = self.arrival.signal
        return standing_at(self.station, signal.place, signal.author, self.arrival.task)

    async def _denied(self, standing: Standing, tool: str, answer: str) -> str:
        event = partial(standing.event, "tool", "denied", f"mcp__station__{tool}", f"!{self.arrival.command}")
        await self.station.db.write(lambda tx: tx.add(event()))
        return answer

    def _may_steer(self, tx: Tx, task: Task) -> bool:
        arrival = self.arrival
        if arrival.location and may_approve(
            self.station.workspace, arrival.location.channel, arrival.speaker
        ):
            return True
        own_words = (MailKind.MESSAGE, MailKind.REMINDER)  # After `!new`, a reminder may be all there is.
        said = (mail.signal for mail in mail_in(tx, task) if mail.kind in own_words)
        return any(is_same(signal.author, arrival.signal.author) for signal in said)


def _roots_in_thread(arrival: Arrival) -> SelectOfScalar[str]:
    """Its conversation, and whatever a daemon or a workflow is doing there."""
    query = select(Task.id).filter_by(bot=arrival.bot, thread=arrival.signal.thread, parent=None)
    return query.where(col(Task.status).not_in(FINISHED), Task.kind != TaskKind.WATCH).order_by(col(Task.id))


def _status(tx: Tx, task: Task) -> str:
    costs = tx.exec(select(Turn.cost).where(Turn.task == task.id)).all()
    lines = [
        f"Task {task.id} with `{task.agent}` is {task.status}.",
        f"{len(costs)} turn(s) have cost ${sum(costs):.2f}.",
    ]
    if waiting := len(waiting_mail(tx, task)):
        lines.append(f"{waiting} message(s) wait for a turn.")
    if tools := tx.exec(select(Approval.tool).filter_by(task=task.id, decision=Decision.OPEN)).all():
        lines.append(f"Waiting for approval: {plain(', '.join(tools))}.")
    if reminders := len(reminders_in(tx, task)):
        lines.append(f"{reminders} reminder(s) are set. `!stop reminders` cancels them.")
    failed = select(Post.error).filter_by(task=task.id, state=Delivery.FAILED).order_by(col(Post.id))
    if errors := tx.exec(failed).all():
        lines.append(f"{len(errors)} post(s) could not be delivered: {plain(str(errors[-1]))}")
    return "\n".join(lines)

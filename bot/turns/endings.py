"""What each way of ending a run means for the turn, and what the thread is told.

People get one plain sentence; the cause goes to the log.
"""

import logging
from dataclasses import dataclass
from functools import partial

from bot.domain.clock import back_off, now
from bot.engine.contract import Ending, Outcome
from bot.outbox.posting import post_in, post_once
from bot.policy.places import REPL
from bot.store.database import Tx
from bot.store.tables import MailKind, Status, Task, TaskKind, Turn
from bot.turns import budgets
from bot.turns.host import keep_bookmark
from bot.turns.lifecycle import Shift, end, pause
from bot.turns.mailbox import is_same, reminders_in
from bot.turns.prompt import may_stay_silent
from bot.turns.record import listing, search
from bot.turns.reply import intended
from bot.turns.standing import Standing
from bot.turns.station import Station

log = logging.getLogger(__name__)

MOST_OUTAGES = 360  # At a minute apart, six hours.
_WITHOUT_MODEL = (Ending.NO_MODEL, Ending.OUTAGE, Ending.OVER_BUDGET)


def failure_notice(task: Task) -> str:
    return f"Something went wrong on my side, so I could not answer that (task {task.id})."


def fail(tx: Tx, station: Station, shift: Shift) -> None:
    end(tx, station, *shift.hold(tx), Ending.FAILED, failure_notice(shift.task), Status.FAILED)


def refuse(tx: Tx, station: Station, shift: Shift) -> None:
    """The speaker has lost their standing, so their reminders lapse. The place may no longer be served."""
    task, turn = shift.hold(tx)
    for alarm in reminders_in(tx, task):
        if alarm.signal and is_same(alarm.signal.author, turn.author):
            tx.delete(alarm)
    notice = "Access here changed while that was waiting, so I have not acted on it."
    is_awaited = task.parent or shift.has(MailKind.MESSAGE)
    end(tx, station, task, turn, "refused", notice if is_awaited else None, Status.FAILED)


@dataclass
class Closing:
    station: Station
    shift: Shift
    standing: Standing
    caps: list[budgets.Cap]
    tightest: budgets.Cap | None
    timed_out: bool

    async def close(self, outcome: Outcome) -> None:
        level = logging.WARNING if outcome.cause and outcome.ending is not Ending.NO_MODEL else logging.INFO
        cause = outcome.cause and f": {outcome.cause}"
        log.log(level, "A turn ended, %s%s", outcome.ending, cause, extra={"task": self.shift.task.id})
        notes = await self._best_notes() if outcome.ending in _WITHOUT_MODEL else ""
        await self.station.db.write(self._record, outcome, notes)

    async def _best_notes(self) -> str:
        if self.shift.task.kind is not TaskKind.CONVERSATION or not self.standing.may_use("note_search"):
            return ""
        question = " ".join(signal.text for signal in self.shift.asked).strip()
        hits = question and await search(self.station, self.standing, question[:1000], limit=3)
        return f"\n\nThese notes match best:\n\n{listing(hits)}" if hits else ""

    def _record(self, tx: Tx, outcome: Outcome, notes: str) -> None:
        task, turn = self.shift.hold(tx)
        if outcome.bookmark:
            keep_bookmark(task, turn, outcome.bookmark)
        if outcome.cost:
            budgets.charge(tx, self.standing, outcome.cost, turns=0 if turn.cost else 1)
            turn.cost += outcome.cost
        self._end_or_pause(tx, task, turn, outcome, notes)
        if outcome.cost and task.kind is not TaskKind.WATCH:
            budgets.warn(tx, task, self.caps)

    def _end_or_pause(self, tx: Tx, task: Task, turn: Turn, outcome: Outcome, notes: str) -> None:
        finish = partial(end, tx, self.station, task, turn, outcome.ending)
        resume = partial(pause, tx, self.station, task, turn)

        def excuse(cause: str) -> None:
            finish(self._without_model(tx, task, cause + notes), Status.FAILED)

        match outcome.ending:
            case Ending.ANSWERED:
                finish(intended(outcome.text) or self._nothing_to_say())
            case _ if turn.stop:
                finish(status=Status.STOPPED)
            case Ending.STOPPED if self.timed_out:
                finish(f"That took longer than a turn may, so I stopped (task {task.id}).", Status.FAILED)
            case Ending.STOPPED:  # This process is shutting down.
                resume()
            case Ending.PARKED:
                finish()
            case Ending.OVER_BUDGET:
                origin = self.shift.origin.id
                tx.add(self.standing.event("admission", "over budget", origin, str(self.tightest)))
                excuse(f"I can't use the model, because {self.tightest} is spent.")
            case Ending.NO_MODEL:
                excuse("I can't answer, because the model's key is missing or was refused.")
            case Ending.OUTAGE if task.place.platform == REPL or turn.outages >= MOST_OUTAGES:
                excuse(f"I can't reach the model, so please ask again later (task {task.id}).")
            case Ending.OUTAGE:
                notice = f"I can't reach the model, and will answer when it is back (task {task.id})."
                # However many children meet one outage, the thread hears of it once.
                occasion = f"{task.root}:{now():%j %H}" if task.parent else turn.id
                self._notify(tx, task, f"outage:{occasion}", notice + notes)
                turn.outages += 1
                resume(seconds=back_off(turn.outages, first=2, longest=60))
            case Ending.LOST_SESSION if task.session:
                task.session, task.session_cost = None, 0.0
                notice = "I could not pick up our earlier conversation, so I am starting afresh."
                self._notify(tx, task, f"afresh:{turn.id}", notice)
                resume()
            case _:
                finish(failure_notice(task), Status.FAILED)

    def _without_model(self, tx: Tx, task: Task, excuse: str) -> str:
        """What a clock starts must not repeat the excuse at every tick."""
        if task.kind is TaskKind.ACTIVATION:
            self._notify(tx, task, f"no-model:{task.daemon}:{now():%F}", excuse)
            return ""
        reminders = [
            f"Reminder: {mail.signal.text}" for mail in self.shift.mail if mail.kind is MailKind.REMINDER
        ]
        return "\n\n".join([*reminders, excuse] if len(reminders) < len(self.shift.asked) else reminders)

    def _notify(self, tx: Tx, task: Task, key: str, notice: str) -> None:
        if task.kind is not TaskKind.WATCH:
            post_once(tx, post_in(task, key, notice))

    def _nothing_to_say(self) -> str:
        return "" if may_stay_silent(self.shift.mail) else "I have nothing to add."

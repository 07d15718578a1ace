"""Charging each model call as it ends, and holding calls back near a cap.

A call under a cap first reserves more than it is likely to cost. It gets its go while the other reservations,
all but one, leave something of each cap. So far from a cap nobody waits, and near it two calls run at a time:
those two are all that can pass it. Staff who wait hold an empty reservation, and guests leave room for it.
"""

import asyncio
from collections.abc import Callable, Collection, Coroutine
from contextlib import aclosing
from dataclasses import replace
from datetime import timedelta
from enum import Enum, auto
from time import monotonic
from typing import TypeVar

from sqlalchemy import bindparam
from sqlmodel import col, delete, func, select

from bot.domain.clock import now
from bot.domain.tokens import NO_TOKENS, Tokens
from bot.engine.contract import Host, Outcome, Request, RunsTurns
from bot.engine.pricing import dearest_call
from bot.outbox.posting import post_in, post_notice
from bot.store.database import Tx
from bot.store.spend_tables import DearestCall, Reservation
from bot.store.tables import Rank, Worker, new_id
from bot.tasks import long_waits
from bot.tasks.attempt import TurnAttempt
from bot.tasks.queries import is_from_a_person
from bot.turns import budgets
from bot.turns.access import Access
from bot.turns.budgets import Cap
from bot.turns.context import TurnContext
from bot.workspace.manifest import Provider

T = TypeVar("T")

LEAST_RESERVED = 1.0  # Dollars. Cheap calls say little of the next one.
RESERVED_UNKNOWN = 5.0  # Before any call's cost is known.
REMEMBERED = timedelta(days=7)
LOOK_SECONDS = 0.25  # How soon a reservation that another process has freed is seen.

_FREED = "reservation freed"
_DEAREST = select(DearestCall).filter_by(agent=bindparam("agent"), space=bindparam("space"))
_LOCK = 0x05_7A_71_0F  # Any number that nothing else locks in PostgreSQL.


class _Answer(Enum):
    GO = auto()
    WAIT = auto()
    SPENT = auto()


class SpendMeter:
    """The `Meter` of one request to the engine."""

    def __init__(self, context: TurnContext, provider: Provider | None = None) -> None:
        self.spent_cap: Cap | None = None  # The one that a call was refused for.
        self._context = context
        self._most_per_call = dearest_call(provider)
        self._id = new_id()
        self._payer = budgets.payer_of(context.access)
        self._charged, self._counted = 0.0, NO_TOKENS
        self._is_staffs = context.attempt.task.rank is Rank.STAFF
        self._held: set[int] = set()
        self._in_line: set[int] = set()  # Tickets that have had to wait.
        self._writing = asyncio.Lock()
        self._is_closed = False

    async def run(self, engine: RunsTurns, request: Request, host: Host, stop: asyncio.Event) -> Outcome:
        """Run a request. However it ends, charge the rest, free every reservation, and give no more."""
        cost = 0.0
        try:
            outcome = await engine.run(replace(request, meter=self), host, stop)
            cost = outcome.cost
            return outcome
        finally:
            self._is_closed = True
            await self._in_order(lambda: self._charge(cost, self._held | self._in_line, NO_TOKENS))

    async def reserve(self, ticket: int) -> bool:
        db, waiting_since = self._context.db, monotonic()
        answer = await self._in_order(lambda: self._try(ticket))
        if answer is _Answer.WAIT:
            async with aclosing(db.changes(_FREED, every=LOOK_SECONDS)) as changes:
                while answer is _Answer.WAIT:
                    await anext(changes)
                    if await db.read(self._judge, self._caps()) is not _Answer.WAIT:  # No writer is held up.
                        answer = await self._in_order(lambda: self._try(ticket))
                    elif monotonic() - waiting_since > long_waits.LONG_WAIT.total_seconds():
                        await db.write(self._tell_of_wait)
                        waiting_since = monotonic()  # The place may have had its fill of notices.
        return answer is _Answer.GO

    async def charge(self, cost: float, ended: Collection[int], tokens: Tokens) -> None:
        await self._in_order(lambda: self._charge(cost, ended, tokens))

    async def _in_order(self, work: Callable[[], Coroutine[None, None, T]]) -> T:
        """Do one thing at a time, and to its end: a transaction commits even if its caller is cancelled."""

        async def run() -> T:
            async with self._writing:
                return await work()

        return await asyncio.shield(run())

    def _caps(self) -> list[Cap]:
        """Return the caps as they are now: the day may have ended, or a budget been edited."""
        return budgets.caps_for(self._context.workspace, self._context.access)

    # Reserving.

    async def _try(self, ticket: int) -> _Answer:
        if self._is_closed:
            return _Answer.SPENT
        if not (caps := self._caps()):
            return _Answer.GO
        if ticket in self._held or not self._most_per_call:  # A free call has nothing to wait for.
            is_spent = await self._context.db.read(self._judge, caps) is _Answer.SPENT
            return _Answer.SPENT if is_spent else _Answer.GO
        if (answer := await self._context.db.write(self._reserve, ticket, caps)) is _Answer.GO:
            self._held.add(ticket)
        elif answer is _Answer.WAIT:
            self._in_line.add(ticket)
        return answer

    def _reserve(self, tx: Tx, ticket: int, caps: list[Cap]) -> _Answer:
        if not self._context.db.is_sqlite:  # SQLite has one writer anyway.
            tx.exec(select(func.pg_advisory_xact_lock(_LOCK)))
        if (answer := self._judge(tx, caps)) is _Answer.GO:
            tx.exec(delete(Reservation).where(col(Reservation.worker).not_in(select(Worker.id))))
            dearest = self._dearest(tx)
            dollars = max(LEAST_RESERVED, 2 * dearest.dollars) if dearest else RESERVED_UNKNOWN
            self._set_aside(tx, ticket, min(dollars, self._most_per_call))
        elif answer is _Answer.WAIT and self._is_staffs:
            self._set_aside(tx, ticket, 0.0)
        return answer

    def _set_aside(self, tx: Tx, ticket: int, dollars: float) -> None:
        worker = self._context.tasks.lifecycle.dispatcher.worker
        tx.merge(Reservation(holder=self._id, ticket=ticket, worker=worker, dollars=dollars, **self._payer))

    def _judge(self, tx: Tx, caps: list[Cap]) -> _Answer:
        # Read before the spend, so that a call that is charged in between counts twice, and never not at all.
        under_way = tx.exec(select(Reservation).where(Reservation.worker == Worker.id)).all()
        answer = _Answer.GO
        for cap in caps:
            if (left := cap.dollars - cap.spent(tx)) <= 0:
                self.spent_cap = cap
                return _Answer.SPENT
            covered = [row for row in under_way if all(getattr(row, k) == v for k, v in cap.covers.items())]
            reserved = sorted(row.dollars for row in covered if row.dollars)
            if not self._is_staffs and len(reserved) < len(covered):  # Leave room for the staff's next call.
                reserved += reserved[-1:]
            if sum(reserved[1:]) >= left:
                answer = _Answer.WAIT
        return answer

    def _tell_of_wait(self, tx: Tx) -> None:
        """Tell whoever asked, unless they have heard so already while they waited for a slot."""
        task = self._context.attempt.task
        if mail := next(filter(is_from_a_person, self._context.attempt.mail), None):
            key, person = f"waiting:{task.id}:{mail.id}", mail.signal.author.id
            post_notice(tx, post_in(task, key, long_waits.BUSY, recipient=person))

    def _dearest(self, tx: Tx) -> DearestCall | None:
        return tx.exec(_DEAREST, params=self._payer).first()

    # Charging.

    async def _charge(self, cost: float, ended: Collection[int], total: Tokens) -> None:
        dollars, freed = max(0.0, cost - self._charged), (self._held | self._in_line).intersection(ended)
        tokens = total.beyond(self._counted)
        if dollars or tokens or freed:
            await self._context.db.write(self._record, dollars, tokens, freed)
            self._counted += tokens
            self._charged = max(self._charged, cost)
            self._held -= freed
            self._in_line -= freed

    def _record(self, tx: Tx, dollars: float, tokens: Tokens, freed: set[int]) -> None:
        if dollars:
            charge_attempt(tx, self._context.attempt, self._context.access, dollars, tokens)
            self._remember(tx, dollars)
        elif tokens:  # A free model's turn is counted as it ends.
            budgets.add_spend(tx, self._context.access, 0.0, turns=0, tokens=tokens)
        if freed:
            tx.exec(delete(Reservation).filter_by(holder=self._id).where(col(Reservation.ticket).in_(freed)))
            tx.announce(_FREED)

    def _remember(self, tx: Tx, dollars: float) -> None:
        today = now().date()
        if not (dearest := self._dearest(tx)):
            tx.add(
                DearestCall(
                    agent=self._payer["agent"], space=self._payer["space"], day=today, dollars=dollars
                )
            )
        elif dollars > dearest.dollars or today - dearest.day > REMEMBERED:
            dearest.day, dearest.dollars = today, dollars


def charge_attempt(
    tx: Tx, attempt: TurnAttempt, access: Access, dollars: float, tokens: Tokens = NO_TOKENS
) -> None:
    """Add to a turn's cost and to the day's spend. An attempt that was taken over has still spent it."""
    budgets.add_spend(tx, access, dollars, turns=int(attempt.add_cost(tx, dollars)), tokens=tokens)

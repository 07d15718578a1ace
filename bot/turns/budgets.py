"""Dollar caps: which apply to a turn, what has been spent under each, and the warning. `meter` keeps them."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

from sqlalchemy import bindparam
from sqlmodel import func, select

from bot.domain.clock import now
from bot.domain.tokens import NO_TOKENS, Tokens
from bot.outbox.posting import post_in, post_once
from bot.store.database import Database, Tx
from bot.store.tables import Spend, Task
from bot.turns.access import Access
from bot.workspace import Workspace
from bot.workspace.manifest import Caps

log = logging.getLogger(__name__)

WARN_AT = 0.8

_SPEND = (
    select(Spend)
    .filter_by(**{name: bindparam(name) for name in ("day", "agent", "space", "account")})
    .with_for_update()
)


@dataclass(frozen=True)
class Cap:
    """One limit on what may be spent in a day or a month."""

    owner: str  # As a person would say it: "your", "this space's".
    period: str
    since: date
    dollars: float
    covers: Mapping[str, str]  # Columns of `Spend`.

    def __str__(self) -> str:
        return f"{self.owner} {self.period} budget"

    def spent(self, tx: Tx) -> float:
        query = select(func.sum(Spend.cost)).select_from(Spend).filter_by(**self.covers)
        # Rounded as `usage` does, or ten calls of $0.10 would leave a little of a dollar.
        return round(tx.exec(query.where(Spend.day >= self.since)).one() or 0.0, 6)


@dataclass(frozen=True)
class CapsInForce:
    """The caps on one turn, as they stood when it began."""

    all: list[Cap]
    tightest: Cap | None = None
    left: float | None = None  # Dollars, under the tightest.

    @property
    def is_spent(self) -> bool:
        return self.left is not None and self.left <= 0


async def caps_in_force(db: Database, workspace: Workspace, access: Access) -> CapsInForce:
    caps = caps_for(workspace, access)
    return CapsInForce(caps, *await db.read(tightest, caps)) if caps else CapsInForce(caps)


def caps_for(workspace: Workspace, access: Access) -> list[Cap]:
    today = now().date()
    return [
        Cap(owner, period, since, dollars, covers)
        for owner, caps, covers in _budgets(workspace, access)
        if caps
        for period, since, dollars in (
            ("daily", today, caps.daily),
            ("monthly", today.replace(day=1), caps.monthly),
        )
        if dollars is not None
    ]


def tightest(tx: Tx, caps: list[Cap]) -> tuple[Cap, float]:
    """Return the cap with the least left, and how much that is."""
    return min(((cap, cap.dollars - cap.spent(tx)) for cap in caps), key=lambda pair: pair[1])


def payer_of(access: Access) -> dict[str, str]:
    """Return whom a turn's calls are charged to, as columns of `Spend`."""
    return {"agent": access.payer, "space": _space(access), "account": access.speaker.account}


def add_spend(tx: Tx, access: Access, cost: float, *, turns: int, tokens: Tokens = NO_TOKENS) -> None:
    key: dict[str, Any] = {"day": now().date(), **payer_of(access)}
    spend = tx.exec(_SPEND, params=key).first() or Spend(**key)
    spend.add(turns, cost, tokens)
    tx.add(spend)


def warn(tx: Tx, task: Task, caps: list[Cap]) -> None:
    """Warn once for each cap and period. No sum is named, since the thread may be a public one."""
    for cap in caps:
        if cap.spent(tx) < round(WARN_AT * cap.dollars, 6):
            continue
        key = f"budget:{cap.period}:{cap.since}:{cap.dollars}:{sorted(cap.covers.items())}"
        if post_once(tx, post_in(task, key, f"At least 80% of {cap} is spent.")):
            log.warning(
                "80%% of the %s cap of $%g on %s is spent.",
                cap.period,
                cap.dollars,
                cap.covers or "the station",
            )


def _space(access: Access) -> str:
    """Return the space to charge. For a private folder, that is the one that lists its channel."""
    return access.location.space or access.location.folder


def _budgets(workspace: Workspace, access: Access) -> Iterator[tuple[str, Caps | None, dict[str, str]]]:
    manifest, speaker = workspace.manifest, access.speaker
    agent, space = manifest.agents.get(access.payer), manifest.spaces.get(access.location.space or "")
    for owner, budget, covers in (
        ("the station's", manifest.budget, {}),
        ("this agent's", agent.budget if agent else None, {"agent": access.payer}),
        ("this space's", space.budget if space else None, {"space": _space(access)}),
    ):
        yield owner, budget, covers
        yield "your", budget.per_person if budget else None, {**covers, "account": speaker.account}
    if person := workspace.people.get(speaker.person or ""):
        yield "your", person.budget, {"account": speaker.account}

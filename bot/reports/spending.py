"""Spend over time and against the station's budget."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta

from bot.domain.clock import now
from bot.reports.usage import usage
from bot.store.database import Tx
from bot.workspace.manifest import Caps


@dataclass(frozen=True)
class Period:
    """The dollars spent in a day or a month, and its budget if it has one."""

    spent: float
    budget: float | None


@dataclass(frozen=True)
class Spender:
    """An agent, a space or a person, with their turns and what those cost."""

    name: str
    turns: int
    cost: float


@dataclass(frozen=True)
class History:
    """The spending of a run of days, by spender and by day."""

    spenders: list[Spender]  # The biggest first.
    days: dict[date, dict[str, float]]  # Every day in order, with the dollars of those who spent on it.


def periods(tx: Tx, caps: Caps | None) -> dict[str, Period]:
    """Return the spending and the budget of this UTC day and month, under the budget's own keys."""
    today, caps = now().date(), caps or Caps()
    days = {row["day"]: row["cost"] for row in usage(tx, ["day"], today.replace(day=1), today)}
    return {
        "daily": Period(days.get(today, 0.0), caps.daily),
        "monthly": Period(sum(days.values()), caps.monthly),
    }


def history(tx: Tx, by: str, length: int) -> History:
    """Return the spending of the last `length` days, split by agent, space or person."""
    today = now().date()
    days: dict[date, dict[str, float]] = {today - timedelta(back): {} for back in reversed(range(length))}
    turns, costs = defaultdict[str, int](int), defaultdict[str, float](float)
    for row in usage(tx, ["day", by], min(days), today):
        days[row["day"]][row[by]] = row["cost"]
        turns[row[by]] += row["turns"]
        costs[row[by]] += row["cost"]
    spenders = [Spender(name, turns[name], cost) for name, cost in costs.items()]
    return History(sorted(spenders, key=lambda each: (-each.cost, each.name)), days)

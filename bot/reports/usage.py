"""What was spent, and by whom."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from sqlalchemy import Select, func
from sqlmodel import col

from bot.store.database import Tx
from bot.store.tables import Spend

# Someone who is not in people.yaml goes by `<platform>:<id>`.
GROUPS = {
    "day": col(Spend.day),
    "agent": col(Spend.agent),
    "space": col(Spend.space),
    "person": col(Spend.account),
}


def usage(
    tx: Tx, by: Sequence[str], since: date | None = None, until: date | None = None
) -> list[dict[str, Any]]:
    """Return turns and US dollars for each combination of the groups in `by`. Both UTC days are included."""
    groups = [GROUPS[name] for name in by]
    query: Select[Any] = Select(*groups, func.sum(Spend.turns), func.sum(Spend.cost))
    query = query.where(GROUPS["day"].between(since or date.min, until or date.max))
    rows: Sequence[Any] = tx.connection().execute(query.group_by(*groups).order_by(*groups)).all()
    return [
        {**dict(zip(by, keys, strict=True)), "turns": int(turns), "cost": round(cost, 6)}
        for *keys, turns, cost in rows
    ]

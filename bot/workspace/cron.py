"""Finds the next tick of a five-field cron schedule, on the wall clock of a time zone."""

from datetime import UTC, datetime, timezone
from zoneinfo import ZoneInfo

EXAMPLE = 'Write five fields (minute, hour, day, month, weekday), such as "0 9 * * 1".'


def next_tick(cron: str, zone: str, after: datetime) -> datetime:
    """Return the first time after `after` at which a cron schedule is due.

    Raises `ValueError`, with the fix, for a schedule that is malformed or never comes.

    When the clocks change, a job at a set hour runs once: the first time that a repeated hour comes round,
    and an hour late in one that is skipped. A job for every hour just keeps its pace.
    """
    from croniter import croniter  # Slow to import, and most commands meet no schedule.

    fields, local = cron.split(), after.astimezone(ZoneInfo(zone))
    if len(fields) != 5 or not croniter.is_valid(cron):
        raise ValueError(f"{cron!r} is not a schedule. {EXAMPLE}")
    clock = timezone(local.replace(tzinfo=None) - after.astimezone(UTC).replace(tzinfo=None))
    ticks = croniter(cron, local.replace(tzinfo=None))
    try:
        while True:
            wall: datetime = ticks.get_next(datetime)
            tick = wall.replace(tzinfo=clock if fields[1] == "*" else local.tzinfo, fold=0).astimezone(UTC)
            if tick > after:
                return tick
    except ValueError:
        raise ValueError(f"{cron!r} names a day that never comes. {EXAMPLE}") from None

"""Dates and times as people and models write them. They are in a given zone unless they say otherwise."""

import re
from calendar import monthrange
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo

from bot.domain.clock import now
from bot.domain.errors import StationError
from bot.domain.text import one_line

_DAY, _WEEK = timedelta(days=1), timedelta(weeks=1)
_UNITS = {
    **dict.fromkeys(("m", "min", "minute"), timedelta(minutes=1)),
    **dict.fromkeys(("h", "hour"), timedelta(hours=1)),
    **dict.fromkeys(("d", "day"), _DAY),
    **dict.fromkeys(("w", "week"), _WEEK),
    **dict.fromkeys(("mo", "month"), 30 * _DAY),
    **dict.fromkeys(("y", "year"), 365 * _DAY),
}
_SPAN = re.compile(rf"(?:last |past |-)?([0-9]+) ?({'|'.join(_UNITS)})s?(?: ago)?")
_WALL_CLOCK = re.compile(r"(?:\w{3} )?(?P<time>\d{4}-\d\d-\d\d \d\d:\d\d) (?P<zone>[\w/+-]{1,64})")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")
_MONTHS = ("%Y-%m", "%Y/%m", "%B %Y", "%b %Y")


class Period(NamedTuple):
    """The stretch of time that a date names. `end` is just after it, and for an instant equals `start`."""

    start: datetime
    end: datetime

    @property
    def last_day(self) -> date:
        return (self.end - timedelta.resolution if self.end > self.start else self.end).date()


def is_zone(name: str) -> bool:
    """Return whether a time zone has this name."""
    try:
        return bool(ZoneInfo(name))
    except (KeyError, ValueError, OSError):
        return False


def wall_clock(at: datetime, zone: tzinfo) -> str:
    """Return a time as a clock in that zone shows it: `Mon 2026-03-02 09:30 Europe/Berlin`."""
    return f"{at.astimezone(zone):%a %Y-%m-%d %H:%M} {zone}"


def parse_period(text: str, name: str = "", zone: tzinfo = UTC) -> Period:
    """Parse a year, a month, a week, a day, a time, or a span such as `7d`, which is counted back from now.

    `name` is what an error calls the value.
    """
    words = " ".join(text[:100].lower().replace(",", " ").split())
    with suppress(ValueError, OverflowError):
        period = _on_wall_clock(text) or _ago(words) or _named(words, zone) or _written(words, zone)
        start, end = period or _exact(words, zone)
        return Period(start.astimezone(UTC), end.astimezone(UTC))
    raise StationError(
        f"{name and f'{name}: '}{one_line(text, 60)!r} is not a time. "
        "Write 2026-03-01, 2026-03-01T09:30, 2026-03, yesterday, or a span: 30m, 12h, 7d or 2w."
    )


def parse_instant(text: str) -> datetime:
    """Parse only an ISO date or time, or a span. A date means its start."""
    words = text[:100].strip().lower()
    with suppress(ValueError, OverflowError):
        return (_ago(words) or _exact(words, UTC)).start.astimezone(UTC)
    raise StationError(
        f"{one_line(text, 60)!r} is not a time. "
        "Write 2026-03-01, 2026-03-01T09:30, or a span: 30m, 12h, 7d or 2w."
    )


def parse_stretch(
    since: str | None, until: str | None, zone: tzinfo = UTC
) -> tuple[datetime | None, datetime | None]:
    """Return the start of `since` and the end of `until`, so that a date's whole day is included."""
    start = parse_period(since, "since", zone).start if since and since.strip() else None
    end = parse_period(until, "until", zone).end if until and until.strip() else None
    if start and end and start > end:
        raise StationError("`since` is later than `until`, so nothing can match. Swap them.")
    return start, end


def _on_wall_clock(text: str) -> Period | None:
    """Parse what `wall_clock` writes, since a model copies the times that it is shown."""
    if not ((shown := _WALL_CLOCK.fullmatch(text.strip())) and is_zone(shown["zone"])):
        return None
    return _instant(datetime.fromisoformat(shown["time"]).replace(tzinfo=ZoneInfo(shown["zone"])))


def _ago(words: str) -> Period | None:
    span = _SPAN.fullmatch(words)
    return _instant(now() - int(span[1]) * _UNITS[span[2]]) if span else None


def _named(words: str, zone: tzinfo) -> Period | None:
    today = now().astimezone(zone).replace(hour=0, minute=0, second=0, microsecond=0)
    monday = today - today.weekday() * _DAY
    days = {name: today - (today.weekday() - number) % 7 * _DAY for number, name in enumerate(_WEEKDAYS)}
    return {
        **{name: Period(day, day + _DAY) for name, day in days.items()},
        "now": _instant(now()),
        "today": Period(today, today + _DAY),
        "yesterday": Period(today - _DAY, today),
        "this week": Period(monday, monday + _WEEK),
        "last week": Period(monday - _WEEK, monday),
        "this month": _month(today),
        "last month": _month(today - today.day * _DAY),
    }.get(words)


def _written(words: str, zone: tzinfo) -> Period | None:
    words = re.sub(r"(?<=[0-9])(?:st|nd|rd|th)\b", "", words)
    if year := _parsed(words, ("%Y",), zone):
        return Period(year, year.replace(year=year.year + 1))
    if day := _parsed(words, _DAYS, zone):
        return Period(day, day + _DAY)
    month = _parsed(words, _MONTHS, zone)
    return _month(month) if month else None


def _exact(words: str, zone: tzinfo) -> Period:
    at = datetime.fromisoformat(words.removesuffix("utc").strip().upper())
    return _instant(at if at.tzinfo else at.replace(tzinfo=UTC if words.endswith("utc") else zone))


def _parsed(words: str, formats: tuple[str, ...], zone: tzinfo) -> datetime | None:
    for format in formats:
        with suppress(ValueError):
            return datetime.strptime(words, format).replace(tzinfo=zone)
    return None


def _month(day: datetime) -> Period:
    first = day.replace(day=1)
    return Period(first, first + monthrange(day.year, day.month)[1] * _DAY)


def _instant(at: datetime) -> Period:
    return Period(at, at)

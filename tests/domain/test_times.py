"""Dates in someone's own time zone."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from bot.domain import times
from bot.domain.errors import StationError

LOS_ANGELES = ZoneInfo("America/Los_Angeles")


@pytest.mark.parametrize(
    ("text", "start", "hours"),
    [
        ("today", "2026-03-08T08:00", 23),  # The clocks go forward that night.
        ("yesterday", "2026-03-07T08:00", 24),
        ("2026-07-01", "2026-07-01T07:00", 24),
        ("2026-07-01T09:30", "2026-07-01T16:30", 0),
        ("2026-07-01 09:30 UTC", "2026-07-01T09:30", 0),
        ("2026-07-01T09:30+02:00", "2026-07-01T07:30", 0),
        ("Wed 2026-07-01 09:30 Europe/Berlin", "2026-07-01T07:30", 0),  # As a turn is shown the time.
        ("Wed 2026-07-01 09:30 UTC", "2026-07-01T09:30", 0),
        ("1d", "2026-03-08T02:00", 0),
    ],
)
def test_a_date_is_read_on_the_speakers_clock(monkeypatch, text, start, hours):
    monkeypatch.setattr(times, "now", lambda: datetime(2026, 3, 9, 2, tzinfo=UTC))

    period = times.parse_period(text, zone=LOS_ANGELES)

    assert period.start == datetime.fromisoformat(f"{start}Z")
    assert period.end - period.start == timedelta(hours=hours)


def test_a_time_off_the_calendar_is_refused():
    with pytest.raises(StationError, match="not a time"):
        times.parse_period("9999-12-31T23:00", zone=LOS_ANGELES)


@pytest.mark.parametrize("name", ["", "Mars", "America", "../passwd", "/etc/localtime", "zone.tab", "a\0b"])
def test_only_a_zones_name_is_one(name):
    assert not times.is_zone(name) and times.is_zone("Asia/Kolkata")

"""The time, and how long to wait between tries."""

from datetime import UTC, datetime


def now() -> datetime:
    return datetime.now(UTC)


def moment(stamp: str) -> datetime:
    """Parse ISO 8601, as web APIs write it."""
    return datetime.fromisoformat(stamp)


def back_off(failures: int, *, first: float, longest: float) -> float:
    """Return the seconds to wait after this many failures in a row."""
    return float(min(first * 2 ** min(failures - 1, 20), longest))

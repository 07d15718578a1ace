from datetime import UTC, datetime


def now() -> datetime:
    return datetime.now(UTC)


def back_off(failures: int, *, first: float, longest: float) -> float:
    """Seconds to wait after this many failures in a row."""
    return float(min(first * 2 ** min(failures - 1, 20), longest))

"""Template filters that write times, money and other people's text."""

from collections.abc import Callable
from datetime import datetime, timedelta

from bot.domain.clock import now
from bot.domain.text import reveal


def duration(length: timedelta) -> str:
    seconds = max(int(length.total_seconds()), 0)
    for unit, size in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= size:
            return f"{seconds // size} {unit}"
    return f"{seconds} s"


def ago(moment: datetime) -> str:
    age = now() - moment
    return "just now" if age < timedelta(minutes=1) else f"{duration(age)} ago"


def dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 task" or "1,200 tasks"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def is_web_address(address: str | None) -> bool:
    return (address or "").lower().startswith(("https://", "http://"))


FILTERS: dict[str, Callable[..., object]] = {
    each.__name__: each for each in (duration, ago, dollars, counted, reveal, is_web_address)
}

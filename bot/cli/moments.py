"""Times on the command line."""

import re
from datetime import UTC, datetime, timedelta

import typer

from bot.domain.clock import now

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def moment(text: str) -> datetime:
    """Parse a date or a time, or a span such as `7d`, which is counted back from now.

    A date or a time is in UTC unless it says otherwise.
    """
    try:
        if span := re.fullmatch(r"([0-9]+)([mhdw])", text):
            return now() - timedelta(**{_UNITS[span[2]]: int(span[1])})
        at = datetime.fromisoformat(text)
        return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise typer.BadParameter(
            f"{text!r} is not a time. Write 2026-03-01, 2026-03-01T09:30, or a span: 30m, 12h, 7d or 2w."
        ) from None

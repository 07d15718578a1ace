"""Times on the command line."""

import re
from datetime import UTC, datetime, timedelta

import typer

from bot.domain.clock import now

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def moment(text: str) -> datetime:
    """A date or a time, in UTC unless it says otherwise, or a span such as `7d`, counted back from now."""
    try:
        if span := re.fullmatch(r"([0-9]+)([mhdw])", text):
            return now() - timedelta(**{_UNITS[span[2]]: int(span[1])})
        at = datetime.fromisoformat(text)
        return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise typer.BadParameter(
            f"{text!r} is not a time. Write 2026-03-01, 2026-03-01T09:30, or a span: 30m, 12h, 7d or 2w."
        ) from None

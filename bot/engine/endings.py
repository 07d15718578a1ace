"""What Claude Code's account of a failure means to the station."""

import re

from bot.engine.contract import Ending
from bot.engine.pipe import Frame, ProcessDied

_SPOILED = re.compile(r"messages\.\d+|prompt is too long|No conversation found", re.IGNORECASE)


class CannotStart(Exception):
    """A turn cannot start, and `ending` says how to report that."""

    def __init__(self, ending: Ending, cause: str) -> None:
        super().__init__(cause)
        self.ending = ending


def ending_of_death(death: ProcessDied) -> Ending:
    """Return the ending of a turn whose process has died.

    A kill says nothing about the turn, which can go on. A process that gave up would do so again.
    """
    return Ending.CUT_OFF if death.was_killed else Ending.FAILED


def ending_of(result: Frame, kind: str | None, *, is_resumed: bool) -> tuple[Ending, str]:
    """Return the ending that a result frame stands for, and its cause.

    `kind` is Claude Code's word for the last API error. Its result then says `success`, with `is_error`.
    """
    if not result.get("is_error"):
        return Ending.ANSWERED, ""
    cause = "; ".join(result.get("errors") or ()) or result.get("result") or result["subtype"]
    status = result.get("api_error_status")
    if status in (401, 402, 403) or kind in (
        "authentication_failed",
        "billing_error",
        "cloud_credential_error",
    ):
        return Ending.NO_MODEL, cause
    if is_resumed and _SPOILED.search(cause):  # Every later turn would be refused in the same way.
        return Ending.LOST_SESSION, cause
    if status in (408, 409, 429) or (status or 0) >= 500:
        return Ending.OUTAGE, cause
    if status is None and kind in ("server_error", "rate_limit", "overloaded", "unknown"):
        return Ending.OUTAGE, cause
    return Ending.FAILED, cause

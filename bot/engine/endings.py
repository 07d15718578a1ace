"""What Claude Code's account of a failure means to the station."""

import re

from bot.engine.contract import Ending
from bot.engine.pipe import Frame, ProcessDied

# These words only name a failure. Whether a conversation is given up, a trial decides.
_SPEND_LIMIT = re.compile(
    r"spend(ing)?[ _](limit|cap)|usage limit|(budget|key limit)[ _](has been )?exceeded|exceeded.?budget"
    r"|billing[ _]hard[ _]limit|(month|week)ly[ _](\w+ )?(quota|limit)|exceeded your current quota",
    re.IGNORECASE,
)
_RATE = re.compile(r"per[ _-]?(min|sec)|retry in \d|rate-limits", re.IGNORECASE)
_NO_CREDIT = re.compile(
    r"insufficient[ _](quota|credit|balance|funds)|credit balance|out of credit", re.IGNORECASE
)
_TOO_LONG = re.compile(r"context[ _](length|window|size)|(prompt|input) is too long", re.IGNORECASE)
# What gateways say with a plain 400, where Anthropic has a status or a stop reason for it.
_BY_WORDS = {
    Ending.NO_MODEL: r"api[ _-]?key (is )?(not valid|invalid|expired)|(invalid|incorrect)[ _]api[ _-]?key"
    r"|organization has been disabled",
    Ending.NO_TOOLS: r"not support (tools|tool (use|call)|function call)|support tool use"
    r"|enable-auto-tool-choice|requires --jinja",
    Ending.UNKNOWN_MODEL: r"(invalid|unknown|not a valid|no such) model|model identifier is invalid"
    r"|model.{0,80} (not found|does not exist)",
    Ending.DECLINED: r"content[ _](filter|management policy|policy)",
}
_NO_TRANSCRIPT = "No conversation found"  # Claude Code's own words.
_UNSENDABLE_KEY = re.compile(r"header value from ANTHROPIC_(API_KEY|AUTH_TOKEN)")  # These too.
_FULL = ("prompt_too_long", "blocking_limit", "rapid_refill_breaker")
_WEB_PAGE = "body is an HTML page"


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
    if is_resumed and not result.get("api_error_status") and _NO_TRANSCRIPT in cause:
        return Ending.LOST_SESSION, cause
    return _ending_of_error(result, kind, cause), cause


def _ending_of_error(result: Frame, kind: str | None, cause: str) -> Ending:
    status, error = result.get("api_error_status") or 0, result.get("api_error") or ""
    words = f"{cause} {result.get('api_error_code')} {result.get('api_error_type')}"
    if result.get("subtype") == "error_max_turns":
        return Ending.OUT_OF_TURNS
    if result.get("stop_reason") == "refusal":
        return Ending.DECLINED
    if status and _NO_CREDIT.search(words):  # Also under a 500, in which a gateway has wrapped it.
        return Ending.OUT_OF_CREDIT
    if status >= 500:
        return Ending.OUTAGE
    if status and _SPEND_LIMIT.search(words) and not _RATE.search(words):
        return Ending.SPEND_LIMIT
    if status == 402 or kind == "billing_error":
        return Ending.OUT_OF_CREDIT
    if status in (401, 403) or kind in ("authentication_failed", "cloud_credential_error"):
        return Ending.NO_MODEL
    if _UNSENDABLE_KEY.search(cause):
        return Ending.NO_MODEL
    if status in (408, 409, 429):
        return Ending.OUTAGE
    if status == 413 or result.get("terminal_reason") in _FULL or _TOO_LONG.search(words):
        return Ending.TOO_LONG
    if kind == "max_output_tokens":
        return Ending.CUT_SHORT
    for ending, pattern in _BY_WORDS.items():
        if status and re.search(pattern, words, re.IGNORECASE):
            return ending
    if status == 404 or kind == "model_not_found":
        return Ending.UNKNOWN_MODEL
    if error.startswith("tls_") and "certificate" in cause.lower():
        return Ending.BAD_CERTIFICATE
    if status in (405, 407) or (error == "unexpected_response" and _WEB_PAGE in cause):
        return Ending.BAD_ADDRESS
    if not status and kind in ("server_error", "rate_limit", "overloaded", "unknown"):
        return Ending.OUTAGE
    return Ending.FAILED

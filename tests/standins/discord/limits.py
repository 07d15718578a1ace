"""What Discord refuses: malformed or oversized messages, and requests that come too fast."""

import time

from aiohttp import web

from tests.standins.discord.model import Refusal, Violation

FILE_LIMIT = 10 << 20
REQUEST_LIMIT = 25 << 20

# Requests and seconds. Discord documents only the global limit; the rest are those commonly seen.
GLOBAL_RATE = (50, 1)
RATES = {"create_message": (5, 5), "edit_message": (5, 5), "react": (1, 0.25), "unreact": (1, 0.25)}
UNLIMITED = (10_000, 1)


def check_message(body, files, *, is_new):
    content = body.get("content") or ""
    buttons = [button for row in body.get("components") or () for button in row["components"]]
    if len(content.encode("utf-16-le", "surrogatepass")) // 2 > 2000:
        raise Violation(f"content: Must be 2000 or fewer in length, not {len(content)}.")
    if len(str(body.get("nonce", ""))) > 25:
        raise Violation("nonce: Must be 25 or fewer in length.")
    if any(len(button["custom_id"]) > 100 or len(button["label"]) > 80 for button in buttons):
        raise Violation("components: A custom_id or a label is too long.")
    if len({button["custom_id"] for button in buttons}) < len(buttons):
        raise Violation("components: Component custom id cannot be duplicated.")
    if len(files) > 10:
        raise Violation("attachments: Must be 10 or fewer in length.")
    if is_new and not (content.strip() or files or buttons or body.get("embeds")):
        raise Violation("Cannot send an empty message", 50006)
    if any(len(data) > FILE_LIMIT for data in files.values()):  # It differs by server, so no violation.
        raise Refusal(413, 40005, "Request entity too large")


def check_command(command):
    for each in (command, *command.get("options", ())):
        name, description = each["name"], each["description"]
        if not (1 <= len(name) <= 32 and name == name.lower() and 1 <= len(description) <= 100):
            raise Violation(f"Invalid name or description in the command {command['name']}.")


def too_many(seconds, *, is_global=False):
    """Discord's own 429 comes with `Via`. One without it is a ban by Cloudflare."""
    body = {"message": "You are being rate limited.", "retry_after": seconds, "global": is_global}
    return json_response(body, 429, {"Via": "1.1 google", "Retry-After": str(int(seconds) + 1)})


def json_response(body, status=200, headers=None):
    response = web.json_response(body, status=status, headers=headers)
    response.charset = None  # discord.py parses only a bare `application/json`.
    return response


class RateLimits:
    def __init__(self):
        self.enforced = False
        self.refusals = 0
        self._windows = {}

    def refusal_reason(self, route, channel):
        """Returns a 429 or None, and the headers that describe the route's bucket."""
        rate = RATES.get(route, GLOBAL_RATE) if self.enforced else UNLIMITED
        left_in_all, all_reset = self._take("global", GLOBAL_RATE if self.enforced else UNLIMITED)
        left, reset = self._take((route, channel), rate)
        headers = {
            "X-RateLimit-Bucket": route,
            "X-RateLimit-Limit": str(rate[0]),
            "X-RateLimit-Remaining": str(max(left, 0)),
            "X-RateLimit-Reset-After": f"{reset + 0.001:.3f}",
        }
        if min(left, left_in_all) >= 0:
            return None, headers
        self.refusals += 1
        return too_many(reset) if left < 0 else too_many(all_reset, is_global=True), headers

    def _take(self, bucket, rate):
        now = time.monotonic()
        left, ends = self._windows.get((bucket, rate), (0, 0))
        if now >= ends:
            left, ends = rate[0], now + rate[1]
        self._windows[bucket, rate] = left - 1, ends
        return left - 1, ends - now

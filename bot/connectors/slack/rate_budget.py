"""Counting our own requests, so that what is only cosmetic stops short of Slack's rate limits."""

import time
from collections import deque

MINUTE = 60.0


class RateBudget:
    """How many more calls of one method this minute allows."""

    def __init__(self, per_minute: int) -> None:
        self._uses: deque[float] = deque(maxlen=per_minute)
        self._per_minute = per_minute
        self._paused_until = 0.0

    @property
    def left(self) -> int:
        now = time.monotonic()
        if now < self._paused_until:
            return 0
        return self._per_minute - sum(use > now - MINUTE for use in self._uses)

    def try_spend(self, *, keeping: int = 0) -> bool:
        """Take one use, if that leaves `keeping` more."""
        if self.left <= keeping:
            return False
        self.spend()
        return True

    def spend(self) -> None:
        """Count a use that is made whatever is left."""
        self._uses.append(time.monotonic())

    def pause(self, seconds: float) -> None:
        """Allow nothing for a while, as Slack asks: another process may be using the same app."""
        self._paused_until = time.monotonic() + seconds

"""Ending when the operating system asks."""

import asyncio
import logging
import os
import signal
import threading
from collections.abc import Coroutine

log = logging.getLogger(__name__)

GRACE_SECONDS = 9.5  # Docker allows ten.


def exit_on_sigterm() -> None:
    """Exit at once on SIGTERM, for the time before `until_signalled`, when there is nothing to drain."""
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))


async def until_signalled(work: Coroutine[None, None, None]) -> None:
    """Run `work` until it ends, or until a signal asks for an orderly exit."""
    task = asyncio.create_task(work)
    hangs_up = signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN  # Under `nohup` it must stay ignored.

    def wind_down() -> None:
        task.cancel()
        deadline = threading.Timer(GRACE_SECONDS, _give_up)
        deadline.daemon = True
        deadline.start()

    for number in (signal.SIGTERM, signal.SIGINT, *([signal.SIGHUP] if hangs_up else [])):
        asyncio.get_running_loop().add_signal_handler(number, wind_down)
    try:
        await asyncio.wait([task])
    finally:
        task.cancel()
    if not task.cancelled():
        task.result()


def _give_up() -> None:
    """Threads that wait for an absent database would keep the process for ever. A kill loses nothing."""
    log.warning("Leaving without a tidy shutdown. The next start takes up what is unfinished.")
    os._exit(0)

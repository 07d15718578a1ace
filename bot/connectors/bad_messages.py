"""Keeps one message that cannot be handled from holding up those after it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from bot.domain.errors import DeliveryError, Undeliverable

log = logging.getLogger(__name__)


@contextmanager
def setting_aside(platform: str, message: object) -> Iterator[None]:
    """If the block fails, log the message's id and go on. An outage still raises, to be tried again."""
    try:
        yield
    except Undeliverable as error:
        log.warning("The %s message %s is set aside. %s", platform, message, error)
    except DeliveryError:
        raise
    except Exception:
        log.exception("The %s message %s is set aside.", platform, message)

"""Undoing what a worker wrote after it had been given up for dead, once its successor is done."""

import logging
from contextlib import aclosing
from dataclasses import replace

from bot.domain.connector import Edits
from bot.domain.errors import DeliveryError
from bot.domain.signals import MessageId
from bot.outbox.posting import TOPIC, deliver_again
from bot.store.database import Database, Tx
from bot.store.tables import Delivery, Post

log = logging.getLogger(__name__)


async def take_back(db: Database, connector: Edits, post: Post, stray: MessageId) -> None:
    async with aclosing(db.changes(TOPIC, every=1)) as changes:
        async for _ in changes:
            row = await db.read(lambda tx: tx.get(Post, post.id))
            if not row or row.state is Delivery.FAILED:
                return
            if row.state is Delivery.SENT:
                break
        if row and stray in (slot.message for slot in row.slots):
            await db.write(_show_again, post, stray)
            return
    try:
        await connector.delete(post.thread, stray)
    except DeliveryError as error:
        log.error("A second copy of a post could not be removed: %s", error, extra={"task": post.task})


def _show_again(tx: Tx, post: Post, stray: MessageId) -> None:
    """Show a post again, since a late edit may have put an old version over the last."""
    row = tx.get(Post, post.id, with_for_update=True)
    if row and not row.file_name:
        row.slots = tuple(replace(slot, digest="") if slot.message == stray else slot for slot in row.slots)
        deliver_again(tx, row)

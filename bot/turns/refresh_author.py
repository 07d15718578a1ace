"""Asking the platform again about a turn's place and speaker.

A reminder, a decision or a result comes long after the message behind it, and people and places change.
"""

from dataclasses import replace

from bot.domain.connector import Connector, LooksUp
from bot.store.database import Database
from bot.store.tables import MailKind
from bot.tasks.attempt import TurnAttempt


async def refresh_author(db: Database, connector: Connector, attempt: TurnAttempt) -> None:
    """Bring the place and the speaker's groups up to date. Raises `DeliveryError` in an outage."""
    if not isinstance(connector, LooksUp) or attempt.has(MailKind.MESSAGE):
        return
    place, author = await connector.place_now(attempt.task.place), attempt.turn.author
    if not (author.daemon or author.bot_ids):
        author = replace(author, groups=await connector.groups_now(place, author))
    if (place, author) != (attempt.task.place, attempt.turn.author):
        await db.write(attempt.refresh, place, author)

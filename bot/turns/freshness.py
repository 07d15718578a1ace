"""A reminder, a decision or a result comes long after the message behind it, and people and places change."""

from dataclasses import replace

from bot.domain.connector import LooksUp
from bot.store.database import Tx
from bot.store.tables import MailKind
from bot.turns.lifecycle import Shift
from bot.turns.mailbox import is_same
from bot.turns.station import Station


async def look_up_again(station: Station, shift: Shift) -> None:
    """Bring the place and the speaker's groups up to date. Raises `DeliveryError` in an outage."""
    connector, author = station.connectors[shift.task.bot], shift.turn.author
    if not isinstance(connector, LooksUp) or shift.has(MailKind.MESSAGE):
        return
    place = await connector.place_now(shift.task.place)
    if not (author.daemon or author.bot_ids):
        author = replace(author, groups=await connector.groups_now(place, author))

    def update(tx: Tx) -> None:
        task, turn = shift.hold(tx)
        task.place, turn.author = place, author
        task.contributors = tuple(author if is_same(each, author) else each for each in task.contributors)
        shift.task, shift.turn = task, turn

    if (place, author) != (shift.task.place, shift.turn.author):
        await station.db.write(update)

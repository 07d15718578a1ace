"""Finds the receipts of the message that a link leads to. Each platform reads its own links."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from sqlmodel import col, select

from bot.domain.errors import StationError
from bot.domain.signals import MessageId, Platform
from bot.store.database import Tx
from bot.store.tables import Bot, Receipt
from bot.workspace.extensions import BUILT_IN, Extensions

LONGEST = 2000


@dataclass(frozen=True)
class Link:
    """A link to one message on a platform."""

    url: str
    platform: Platform
    message: MessageId | None = None  # Not every platform's links give these two away.
    at: datetime | None = None
    extensions: Extensions = field(default=BUILT_IN, compare=False, repr=False)

    def receipts(self, tx: Tx) -> Sequence[Receipt]:
        bots = tx.exec(select(Bot.id).where(col(Bot.id).startswith(f"{self.platform}:"))).all()
        query = select(Receipt).where(col(Receipt.bot).in_(bots)).order_by(col(Receipt.at))
        if self.message:
            return tx.exec(query.where(Receipt.message == self.message)).all()
        read = self.extensions.platforms[self.platform].read_link
        if not (read and (wanted := read(self.url))):
            return ()
        near = tx.exec(query.where(col(Receipt.link).icontains(wanted.stem, autoescape=True)))
        return [each for each in near if read(each.link or "") == wanted]


def parse(text: str, extensions: Extensions = BUILT_IN) -> Link:
    """Ask each platform whether the link is its own.

    The built-in ones come last: they go by a link's path alone, since hosts differ by customer.
    """
    url = text.strip().strip("<>")
    readers = [each for each in extensions.platforms.values() if each.read_link]
    for platform in sorted(readers, key=lambda each: each.name in BUILT_IN.platforms):
        if len(url) <= LONGEST and platform.read_link and (found := platform.read_link(url)):
            return Link(url, platform.name, found.message, found.at, extensions)
    *others, last = (each.label for each in readers)
    raise StationError(
        f"That is not a link to a message in {', '.join(others)} or {last}. "
        "Choose Copy link in the message's own menu, and put it in quotes."
    )

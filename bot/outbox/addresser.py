"""The loop that finds a place for each post that has only an address."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from datetime import timedelta

from sqlmodel import col, select

from bot.domain.clock import back_off, now
from bot.domain.connector import Announces, Connector, SendsDms
from bot.domain.errors import DeliveryError, Undeliverable
from bot.domain.signals import BotId, Place, Platform, ThreadId
from bot.outbox.addresses import ADDRESSES, find_addressed
from bot.outbox.failures import TROUBLE, fail
from bot.outbox.posting import TOPIC
from bot.policy.places import locate
from bot.store.database import Database, Tx
from bot.store.tables import Delivery, Post
from bot.workspace import Workspace

log = logging.getLogger(__name__)

LOOK_SECONDS = 3.0  # For posts that other processes have left. This one's own are announced.
LONGEST_WAIT = timedelta(minutes=1)
GIVE_UP_AFTER = timedelta(days=1)

_UNADDRESSED = select(Post).filter_by(state=Delivery.UNADDRESSED).order_by(col(Post.id))


@dataclass(frozen=True)
class Addresser:
    """Finds the bot and the thread of each post that has only an address."""

    db: Database
    connectors: Mapping[BotId, Connector]
    entries_of: Callable[[str, Platform], Sequence[str]]
    """The places that a channel names on a platform. There are none if this process does not serve it."""
    workspace: Callable[[], Workspace]

    async def run(self) -> None:
        async with aclosing(self.db.changes(ADDRESSES, every=LOOK_SECONDS)) as changes:
            async for _ in changes:
                if waiting := await self.db.read(_unaddressed):
                    await self._address(waiting)

    async def _address(self, waiting: Sequence[Post]) -> None:
        for post in waiting:
            is_resting = now() < post.due <= now() + LONGEST_WAIT
            if is_resting or not post.address:
                continue
            if post.address.channel:
                await self._find_top_level(post, post.address.channel)
            elif post.address.person:
                await self._find_dm(post, post.address.person)
        await self.db.write(_follow_openers)

    async def _find_top_level(self, post: Post, channel: str) -> None:
        reason = None
        for bot, connector in list(self.connectors.items()):
            if not isinstance(connector, Announces):
                continue
            for entry in self.entries_of(channel, connector.platform):
                try:
                    found = await connector.top_level(entry)
                except DeliveryError as error:
                    reason = str(error)
                    continue
                if not found:
                    reason = f"{bot} cannot post in {entry}. Invite it there."
                    continue
                if surprise := _other_audience(self.workspace(), channel, found[0]):
                    await self.db.write(_refuse, post.id, surprise)
                else:
                    await self.db.write(_settle, post.id, bot, found[0].id, found[1])
                return
        if reason or now() > post.created + GIVE_UP_AFTER:
            await self.db.write(_put_off, post.id, reason or f"No running station serves {channel}.")

    async def _find_dm(self, post: Post, person: str) -> None:
        if not isinstance(connector := self.connectors.get(post.bot), SendsDms):
            if now() > post.created + GIVE_UP_AFTER:
                await self.db.write(_refuse, post.id, f"No running station has the bot {post.bot}.")
            return
        try:
            place, thread = await connector.dm_with(person)
        except DeliveryError as error:
            await self.db.write(
                _refuse if isinstance(error, Undeliverable) else _put_off, post.id, str(error)
            )
        else:
            await self.db.write(_settle, post.id, post.bot, place.id, thread)


def _other_audience(workspace: Workspace, channel: str, place: Place) -> str | None:
    """Return why a place's readers may not be those whom its channel declares, and a post was meant for."""
    location = locate(workspace, place)
    if not location or location.channel != channel:
        return f"Another channel names the place of {channel} too. Keep it in one."
    if place.is_external and not workspace.manifest.channels[channel].external:
        return (
            f"The place of {channel} is shared with outsiders, or hidden from the bot. "
            "Set `external: true` on that channel, or invite the bot there."
        )
    return None


def _unaddressed(tx: Tx) -> Sequence[Post]:
    return tx.exec(_UNADDRESSED).all()


def _still_unaddressed(tx: Tx, id: int) -> Post | None:
    post = tx.get(Post, id, with_for_update=True, populate_existing=True)
    return post if post and post.state is Delivery.UNADDRESSED else None


def _settle(tx: Tx, id: int, bot: BotId, place: str | None, thread: ThreadId) -> None:
    if post := _still_unaddressed(tx, id):
        post.bot, post.place, post.thread = bot, place, thread
        post.state, post.due, post.failures, post.error = Delivery.PENDING, now(), 0, None
        tx.announce(TOPIC)


def _refuse(tx: Tx, id: int, reason: str) -> None:
    if post := _still_unaddressed(tx, id):
        fail(tx, post, reason)


def _put_off(tx: Tx, id: int, reason: str) -> None:
    if not (post := _still_unaddressed(tx, id)):
        return
    post.failures, post.error = post.failures + 1, reason
    tx.announce(TROUBLE)
    post.due = now() + timedelta(seconds=back_off(post.failures, first=1, longest=LONGEST_WAIT.seconds))
    if now() > post.created + GIVE_UP_AFTER:
        fail(tx, post, reason)
    elif post.failures == 1:
        log.warning("A post will be tried again: %s", reason, extra={"task": post.task})


def _follow_openers(tx: Tx) -> None:
    """Send each post that goes under another after it, or fail it with it."""
    for post in _unaddressed(tx):
        if not (post.address and post.address.under):
            continue
        opener = find_addressed(tx, post.address.under)
        if opener and opener.opens:
            _settle(tx, post.id, opener.bot, opener.place, opener.opens)
        elif not opener or opener.state is Delivery.FAILED:
            _refuse(tx, post.id, "The post that it goes under was not delivered.")

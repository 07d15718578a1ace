"""`dev`: one person at the keyboard."""

import hashlib
from contextlib import aclosing
from functools import partial

from sqlmodel import col, select

from bot.app.running import Running
from bot.connectors.terminal.connector import Screen, TerminalConnector
from bot.domain.signals import Author, BotId, ThreadId
from bot.outbox.posting import TOPIC
from bot.store.database import Database, Tx
from bot.store.tables import Delivery, Post, Status, Task


async def converse(live: Running, channel: str, author: Author, screen: Screen) -> None:
    """Returns at the end of the input."""
    bot = await _take_seat(live, channel, author)
    connector = TerminalConnector(bot, channel, author, screen, partial(_settled, live.station.db, bot))
    live.connectors.append(connector)
    await connector.listen(await live.plug_in(connector, bot))


async def _take_seat(live: Running, channel: str, author: Author) -> BotId:
    """The same flags come back to the same conversation. A second terminal beside it gets one of its own."""
    agent = live.station.selection.agent
    flags = hashlib.sha256(repr((agent, channel, author.id, sorted(author.groups))).encode()).hexdigest()[:12]
    seat = 1
    while await live.presence.claim(bot := BotId(f"repl:{flags}-{seat}"), agent, alone=True):
        seat += 1
    return bot


async def _settled(db: Database, bot: BotId, thread: ThreadId) -> None:
    def is_busy(tx: Tx) -> bool:
        working = select(Task.id).where(
            Task.thread == thread, col(Task.status).in_([Status.QUEUED, Status.RUNNING])
        )
        unsent = select(Post.id).where(Post.bot == bot, Post.state == Delivery.PENDING)
        return bool(tx.exec(working).first() or tx.exec(unsent).first())

    async with aclosing(db.changes(TOPIC, every=0.1)) as changes:
        async for _ in changes:
            if not await db.read(is_busy):
                return

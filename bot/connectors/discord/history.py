"""Reading the past: what led up to a message, and what was said while the station was away."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import discord

from bot.connectors.bad_messages import setting_aside
from bot.connectors.discord.client import Client
from bot.connectors.discord.directory import Directory
from bot.connectors.discord.errors import Code, DiscordRefusal, attempt
from bot.connectors.discord.ids import Conversation, Posted
from bot.connectors.discord.reader import Reader, replied_to
from bot.domain.connector import Gap
from bot.domain.signals import Place, Signal

log = logging.getLogger(__name__)

DMS_AT_ONCE = 4  # Enough to come near Discord's 50 requests a second.
PRIVATE_THREADS_LISTED = 100  # Discord lists these by age and not by last use, so there is no place to stop.


class History:
    """Reads past messages as signals. Make one for each pass, since it remembers authors."""

    def __init__(self, client: Client, directory: Directory) -> None:
        self._client = client
        self._directory = directory
        self._reader = Reader(client, directory)

    async def earlier(self, signal: Signal, limit: int) -> list[Signal]:
        posted, conversation = Posted.parse(signal.id), Conversation.parse(signal.thread)
        messages: list[discord.Message] = []  # The most telling first.
        with _if_readable():
            location = await self._directory.locate(discord.Object(posted.channel))
            with setting_aside("Discord", posted.id), _if_readable():
                if quoted := replied_to(await self._read(posted)):
                    messages.append(quoted)
            if conversation.thread and conversation.thread != posted.message:
                # A forum post holds its own first message. Any other thread's is in the channel above.
                holder = conversation.thread if location.in_forum else conversation.channel
                opening = Posted(holder, conversation.thread)
                with setting_aside("Discord", opening.id), _if_readable():
                    messages.append(await self._read(opening))
            if location.thread:
                history = self._client.history(posted.channel, before=posted.message, limit=limit)
                messages += [each async for each in history]

        signals: dict[int, Signal] = {}
        for message in messages:
            if len(signals) < limit and (found := await self._signal(message)):
                signals[message.id] = found
        return [signals[each] for each in sorted(signals)]

    async def missed(self, gap: Gap) -> AsyncIterator[Signal]:
        async for channel in self._channels_with_news(gap):
            with _if_readable():
                async for message in self._client.history(channel, after=_just_before(gap.since).id):
                    if message.author.id != self._client.own_id and (signal := await self._signal(message)):
                        yield signal

    async def _read(self, posted: Posted) -> discord.Message:
        return self._client.seen(posted) or await self._client.read(posted)

    async def _signal(self, message: discord.Message) -> Signal | None:
        with setting_aside("Discord", Posted(message.channel.id, message.id).id):
            return await self._reader.signal(message, await self._directory.locate(message.channel))
        return None

    async def _channels_with_news(self, gap: Gap) -> AsyncIterator[int]:
        """Yield the served channels, threads and DMs that may have news.

        A channel comes before its threads.
        """
        for server in await self._directory.servers():
            with _if_readable():
                # Asked afresh: the gateway's cache may date from before the gap.
                channels = [each for each in await server.fetch_channels() if await self._serves(gap, each)]
                active = await server.active_threads() if channels else []
                for channel in channels:
                    if isinstance(channel, discord.abc.Messageable) and _has_news(channel, gap.since):
                        yield channel.id
                    threads = [thread for thread in active if thread.parent_id == channel.id]
                    threads += await _archived_since(channel, gap.since)
                    for thread in {thread.id: thread for thread in threads}.values():
                        if _has_news(thread, gap.since):
                            self._directory.remember(thread)
                            yield thread.id
        for dm in await self._dms(gap):
            yield dm

    async def _serves(self, gap: Gap, channel: discord.abc.GuildChannel) -> bool:
        self._directory.remember(channel)
        # Discord lists hidden channels too, and counts each refusal against the bot.
        if channel.guild.me and not channel.permissions_for(channel.guild.me).view_channel:
            return False
        return gap.serves((await self._directory.locate(channel)).place)

    async def _dms(self, gap: Gap) -> list[int]:
        """Return the direct conversations that have news.

        Discord does not list a bot's direct conversations, so only known ones can be read.
        """
        conversations = map(Conversation.parse, gap.threads)
        channels = [each.channel for each in conversations if each.thread is None]
        if gap.serves(Place("discord", "", is_dm=True)):
            channels += await self._dms_with(filter(str.isdecimal, gap.people))
        served = [
            each for each in dict.fromkeys(channels) if gap.serves(Place("discord", str(each), is_dm=True))
        ]
        with_news: list[int | None] = []
        for start in range(0, len(served), DMS_AT_ONCE):
            batch = served[start : start + DMS_AT_ONCE]
            with_news += await asyncio.gather(*(self._dm_with_news(each, gap.since) for each in batch))
        return list(filter(None, with_news))

    async def _dms_with(self, people: Iterable[str]) -> list[int]:
        channels = []
        for person in people:
            try:
                channels.append(await self._directory.dm_with(int(person)))
            except DiscordRefusal as refusal:
                log.warning("Not catching up on a direct conversation. %s", refusal)
                if refusal.code == Code.OPENING_DMS_TOO_FAST:
                    break
        return channels

    async def _dm_with_news(self, channel: int, since: datetime) -> int | None:
        with _if_readable():
            # Raw, since the library's DM channel drops the id of the last message.
            found: Any = await self._client.http.get_channel(channel)
            last = int(found.get("last_message_id") or 0)
            if found["type"] == discord.ChannelType.private.value and last > _just_before(since).id:
                return channel
        return None


async def _archived_since(channel: discord.abc.GuildChannel, since: datetime) -> list[discord.Thread]:
    threads = []
    if isinstance(channel, discord.TextChannel | discord.ForumChannel):
        with _if_readable():
            async for thread in channel.archived_threads(limit=None):
                if thread.archive_timestamp < since:
                    break
                threads.append(thread)
            if channel.type is discord.ChannelType.text:
                private = channel.archived_threads(private=True, joined=True, limit=PRIVATE_THREADS_LISTED)
                threads += [thread async for thread in private]
    return threads


def _has_news(channel: object, since: datetime) -> bool:
    last: int | None = getattr(channel, "last_message_id", None)
    return last is not None and last > _just_before(since).id


def _just_before(time: datetime) -> discord.Object:
    """Return the last id before a time.

    Given a time, the library would leave out whatever was said in that millisecond.
    """
    return discord.Object(discord.utils.time_snowflake(time) - 1)


@contextmanager
def _if_readable() -> Iterator[None]:
    """Pass over what is gone or closed to the bot. An outage still raises."""
    try:
        with attempt("read history", "read_message_history"):
            yield
    except DiscordRefusal as refusal:
        log.log(logging.DEBUG if refusal.status == 404 else logging.WARNING, "%s", refusal)

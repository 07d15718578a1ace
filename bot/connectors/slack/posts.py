"""One attempt at posting a part, which first looks for an earlier attempt that may have arrived.

Slack deduplicates nothing. A message carries its part's key in its metadata. An open stream and a
file cannot, so they are known by their time and their content.
"""

import asyncio
from contextlib import suppress
from datetime import datetime, timedelta

from slack_sdk.web.async_client import AsyncWebClient

from bot.connectors.slack import cards, ids, mrkdwn
from bot.connectors.slack.api import Identity, Json, Refused, once, paged
from bot.connectors.slack.messages import METADATA_TYPE, Messages
from bot.domain.errors import DeliveryError, MessageGone, Undeliverable
from bot.domain.posts import Part
from bot.domain.signals import MessageId

CLOCK_SKEW = timedelta(seconds=60)


class Posts:
    def __init__(self, web: AsyncWebClient, me: Identity, messages: Messages) -> None:
        self._web = web
        self._me = me
        self._messages = messages

    async def send(self, part: Part) -> MessageId:
        channel, thread_ts = ids.parse_thread(part.thread)
        if part.private and part.recipient and not ids.is_dm(channel):
            return await self._whisper(part, part.recipient)
        ours = await self._ours(channel, thread_ts, part.unsure_since) if part.unsure_since else []
        if part.file:
            try:
                data = await asyncio.to_thread(part.file.read_bytes)
            except OSError as error:
                raise Undeliverable(f"{part.file.name} could not be read: {error.strerror}.") from None
            return await self._upload(part, part.file.name, data, ours)
        if arrived := await self._adopt(part, ours):
            return arrived
        if part.card and not cards.fits(part.card):  # First, so that no button shows without its call.
            await self._upload(part, cards.file_name(part.card), cards.exact_call(part.card).encode(), ours)
        return await self._messages.post(part)

    async def delete(self, message: MessageId) -> None:
        _, name = ids.parse_message(message)
        if not name.startswith("F"):
            await self._messages.delete(message)
            return
        try:
            await once(self._web.files_delete(file=name))
        except Refused as refusal:
            if refusal.code not in ("file_not_found", "file_deleted"):
                raise

    async def _whisper(self, part: Part, user: str) -> MessageId:
        channel, thread_ts = ids.parse_thread(part.thread)
        if thread_ts and not await self._has_replies(channel, thread_ts):
            thread_ts = None  # Slack would accept it there, and never show it.
        request = self._web.chat_postEphemeral(
            channel=channel, thread_ts=thread_ts, user=user, text=part.text, parse="none"
        )
        return ids.message_id(channel, (await once(request))["message_ts"])

    async def _has_replies(self, channel: str, ts: str) -> bool:
        with suppress(DeliveryError):
            page = await once(self._web.conversations_replies(channel=channel, ts=ts, limit=1))
            return any(message.get("reply_count") for message in page["messages"])
        return False

    async def _upload(self, part: Part, name: str, data: bytes, ours: list[Json]) -> MessageId:
        """Slack shares the file a moment later and does not say in which message, so its id is the file's."""
        channel, thread_ts = ids.parse_thread(part.thread)
        if not data:
            raise Undeliverable(f"{name} is empty, and Slack takes no empty files.")
        for file in (file for message in ours for file in message.get("files", ())):
            if (file.get("title"), file.get("size")) in (
                (name, len(data)),
                (mrkdwn.entities(name), len(data)),
            ):
                return ids.message_id(channel, file["id"])
        # This method cannot be told not to unfurl.
        comment = mrkdwn.entities(mrkdwn.defused(mrkdwn.to_plain(part.text))) or None
        request = self._web.files_upload_v2(
            channel=channel,
            thread_ts=thread_ts,
            filename=name,
            title=name,
            file=data,
            initial_comment=comment,
        )
        return ids.message_id(channel, (await once(request))["files"][0]["id"])

    async def _ours(self, channel: str, thread_ts: str | None, since: datetime) -> list[Json]:
        """What the bot has posted in a thread since about then, newest first."""
        method = self._web.conversations_replies if thread_ts else self._web.conversations_history
        oldest = ids.ts_of(since - CLOCK_SKEW)
        listing = paged(
            method,
            "messages",
            channel=channel,
            ts=thread_ts,
            oldest=oldest,
            limit=200,
            include_all_metadata=True,
        )
        try:
            ours = [message async for message in listing if self._me.wrote(message)]
        except Refused:  # With no way to look, twice is better than never.
            return []
        # A thread's first message is listed whatever its age.
        recent = (message for message in ours if float(message["ts"]) >= float(oldest))
        return sorted(recent, key=lambda message: float(message["ts"]), reverse=True)

    async def _adopt(self, part: Part, ours: list[Json]) -> MessageId | None:
        """The message that an earlier attempt made, brought up to date."""
        keyed = (message for message in ours if _stamp(message).get("key") == part.key)
        found = next(keyed, None) or next((m for m in ours if self._is_lost_stream(m, part)), None)
        if not found:
            return None
        message = ids.message_id(ids.parse_thread(part.thread)[0], found["ts"])
        if not _stamp(found).get("draft", True):
            if part.card and part.card.verdict:
                with suppress(MessageGone):
                    await self._messages.edit(message, part)
            return message
        try:
            await self._messages.edit(message, part)
        except MessageGone:
            with suppress(Refused):
                await self._messages.delete(message)
            return None
        return message

    def _is_lost_stream(self, message: Json, part: Part) -> bool:
        channel, thread_ts = ids.parse_thread(part.thread)
        if not (thread_ts and part.unsure_since) or part.card or _stamp(message) or "files" in message:
            return False
        if self._messages.is_drafting(ids.message_id(channel, message["ts"])):
            return False
        # One that seems older than the attempt is another part's, unless the clocks differ.
        begun = mrkdwn.letters(message.get("text", ""))
        is_ours = bool(begun) and mrkdwn.letters(part.text).startswith(begun)
        return is_ours or ids.time_of(message["ts"]) >= part.unsure_since


def _stamp(message: Json) -> Json:
    metadata = message.get("metadata", {})
    return metadata.get("event_payload", {}) if metadata.get("event_type") == METADATA_TYPE else {}

"""Slack's streaming API. A stream takes Markdown, can only grow, and cannot be edited until it is stopped."""

import logging
import re
from contextlib import suppress
from dataclasses import dataclass

from slack_sdk.web.async_client import AsyncWebClient

from bot.connectors.slack import ids, mrkdwn
from bot.connectors.slack.allowance import Allowance
from bot.connectors.slack.api import Json, RateLimited, Refused, once
from bot.connectors.slack.directory import Directory
from bot.domain.errors import DeliveryError
from bot.domain.posts import Part
from bot.domain.signals import MessageId

log = logging.getLogger(__name__)

ACTIVITY_LIMIT = 150
_CLOSED_OR_OPEN = re.compile(
    r"(?P<closed>`[^`]+`|\[[^][]*\](?:\([^()]*\)|(?=[^(]))|(?<!\w)(?P<mark>\*\*|~~|_)\S.*?(?P=mark))"
    r"|[`[]|(?<!\w)[*~_]+(?!\s)"
)


@dataclass(frozen=True)
class Shown:
    """What a stream holds so far."""

    markdown: str = ""
    activity: str | None = None

    @classmethod
    def of(cls, part: Part) -> "Shown":
        markdown = _settled(mrkdwn.to_markdown(part.text, {}))
        activity = part.activity and mrkdwn.defused(part.activity[:ACTIVITY_LIMIT])[:256]
        return cls(mrkdwn.defused(markdown), activity)

    def chunks_since(self, before: "Shown") -> list[Json]:
        chunks: list[Json] = []
        if added := self.markdown[len(before.markdown) :]:
            chunks.append({"type": "markdown_text", "text": added})
        if self.activity != before.activity:
            title, status = self.activity or before.activity, "in_progress" if self.activity else "complete"
            chunks.append({"type": "task_update", "id": "activity", "title": title, "status": status})
        return chunks


def _settled(markdown: str) -> str:
    """Without the ending that more text would change: a closing fence, or a span that is still open."""
    if markdown.endswith("\n```"):
        return markdown.removesuffix("```").rstrip("`\n")
    for span in _CLOSED_OR_OPEN.finditer(markdown, markdown.rfind("\n") + 1):
        if not span["closed"]:
            return markdown[: span.start()].rstrip()
    return markdown


class Streams:
    def __init__(self, web: AsyncWebClient, directory: Directory) -> None:
        self._web = web
        self._directory = directory
        self._starts = Allowance(15)  # Slack allows 20 starts and 20 stops, and stops bunch up.
        self._appends = Allowance(90)
        self._refused_in: set[str] = set()

    async def start(self, part: Part, shown: Shown) -> MessageId | None:
        """Returns None where this draft has to be an ordinary message."""
        channel, thread_ts = ids.parse_thread(part.thread)
        chunks, user = shown.chunks_since(Shown()), part.recipient or ""
        if not (chunks and thread_ts and user.startswith(("U", "W"))):
            return None
        if channel in self._refused_in or not self._starts.spare():
            return None
        try:
            request = self._web.chat_startStream(
                channel=channel,
                thread_ts=thread_ts,
                recipient_user_id=user,
                recipient_team_id=await self._directory.team_of(user),
                chunks=chunks,
            )
            return ids.message_id(channel, (await once(request))["ts"])
        except RateLimited as limit:
            self._starts.pause(limit.retry_after)
        except Refused as refusal:
            log.info("Drafts in %s will be edited, not streamed. %s", channel, refusal)
            self._refused_in.add(channel)
        return None

    async def extend(self, message: MessageId, before: Shown, wanted: Shown) -> Shown | None:
        """Returns what the stream now holds, or None if it can go no further."""
        if before.markdown.startswith(wanted.markdown):
            wanted = Shown(before.markdown, wanted.activity)
        if not wanted.markdown.startswith(before.markdown):
            return None
        if wanted == before or not self._appends.spare():
            return before
        channel, ts = ids.parse_message(message)
        try:
            await once(
                self._web.chat_appendStream(channel=channel, ts=ts, chunks=wanted.chunks_since(before))
            )
        except RateLimited as limit:
            self._appends.pause(limit.retry_after)
            return before
        except DeliveryError:  # It has expired, or we no longer know what it holds.
            return None
        return wanted

    async def stop(self, message: MessageId) -> None:
        channel, ts = ids.parse_message(message)
        with suppress(Refused):  # It has ended by itself, or is gone: the edit that follows will tell.
            await once(self._web.chat_stopStream(channel=channel, ts=ts))

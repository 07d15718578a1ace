"""Makes and parses ids: a message is a channel and a time stamp, and a thread is its first message.

Both ids read `<channel>:<ts>`. A bare channel is a thread too: its top level, where a DM is answered.
Slack does not say which message shares an upload, so there the file's id stands in for the time stamp.
"""

from datetime import UTC, datetime

from bot.domain.signals import MessageId, ThreadId


def message_id(channel: str, ts: str) -> MessageId:
    return MessageId(f"{channel}:{ts}")


def thread_id(channel: str, ts: str | None) -> ThreadId:
    return ThreadId(f"{channel}:{ts}" if ts else channel)


def parse_message(message: MessageId) -> tuple[str, str]:
    channel, _, ts = message.partition(":")
    return channel, ts


def parse_thread(thread: ThreadId) -> tuple[str, str | None]:
    channel, _, ts = thread.partition(":")
    return channel, ts or None


def is_dm(channel: str) -> bool:
    """Return whether a channel is a direct conversation.

    One person and the bot. A group DM has a channel's id, and a channel's manners.
    """
    return channel.startswith("D")


def is_file(message: MessageId) -> bool:
    return parse_message(message)[1].startswith("F")


def is_user(name: str) -> bool:
    return name.startswith(("U", "W"))


def time_of(ts: str) -> datetime:
    return datetime.fromtimestamp(float(ts), UTC)


def ts_of(time: datetime) -> str:
    return f"{time.timestamp():.6f}"

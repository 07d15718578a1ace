"""What this connector's thread and message ids hold. They outlive the process, so each stands alone."""

from typing import NamedTuple, Self

from bot.domain.signals import MessageId, ThreadId


class Conversation(NamedTuple):
    """A thread in a channel, or a whole direct conversation.

    Discord gives a thread the id of the message that it is opened under, so it has a name before it exists.
    """

    channel: int
    thread: int | None = None

    @classmethod
    def parse(cls, thread: ThreadId) -> Self:
        return cls(*map(int, thread.split(":")))

    @property
    def id(self) -> ThreadId:
        return ThreadId(f"{self.channel}:{self.thread}" if self.thread else str(self.channel))


class Posted(NamedTuple):
    """A message, and the channel or thread that holds it."""

    channel: int
    message: int

    @classmethod
    def parse(cls, message: str) -> Self:
        return cls(*map(int, message.split("/")))

    @property
    def id(self) -> MessageId:
        return MessageId(f"{self.channel}/{self.message}")

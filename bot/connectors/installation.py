"""What a platform says of a bot's installation. Asking takes no events from a running station."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol

from bot.domain.signals import MessageId, Place, Platform

Status = Literal["ok", "warning", "error"]


@dataclass(frozen=True)
class Finding:
    status: Status
    subject: str  # For a secret, its variable's name.
    message: str  # The cause, then the fix.


@dataclass(frozen=True)
class Room:
    """A channel that the bot is in."""

    place: Place
    fault: Finding | None = None


@dataclass(frozen=True)
class Installation:
    findings: Sequence[Finding]
    rooms: Sequence[Room] | None = None  # None if the bot could not sign in.
    invite: str | None = None
    owner: str | None = None  # The id of the person whose application this is.


class Installer(Protocol):
    """A chat platform's side of `connect` and `doctor`. Both methods raise `DeliveryError` in an outage."""

    platform: Platform
    secret_names: Sequence[str]
    is_invited_to_rooms: bool  # One by one, as opposed to being in every channel of a server.
    how_to_add: str  # The fix for a channel that the bot is not in.
    where_ids_are: str

    async def inspect(self, environ: Mapping[str, str]) -> Installation: ...

    async def handle_of(self, environ: Mapping[str, str], id: str) -> str:
        """A person's user name. Raises `StationError` for someone who is not fit to be an admin."""


@dataclass(frozen=True)
class Permalink:
    """What the link to a message says of it."""

    message: MessageId
    at: datetime

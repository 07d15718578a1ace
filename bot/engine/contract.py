"""What the station asks of the engine, and what it gets back. No SDK type crosses this line."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal, Protocol, runtime_checkable

from bot.domain.tokens import Tokens
from bot.policy.model import TurnConfig

Entry = dict[str, Any]  # One line of a Claude Code transcript.


class Transcripts(Protocol):
    """Where conversations live between processes. `branch` is "" but for a subagent's transcript."""

    async def append(self, session: str, branch: str, entries: Sequence[Entry]) -> None: ...

    async def load(self, session: str, branch: str) -> list[Entry]: ...

    async def branches(self, session: str) -> list[str]: ...

    async def length(self, session: str) -> int:
        """Count the entries of the main branch. A kept process is stale once this has moved without it."""


@dataclass(frozen=True)
class Bookmark:
    """Where a conversation stands. The station stores it, and hands it back with the next turn."""

    session: str
    cost: float = 0.0  # Claude Code's running total for the session.


@dataclass(frozen=True)
class Summary:
    """The transcript of a new session, which carries a conversation on in fewer words."""

    session: str
    entries: Sequence[Entry]


class ToolError(Exception):
    """Why a station tool refused, for the model to read. Other exceptions' texts never reach it."""


@dataclass(frozen=True)
class CardFacts:
    """What the station found out about a call, for its card. An approval holds only while these do."""

    lines: Sequence[str]  # Each is shown as one inert line.
    pin: str = ""  # Names exactly what would be acted on, such as a commit. It is not shown.


DescribesCard = Callable[[Mapping[str, Any]], Awaitable[CardFacts | None]]
"""Given a call's input, looks up the facts for its card. Raises `ToolError` if the call could not work."""


@dataclass(frozen=True)
class StationTool:
    """One tool of the in-process MCP server `station`."""

    name: str
    description: str
    schema: Mapping[str, Any]
    run: Callable[[Mapping[str, Any]], Awaitable[str]] = field(compare=False)
    describe_card: DescribesCard | None = field(default=None, compare=False)


@dataclass(frozen=True)
class RelayedTool:
    """One tool of a remote MCP server, as that server describes it."""

    name: str
    description: str
    schema: Mapping[str, Any]
    is_read_only: bool = False


@dataclass(frozen=True)
class RelayedResult:
    """What a remote tool has answered."""

    text: str
    images: Sequence[tuple[str, str]] = ()  # Each a media type, and its data in base64.
    is_error: bool = False


@dataclass(frozen=True)
class RelayedServer:
    """A remote MCP server whose calls the station makes, so that Claude Code never holds its token."""

    name: str
    identity: str  # Whose sign-in the calls use.
    tools: tuple[RelayedTool, ...]
    call: Callable[[str, Mapping[str, Any]], Awaitable[RelayedResult]] = field(compare=False)


class Meter(Protocol):
    """Gives each model call its go, and is told what the calls cost. A ticket numbers one call of a turn."""

    async def reserve(self, ticket: int) -> bool:
        """Wait until a call may be made. Return False if it may not, because a budget is spent."""

    async def charge(self, cost: float, ended: Collection[int], tokens: Tokens) -> None:
        """Take the turn's cost and tokens so far, and the tickets whose calls are over. Any may repeat."""


@dataclass(frozen=True)
class Request:
    """One turn for the engine to run."""

    brief: TurnConfig
    prompt: str
    bookmark: Bookmark | None = None  # None starts a conversation.
    tools: Sequence[StationTool] = ()
    budget: float | None = None  # The most that this turn may spend, in US dollars. A `meter` overrules it.
    keeps_warm: bool = True  # False if no turn like it will follow: then no process is kept or made for one.
    meter: Meter | None = None  # Its owner frees what is still reserved when the turn is over.
    turn: str = ""  # The same for each request of one turn, so that its answer holds what the others wrote.
    is_resumed: bool = False  # Whether the transcript may hold such a request.
    repeated_after: Collection["Ending"] = ()
    """If it ends so before any tool call, the prompt will be sent again, and is not stored."""
    is_trial: bool = False  # It only shows whether the model answers. No tool runs, and nothing is stored.
    relayed: Sequence[RelayedServer] = ()
    is_small: bool = False  # A small judgement, for a small model if the provider has one.
    summarises: bool = False  # In place of the prompt, a trial asks for the conversation's `Summary`.


@dataclass(frozen=True)
class Call:
    """One tool call that the model made."""

    id: str
    tool: str
    input: Mapping[str, Any]

    @property
    def identity(self) -> str:
        """A text that is the same for every call of this tool with this input."""
        return self.tool + json.dumps(self.input, sort_keys=True)


class Verdict(StrEnum):
    """The host's answer about a call that needs approval."""

    ALLOW = "allow"
    DENY = "deny"
    PARK = "park"  # Nobody has decided yet: end the turn without running the call, and free the process.


@dataclass(frozen=True)
class Denial:
    """`Verdict.DENY`, with a reason for the model to read."""

    reason: str


class CallResult(StrEnum):
    """What became of a tool call."""

    RAN = "ran"
    FAILED = "failed"  # It was allowed, ran, and reported an error.
    DENIED = "denied"  # By the settings or a person, or because the tool was not offered.
    WALLED = "walled"  # By the station's walls, whatever the settings allow.


class Host(Protocol):
    """The station's side of one running turn. Subagents' calls come here too; their text does not."""

    async def began(self, bookmark: Bookmark) -> None:
        """Store the bookmark, so that a killed turn can be resumed.

        It is called before any tool runs, and may be repeated.
        """

    def wrote(self, text: str) -> None:
        """Take the next piece of the agent's text.

        Separate blocks of text arrive with a blank line between.
        """

    def calling(self, call: Call) -> None: ...

    async def called(self, call: Call, fate: CallResult, output: str) -> None: ...

    async def permit(self, call: Call) -> Verdict | Denial:
        """Decide on a call that needs approval.

        Claude Code would prompt for this call. It may take a minute, and be asked for several at once.
        An `AskUserQuestion` comes here too, and PARK then means that its question has been put to people.
        """

    async def follow_up(self) -> str | Literal[Verdict.PARK] | None:
        """Return what the speaker has added since, which then joins this turn. Asked at each tool boundary.

        PARK ends the turn here instead, to wait for something without a process.
        """


class Ending(StrEnum):
    """How a turn ended."""

    ANSWERED = "answered"
    STOPPED = "stopped"
    PARKED = "parked"
    OVER_BUDGET = "over budget"
    TOO_MANY_CALLS = "too many calls"
    OUT_OF_TURNS = "out of turns"  # The model was still calling tools at the charter's `maxTurns`.
    NO_MODEL = "no model"  # No key, or one that the provider rejects.
    OUT_OF_CREDIT = "out of credit"
    SPEND_LIMIT = "spend limit"  # The provider's, not a budget of the station's.
    UNKNOWN_MODEL = "unknown model"
    NO_TOOLS = "no tools"  # The model, or its server, takes none.
    BAD_ADDRESS = "bad address"
    BAD_CERTIFICATE = "bad certificate"
    TOO_LONG = "too long"  # For the model's context.
    DECLINED = "declined"  # By the model, or its provider's safeguards.
    CUT_SHORT = "cut short"  # The model was still writing when Claude Code stopped asking it to go on.
    OUTAGE = "outage"  # The provider failed in a way that may pass.
    LOST_SESSION = "lost session"  # The bookmark cannot be resumed.
    SPOILED = "spoiled"  # Nor can this one, but the turn has called tools, and is not to be run again.
    CUT_OFF = "cut off"  # Claude Code itself died. The turn can be resumed, as after any kill.
    BAD_SETTINGS = "bad settings"  # Claude Code did not confirm its settings, so nothing ran.
    FAILED = "failed"


@dataclass(frozen=True)
class Halt:
    """A host's word that its turn is to end, with a reason for the model and the log."""

    ending: Ending
    reason: str


@runtime_checkable
class Supervises(Protocol):
    """A `Host` that may halt its turn, and wants to hear of stalls."""

    async def objection(self) -> Halt | None:
        """Return why the turn may not go on. Asked before each tool call, and after each batch."""

    async def stalled(self, call: Call | None) -> None:
        """Hear that a call was given up for its silence or, with None, that the model is slow to answer."""


@runtime_checkable
class AsksFirst(Protocol):
    """A `Host` that wants approval for some calls which the settings allow."""

    async def needs_approval(self, call: Call, cwd: Path) -> bool: ...


@dataclass(frozen=True)
class Outcome:
    """The result of a turn: its ending, its answer, where its conversation stands, and its cost."""

    ending: Ending
    text: str = ""  # The answer: what the agent wrote, less its narration.
    cause: str = ""  # For the log, when there is no answer.
    bookmark: Bookmark | None = None
    cost: float = 0.0  # Of this turn alone, however it ended.
    has_stalled: bool = False  # Whether the model was silent for long at some point.
    last_words: str = ""  # The last passage that the agent wrote.
    status: int | None = None  # The HTTP status with which the provider turned a request down.
    is_stored: bool = False  # Whether the prompt is in the bookmark's transcript.
    size: int = 0  # In tokens, of a request that goes on from the bookmark.
    summary: Summary | None = None


class RunsTurns(Protocol):
    """The engine, as a turn uses it."""

    async def run(self, request: Request, host: Host, stop: asyncio.Event) -> Outcome: ...

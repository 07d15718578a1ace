"""The words for each way of being turned away, and of a turn's ending: what happened, and the fix."""

from bot.engine.contract import Ending
from bot.intake.triage import LONGEST_MESSAGE, MOST_BOT_EXCHANGES
from bot.policy.moderation import speaker_by_id
from bot.policy.watching import webhook_id
from bot.store.database import Tx
from bot.store.tables import Disposition, Receipt
from bot.tasks.results import TurnEnding
from bot.turns.blocks import BLOCKED, block_against
from bot.workspace import Workspace
from bot.workspace.model import MANIFEST, PEOPLE

_AGAIN = "and send it again."
_LOG = "Search the station's log for the task {task}."

ENDINGS: dict[str, tuple[str, str, str]] = {
    Ending.ANSWERED: ("answered", "The answer was posted.", ""),
    Ending.STOPPED: (
        "stopped",
        "Someone stopped its turn or blocked its sender, or the turn ran out of time.",
        "Send it again. For long work, raise limits.turnMinutes.",
    ),
    Ending.OVER_BUDGET: (
        "over budget",
        "A budget was spent.",
        "Raise that `budget`, or wait for the next UTC day or month. `openstation usage` shows the spending.",
    ),
    Ending.NO_MODEL: (
        "no model",
        "The model's key was missing or refused.",
        f"Run `openstation doctor`, {_AGAIN}",
    ),
    Ending.OUTAGE: ("no model", "The model stayed out of reach.", f"Run `openstation doctor`, {_AGAIN}"),
    Ending.TOO_MANY_CALLS: ("failed", "A guest's turn reached its bound on tool calls.", "Ask for less."),
    Ending.OUT_OF_TURNS: (
        "failed",
        "The agent was still calling tools at its limit of model calls.",
        "Ask it to go on, or raise `maxTurns` in its charter.",
    ),
    Ending.BAD_SETTINGS: ("failed", "Claude Code did not take its settings, so nothing ran.", _LOG),
    Ending.FAILED: ("failed", "Its turn failed.", _LOG),
    TurnEnding.SET_ASIDE: ("failed", "The station or Claude Code died three times during its turn.", _LOG),
    TurnEnding.REFUSED: (
        "not admitted",
        "Access changed while it waited for its turn.",
        f"See `openstation explain`, {_AGAIN}",
    ),
}


def for_drop(workspace: Workspace, receipt: Receipt) -> tuple[str, str]:
    """Return why a message was dropped, and the fix."""
    recorded = receipt.reason and f"{receipt.reason[0].upper()}{receipt.reason[1:]}."
    platform, _, id = receipt.sender.partition(":")
    channel = f"channels.{receipt.channel}"
    match receipt.disposition:
        case Disposition.NOT_SERVED:
            fix = (
                f"Add `{platform}: {receipt.place}` to a channel in {MANIFEST}; `dm` serves direct messages."
            )
            return recorded, fix
        case Disposition.NOT_ADDRESSED if id.startswith(webhook_id("")):
            return recorded, "`openstation audit --kind watch` shows what each watch made of it."
        case Disposition.NOT_ADDRESSED if recorded:  # It says what daemons' watches made of it.
            return recorded, "For an answer, mention the bot."
        case Disposition.NOT_ADDRESSED:
            reason = "It neither mentions the bot nor goes on with a conversation of the bot's."
            return reason, f"Mention the bot, or set {channel}.reply to always."
        case Disposition.NOT_ADMITTED:
            return f"Refused: {receipt.reason}.", _admission(receipt, platform, id, channel)
        case Disposition.RATE_LIMITED:
            limit = workspace.manifest.limits.messages_per_minute
            fix = f"Wait a minute, or raise limits.messagesPerMinute from {limit}."
            return recorded or "Its sender had sent too many in that minute.", fix
        case Disposition.BOT_LOOP:
            reason = f"The thread's last {MOST_BOT_EXCHANGES} messages were all from bots."
            return reason, "Have a person write in the thread."
        case Disposition.TOO_LONG:
            return f"It is over {LONGEST_MESSAGE:,} characters.", "Attach it as a file."
        case Disposition.SET_ASIDE:
            return "Taking it in raised an error.", f"Search the station's log for {receipt.message}."
    return recorded, ""


def for_block(tx: Tx, workspace: Workspace, receipt: Receipt) -> tuple[str, str]:
    """Return who has blocked a message's sender, and the fix."""
    block = block_against(tx, workspace, str(receipt.channel), speaker_by_id(workspace, receipt.sender))
    if not block:
        return f"Refused: they were {BLOCKED}, and no longer are.", "Send it again."
    reason = f"Refused: {block.blocker} blocked them in {receipt.channel} on {block.at:%Y-%m-%d}."
    return reason, f"Have an approver of {receipt.channel} send `!unblock {receipt.sender}`."


def _admission(receipt: Receipt, platform: str, id: str, channel: str) -> str:
    if receipt.place_is_barred:
        return f"If outsiders may see the answers, set {channel}.external to true."
    if receipt.from_bot:
        return f"Add {id} to {channel}.bots."
    if receipt.account != receipt.sender:
        return f"In {PEOPLE}, give {receipt.account} a role that {channel} admits."
    return f"Add a person with `{platform}: {id}` and a role that {channel} admits to {PEOPLE}."

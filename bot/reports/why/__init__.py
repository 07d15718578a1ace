"""What became of messages. No text of theirs is read out, and for one that was dropped none was stored."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from sqlmodel import col, or_, select

from bot.reports.why.absence import absence
from bot.reports.why.diagnosis import Diagnosis, diagnose
from bot.reports.why.links import Link
from bot.store.database import Tx
from bot.store.tables import Disposition, Receipt
from bot.workspace import Workspace

LOOK_BACK = 2000  # Receipts.
_CHATTER = (Disposition.NOT_ADDRESSED, Disposition.NOT_SERVED)


@dataclass(frozen=True)
class Story:
    """What became of one message, with the reason and the fix."""

    outcome: str
    reason: str
    fix: str
    at: datetime | None
    link: str | None
    sender: str | None = None
    channel: str | None = None
    place: str | None = None
    bot: str | None = None
    task: str | None = None


def stories_of(tx: Tx, workspace: Workspace, link: Link) -> list[Story]:
    """Return a linked message's stories: one for each bot that heard it, or one that says why none did."""
    heard = [_story(each, diagnose(tx, workspace, each)) for each in link.receipts(tx)]
    return heard or [never_received(tx, workspace, link)]


def never_received(tx: Tx | None, workspace: Workspace, link: Link) -> Story:
    """Return the story of a linked message that has no receipt."""
    diagnosis = absence(tx, workspace, link)
    return Story(diagnosis.outcome, diagnosis.reason, diagnosis.fix, link.at, link.url)


def unanswered(tx: Tx, workspace: Workspace, sender: str | None) -> Iterator[Story]:
    """Yield the stories of messages that got no answer, newest first.

    Of one sender's chatter in one place only the latest shows, lest it bury the rest.
    """
    query = select(Receipt).order_by(col(Receipt.at).desc()).limit(LOOK_BACK)
    if sender:
        by_own_id = col(Receipt.sender).endswith(f":{sender}", autoescape=True)
        query = query.where(or_(Receipt.sender == sender, Receipt.account == sender, by_own_id))
    seen = set()
    for receipt in tx.exec(query).all():
        kind = (receipt.sender, receipt.place, receipt.disposition)
        if kind in seen and receipt.disposition in _CHATTER and not sender:
            continue
        seen.add(kind)
        if not (diagnosis := diagnose(tx, workspace, receipt)).is_well:
            yield _story(receipt, diagnosis)


def _story(receipt: Receipt, diagnosis: Diagnosis) -> Story:
    known = receipt.model_dump(include={"at", "link", "sender", "channel", "place", "bot", "task"})
    return Story(diagnosis.outcome, diagnosis.reason, diagnosis.fix, **known)

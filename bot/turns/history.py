"""What was said in a thread before the agent joined it, or while nobody was talking to the agent."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from sqlmodel import col, select

from bot.domain.connector import KeepsHistory
from bot.domain.errors import DeliveryError
from bot.domain.signals import Signal
from bot.store.database import Tx
from bot.store.tables import Mail, MailKind, Post
from bot.turns.lifecycle import Shift
from bot.turns.mailbox import hand_over, mail_in, mail_of, tidy
from bot.turns.station import Station

log = logging.getLogger(__name__)

MOST_MESSAGES = 50
MOST_CHARACTERS = 4_000  # Of each.


async def catch_up_on_thread(station: Station, shift: Shift) -> None:
    """Add the unread messages to the shift's mail. Their authors then narrow it, like any contributor."""
    connector, latest = station.connectors[shift.task.bot], shift.asked[-1]
    if not (shift.task.unread_since and latest.follows and isinstance(connector, KeepsHistory)):
        return
    try:
        earlier = await connector.earlier(latest, MOST_MESSAGES)
    except DeliveryError as error:
        log.warning(
            "The thread's earlier messages are out of reach: %s", error, extra={"task": shift.task.id}
        )
        return
    await station.db.write(_add, shift, [_shortened(tidy(signal, station.secrets)) for signal in earlier])


def _add(tx: Tx, shift: Shift, earlier: Sequence[Signal]) -> None:
    task, turn = shift.hold(tx)
    if not (since := task.unread_since):
        return
    held = {mail.signal.id for mail in mail_in(tx, task)}
    for slots in tx.exec(select(col(Post.slots)).where(Post.task == task.id)):  # Its own words.
        held.update(slot.message for slot in slots if slot.message)
    unread = [
        Mail(task=task.id, kind=MailKind.HISTORY, signal=signal, at=signal.at)
        for signal in earlier
        if signal.at >= since and signal.id not in held
    ]
    hand_over(tx, task, turn, unread)
    if since <= shift.asked[-1].at:
        task.unread_since = None
    shift.task, shift.mail = task, mail_of(tx, turn)


def _shortened(signal: Signal) -> Signal:
    too_long = len(signal.text) > MOST_CHARACTERS
    return replace(signal, text=signal.text[:MOST_CHARACTERS] + " […]") if too_long else signal

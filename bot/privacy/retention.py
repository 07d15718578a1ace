"""`retention.days`: conversations, attachments and drop records age out. Notes never do."""

import asyncio
import logging
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

from sqlmodel import col, delete, select, update

from bot.domain.clock import now
from bot.privacy.forgetting import forget_strays, forget_transcripts, remove_attachment, strays
from bot.store.database import Tx
from bot.store.tables import AT_REST, Alarm, Approval, Delivery, Event, Mail, Post, Receipt, Task, Turn
from bot.turns import tree
from bot.turns.attachments import ATTACHMENTS
from bot.turns.mailbox import lock
from bot.turns.station import Station
from bot.workspace.model import SPACES

log = logging.getLogger(__name__)

QUIET = timedelta(hours=1)  # Nobody should have the agent forget them in mid-conversation.
EVERY_SECONDS = 3_600


async def keep_pruning(station: Station) -> None:
    while True:
        try:
            await prune(station, now())
        except Exception:
            log.exception("Pruning failed, and is tried again later.")
        await asyncio.sleep(EVERY_SECONDS)


async def prune(station: Station, moment: datetime) -> None:
    if sessions := await station.db.read(strays):
        await station.db.write(forget_strays, sessions)
    manifest = station.workspace.manifest
    if not manifest.retention:
        return
    cutoff = moment - timedelta(days=manifest.retention.days)
    for root in await station.db.read(_aged_trees, cutoff, moment):
        # One transaction for each, so that a first pruning does not hold up the station.
        await station.db.write(_prune_tree, station.workspace.root, root, cutoff, moment)
    station.engine.refresh()  # Idle processes keep copies of their transcripts.
    # A message that catch-up could still fetch must keep its receipt, or it would be answered again.
    out_of_reach = min(cutoff, moment - timedelta(hours=manifest.limits.catch_up_hours + 1))
    await station.db.write(_prune_records, cutoff, out_of_reach)


def _aged_trees(tx: Tx, cutoff: datetime, moment: datetime) -> Sequence[str]:
    has_old_mail = select(Mail.id).where(Mail.task == Task.id, Mail.at < cutoff).exists()
    aged = (col(Task.updated) < cutoff) | has_old_mail
    return tx.exec(
        select(Task.root).where(Task.created < cutoff, Task.updated < moment - QUIET, aged).distinct()
    ).all()


def _prune_tree(tx: Tx, workspace: Path, root: str, cutoff: datetime, moment: datetime) -> None:
    if not tx.get(Task, root):  # Another worker has pruned it.
        return
    lock(tx, root)
    tasks = tree.members(tx, root)
    if any(task.status not in AT_REST or task.updated > moment - QUIET for task in tasks):
        return
    has_reminders = tx.exec(select(Alarm.id).where(Alarm.task == root)).first()
    for task in tasks:
        if task.created >= cutoff:
            continue
        is_over = task.updated < cutoff and not (
            task.id == root and (has_reminders or any(each.updated >= cutoff for each in tasks))
        )
        forget_transcripts(tx, task)
        for mail in tx.exec(select(Mail).where(Mail.task == task.id)).all():
            for folder in (workspace / SPACES / task.folder / ATTACHMENTS / task.id).glob(f"{mail.id}-*"):
                remove_attachment(folder)
            tx.delete(mail)
        tx.exec(delete(Approval).where(col(Approval.task) == task.id))
        if is_over:
            tx.exec(delete(Turn).where(col(Turn.task) == task.id))
            tx.delete(task)


def _prune_records(tx: Tx, cutoff: datetime, out_of_reach: datetime) -> None:
    tx.exec(delete(Receipt).where(col(Receipt.at) < out_of_reach))
    tx.exec(
        delete(Post).where(col(Post.created) < cutoff, col(Post.state).in_([Delivery.SENT, Delivery.FAILED]))
    )
    # The audit trail keeps who did what, but not the inputs, which quote the conversation.
    tx.exec(update(Event).where(col(Event.at) < cutoff, col(Event.detail) != "").values(detail=""))

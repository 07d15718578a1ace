"""The deletions that erasure and retention share."""

import os
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path

from sqlmodel import col, delete, select

from bot.store.database import Tx
from bot.store.tables import Alarm, Task, TranscriptEntry, Turn


def sessions_of(tx: Tx, task: Task) -> set[str]:
    earlier = tx.exec(select(Turn.session).where(Turn.task == task.id).distinct())
    return set(filter(None, [task.session, *earlier]))


def forget_transcripts(tx: Tx, task: Task) -> None:
    """A transcript cannot be cut, so it goes whole. The conversation then starts afresh."""
    tx.exec(delete(TranscriptEntry).where(col(TranscriptEntry.session).in_(sessions_of(tx, task))))
    for turn in tx.exec(select(Turn).where(Turn.task == task.id, col(Turn.session).is_not(None))):
        turn.session = None
    task.session, task.session_cost = None, 0.0
    if not tx.exec(select(Alarm.id).where(Alarm.task == task.id)).first():  # A reminder may hold their words.
        task.contributors = ()
    task.result = task.progress = None


def remove_attachment(folder: Path) -> None:
    """`folder` is `<space>/attachments/<task>/<name>`. The agent may have put a link in place of any part."""
    with ExitStack() as stack, suppress(OSError):
        descriptor = os.open(folder.parents[2], os.O_RDONLY | os.O_DIRECTORY)
        stack.callback(os.close, descriptor)
        for name in folder.parts[-3:-1]:
            descriptor = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=descriptor)
            stack.callback(os.close, descriptor)
        shutil.rmtree(folder.name, dir_fd=descriptor)

"""Putting a summary in the place of a conversation's transcript, provided that nothing is lost by it."""

import json
import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlmodel import col, delete, func, select

from bot.store.database import Tx
from bot.store.tables import Approval, Phase, Status, Task, TranscriptEntry, Turn
from bot.tasks.queries import find_task, lock

# What erasure looks for in transcripts, as JSON, to learn who has read an attachment.
ATTACHMENT_PATH = "[0-9a-f]{12}/[0-9]+-[0-9]"  # As a file is saved: `<task>/<mail>-<number>/<name>`.
SHELL_COMMAND = '"name": "Bash"'


def length_of(tx: Tx, session: str) -> int:
    """Count the entries of a transcript's main branch."""
    query = select(func.count()).select_from(TranscriptEntry).filter_by(session=session, branch="")
    return tx.exec(query).one()


def awaits_an_answer(tx: Tx, task: str) -> bool:
    """Return whether the agent has yet to hear of a decision. It must then repeat its call to the letter."""
    return tx.exec(select(Approval.id).filter_by(task=task, heard=False)).first() is not None


def quiet_before(tx: Tx, turn: Turn) -> timedelta:
    """Return how long a turn's task had been quiet when it began."""
    earlier = select(col(Turn.ended)).where(Turn.task == turn.task, Turn.started < turn.started)
    ended = tx.exec(earlier.order_by(col(Turn.started).desc()).limit(1)).first()
    return turn.started - ended if ended else timedelta()


def last_finished_turn_began(tx: Tx, task: str) -> datetime | None:
    finished = select(col(Turn.started)).filter_by(task=task, phase=Phase.ENDED)
    return tx.exec(finished.order_by(col(Turn.started).desc()).limit(1)).first()


def replace_transcript(
    tx: Tx, task_id: str, worker: str, old: str, length: int, new: str, entries: Sequence[dict[str, Any]]
) -> bool:
    """Have a task go on from the session `new`, which summarises the first `length` entries of `old`.

    Returns False if the conversation has moved on or been erased, or another worker is using it. A turn of
    this worker waits for the summary. Who narrows the task stays as it is, since their words are in it.
    """
    if not find_task(tx, task_id):
        return False
    task = lock(tx, task_id)
    if task.session != old or length_of(tx, old) != length or _runs_elsewhere(task, worker):
        return False
    traces = _traces(tx, old)
    tx.exec(delete(TranscriptEntry).where(col(TranscriptEntry.session) == old))
    if traces:
        tx.add(TranscriptEntry(session=old, branch="", entry=traces))
    for entry in entries:
        tx.add(TranscriptEntry(session=new, branch="", entry=entry))
        tx.flush()  # Their ids are their order.
    task.session, task.session_tokens = new, 0
    return True


def _runs_elsewhere(task: Task, worker: str) -> bool:
    return task.status is Status.RUNNING and task.worker != worker


def _traces(tx: Tx, session: str) -> dict[str, Any]:
    """Return what erasure needs of a transcript. A summary may repeat a file that it does not name."""
    text = json.dumps(tx.exec(select(col(TranscriptEntry.entry)).filter_by(session=session)).all())
    traces: dict[str, Any] = {}
    if paths := sorted(set(re.findall(ATTACHMENT_PATH, text))):
        traces["attachments"] = paths
    if SHELL_COMMAND in text:
        traces["tool"] = {"name": "Bash"}
    return traces

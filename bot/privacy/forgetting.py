"""The deletions that erasure and retention share."""

from contextlib import suppress
from pathlib import Path

from sqlmodel import col, delete, select

from bot.repos.untrusted import entered
from bot.store.database import Tx
from bot.store.tables import Alarm, Status, Task, TranscriptEntry, Turn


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


def strays(tx: Tx) -> set[str]:
    """Sessions that no turn names, as when a kill came between a first entry and its bookmark."""
    named = select(Turn.session), select(Task.session)
    return set(tx.connection().scalars(select(TranscriptEntry.session).except_(*named)))


def forget_strays(tx: Tx, suspects: set[str]) -> None:
    """Nothing tells whose words they hold. They are spared while a running turn may be about to name one."""
    beginning = select(Task.id).where(Task.status == Status.RUNNING, col(Task.session).is_(None))
    if suspects and not tx.exec(beginning).first():
        tx.exec(delete(TranscriptEntry).where(col(TranscriptEntry.session).in_(suspects & strays(tx))))


def remove_attachment(folder: Path) -> None:
    """`folder` is `<space>/attachments/<task>/<name>`. The agent may have put a link in place of any part."""
    with suppress(OSError), entered(folder.parents[2], "/".join(folder.parts[-3:-1])) as parent:
        parent.remove(folder.name)

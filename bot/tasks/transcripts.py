"""Claude Code's transcripts, so that a conversation outlives its process and its machine."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import bindparam, insert
from sqlmodel import col, func, select

from bot.store.database import Database, Tx
from bot.store.tables import Task, TranscriptEntry

_OWNER = select(Task.worker).where(Task.session == bindparam("session")).with_for_update(read=True)
_APPEND = insert(TranscriptEntry)
_LENGTH = select(func.count()).select_from(TranscriptEntry).filter_by(session=bindparam("session"), branch="")


class TakenOver(Exception):
    """A worker that was given up for dead may store nothing more, and so must make no further call."""


class StoredTranscripts:
    """The engine's store of transcripts, in the database."""

    def __init__(self, db: Database, worker: str) -> None:
        self._db = db
        self._worker = worker

    async def append(self, session: str, branch: str, entries: Sequence[dict[str, Any]]) -> None:
        def append(tx: Tx) -> None:
            if tx.connection().scalar(_OWNER, {"session": session}) not in (None, self._worker):
                raise TakenOver("Another worker has taken this conversation over.")
            rows = [{"session": session, "branch": branch, "entry": entry} for entry in entries]
            tx.connection().execute(_APPEND, rows)

        if entries:
            await self._db.write(append)

    async def load(self, session: str, branch: str) -> list[dict[str, Any]]:
        """Return a branch's entries. A damaged one reads as none, so its conversation starts afresh."""
        query = select(col(TranscriptEntry.entry)).filter_by(session=session, branch=branch)
        try:
            entries = await self._db.read(lambda tx: list(tx.exec(query.order_by(col(TranscriptEntry.id)))))
        except ValueError:
            return []
        return entries if all(isinstance(entry, dict) for entry in entries) else []

    async def branches(self, session: str) -> list[str]:
        query = select(TranscriptEntry.branch).filter_by(session=session).distinct()
        return await self._db.read(lambda tx: [branch for branch in tx.exec(query) if branch])

    async def length(self, session: str) -> int:
        return await self._db.read(lambda tx: tx.exec(_LENGTH, params={"session": session}).one())

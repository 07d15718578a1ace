"""A space's notes, as someone with access there uses them: through a tool or a chat command."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass

from bot.domain.text import one_line, plain
from bot.notes import Notes
from bot.notes.model import Changes, Draft, Filed, Hit, Provenance, State
from bot.store.database import Database
from bot.turns.access import Access


@dataclass(frozen=True)
class SpaceNotes:
    """Searches the spaces in reach, and writes to its own with a line in the audit trail."""

    notes: Notes
    db: Database
    access: Access

    async def search(
        self, query: str, *, type: str | None = None, state: State | None = None, limit: int
    ) -> list[Hit]:
        folder, reads = self.access.config.folder, self.access.config.reads
        return await asyncio.to_thread(
            self.notes.search, folder, query, reads=reads, type=type, state=state, limit=limit
        )

    async def file(self, draft: Draft, by: Provenance, key: str) -> Filed:
        filed = await asyncio.to_thread(self.notes.file, self.access.config.folder, draft, by, key=key)
        await self._audit("filed", filed.path, f"supersedes {draft.supersedes}" if draft.supersedes else "")
        return filed

    async def update(self, path: str, changes: Changes, by: Provenance, key: str) -> str:
        folder = self.access.config.folder
        updated = await asyncio.to_thread(self.notes.update, folder, path, changes, by, key=key)
        await self._audit("updated", updated)
        return updated

    async def _audit(self, result: str, path: str, detail: str = "") -> None:
        await self.db.write(lambda tx: tx.add(self.access.event("note", result, path, detail)))


def listing(hits: Iterable[Hit]) -> str:
    """Render hits as a Markdown list, for a person."""
    return "\n".join(map(_line, hits))


def _line(hit: Hit) -> str:
    more = "" if hit.snippet in hit.title else f": {one_line(hit.snippet, 300)}"
    return f"- **{plain(one_line(hit.title, 120))}** (`{hit.path}`){more}"

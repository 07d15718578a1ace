"""A space's notes, as someone with a standing there uses them: through a tool or a chat command."""

import asyncio
from collections.abc import Iterable

from bot.domain.text import one_line, plain
from bot.notes.model import Changes, Draft, Filed, Hit, Provenance, State
from bot.turns.standing import Standing
from bot.turns.station import Station


async def search(
    station: Station,
    standing: Standing,
    query: str,
    *,
    type: str | None = None,
    state: State | None = None,
    limit: int,
) -> list[Hit]:
    folder, reads = standing.brief.folder, standing.brief.reads
    return await asyncio.to_thread(
        station.notes.search, folder, query, reads=reads, type=type, state=state, limit=limit
    )


async def file(station: Station, standing: Standing, draft: Draft, by: Provenance, key: str) -> Filed:
    filed = await asyncio.to_thread(station.notes.file, standing.brief.folder, draft, by, key=key)
    detail = f"supersedes {draft.supersedes}" if draft.supersedes else ""
    await station.db.write(lambda tx: tx.add(standing.event("note", "filed", filed.path, detail)))
    return filed


async def update(
    station: Station, standing: Standing, path: str, changes: Changes, by: Provenance, key: str
) -> str:
    updated = await asyncio.to_thread(station.notes.update, standing.brief.folder, path, changes, by, key=key)
    await station.db.write(lambda tx: tx.add(standing.event("note", "updated", updated)))
    return updated


def listing(hits: Iterable[Hit]) -> str:
    return "\n".join(map(_line, hits))


def _line(hit: Hit) -> str:
    more = "" if hit.snippet in hit.title else f": {one_line(hit.snippet, 300)}"
    return f"- **{plain(one_line(hit.title, 120))}** (`{hit.path}`){more}"

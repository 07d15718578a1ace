"""`note_search`, `note_file` and `note_update`."""

from collections.abc import Iterable

from pydantic import Field

from bot.notes.model import Changes, Draft, Hit, Provenance, State
from bot.turns import record
from bot.turns.tools.base import Context, Tool


class NoteSearch(Tool):
    """Search the notes of this space and those it may read. With no query, list the newest."""

    query: str = ""
    type: str | None = None
    state: State | None = None

    async def run(self, context: Context) -> str:
        hits = await record.search(
            context.station, context.standing, self.query, type=self.type, state=self.state, limit=8
        )
        return _lines(hits) or "No note matches."


class NoteFile(Tool):
    """File one fact as a durable note. Who said it, and when, is added for you."""

    title: str
    body: str
    type: str | None = Field(None, description="Such as decision, problem, question or fact.")
    tags: tuple[str, ...] = ()
    supersedes: str | None = Field(None, description="The path of the note that this one replaces.")

    async def run(self, context: Context) -> str:
        draft = Draft(self.title, self.body, self.type, self.tags, self.supersedes)
        filed = await record.file(context.station, context.standing, draft, _by(context), self.key(context))
        similar = (
            f"\nSimilar notes, which it may repeat or replace:\n{_lines(filed.similar)}"
            if filed.similar
            else ""
        )
        return f"Filed as {filed.path}{similar}"


class NoteUpdate(Tool):
    """Change a note of this space. What you leave out stays as it is."""

    path: str
    title: str | None = None
    body: str | None = None
    type: str | None = None
    tags: tuple[str, ...] | None = None
    state: State | None = None
    supersedes: str | None = None

    async def run(self, context: Context) -> str:
        changes = Changes(**self.model_dump(exclude={"path"}))
        path = await record.update(
            context.station, context.standing, self.path, changes, _by(context), self.key(context)
        )
        return f"Updated {path}"


def _by(context: Context) -> Provenance:
    return context.standing.provenance(context.shift.origin, by_agent=True)


def _lines(hits: Iterable[Hit]) -> str:
    return "\n".join(
        f"{hit.path} | {' | '.join(filter(None, (hit.title, hit.type, hit.state)))}\n  {hit.snippet}"
        for hit in hits
    )

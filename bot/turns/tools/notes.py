"""The tools for notes: `note_search`, `note_file` and `note_update`."""

from collections.abc import Iterable

from pydantic import Field

from bot.notes.model import Changes, Draft, Hit, Provenance, State
from bot.turns.context import TurnContext
from bot.turns.tools.base import Tool


class NoteSearch(Tool):
    """Search the notes of this space and those it may read. With no query, list the newest."""

    query: str = ""
    type: str | None = None
    state: State | None = None

    async def run(self, context: TurnContext) -> str:
        hits = await context.notes.search(self.query, type=self.type, state=self.state, limit=8)
        return _lines(hits) or "No note matches."


class NoteFile(Tool):
    """File one fact as a durable note. Who said it, and when, is added for you."""

    title: str
    body: str
    type: str | None = Field(None, description="Such as decision, problem, question or fact.")
    tags: tuple[str, ...] = ()
    supersedes: str | None = Field(None, description="The path of the note that this one replaces.")

    async def run(self, context: TurnContext) -> str:
        draft = Draft(self.title, self.body, self.type, self.tags, self.supersedes)
        filed = await context.notes.file(draft, _by(context), self.key(context))
        if not filed.similar:
            return f"Filed as {filed.path}"
        return (
            f"Filed as {filed.path}\nSimilar notes, which it may repeat or replace:\n{_lines(filed.similar)}"
        )


class NoteUpdate(Tool):
    """Change a note of this space. What you leave out stays as it is."""

    path: str
    title: str | None = None
    body: str | None = None
    type: str | None = None
    tags: tuple[str, ...] | None = None
    state: State | None = None
    supersedes: str | None = None

    async def run(self, context: TurnContext) -> str:
        changes = Changes(**self.model_dump(exclude={"path"}))
        path = await context.notes.update(self.path, changes, _by(context), self.key(context))
        return f"Updated {path}"


def _by(context: TurnContext) -> Provenance:
    return context.access.provenance(context.attempt.origin, by_agent=True)


def _lines(hits: Iterable[Hit]) -> str:
    return "\n".join(
        f"{hit.path} | {' | '.join(filter(None, (hit.title, hit.type, hit.state)))}\n  {hit.snippet}"
        for hit in hits
    )

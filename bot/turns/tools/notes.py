"""The tools for notes: `note_search`, `note_file` and `note_update`."""

from functools import partial

from pydantic import Field

from bot.engine.contract import ToolError
from bot.notes.filters import Filter
from bot.notes.model import Changes, Draft, Hit, NoteError, Order, State
from bot.policy.admission import speaker_ids
from bot.store.tables import MailKind
from bot.turns.attribution import provenance_of
from bot.turns.context import TurnContext
from bot.turns.space_notes import for_model
from bot.turns.tools.base import Tool

_PAGE = 8
_NO_MATCH = "No note matches. Unless other words would find it, say that it is not recorded."
_UNFILTERED = "No note matches with those filters. These match without them:"
_ABOUT_SIMILAR = (
    "Similar notes follow. Only if the new note repeats or replaces one of them, call "
    "mcp__station__note_update with `path` {} and that one's path as `supersedes`. Otherwise you are done."
)
_NOT_A_PATH = "Nothing was superseded, since `supersedes` was not the path of a note."
_NOT_FILED = "Nothing was filed. If this replaces no note, call again without `supersedes`."
_A_COPY = (
    "Nothing was filed, since your `title` and `body` only copy the old note. They must state the new fact, "
    "from the message. If there is one, call again with that."
)
_DONE = (
    "The note is saved. If that was all, tell them so now in one sentence, with this path, and call no tool."
)


class NoteSearch(Tool):
    """Search the notes and documents, if no hits in hand answer. With no query, list the newest."""

    query: str = ""
    type: str | None = None
    state: State | None = None
    by: str | None = Field(None, description="Author.")
    since: str | None = Field(None, description="Such as 2026-03-01 or 7d.")
    until: str | None = None
    as_of: str | None = Field(None, description="What was current on this date.")
    order: Order = "best"
    offset: int = Field(0, ge=0)

    async def run(self, context: TurnContext) -> str:
        people = {key: speaker_ids(context.workspace, key) for key in context.workspace.people if self.by}
        filters, zone = self.model_dump(exclude={"query", "order", "offset"}), context.access.zone
        wanted = Filter.parse(**filters, people=people, zone=zone)
        find = partial(context.notes.find, self.query, order=self.order, offset=self.offset, limit=_PAGE)
        found, lines, loosened = await find(wanted), [], Filter(as_of=wanted.as_of)
        # A filter that was only a guess would otherwise end in a false "not recorded".
        if not (found.hits or self.offset or wanted == loosened) and self.query.strip():
            found = await find(loosened)
            lines += [_UNFILTERED] if found.hits else []
        lines.append(for_model(found.hits, zone) or ("There are no more." if self.offset else _NO_MATCH))
        if found.hits and wanted.as_of:
            lines.append("These are as they read then. The files have today's text.")
        if found.more:
            how = "without them, and " if _UNFILTERED in lines else ""
            lines.append(f"{found.remainder} more: repeat {how}with offset={self.offset + _PAGE}.")
        if found.unindexed:
            lines.append(f"New documents that are not searched yet: {found.unindexed}. Try again soon.")
        return "\n".join(lines)


class NoteFile(Tool):
    """File one fact as a note. Nothing is kept unless you call this. It needs no search first, since it
    reports similar notes. Who said it, and when, is added for you.
    """

    title: str = Field(description="The fact itself, not its topic.")
    body: str = Field(description="What and why, with dates in full.")
    type: str | None = Field(None, description="Such as decision, problem, question or fact.")
    tags: tuple[str, ...] = ()
    supersedes: str | None = Field(
        None, description="Only if this makes a note that you have seen out of date: that note's path."
    )

    async def run(self, context: TurnContext) -> str:
        # Some models fill in every field, if need be with `null` or a name of their own making.
        supersedes = self.supersedes if (self.supersedes or "").casefold().endswith(".md") else None
        if supersedes and not context.access.may_use("note_update"):
            raise ToolError(
                "`supersedes` changes another note, which needs note_update to be allowed. "
                "Nothing was filed. File it without, and then ask to set `supersedes` with note_update."
            )
        if any(hit.path == supersedes and self._only_copies(hit) for hit in context.notes.shown):
            raise ToolError(_A_COPY)
        draft = Draft(self.title, self.body, self.type, self.tags, supersedes)
        by = await provenance_of(context, f"{self.body}\n{self.title}")
        try:
            filed = await context.notes.file(draft, by, self.key(context))
        except NoteError as error:
            if not supersedes:
                raise
            raise ToolError(f"{error} {_NOT_FILED}") from None
        lines = [f"Filed as {filed.path}", *([_NOT_A_PATH] if self.supersedes and not supersedes else [])]
        if filed.similar:
            lines += [_ABOUT_SIMILAR.format(filed.path), for_model(filed.similar, context.access.zone)]
        else:
            lines += _closing(context)
        return "\n".join(lines)

    def _only_copies(self, hit: Hit) -> bool:
        """Return whether it repeats a hit to the letter. A small model may file that, not the news."""
        return self.title == hit.title and self.body.strip() in (hit.title, hit.snippet)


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
        by = await provenance_of(context, f"{self.body or ''}\n{self.title or ''}")
        path = await context.notes.update(self.path, changes, by, self.key(context))
        return "\n".join([f"Updated {path}", *_closing(context)])


def _closing(context: TurnContext) -> list[str]:
    """Return the advice to stop and reply. A daemon gets none: its orders may be to file and say nothing."""
    return [_DONE] if context.attempt.has(MailKind.MESSAGE) else []

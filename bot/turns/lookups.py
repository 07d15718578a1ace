"""What a turn found in the record: the notes that it used, and whether its question had no good match.

It is worked out once the model is done, and stored with the reply.
"""

import asyncio
import json
import logging
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from sqlalchemy import bindparam
from sqlmodel import col, select

from bot.archive.reach import in_reach
from bot.archive.search import has_answer
from bot.formats import is_document
from bot.notes import layout
from bot.notes.answers import Source
from bot.notes.filters import Filter
from bot.notes.model import NoteError
from bot.notes.question import Question
from bot.policy.reading import archived_channels
from bot.store.database import Tx
from bot.store.feedback_tables import NoteUse, Unmatched
from bot.store.tables import Event, Turn
from bot.tasks.attempt import TurnAttempt
from bot.tasks.queries import is_from_a_person
from bot.tasks.results import Finished, Retry, TurnResult, Waiting
from bot.turns.context import TurnContext

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 10  # A space that is being indexed must not keep an answer back for long.

_STATION = "mcp__station__"
_NOTE_SEARCH, _CHAT_SEARCH = f"{_STATION}note_search", f"{_STATION}chat_search"
_HAND_OVER, _NOTE_FILE = f"{_STATION}hand_over", f"{_STATION}note_file"
_NO_WORK = {"Glob", "Grep", "Skill", "TodoWrite", "ToolSearch", _NOTE_SEARCH, _CHAT_SEARCH, _HAND_OVER}
_OUTSIDE_RECORD = re.compile(r"(?:^|/)(?:attachments|checkouts)/")
_FILE_NAME = re.compile(r"(?<![^\s`(\[<\"*])[\w./-]{1,300}\.[a-z]{2,8}\b")
_MOST_SEARCHES, _MOST_NAMED, _HITS = 10, 30, 8
_CALLS = (
    select(Event)
    .where(Event.task == bindparam("task"), Event.kind == "tool", Event.at >= bindparam("since"))
    .order_by(col(Event.id))
)


@dataclass(frozen=True)
class _Call:
    tool: str
    input: Mapping[str, Any]

    def text(self, key: str) -> str:
        return value.strip() if isinstance(value := self.input.get(key), str) else ""

    @property
    def is_work(self) -> bool:
        """Whether it does, or looks at, anything but the record. Filing the question itself is no work."""
        if self.tool == "Read":
            return bool(_OUTSIDE_RECORD.search(self.text("file_path")))
        is_filing_question = self.tool == _NOTE_FILE and self.text("type").casefold() == "question"
        return self.tool not in _NO_WORK and not is_filing_question


@dataclass(frozen=True)
class Findings:
    """How one turn fared with the record."""

    used: Mapping[Source, bool] = field(default_factory=dict)  # Each with whether the answer cites it.
    is_unmatched: bool = False

    def save(self, tx: Tx, attempt: TurnAttempt) -> None:
        keys: dict[str, Any] = {"turn": attempt.turn.id, "task": attempt.task.id}
        for each, is_cited in self.used.items():
            tx.add(NoteUse(**keys, space=each.space, path=each.path, digest=each.digest, is_cited=is_cited))
        if self.is_unmatched:
            tx.add(Unmatched(**keys, account=attempt.turn.account))


async def findings_of(context: TurnContext, result: TurnResult) -> Findings:
    """Return what there is to record of a turn that is ending. No failure here may cost its answer."""
    if isinstance(result, Retry) or context.attempt.task.parent:
        return Findings()
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            return await _Review(context, result).findings()
    except Exception:
        log.exception("A turn's use of the record is not recorded.", extra={"task": context.attempt.task.id})
        return Findings()


class _Review:
    """Goes over one turn's messages, calls and reply."""

    def __init__(self, context: TurnContext, result: Finished | Waiting) -> None:
        self._context, self._notes = context, context.notes
        self._finished = result if isinstance(result, Finished) else None
        self._reply = result.reply or ""
        # An answer to a choice quotes the agent's question, which is nobody's question to the record.
        asking = (mail for mail in context.attempt.mail if not mail.approval)
        self._said = [mail.signal for mail in asking if is_from_a_person(mail)]
        self._text = "\n".join(each.text for each in self._said)
        self._calls: list[_Call] = []

    async def findings(self) -> Findings:
        attempt = self._context.attempt
        if attempt.has_called or attempt.turn.attempt > 1:
            self._calls = await self._context.db.read(_calls_in, attempt.turn)
        if attempt.turn.attempt > 1:
            await self._search_again()
        used = await self._used()
        is_answer = bool(self._finished and not self._finished.failed)  # An excuse lists any note at all.
        if is_answer and any(used.values()):
            return Findings(used)
        question = Question.parse(self._text)
        return Findings(used, self._needs_record(question) and not await self._is_matched(question, used))

    async def _search_again(self) -> None:
        """Find out what earlier attempts were shown, perhaps in a process that is gone."""
        if self._text and self._context.access.may_use("note_search"):
            await self._notes.opening_hits(self._text)
        for query in self._queries(_NOTE_SEARCH):
            await self._notes.find(query, Filter(), limit=_HITS)

    async def _used(self) -> dict[Source, bool]:
        links = {hit.path: hit.url for hit in self._notes.shown}
        for call in self._calls:
            if call.tool == "Read" and (file := call.text("file_path")):
                links.setdefault(self._from_space(file), None)
        seen = list(links)
        files = (
            name for name in _FILE_NAME.findall(self._reply) if name.endswith(".md") or is_document(name)
        )
        named = list(map(self._from_space, islice(files, _MOST_NAMED)))
        if "://" in self._reply:  # It may give the link of a page that it read, or met in an earlier turn.
            earlier = await self._context.db.read(_used_earlier, self._context.attempt.turn)
            home = self._context.attempt.task.folder
            unlinked = [path for path in seen if not links[path]]
            unlinked += [layout.prefix(home, each.space) + each.path for each in earlier]
            for path in list(dict.fromkeys(unlinked))[:_MOST_NAMED]:
                with suppress(NoteError):
                    links[path] = links.get(path) or await self._notes.link_of(path)
        cited = {*named, *(path for path, link in links.items() if _cites(self._reply, path, link))}
        used: dict[Source, bool] = {}
        for path, source in (await self._notes.sources({*seen, *cited})).items():
            used[source] = used.get(source, False) or path in cited
        return used

    def _from_space(self, file: str) -> str:
        return os.path.relpath(self._context.folder / file, self._context.folder)

    def _needs_record(self, question: Question) -> bool:
        """Return whether the turn was for something that the record should have held."""
        has_searched = bool(self._queries(_NOTE_SEARCH) or self._queries(_CHAT_SEARCH))
        has_worked = any(call.is_work for call in self._calls)
        if not (question.forms and (has_searched or self._context.access.may_use("note_search"))):
            return False
        if not ((self._finished and self._reply) or any(call.tool == _HAND_OVER for call in self._calls)):
            return False  # It was none of the agent's business, or the work goes on.
        if question.asks:
            return has_searched or not (has_worked or any(each.attachments for each in self._said))
        return has_searched and not has_worked

    async def _is_matched(self, question: Question, used: Mapping[Source, bool]) -> bool:
        def wordings(tool: str) -> list[Question]:
            queries = map(Question.parse, self._queries(tool))
            return [question, *(each for each in queries if not question.is_broadened_by(each))]

        if self._notes.listed:  # "What is still open?" is answered by a list, whatever its words.
            return True
        if used and await self._notes.answer_any(wordings(_NOTE_SEARCH), used):
            return True
        context = self._context
        if not archived_channels(context.workspace, context.access.location):
            return False
        archives = await context.db.read(in_reach, context.workspace, context.access.folders)
        for each in wordings(_CHAT_SEARCH):
            if await has_answer(context.db, archives, each, until=self._said[0].at):
                return True
        return False

    def _queries(self, tool: str) -> list[str]:
        queries = (call.text("query") for call in self._calls if call.tool == tool)
        return list(dict.fromkeys(filter(None, queries)))[-_MOST_SEARCHES:]


def _calls_in(tx: Tx, turn: Turn) -> list[_Call]:
    """Return a turn's calls from the audit trail, which has those of every attempt."""
    calls = []
    for event in tx.exec(_CALLS, params={"task": turn.task, "since": turn.started}):
        given = None
        with suppress(ValueError):  # A long input is cut short there.
            given = json.loads(event.detail) if event.result == "ran" else None
        calls.append(_Call(event.subject, given if isinstance(given, dict) else {}))
    return calls


def _used_earlier(tx: Tx, turn: Turn) -> Sequence[NoteUse]:
    query = select(NoteUse).filter_by(task=turn.task).order_by(col(NoteUse.at).desc())
    return tx.exec(query.limit(_MOST_NAMED)).all()


def _cites(reply: str, path: str, link: str | None) -> bool:
    """Return whether a reply has a file's path or its link, and not merely a longer one that begins so."""
    names = [path, *([link.partition("#")[0].rstrip("/")] if link else [])]
    return any(re.search(rf"(?<![\w/.-]){re.escape(name)}(?!/?[\w-]|\.\w)", reply) for name in names)

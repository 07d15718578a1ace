"""The station's side of a running turn: what the engine calls back."""

import json
from dataclasses import dataclass
from typing import Literal

from bot.domain.text import one_line
from bot.engine.contract import Bookmark, Call, CallResult, Verdict
from bot.store.database import Tx
from bot.store.tables import Mail, Task, Turn
from bot.turns.approvals import Asker
from bot.turns.attachments import fetch_attachments
from bot.turns.lifecycle import MOST_MAIL, Shift
from bot.turns.mailbox import hand_over, is_same, mail_of, waiting_mail
from bot.turns.progress import Progress
from bot.turns.prompt import compose
from bot.turns.standing import Standing
from bot.turns.station import Station

LONGEST_AUDITED_INPUT = 2_000


def bookmark_of(task: Task) -> Bookmark | None:
    return Bookmark(task.session, task.session_cost) if task.session else None


def keep_bookmark(task: Task, turn: Turn, bookmark: Bookmark) -> None:
    task.session = turn.session = bookmark.session
    task.session_cost = bookmark.cost


@dataclass
class TurnHost:
    station: Station
    shift: Shift
    standing: Standing
    progress: Progress
    asker: Asker

    async def began(self, bookmark: Bookmark) -> None:
        if bookmark != bookmark_of(self.shift.task):
            await self.station.db.write(lambda tx: keep_bookmark(*self.shift.hold(tx), bookmark))

    def wrote(self, text: str) -> None:
        self.progress.wrote(text)

    def calling(self, call: Call) -> None:
        self.progress.calling(call)

    async def called(self, call: Call, fate: CallResult, output: str) -> None:
        self.progress.called(call)
        detail = one_line(
            self.station.secrets.redact(json.dumps(call.input, ensure_ascii=False)), LONGEST_AUDITED_INPUT
        )
        await self.station.db.write(
            lambda tx: tx.add(self.standing.event("tool", fate, one_line(call.tool, 200), detail))
        )

    async def permit(self, call: Call) -> Verdict:
        return await self.asker.permit(call)

    async def follow_up(self) -> str | Literal[Verdict.PARK] | None:
        if self.shift.sleeps:
            return Verdict.PARK
        if not (mail := await self.station.db.write(self._take_follow_ups)):
            return None
        self.shift.mail += mail
        return compose(mail, await fetch_attachments(self.station, self.shift.task, mail))

    def _take_follow_ups(self, tx: Tx) -> list[Mail]:
        task, turn = self.shift.hold(tx)
        theirs = [
            mail
            for mail in waiting_mail(tx, task)
            if is_same(mail.signal.author, turn.author) and not mail.child
        ]
        # What is said after `!stop` is a new request. So is one that brings others' words, which narrow it.
        newcomers = set(task.contributors) - set(self.shift.task.contributors)
        if not turn.stop and all(is_same(each, turn.author) for each in newcomers):
            hand_over(tx, task, turn, theirs[:MOST_MAIL])
        shown = {mail.id for mail in self.shift.mail}
        return [mail for mail in mail_of(tx, turn) if mail.id not in shown and not mail.child]

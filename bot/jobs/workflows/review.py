"""Review. Agents give verdicts and replies. Who may close a finding, and what passes, is ruled here."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from bot.domain.text import one_line
from bot.jobs.workflows import questions
from bot.jobs.workflows.journal import RunJournal
from bot.jobs.workflows.state import Halt, Mark, Result, Ruling
from bot.workspace.workflow_model import Review
from bot.workspace.workflows.schemas import WORDS, SchemaMismatch, array, record
from bot.workspace.workflows.templates import as_text

MOST_RULINGS = 2  # By the arbiter, on one piece of work.

_ID = {"type": "integer"}
_FINDING = record("patch", file=WORDS, line={**_ID, "minimum": 1}, comment=WORDS, patch={"type": "string"})
_VERDICT = record(
    *("findings", "resolved"),
    verdict={"enum": ["approve", "reject"]},
    findings={**array(_FINDING), "maxItems": 30, "description": "New ones only. Each blocks the work."},
    resolved={**array(_ID), "description": "The ids of your earlier findings that are now settled."},
)
_REPLIES = array(record(id=_ID, action={"enum": ["accept", "decline"]}, reason=WORDS))
_RULING = record(
    action={"enum": ["retry", "re-scope", "abort"]},
    words={**WORDS, "description": "What to do differently, the new task in full, or why to abort."},
)


@dataclass
class Finding:
    """A reviewer's objection, with the replies to it."""

    id: int
    opened_by: str
    file: str
    line: int
    comment: str
    patch: str | None
    replies: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        replies = "".join(f" {one_line(reply, 200)}" for reply in self.replies[-1:])
        anchor = f"{one_line(self.file, 100)}:{self.line}"
        return f"{anchor}, {self.opened_by}: {one_line(self.comment, 200)}{replies}"


@dataclass
class ReviewLoop:
    """Reviews and fixes one piece of work, from its author's first answer until it may be built on."""

    journal: RunJournal
    key: str
    review: Review
    author: str
    task: str
    output: Any
    shape: Mapping[str, Any] | None
    pack: Mapping[str, Any]
    findings: dict[int, Finding] = field(default_factory=dict)  # The open ones.
    opened: int = 0
    rulings: int = 0

    def settle(self) -> Result:
        rounds_left = self.review.rounds
        for round in count(1):
            is_readable, guidance = self._judge(round), ""
            if is_readable and not self.findings:
                break
            rounds_left -= 1
            if not (is_readable and rounds_left):
                ruling = self._escalate(round, is_readable)
                if ruling.action == "override":
                    for finding in list(self.findings.values()):
                        self._close(finding, f"Overridden by {ruling.by}")
                    break
                if ruling.action == "abort":
                    raise Halt(f"its review was aborted by {ruling.by}")
                rounds_left = self.review.rounds
                guidance = f"{ruling.by} says: {ruling.words}" if ruling.words else ""
                if ruling.action == "re-scope":
                    self.task += f"\n\nThat task has been re-scoped. It is now only this: {ruling.words}"
            if self.findings or guidance:
                self._fix(round, guidance)
        return Result(mark=Mark.PASSED, output=self.output)

    def _judge(self, round: int) -> bool:
        """Get verdicts, and return whether one was readable. Whoever has a finding open is asked again."""
        first, second = self.review.agent, self.review.second_opinion
        is_awaited = any(finding.opened_by == second for finding in self.findings.values())
        is_readable = self._get_verdict(f"review-{round}", first, retries=not second)
        if second and (is_awaited or not is_readable):
            return self._get_verdict(f"second-opinion-{round}", second, retries=True)
        return is_readable

    def _get_verdict(self, key: str, reviewer: str, *, retries: bool) -> bool:
        own = {id: finding for id, finding in self.findings.items() if finding.opened_by == reviewer}

        def check(verdict: Any) -> None:
            if verdict["verdict"] == "reject" and not (
                verdict.get("findings") or own.keys() - {*verdict.get("resolved", ())}
            ):
                raise SchemaMismatch("a rejection needs an open finding, with its file and line")

        prompt = _paragraphs(
            f"Review the work done for this task:\n{self.task}",
            f"Its author's account:\n{as_text(self.output)}",
            _listed("Your open findings, with their replies. Each blocks until you resolve it:", own),
            self.pack["reviewer"],
        )
        result = self.journal.agent(
            f"{self.key}/{key}", reviewer, prompt, _VERDICT, check=check, retries=retries
        )
        if result.mark is not Mark.PASSED:
            return False
        for id in sorted(own.keys() & {*result.output.get("resolved", ())}):
            self._close(own[id], f"Resolved by {reviewer}")
        for new in result.output.get("findings", ()):
            self.opened += 1
            finding = Finding(
                self.opened, reviewer, new["file"], new["line"], new["comment"], new.get("patch")
            )
            self.findings[finding.id] = finding
            self._note(f"finding-{finding.id}", f"{finding} Open.")
        return True

    def _fix(self, round: int, guidance: str) -> None:
        """Have the findings fixed or declined. If the fixer fails, they simply stay open."""

        def check(answer: Any) -> None:
            if sorted(reply["id"] for reply in answer["replies"]) != list(self.findings):
                raise SchemaMismatch(
                    f"it needs exactly one reply to each of the findings {list(self.findings)}"
                )

        fixer = self.review.fixer or self.author
        prompt = _paragraphs(
            f"The work done for this task has not passed its review:\n{self.task}",
            f"Its author's account:\n{as_text(self.output)}",
            _listed("Accept each finding and fix it, or decline it with a reason:", self.findings),
            guidance,
            "Give your `replies`. If the author's account is no longer right, give a new one as `output`.",
        )
        shape = record("output", replies=_REPLIES, output=self.shape or WORDS)
        answer = self.journal.agent(f"{self.key}/fix-{round}", fixer, prompt, shape, check=check).output or {}
        self.output = answer.get("output", self.output)
        for reply in answer.get("replies", ()):
            finding, verb = self.findings[reply["id"]], {"accept": "Accepted", "decline": "Declined"}
            finding.replies.append(f"{verb[reply['action']]} by {fixer}: {reply['reason']}")
            self._note(f"finding-{finding.id}", f"{finding} Open.")

    def _escalate(self, round: int, is_readable: bool) -> Ruling:
        key, arbiter = f"{self.key}/ruling-{round}", self.review.arbiter
        trouble = [*([] if is_readable else ["No verdict could be read."]), *map(str, self.findings.values())]
        may_rule = arbiter and self.rulings < MOST_RULINGS
        wait = self.review.wait_minutes if may_rule else None
        ruling = questions.ask(self.journal, key, self.key, trouble, wait)
        if not ruling and arbiter and may_rule:
            self.rulings += 1
            prompt = _paragraphs(
                f"This task has not passed its review, and no person has answered:\n{self.task}",
                _listed("The open findings:", self.findings) or trouble[0],
            )
            if answer := self.journal.agent(key, arbiter, prompt, _RULING).output:
                ruling = Ruling(action=answer["action"], by=arbiter, words=answer["words"])
        if not ruling:
            raise Halt("it did not pass its review, and nobody decided what to do")
        self._note(f"ruling-{round}", one_line(f"{ruling.by} chose to {ruling.action}. {ruling.words}", 300))
        return ruling

    def _close(self, finding: Finding, how: str) -> None:
        del self.findings[finding.id]
        self._note(f"finding-{finding.id}", f"{finding} {how}.")

    def _note(self, key: str, line: str) -> None:
        self.journal.state.record[f"{self.key}/{key}"] = f"{self.key}: {line}"


def _listed(heading: str, findings: Mapping[int, Finding]) -> str:
    lines = [json.dumps(vars(finding), ensure_ascii=False) for finding in findings.values()]
    return "\n".join([heading, *lines]) if lines else ""


def _paragraphs(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))

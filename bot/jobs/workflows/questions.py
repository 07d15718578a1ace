"""Asking people about work that has not passed its review.

The question is an approval, so the usual rules say who may press its card, and the audit trail who did. A
denied override is followed by a second card, for a retry. All but an override can be said in words too.
"""

import re
from datetime import timedelta

from bot.domain.clock import now
from bot.domain.text import plain
from bot.jobs.workflows.journal import RunJournal
from bot.jobs.workflows.state import Action, Escalation, Pending, Ruling
from bot.store.tables import Approval, Decision
from bot.tasks.questions import Question

_SAID = re.compile(r"(retry|abort|re-?scope(?=\s*[:,]\s*\S))(?:[.!]?|\s*[:,](.*))", re.IGNORECASE | re.DOTALL)
_WAYS = {
    "override": "Approve to override that and go on, or deny to let it stand.",
    "retry": "Approve for more rounds of review, or deny to abort.",
}


def ask(journal: RunJournal, key: str, work: str, trouble: list[str], minutes: float | None) -> Ruling | None:
    """Return what people have ruled, or None if nobody did in that many minutes.

    At the keyboard, or with no minutes given, the question stays open for a day.
    """
    audience = journal.state.audience
    if audience == "nobody" and minutes is None:
        return None
    ruling = None
    actions: tuple[Action, ...] = ("override", "retry")
    for action in actions:
        escalation = journal.state.questions.get(f"{key}/{action}")
        # One at a time, so that it is plain what a reply answers.
        if not (escalation or journal.is_asking):
            question = _question(journal, action, work, trouble, None if audience == "keyboard" else minutes)
            journal.plan.ask(question)
            journal.state.questions[f"{key}/{action}"] = Escalation(approval=question.id)
        approval = journal.approvals.get(escalation.approval) if escalation else None
        if not (escalation and approval) or approval.decision is Decision.OPEN:
            raise Pending("waiting for a person")
        if approval.words and approval.decider:
            escalation.ruling = ruling_in(approval.words, approval.decider)
        if escalation.ruling or not approval.decider:
            return escalation.ruling
        if approval.decision is Decision.APPROVED:
            return Ruling(action=action, by=approval.decider)
        ruling = Ruling(action="abort", by=approval.decider)
    return ruling


def ruling_in(text: str, by: str = "") -> Ruling | None:
    """Read a ruling that was typed, such as `retry: use plus`."""
    if not (said := _SAID.fullmatch(text.strip())):
        return None
    action = said[1].lower().replace("rescope", "re-scope")
    return Ruling.model_validate({"action": action, "by": by, "words": (said[2] or "").strip()})


def decision_in(question: Approval, text: str) -> Decision | None:
    """Return what a typed ruling means for the open card. It never approves an override."""
    if not (ruling := ruling_in(text)):
        return None
    return Decision.APPROVED if question.tool == "retry" and ruling.action != "abort" else Decision.DENIED


def _question(
    journal: RunJournal, action: Action, work: str, trouble: list[str], minutes: float | None
) -> Question:
    state = journal.state
    sentences = [f"**{plain(work)}** has not passed its review.", _WAYS[action]]
    if state.audience == "thread" and journal.takes_replies:
        sentences.append("Or reply `retry: ADVICE`, `re-scope: NEW TASK` or `abort`.")
    if minutes is not None:
        sentences.append(f"After {minutes:g} min, the arbiter decides.")
    is_seen = state.audience != "nobody"
    return Question(
        subject=action,
        detail="\n".join([f"{state.workflow.name}, {work}", *trouble]),
        due=None if minutes is None else now() + timedelta(minutes=minutes),
        introduction=" ".join(sentences) if is_seen else "",
        has_card=is_seen,
    )

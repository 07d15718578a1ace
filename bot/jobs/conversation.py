"""A thread's conversation with an agent."""

from dataclasses import replace

from bot.engine.contract import Ending, Outcome
from bot.jobs.joining import join_live_task
from bot.store.handovers import has_handed_over
from bot.store.tables import MailKind
from bot.tasks.results import Finished, Retry, TurnResult
from bot.turns.context import TurnContext
from bot.turns.reply import intended
from bot.turns.space_notes import listing
from bot.turns.task_type import AgentTask, NoState, TurnRun


class Conversation(AgentTask):
    """Answers what people say in one thread, until `!new` closes it."""

    kind = "conversation"
    holds_thread = True

    async def run(self, run: TurnRun, state: NoState) -> TurnResult:
        return await join_live_task(run, MailKind.MESSAGE) or await super().run(run, state)

    async def result_of(self, run: TurnRun, outcome: Outcome) -> TurnResult:
        """Let an agent that has handed over say no more, since the station has told the asker."""
        is_silent = outcome.ending is Ending.ANSWERED and not intended(outcome.text)
        has_looped = outcome.ending in (Ending.OUT_OF_TURNS, Ending.TOO_MANY_CALLS)
        context = run.context
        if (is_silent or has_looped) and await context.db.read(has_handed_over, context.turn_id):
            return Finished("")
        return await super().result_of(run, outcome)

    async def without_model(self, context: TurnContext, result: TurnResult) -> TurnResult:
        """Offer the notes that match best, and give reminders in their own words."""
        notes, attempt = await _best_notes(context), context.attempt
        if isinstance(result, Retry) and result.notice:
            return replace(result, notice=replace(result.notice, text=result.notice.text + notes))
        if isinstance(result, Finished):
            lines = [
                f"Reminder: {each.signal.text}" for each in attempt.mail if each.kind is MailKind.REMINDER
            ]
            if len(lines) < len(attempt.asked):
                lines.append(f"{result.reply}{notes}")
            return replace(result, reply="\n\n".join(lines))
        return result


async def _best_notes(context: TurnContext) -> str:
    question = " ".join(signal.text for signal in context.attempt.asked).strip()
    if not (question and context.access.may_use("note_search")):
        return ""
    hits = await context.notes.search(question[:1000], limit=3)
    return f"\n\nThese notes match best:\n\n{listing(hits, context.access.zone)}" if hits else ""

"""The tool `hand_over`."""

from dataclasses import replace

from pydantic import Field

from bot.domain.signals import Signal
from bot.engine.contract import StationTool, ToolError
from bot.intake.handover.opening import NotHandedOver, Request, hand_over, opener_of
from bot.outbox.posting import find_post, post_in, post_once
from bot.policy.admission import is_guest, speaker_of
from bot.policy.posting import is_open
from bot.store.database import Tx
from bot.store.handovers import notice_key
from bot.store.tables import Task
from bot.turns.context import TurnContext
from bot.turns.reply import SILENCE
from bot.turns.tools.base import Tool


class HandOver(Tool):
    """Pass this conversation to the people on the team, when you cannot answer or a person is wanted.

    They are shown the asker's messages and your reason, and their answer is posted here.
    """

    reason: str = Field(min_length=1, description="For the team, in a sentence: what you could not answer.")

    @classmethod
    def offers(cls, context: TurnContext) -> list[StationTool]:
        workspace, channel, speaker = context.workspace, context.access.location.channel, context.speaker
        if not (handover := workspace.manifest.channels[channel].handover):
            return []
        is_conversation = context.attempt.task.kind == context.resolver.conversation_kind
        is_person = not (speaker.daemon or speaker.bot_ids)
        # No model in a staff space writes to the public by itself. `!human` is a person's doing.
        would_publish = is_open(workspace, handover.to) and not is_open(workspace, channel)
        return [cls.offered_in(context)] if is_conversation and is_person and not would_publish else []

    async def run(self, context: TurnContext) -> str:
        attempt, key = context.attempt, notice_key(context.attempt.turn.id)
        reason = context.secrets.redact(self.reason)  # Now, since one that is cut is not recognised.

        def pass_on(tx: Tx) -> str:
            task = attempt.lock_rows(tx)[0]
            if told := find_post(tx, task.bot, key):
                return told.markdown
            request = Request(key, task.bot, context.access.location, task, _asked(tx, context, task), reason)
            notice = hand_over(tx, context.workspace, request)
            post_once(tx, post_in(task, key, notice, recipient=attempt.turn.author.id))
            return notice

        try:
            notice = await context.db.write(pass_on)
        except NotHandedOver as refusal:
            await context.db.write(post_once, post_in(attempt.task, f"{key}:refused", str(refusal)))
            raise ToolError(f"Nothing was handed over. The asker has been told: {refusal}") from None
        return (
            f"It is handed over. The asker has been told: {notice}\n"
            "Do not repeat that, ask them nothing, and promise no answer and no time. "
            "Now answer in plain words, with no tool: say what you found and did not find, "
            f"or if that adds nothing, only {SILENCE}."
        )


def _asked(tx: Tx, context: TurnContext, task: Task) -> Signal:
    """Return the turn's message as its asker's. Staff who step in for a guest are not the asker."""
    signal, opener = context.attempt.origin, opener_of(tx, task)
    if not opener or is_guest(context.speaker):
        return signal
    if not is_guest(speaker_of(context.workspace, context.place, opener)):
        return signal
    return replace(signal, author=opener, text="", attachments=())

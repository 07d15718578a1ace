"""An approval card where there are no buttons: the approver answers with a comment that names the request."""

import re

from bot.connectors.trackers.comments import LONGEST, inert
from bot.domain.posts import Card
from bot.domain.signals import Press, Signal
from bot.domain.text import one_line, plain, reveal

_DECISION = re.compile(r"`?!(approve|deny) +([A-Za-z0-9-]{1,40})`?", re.IGNORECASE)


def comment_for(card: Card) -> tuple[str, str]:
    """Return the key and the text of a card's comment."""
    request = inert(plain(one_line(f"{card.asker} asks to use {card.tool}", 300)))
    call = reveal(card.call)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", call))])
    deny = f"`!deny {card.approval}`"
    text = f"{request}:\n\n{fence}\n{call}\n{fence}\n\n"
    text += f"An approver can answer with a comment of just `!approve {card.approval}` or {deny}."
    # Some renderers count no further than 80 backticks, and would take the call's own for the fence's end.
    if len(text) <= LONGEST and len(fence) < 80:
        return f"card-{card.approval}", text
    return (
        f"unseen-{card.approval}",
        f"{request}. A comment cannot show the whole call, so it cannot be approved. To move on: {deny}.",
    )


def press_in(signal: Signal) -> Press | None:
    """Return the decision that a comment makes, if any.

    Only a person's comment with nothing else in it decides, so quoting a card does not.
    """
    if signal.event or signal.author.bot_ids or not (found := _DECISION.fullmatch(signal.text)):
        return None
    return Press(found[2], found[1].lower() == "approve", signal.author, signal.place)


def cards_for(press: Press) -> list[str]:
    """Return the keys of the cards that offer this decision."""
    return [f"{kind}-{press.approval}" for kind in (("card",) if press.approved else ("card", "unseen"))]

"""An approval card as Block Kit. Each field goes where Slack parses nothing: no markup, link or ping."""

from bot.connectors.markup.slack import escape
from bot.connectors.slack.api import Json
from bot.domain.posts import Card
from bot.domain.text import reveal, utf16_length

APPROVE, DENY = "approve", "deny"
BLOCK_LIMIT = 3000


def content(card: Card) -> Json:
    """Return the `text` and `blocks` of the card's message.

    Its buttons hold all that a later process needs.
    """
    request = f"{card.asker} asks to use {card.tool}"
    call = _code(reveal(card.call)) if fits(card) else _plain(f"The whole call is in {file_name(card)}.")
    ending = _plain(card.verdict) if card.verdict else _buttons(card.approval)
    return {"text": escape(request[:200]), "blocks": [_plain(request), call, ending]}


def fits(card: Card) -> bool:
    """Return whether a card's call is short enough to show in one block."""
    return utf16_length(reveal(card.call)) <= BLOCK_LIMIT


def file_name(card: Card) -> str:
    return f"call-{card.approval}.txt"


def _plain(text: str) -> Json:
    return {"type": "section", "text": {"type": "plain_text", "text": text[:BLOCK_LIMIT], "emoji": False}}


def _code(text: str) -> Json:
    code = {"type": "rich_text_preformatted", "elements": [{"type": "text", "text": text or " "}]}
    return {"type": "rich_text", "elements": [code]}


def _buttons(approval: str) -> Json:
    return {
        "type": "actions",
        "elements": [
            {
                "type": "button",
                "text": {"type": "plain_text", "text": label},
                "action_id": action,
                "value": approval,
                "style": style,
            }
            for label, action, style in (("Approve", APPROVE, "primary"), ("Deny", DENY, "danger"))
        ],
    }

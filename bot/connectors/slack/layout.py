"""Finding the words in a bot's message, which may keep them in blocks or attachments and none in `text`."""

from collections.abc import Iterator

from bot.connectors.markup.slack import entities
from bot.connectors.slack.api import Json

_ATTACHMENT_FIELDS = ("pretext", "author_name", "title", "text")
_BLOCK_FIELDS = ("title", "text", "fields", "elements", "rows")
_RUNS = {"rich_text_section", "rich_text_quote", "rich_text_preformatted"}


def all_text(message: Json) -> str:
    """Return all the words of a message.

    As mrkdwn. Where there are blocks, `text` usually repeats one of them, and is then left out.
    """
    lines = [*_lines(message.get("blocks"))]
    for attachment in message.get("attachments", ()):
        lines += _attachment_lines(attachment)
    text, body = message.get("text") or "", "\n".join(filter(None, lines))
    if _letters(body) in _letters(text):
        return text or body
    return body if _letters(text) in _letters(body) else f"{text}\n{body}"


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def _attachment_lines(attachment: Json) -> list[str]:
    lines = [attachment[key] for key in _ATTACHMENT_FIELDS if attachment.get(key)]
    if link := attachment.get("title_link"):
        lines.append(f"<{link}>")
    lines += [f"{field.get('title', '')}: {field.get('value', '')}" for field in attachment.get("fields", ())]
    lines += _lines(attachment.get("blocks"))
    return lines or [attachment.get("fallback", "")]


def _lines(node: object) -> Iterator[str]:
    match node:
        case list():
            for child in node:
                yield from _lines(child)
        case {"type": "mrkdwn", "text": str(text)}:
            yield text
        case {"type": str(kind), "elements": list(elements)} if kind in _RUNS:
            yield "".join(map(_inline, elements))
        case {"type": "actions"}:
            return
        case {"text": str(text)}:
            yield entities(text)
        case dict():
            yield from _lines([node.get(key) for key in _BLOCK_FIELDS])


def _inline(element: Json) -> str:
    match element:
        case {"type": "user", "user_id": user}:
            return f"<@{user}>"
        case {"type": "channel", "channel_id": channel}:
            return f"<#{channel}>"
        case {"type": "link", "url": url}:
            return f"<{entities(url)}|{entities(element.get('text') or url)}>"
        case {"type": "emoji", "name": name}:
            return f":{name}:"
    return entities(element.get("text", ""))

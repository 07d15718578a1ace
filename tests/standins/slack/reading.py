"""What a reader sees in a message, whom it notifies, and whether Slack would take its blocks."""

import re

_PING = re.compile(r"<[@!]([^<>|]+)")
_LINK = re.compile(r"https?://|\]\(|\b\w+\.(com|org|net|io)\b")
_TEXT_LIMITS = {"section": 3000, "header": 150, "button": 75}


def nodes(tree):
    if isinstance(tree, dict):
        yield tree
    if isinstance(tree, dict | list):
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from nodes(child)


def text(raw):
    """Blocks hide `text`, which is then only for notifications."""
    blocks = [block for block in raw.get("blocks") or () if block["type"] != "actions"]
    lines = [] if blocks else [raw.get("text", "")]
    for node in nodes([blocks, raw.get("attachments")]):
        lines += [node[key] for key in ("title", "text") if isinstance(node.get(key), str)]
    return "\n".join(filter(None, lines))


def buttons(raw):
    return {node["text"]["text"]: node for node in nodes(raw.get("blocks")) if node.get("type") == "button"}


def pings(raw):
    found = set(_PING.findall(raw.get("text", "")))
    for node in nodes(raw.get("blocks")):
        match node:
            case {"type": "mrkdwn" | "markdown", "text": words}:
                found.update(_PING.findall(words))
                if not node.get("verbatim"):
                    found.update(re.findall(r"(?<!\w)@(here|channel|everyone)\b", words))
            case {"type": "user", "user_id": who} | {"type": "broadcast", "range": who}:
                found.add(who)
    return found


def has_link(words):
    return bool(_LINK.search(words))


def are_valid(blocks):
    if len(blocks) > 50:
        return False
    for node in nodes(blocks):
        limit = _TEXT_LIMITS.get(node.get("type"))
        if limit and "text" in node and len(node["text"]["text"]) > limit:
            return False
        if node.get("text") == "" or len(node.get("value", "")) > 2000:
            return False
    return True

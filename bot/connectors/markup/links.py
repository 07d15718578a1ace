"""Which addresses become links, and how the others stay readable."""

import re
from dataclasses import replace
from urllib.parse import quote

from bot.connectors.markup.inert import without_group_mentions
from bot.connectors.markup.model import Span

# An address ends at a space, at the end of bold, or at the punctuation of scripts that use no spaces.
BARE_URL = re.compile(
    r"https?://\w(?:(?!\*\*)[^\s<>`\"\u2014\u2018-\u201f\u2026\u3000-\u303f\uff00-\uff65])*+"
)
_SAFE_URL = re.compile(r"https?://[^\s/]|mailto:\S", re.IGNORECASE)


def link(label: Span, target: str) -> list[Span]:
    """Return a link if the target is safe to open. Otherwise, as for a path, the target is spelled out."""
    if not label.text.strip():
        label = replace(label, text=target)
    if not _SAFE_URL.match(target):
        return spelled_out(label, target)
    url = without_group_mentions(quote(target, safe="%/:?#@!$&'()*+,;=[]"), at="%40")
    if label.text != target and "://" in label.text:  # One address must not pass for another.
        return [label, Span(" (", label.styles), Span(target, label.styles, url=url), Span(")", label.styles)]
    return [replace(label, url=url)]


def spelled_out(label: Span, target: str) -> list[Span]:
    """Return a label followed by its target as code, in place of a link."""
    address = Span(target, label.styles, code=True)
    if label.text == target or not target:
        return [address if target else label]
    return [label, Span(" (", label.styles), address, Span(")", label.styles)]


def trimmed(url: str) -> str:
    """Return an address without the punctuation and closing brackets of the sentence around it."""
    surplus = {")": url.count(")") - url.count("("), "]": url.count("]") - url.count("[")}
    end = len(url)
    while (last := url[end - 1]) in ".,:;!?'*_~" or surplus.get(last, 0) > 0:
        if last in surplus:
            surplus[last] -= 1
        end -= 1
    return url[:end]


def autolinked(text: str) -> list[Span]:
    """Return plain text as spans with its addresses set apart, since escaping would break them."""
    spans, done = [], 0
    for match in BARE_URL.finditer(text):
        url = trimmed(match[0])
        spans += [Span(text[done : match.start()]), *link(Span(url), url)]
        done = match.start() + len(url)
    return [*spans, Span(text[done:])]

"""Packing lines into messages.

Lines are cut before they are written, so each message gets its own marks, fences and quote signs, and no cut
can land in an escape. A message's end depends only on the text up to where it overflowed, so the earlier
messages of a growing draft stay as they are.
"""

import re
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

from wcwidth import iter_graphemes

from bot.connectors.markup.links import spelled_out
from bot.connectors.markup.model import Fence, Line, Span

_SENTENCE_END = re.compile(r"[.!?…][\"'”’)]?\s|[。！？][」』）]?")
_WORD_END = re.compile(r"(?<=\S)\s|[，、；]")


@dataclass(frozen=True)
class Splitter:
    """Packs lines into messages that fit a platform's limit."""

    limit: int
    size: Callable[[str], int]
    write: Callable[[Line], str]
    open_fence: Callable[[Fence], str]

    def split(self, lines: Iterable[Line]) -> list[str]:
        waiting, messages = deque(lines), []
        while waiting:
            if waiting[0].blank:
                waiting.popleft()
            elif message := self._message(self._take(waiting)):
                messages.append(message)
        return messages

    def _take(self, waiting: deque[Line]) -> list[Line]:
        """Remove one message's worth from the front. Once half full, it ends at a block, or else a line."""
        taken: list[Line] = []
        used, block_start = 0, 0
        while waiting:
            line, previous = waiting[0], taken[-1] if taken else None
            half_full = used >= self.limit // 2
            if half_full and line.opens_block and not _ends_in_heading(taken):
                block_start = len(taken)
            used += self.size(self._seam(previous, line))
            room = self.limit - used - self.size(self._seam(line, None))
            if len(line.text) <= room and (size := self.size(self.write(line))) <= room:
                taken.append(waiting.popleft())
                used += size
                continue
            if block_start:
                waiting.extendleft(reversed(taken[block_start:]))
                return taken[:block_start]
            if not taken or not (half_full or line.fence):
                head, waiting[0] = self._cut(line, room, forced=not taken)
                taken.append(head)
            break
        return taken

    def _cut(self, line: Line, room: int, *, forced: bool) -> tuple[Line, Line]:
        """Cut a line in two at its best boundary, which is inside a word only if forced.

        The head may be empty.
        """

        def fits(end: int) -> bool:
            return self.size(self.write(_head(line, end))) <= room

        most = bisect_right(range(1, room + 1), False, key=lambda end: not fits(end))
        for end in _boundaries(line, most, forced=forced):
            if fits(end):
                return _head(line, end), _tail(line, end)
        if not forced:
            return Line(), line
        # Only a link is left that could be in the way: it is longer than a message, so it becomes text.
        first, *rest = line.spans
        return Line(), replace(line, spans=(*_unlinked(first), *rest))

    def _message(self, lines: list[Line]) -> str:
        while lines and lines[-1].blank:
            lines.pop()
        pairs = zip([None, *lines], lines, strict=False)
        body = "".join(self._seam(previous, line) + self.write(line) for previous, line in pairs)
        return body and body + self._seam(lines[-1], None)

    def _seam(self, above: Line | None, below: Line | None) -> str:
        """Return what stands between two lines, or between a line and an edge of the message."""
        closing, opening = above and above.fence, below and below.fence
        seam = "\n" if above and below else ""
        if closing and closing is not opening:
            seam = "\n```" + seam
        if opening and opening is not closing:
            seam += self.open_fence(opening) + "\n"
        return seam


def _ends_in_heading(lines: list[Line]) -> bool:
    return bool(next(line for line in reversed(lines) if not line.blank).heading)


def _boundaries(line: Line, most: int, *, forced: bool) -> Iterator[int]:
    """Yield where a line may end within `most` characters, best first; never inside a link."""
    text = line.text[: most + 2]  # Whether a grapheme ends at `most` depends on what follows.
    window = _head(line, most + 1)
    allowed = set(range(1, most + 1)) - _inside(window, lambda span: bool(span.url))
    graphemes = allowed.intersection(accumulate(map(len, iter_graphemes(text))))
    words = graphemes.intersection(match.end() for match in _WORD_END.finditer(text))
    sentences = graphemes.intersection(match.end() for match in _SENTENCE_END.finditer(text, most // 2))
    in_code = _inside(window, lambda span: span.code)

    choices = [sentences - in_code, words - in_code, words]
    for ends in [*choices, graphemes, allowed] if forced else choices:
        yield from sorted(ends, reverse=True)


def _inside(line: Line, wanted: Callable[[Span], bool]) -> set[int]:
    offsets, start = set[int](), 0
    for span in line.spans:
        if wanted(span):
            offsets.update(range(start + 1, start + len(span.text)))
        start += len(span.text)
    return offsets


def _head(line: Line, end: int) -> Line:
    """Return the line up to a character, or up to the end of the link that holds it."""
    spans = []
    for span in line.spans:
        if end <= 0:
            break
        spans.append(span if span.url or len(span.text) <= end else replace(span, text=span.text[:end]))
        end -= len(span.text)
    return replace(line, spans=tuple(spans))


def _tail(line: Line, start: int) -> Line:
    spans = deque(line.spans)
    while spans and len(spans[0].text) <= start:
        start -= len(spans.popleft().text)
    if spans:
        spans[0] = replace(spans[0], text=spans[0].text[start:])
    return replace(line, spans=tuple(spans), marker="", indent=0)


def _unlinked(span: Span) -> list[Span]:
    return spelled_out(replace(span, url=""), span.text if "://" in span.text else span.url)

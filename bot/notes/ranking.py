"""The second pass of a search: BM25 of the whole note, plus that of its best passage of three lines."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

from bot.notes import words
from bot.notes.candidates import Candidate, Found
from bot.notes.note import one_line, shorten

PASSAGE = 3

_K1, _B = 1.2, 0.75  # The usual BM25 constants.
_HEADING_WEIGHT = 2
_SNIPPET = 400


@dataclass(frozen=True)
class Scored:
    candidate: Candidate
    score: float
    passage: list[str]
    snippet: str


def by_words(found: Found) -> list[Scored]:
    # Unlike FTS5's, this rarity never falls to nothing, which matters in a space of a few notes.
    rarity = {term: math.log(1 + (found.parts - n + 0.5) / (n + 0.5)) for term, n in found.holding.items()}
    usual_length = max(1, found.length / max(1, found.parts))
    return [_score(candidate, rarity, usual_length) for candidate in found.candidates]


def best_of_each_note(scored: Iterable[Scored]) -> list[Scored]:
    """Best first, and the newer of two equals."""
    best: dict[tuple[str, str], Scored] = {}
    for one in sorted(scored, key=lambda one: (-one.score, -one.candidate.note["written"])):
        note = one.candidate.space, one.candidate.note["path"]
        best.setdefault(note, one)
    return list(best.values())


def resembles(title: str, body: str, other: Candidate) -> bool:
    """Whether two notes share most of their titles' words, or most of all their words."""
    theirs = other.note["title"]
    return (
        _overlap(title, theirs) >= 0.75
        or _overlap(f"{title}\n{body[:4000]}", f"{theirs}\n{other.text[:4000]}") >= 0.6
    )


def _overlap(one: str, other: str) -> float:
    ours, theirs = set(words.keywords(one)), set(words.keywords(other))
    return len(ours & theirs) / math.sqrt(len(ours) * len(theirs) or 1)


def _score(candidate: Candidate, rarity: dict[str, float], usual_length: float) -> Scored:
    def bm25(matches: Iterable[str], relative_length: float) -> float:
        damping = _K1 * (1 - _B + _B * relative_length)
        return sum(rarity[term] * n * (_K1 + 1) / (n + damping) for term, n in Counter(matches).items())

    lines = [line.split() for line in candidate.terms.split("\n")]
    matches = [[term for term in line if term in rarity] for line in lines]
    heading = [term for term in candidate.heading.split() if term in rarity]
    whole = bm25(chain(heading * _HEADING_WEIGHT, *matches), sum(map(len, lines)) / usual_length)

    starts = range(max(1, len(lines) - PASSAGE + 1))
    passages = [bm25(chain(heading, *matches[at : at + PASSAGE]), 1) for at in starts]
    start = passages.index(max(passages))
    passage = candidate.text.split("\n")[start : start + PASSAGE]
    snippet = " ".join(passage)
    if len(snippet) > _SNIPPET:
        best = max(range(len(passage)), key=lambda line: bm25(matches[start + line], 1))
        snippet = " ".join(passage[best:])

    score = (whole + passages[start]) * (0.5 if candidate.note["deprecated"] else 1)
    snippet = candidate.note["summary"] if candidate.outdated else shorten(one_line(snippet), _SNIPPET)
    return Scored(candidate, score, passage, snippet)

"""Picks the hits that a turn opens with: those that match a chat message well enough to be shown unasked.

A score cannot decide that, since it means one thing among three notes and another among ten thousand. What
counts is how much of a sentence the shown passage accounts for, each word weighed by its rarity, and whether
those words could have met there by chance.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from bot.notes import words
from bot.notes.candidates import Found
from bot.notes.ranking import PASSAGE, Scored
from bot.notes.words import Forms

MOST_HITS = 3
EXCERPT = 700  # Characters.

_MOST_WORDS = 64
_CONSIDERED = 5
_NEARBY = 300  # Characters.
_LEAD_IN = 150  # The most characters before the best line, so that a shortened excerpt still has it.
_MOST_OF_IT, _NEARLY_ALL = 0.5, 0.8  # Shares of a sentence's weight.
_MOST_OF_A_TITLE = 2 / 3  # Of its words.
_RARE = 0.25  # A share of the parts.
_RUNNER_UP = 0.6  # Of the best score.
SENTENCE = re.compile(r"(?<=[.!?])\s+|(?<=[。！？\n])")
_NEXT_QUESTION = re.compile(r"\b(?:and|also)\s(?=(?:wh(?:at|en|ere|ich|o|y)|how)\b)", re.IGNORECASE)
_ASKING = re.compile(
    r"[?？]|^\W*(?:wh(?:at|en|ere|ich|o|y)|how|tell|explain|describe|show|find)\b|\babout\b", re.IGNORECASE
)
NOT_WORDS = re.compile(r"https?://\S+|(?<!\S)@\S+|(?<!\S):[\w+-]+:|[\U0001f300-\U0001faff]")

# Courtesies, and words that frame a question without saying what it is about.
_SMALL_TALK = """
hi hello hey hiya yo morning afternoon evening night bye goodbye welcome thanks thank thx ty cheers please pls
sorry ok okay yes yeah yep nope sure cool nice great good fine awesome perfect lol haha wow oh ah well done
everyone everybody folks guys team anyone anybody someone somebody something anything really actually
quick quickly question wonder know tell say ask remind remember recall explain show give help let like want
need try get go make use see look find think mean happen decide choose pick agree work sound lot much many
long often way thing kind sort date time day today tomorrow yesterday
currently exactly still already one possible
test ping stop wait continue
hallo danke bitte guten hola gracias bonjour salut merci ciao grazie olá obrigado obrigada hej tack dank
merhaba teşekkürler teşekkür ederim привет спасибо пожалуйста
"""


@dataclass(frozen=True)
class Message:
    """A chat message, as the words to search for and the sentences to account for."""

    forms: Forms
    sentences: list[frozenset[str]]
    statements: list[frozenset[str]]  # Every word of each sentence that asks nothing.

    @classmethod
    def parse(cls, text: str) -> "Message":
        text = NOT_WORDS.sub(" ", text[:4000])
        forms = dict(list(words.forms(text, or_common=False).items())[:_MOST_WORDS])
        telling = frozenset(forms) - small_talk()
        apart = SENTENCE.split(text)
        questions = [
            clause for each in apart if _ASKING.search(each) for clause in _NEXT_QUESTION.split(each)
        ]
        pieces = [(telling.intersection(words.terms(piece)), piece) for piece in [text, *apart, *questions]]
        # One word is enough only if it is asked about, or stands alone: not in "have a good Friday".
        sentences = [
            terms
            for terms, piece in pieces
            if len(terms) > 1 or (terms and (_ASKING.search(piece) or len(text.split()) == 1))
        ]
        statements = [frozenset(words.terms(each)) for each in apart if not _ASKING.search(each)]
        return cls(forms, list(dict.fromkeys(sentences)), statements)


def well_matched(message: Message, found: Found, ranked: list[Scored]) -> list[Scored]:
    """Return the few best matches that account for the message or a sentence of it, or that it restates."""
    shares = {
        term: max(found.holding[form] for form in (term, *stems)) / max(1, found.parts)
        for term, stems in message.forms.items()
    }

    good: list[int] = []
    best_for: dict[frozenset[str], Scored] = {}  # These stay, however far another outscores them.
    for rank, one in enumerate(ranked[:_CONSIDERED]):
        title, passage = (_terms_in(text, message.forms) for text in (one.candidate.heading, _passage(one)))
        if met := [it for it in message.sentences if _accounts_for(it, title, passage, shares, found.parts)]:
            good.append(rank)
            best_for = dict.fromkeys(met, one) | best_for
        elif title - small_talk() and _restates(message, one.candidate.heading):
            good.append(rank)
    # Whatever outranks the first good match has the words too, only further apart.
    chosen = [*ranked[: good[0]][: MOST_HITS - 1], *(ranked[rank] for rank in good)] if good else []
    least = _RUNNER_UP * chosen[0].score if chosen else 0
    return [one for one in chosen[:MOST_HITS] if one.score >= least or one in best_for.values()]


def excerpt(one: Scored) -> str:
    """Return a match's best passage and what follows it, which is where an answer tends to be."""
    if one.candidate.outdated:
        return " ".join(one.candidate.note["opening"].split("\n"))
    lines = one.candidate.text.split("\n")
    start = 0 if len(" ".join(lines[: one.line])) <= _LEAD_IN else one.first_shown
    while len(" ".join(lines[start : one.line])) > _LEAD_IN:
        start += 1
    return " ".join(_up_to(EXCERPT, lines[start:]))


@cache
def small_talk() -> frozenset[str]:
    return frozenset(words.terms(_SMALL_TALK))


def _accounts_for(
    sentence: frozenset[str], title: set[str], passage: set[str], shares: dict[str, float], parts: int
) -> bool:
    def weight(terms: frozenset[str]) -> float:
        # A word that no note has says as much as one that a single note has, and no more.
        return sum(math.log(1 + 1 / max(shares[term], 1 / parts)) for term in terms)

    matched = sentence & (title | passage)
    if len(sentence) == 1:
        return bool(matched) and (matched <= title or shares[min(matched)] <= max(_RARE, 1 / parts))
    if len(matched) < 2:
        return False
    covered = weight(matched) / weight(sentence)
    by_chance = parts * math.prod(shares[term] for term in matched)  # How many parts would have them all.
    return covered >= _NEARLY_ALL or (covered >= _MOST_OF_IT - 1e-9 and by_chance <= 1)


def _restates(message: Message, heading: str) -> bool:
    """Return whether a statement has most of a title's words, as one does that puts its note out of date.

    What weighs most in "We launch on Monday" is the one word that "We launch on Friday" lacks.
    """
    title = {term for term in heading.split() if not term.startswith(words.MARK)}
    return any(len(title & each) >= max(3, _MOST_OF_A_TITLE * len(title)) for each in message.statements)


def _passage(one: Scored) -> str:
    """Return the terms of a match's best passage, and of the few lines after it if those are short."""
    lines = one.candidate.terms.split("\n")[one.start :]
    return " ".join([*lines[:PASSAGE], *_up_to(_NEARBY, lines)])


def _terms_in(text: str, forms: Forms) -> set[str]:
    present = set(text.split())
    return {term for term, stems in forms.items() if not present.isdisjoint((term, *stems))}


def _up_to(size: int, lines: list[str]) -> Iterator[str]:
    for line in lines:
        if size <= 0:
            return
        yield line
        size -= len(line) + 1

"""Turns text into search terms, alike for notes and for queries, so no query has any syntax."""

import re
import threading
import unicodedata
from functools import lru_cache

import snowballstemmer  # type: ignore[import-untyped]

from bot.notes.english import BASE_FORMS, STOP_WORDS

# Scripts without spaces between words (and Korean, which glues particles on) match by pairs of characters.
_UNSPACED = (
    r"\u3005\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U000323af",  # Han
    r"\u3041-\u3096",  # Hiragana
    r"\u30a1-\u30fa\u30fc",  # Katakana
    r"\uac00-\ud7a3",  # Hangul
    r"\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3",  # Thai, Lao, Burmese, Khmer
)
_INDIC = r"\u0900-\u0963\u0966-\u0dff"  # Their vowel signs are not `\w`.
_TOKEN = re.compile(
    "({})|((?:[^\\W_{}]|[{}]){{1,80}}|[\U0001f300-\U0001faff])".format(
        "|".join(f"[{script}]+" for script in _UNSPACED), "".join(_UNSPACED), _INDIC
    )
)
_ASCII_WORD = re.compile(r"[a-z0-9]{1,80}")
_CLITIC = re.compile(r"(?<=\w)(?:['’](?:s|d|m|re|ve|ll)|n['’]t)\b")
_ACCENT = re.compile(r"[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u0652\u00ad\u200c\u200d]")
_STROKES = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_PARTICLE = re.compile(f"[{_UNSPACED[1]}]")

_stemmer = snowballstemmer.stemmer("english")  # PyStemmer, where that is installed.
_stemming = threading.Lock()


def terms(text: str) -> list[str]:
    """Return all the terms of a text that a note can be found by."""
    text = _fold(text)
    if text.isascii():
        return list(map(_stem, _ASCII_WORD.findall(text)))
    found: list[str] = []
    for run, word in _TOKEN.findall(text):
        found += [_stem(word)] if word else [*run, *_pairs(run)]
    return found


def keywords(text: str) -> list[str]:
    """Return the distinct terms that carry a text's meaning, or all of them if none does."""
    telling: list[str] = []
    common: list[str] = []
    text = _fold(text)
    tokens = [("", word) for word in _ASCII_WORD.findall(text)] if text.isascii() else _TOKEN.findall(text)
    for run, word in tokens:
        if word:
            (common if word in STOP_WORDS else telling).append(_stem(word))
        else:
            (common if _PARTICLE.fullmatch(run) else telling).extend(_pairs(run) or [run])
    return list(dict.fromkeys(telling or common))


def _fold(text: str) -> str:
    if not text.isascii():
        text = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_STROKES)
        text = unicodedata.normalize("NFC", text)
    return _CLITIC.sub("", text.lower()) if "'" in text or "’" in text else text.lower()


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    with _stemming:
        return str(_stemmer.stemWord(BASE_FORMS.get(word, word)))

"""English and Chinese text as words, and finding phrases among them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import Generic, NamedTuple, TypeVar

from msgspec import Struct

from redline.data_files import read_beside
from redline.regexes import lazy_regex

Meaning = TypeVar("Meaning")

END = "。"
"""Stands for whatever ends a sentence."""
_GAP = ".."
_MAX_GAP = 6
_FENCED = lazy_regex(r"```.*?(```|$)", re.DOTALL)
_DECORATION = lazy_regex(r"\*\*(?=\S)|(?<=\S)\*\*|\ufe0f|(?<=\])\([^()\s]*\)|\b(?:e\.g|i\.e|etc|vs)\.")
_WORD = lazy_regex(r"\.\.(?!\.)|[a-z]+(?:'[a-z]+)?\d*|\d+|--+|->|=>|(?<!\S)-(?!\S)|[^\s_-]")
_SENTENCE_END = lazy_regex(r"(?<!\.)[.!?](?=\s|$)|;")
_ARTICLES = {"a", "an", "the"}


class Place(Struct, frozen=True):
    named: str
    globs: tuple[str, ...] = ()


class Vocabulary(Struct, frozen=True):
    """What `words.toml` holds; it explains each table."""

    markers: dict[str, str]
    headings: dict[str, str]
    filler: str
    things: dict[str, str]
    places: list[Place]
    languages: dict[str, str]
    subjects: dict[str, dict[str, str]]


class Word(NamedTuple):
    text: str
    is_code: bool = False


class Found(NamedTuple, Generic[Meaning]):
    start: int
    end: int
    meaning: Meaning


@cache
def vocabulary() -> Vocabulary:
    return read_beside(__file__, Vocabulary, "words.toml")


def words_of(text: str) -> list[Word]:
    """English words without their endings, and single Chinese characters and signs."""
    text = unicodedata.normalize("NFKC", _FENCED.sub("", text)).lower().replace("’", "'")
    words: list[Word] = []
    for position, part in enumerate(text.split("`")):
        is_code = position % 2 == 1
        spaced = part if is_code else _SENTENCE_END.sub(END, _DECORATION.sub(" ", part))
        words += [Word(_stem(word), is_code) for word in _WORD.findall(spaced) if word not in _ARTICLES]
    return words


@lru_cache(maxsize=4096)
def _stem(word: str) -> str:
    stem = re.sub(r"(?<=\w{2})(ies|ied)$", "y", word.removesuffix("'s"))
    stem = re.sub(r"(?<=\w[^sui])s$|(?<=api)s$", "", stem)
    stem = re.sub(r"(?<=\w{2})(?<!not)(ing|(?<!e)ed|e)$", "", stem)
    return re.sub(r"(?<=\w)([a-z])\1$", r"\1", stem).replace("is", "iz") if len(word) > 2 else word


def split_at(words: list[Word], at: str) -> Iterator[list[Word]]:
    start = 0
    for position, word in enumerate([*words, Word(at)]):
        if word == Word(at):
            yield words[start:position]
            start = position + 1


def alternatives(listed: str) -> list[str]:
    """The phrases of `a | b | ~thing`. Raises KeyError for a thing that the vocabulary lacks."""
    phrases = []
    for phrase in filter(None, map(str.strip, re.split(r"\s\|\s|\n", listed))):
        if thing := re.search(r"~([a-z]+)", phrase):
            for name in alternatives(vocabulary().things[thing[1]]):
                phrases += alternatives(phrase.replace(thing[0], f" {name} ", 1))
        else:
            phrases.append(phrase)
    return phrases


class Phrases(Generic[Meaning]):
    """Many phrases, each with what it means, to be looked for in one pass."""

    def __init__(self, listed: Iterable[tuple[str, Meaning]]) -> None:
        self._by_first: dict[str, list[tuple[list[Word], Meaning]]] = {}
        for phrases, meaning in listed:
            for words in map(words_of, alternatives(phrases)):
                self._by_first.setdefault(words[0].text, []).append((words, meaning))

    def find(self, words: list[Word]) -> Iterator[Found[Meaning]]:
        for start, word in enumerate(words):
            for phrase, meaning in self._by_first.get(word.text, ()):
                if end := _end_of(phrase, words, start):
                    yield Found(start, end, meaning)

    def longest(self, words: list[Word]) -> Iterator[Found[Meaning]]:
        """From left to right, without overlaps."""
        reached = 0
        for found in sorted(self.find(words), key=lambda found: (found.start, -found.end)):
            if found.start >= reached:
                reached = found.end
                yield found


def _end_of(phrase: list[Word], words: list[Word], at: int) -> int | None:
    for position, wanted in enumerate(phrase):
        if wanted.text == _GAP:
            for start in range(at, min(at + _MAX_GAP + 1, len(words))):
                if end := _end_of(phrase[position + 1 :], words, start):
                    return end
                if words[start].text in (",", END):
                    break
            return None
        if at == len(words) or words[at].text != wanted.text or (wanted.is_code and not words[at].is_code):
            return None
        at += 1
    return at

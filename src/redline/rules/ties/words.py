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
_MAX_GAP = 5
_NUMBER = "§"
"""In a phrase, any number."""
_NUMERALS = {
    numeral: value
    for value, names in enumerate(
        ["two 二 两", "three 三", "four 四", "five 五", "six 六", "seven 七", "eight 八", "nine 九", "ten"], 2
    )
    for numeral in names.split()
} | {"fifteen": 15, "twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "eighty": 80}
_DIGITS = "一二三四五六七八九"
_CHINESE_NUMBER = lazy_regex(
    rf"(?=[{_DIGITS}]百|[{_DIGITS}]?十)(?:([{_DIGITS}])百零?)?(?:([{_DIGITS}]?)(十))?([{_DIGITS}])?(?=[行个列字])"
)
_COMPOUND_NUMBER = lazy_regex(
    r"\b(twenty|thirty|forty|fifty|sixty|eighty)-(two|three|four|five|six|seven|eight|nine)\b"
)
_CHINESE = lazy_regex(r"[一-鿿]")
_FENCED = lazy_regex(r"```.*?(```|$)", re.DOTALL)
_DECORATION = lazy_regex(
    r"\*\*(?=\S)|(?<=\S)\*\*|\ufe0f|(?<=\])\([^()\s]*\)|\b(?:[Ee]\.g|i\.e|etc|vs)\.|^\d+(?:\.\d+)+ "
)
_WORD = lazy_regex(
    r"\.\.(?!\.)|[A-Za-z]+(?:'[A-Za-z]+)?\d*|\d+|[=!]==?|--+|->|=>|(?<!\S)-(?!\S)|[^\s_\"“”「」-]"
)
_SENTENCE_END = lazy_regex(r"(?<!\.)[.!?](?=\s|$)|;|(?<=[一-鿿])[!?](?=[一-鿿])")
_LONE_ANY = lazy_regex(
    r"(?:(?<=using )|(?<=use )|(?<=no )|(?<=never )|(?<=void )|(?<=cast to )|(?<=plicit ))"
    r"any(?=[.,;](?!.*`)|$)|(?<![\w`])['\"“]any['\"”](?!`)",
    re.I,
)
_HUMP = lazy_regex(r"(?<=[a-z])[A-Z]")
_COMPARISONS = {"==", "===", "!=", "!=="}
_ARTICLES = {"a", "an", "the"}


class Place(Struct, frozen=True):
    named: str
    globs: tuple[str, ...] = ()


class Vocabulary(Struct, frozen=True):
    """What the TOML files beside this one hold; they explain each table."""

    markers: dict[str, str]
    headings: dict[str, str]
    filler: str
    compounds: str
    light: str
    library_names: str
    tone: dict[str, str]
    verbs: dict[str, str]
    sections: dict[str, str]
    limits: dict[str, str]
    scopes: dict[str, str]
    roles: dict[str, str]
    things: dict[str, str]
    places: list[Place]
    languages: dict[str, str]
    subjects: dict[str, dict[str, str]]


class Word(NamedTuple):
    text: str
    is_code: bool = False
    is_name: bool = False
    """Written like a name from code, though without backticks."""
    endings: tuple[str, ...] = ()
    """The phrases that stand for it: `OrderMapper` is "SomeMapper"."""

    @property
    def number(self) -> int | None:
        return _number(self.text)


class Found(NamedTuple, Generic[Meaning]):
    start: int
    end: int
    meaning: Meaning


@cache
def vocabulary() -> Vocabulary:
    names = ("words", "stance", "context", "topic", "narrowing", "subjects")
    return read_beside(__file__, Vocabulary, *(f"{name}.toml" for name in names))


def words_of(text: str) -> list[Word]:
    """English words without their endings, and single Chinese characters and signs."""
    text = unicodedata.normalize("NFKC", _FENCED.sub("", text) if "```" in text else text).replace("’", "'")
    text = _LONE_ANY.sub("`any`", text) if "any" in text.lower() else text
    is_chinese = _CHINESE.search(text) is not None
    if "十" in text or "百" in text:
        text = _CHINESE_NUMBER.sub(_in_digits, text.replace("两百", "二百"))
    if "ty-" in text:
        text = _COMPOUND_NUMBER.sub(lambda found: str(sum(map(_NUMERALS.__getitem__, found.groups()))), text)
    words: list[Word] = []
    previous = ""
    for position, part in enumerate(text.split("`")):
        is_code = position % 2 == 1
        spaced = part if is_code else _SENTENCE_END.sub(END, _DECORATION.sub(" ", part))
        for word in _WORD.findall(spaced):
            if read := _word(word, is_code, is_chinese, previous.islower()):
                words.append(read)
            previous = word
    return words


@lru_cache(maxsize=16384)
def _word(word: str, is_code: bool, is_among_chinese: bool, follows_lower_case: bool) -> Word | None:
    if word.lower() in _ARTICLES:
        return None
    # "Throw Exception" and "抛出 exception" name a class; "Handle Exceptions" does not.
    is_capitalised = word[0].isupper() and follows_lower_case and not word.endswith(("s", "ANY", "Any"))
    is_name = word.isascii() and word.isalpha() and (is_among_chinese or is_capitalised)
    return Word(_stem(word.lower()), is_code, is_name or word in _COMPARISONS, _endings(word))


def _in_digits(number: re.Match[str]) -> str:
    hundreds, tens, ones = (_DIGITS.index(each) + 1 if each else 0 for each in number.group(1, 2, 4))
    return str(100 * hundreds + 10 * (tens or bool(number[3])) + ones)


def length_of(words: Iterable[Word]) -> float:
    """In words, where two Chinese characters make one."""
    return sum(1 if word.text.isascii() else 0.5 for word in words if word.text.isalnum())


@lru_cache(maxsize=4096)
def _endings(word: str) -> tuple[str, ...]:
    humps = [hump.start() for hump in _HUMP.finditer(word)]
    if not humps or word.lower() in alternatives(vocabulary().library_names.lower()):
        return ()
    return tuple(_stem(f"some{word[at:].lower()}") for at in humps[-2:])


@lru_cache(maxsize=4096)
def _number(text: str) -> int | None:
    return int(text) if re.fullmatch("[0-9]{1,5}", text) else _numerals().get(text)


@cache
def _numerals() -> dict[str, int]:
    return {_stem(numeral): value for numeral, value in _NUMERALS.items()}


@lru_cache(maxsize=4096)
def _stem(word: str) -> str:
    if not word.isascii():
        return word
    if re.fullmatch("[^aeiouy]+e?s?", word):
        # An acronym, such as XXE or NPEs.
        return word.removesuffix("s") if len(word) > 3 else word
    stem = re.sub(r"(?<=\w{2})(?<!cook)(ies|ied)$", "y", word.removesuffix("'s"))
    stem = re.sub(r"(?<=\w[^sui])(?<!alia)s$|(?<=api)s$", "", stem)
    stem = re.sub(r"(?<=\w{2})(?<!not)(ing|(?<!e)ed|e)$", "", stem)
    return re.sub(r"(?<=\w)([a-z])\1$", r"\1", stem).replace("is", "iz") if len(word) > 2 else word


def split_at(words: list[Word], at: str) -> Iterator[list[Word]]:
    start = 0
    for position, word in enumerate([*words, Word(at)]):
        if word == Word(at):
            yield words[start:position]
            start = position + 1


@cache
def alternatives(listed: str) -> list[str]:
    """The phrases of `a | b | ~thing`. Raises KeyError for a thing that the vocabulary lacks."""
    phrases = []
    for phrase in filter(None, map(str.strip, listed.replace(" | ", "\n").split("\n"))):
        if "~" in phrase and (thing := re.search(r"~([a-z]+)", phrase)):
            for name in alternatives(vocabulary().things[thing[1]]):
                named = phrase.replace(thing[0], f" {name} ", 1).strip()
                phrases += alternatives(named) if "~" in named else [named]
        else:
            phrases.append(phrase)
    return phrases


class Phrases(Generic[Meaning]):
    """Many phrases, each with what it means, to be looked for in one pass."""

    def __init__(self, listed: Iterable[tuple[str, Meaning]]) -> None:
        self._by_first: dict[str, dict[str, list[tuple[list[Word], Meaning]]]] = {}
        """By their first word, and then by their last, which rules out most of them at once."""
        for phrases, meaning in listed:
            for words in _compiled(phrases):
                by_last = self._by_first.setdefault(words[0].text, {})
                by_last.setdefault(words[-1].text, []).append((words, meaning))

    def find(self, words: list[Word]) -> Iterator[Found[Meaning]]:
        names = [_names_of(word) for word in words]
        present = {name for each in names for name in each}
        for start, firsts in enumerate(names):
            for by_last in filter(None, map(self._by_first.get, firsts)):
                for last in filter(present.__contains__, by_last):
                    for phrase, meaning in by_last[last]:
                        if end := _end_of(phrase, words, start):
                            yield Found(start, end, meaning)

    def whole(self, words: list[Word]) -> list[Found[Meaning]]:
        """Without those that cut through a longer word, as 类 does in 类型."""
        inside = {at for each in _compounds().longest(words) for at in range(each.start + 1, each.end)}
        return [found for found in self.find(words) if inside.isdisjoint((found.start, found.end))]

    def longest(self, words: list[Word]) -> Iterator[Found[Meaning]]:
        """From left to right, without overlaps."""
        reached = 0
        for found in sorted(self.find(words), key=lambda found: (found.start, -found.end)):
            if found.start >= reached:
                reached = found.end
                yield found


@lru_cache(maxsize=4096)
def _names_of(word: Word) -> tuple[str, ...]:
    """The words of a phrase that match it."""
    return (word.text, *word.endings) if word.number is None else (word.text, _NUMBER)


@cache
def _compiled(phrases: str) -> list[list[Word]]:
    return [_phrase(phrase) for phrase in alternatives(phrases)]


@cache
def _phrase(text: str) -> list[Word]:
    """Many rules share a phrase."""
    return words_of(text)


@cache
def _compounds() -> Phrases[None]:
    return Phrases([(vocabulary().compounds, None)])


def light_words(words: list[Word]) -> set[int]:
    """The positions of those that do not change what a demand is about."""
    return {at for each in _light().whole(words) for at in range(each.start, each.end)}


@cache
def _light() -> Phrases[None]:
    return Phrases([(vocabulary().light, None)])


def _end_of(phrase: list[Word], words: list[Word], at: int) -> int | None:
    for position, wanted in enumerate(phrase):
        if wanted.text == _GAP:
            for start in range(at, len(words)):
                if end := _end_of(phrase[position + 1 :], words, start):
                    return end
                if words[start].text in (",", END) or length_of(words[at : start + 1]) > _MAX_GAP:
                    break
            return None
        if position and at < len(words) and words[at].text in {"的", "了"} - {wanted.text}:
            at += 1
        if at == len(words) or not _is_same(wanted, words[at]):
            return None
        at += 1
    return at


def _is_same(wanted: Word, word: Word) -> bool:
    if wanted.text == _NUMBER:
        return word.number is not None
    if word.text != wanted.text:
        return wanted.text in word.endings
    return not wanted.is_code or word.is_code or word.is_name

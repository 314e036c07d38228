"""Which built-in rules check what a clause demands."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from redline.regexes import lazy_regex
from redline.rules.rule import Clause, Rule, Tie
from redline.rules.scope import extensions_in, may_apply, named_languages
from redline.rules.ties.stance import Sentence, Stance, sentences_of
from redline.rules.ties.words import Found, Phrases, Place, Word, vocabulary, words_of
from redline.syntax.languages import SCRIPT_LANGUAGES

_FULLY = " (fully)"
_UNLESS = -1
_MINOR = 5
_CONJUNCTIONS = {"and", "&", "/", ",", "|", "、", "和", "与", "及"}
_MAX_TERSE_WORDS = 20
_GLOSSARY_ENTRY = lazy_regex(r"`[^`]+` [-–—] ")
_UNCHECKED = "other"
_CHOICES = (Word("or"), Word("或"), Word("者"))
_DEMANDING: dict[str, set[Stance]] = {
    "forbids": {"forbidden"},
    "requires": {"required", "stated"},
    "prevents": {"forbidden", "required", "stated", "subject"},
}
# A link alone, or code that was pasted without a fence.
_NO_SENTENCE = lazy_regex(r"\A\[[^][]*\]\([^()]*\)\Z|(?:\w\)? \{|\);)$", re.MULTILINE)


class _Entry(Struct, frozen=True):
    """One line of a rule's `wording`."""

    rule: str
    kind: str
    things: tuple[str, ...]
    is_whole: bool


class _Thing(NamedTuple):
    entry: _Entry
    position: int


class _Reading(Struct):
    """What one clause says about one rule."""

    is_demanded: bool = False
    is_excepted: bool = False
    is_permitted: bool = False
    globs: tuple[str, ...] = ()
    explained: set[tuple[int, int]] = set()
    """The words, by sentence and position, whose demand the rule checks in full."""


class Wordings:
    """How teams word the demands of the built-in rules."""

    def __init__(self, rules: Iterable[Rule], opt_in: Collection[str]) -> None:
        """`opt_in` has the ids of the rules that are a matter of taste, where a team may have another."""
        self._opt_in = opt_in
        self._rules = {rule.id: rule for rule in rules if rule.wording}
        things = []
        for rule in self._rules.values():
            for kind, lines in rule.wording.items():
                for line in lines:
                    parts = tuple(line.removesuffix(_FULLY).split(" + "))
                    entry = _Entry(rule.id, kind, parts, line.endswith(_FULLY))
                    for position, part in enumerate(parts):
                        things.append((part, _Thing(entry, _UNLESS if kind == "unless" else position)))
        self._things = Phrases(things)

    def tied(self, rule: Rule) -> Rule:
        """The prose rule, with the ties of each clause."""
        spoken_of = _families_in(" ".join([rule.description, *rule.globs, rule.prose.replace("```", "")]))
        sentences = [sentences_of(clause.text, clause.heading.split(" > ")) for clause in rule.clauses]
        readings = [self._read(*pair) for pair in zip(rule.clauses, sentences, strict=True)]
        permitted = {
            (clause.heading, name)
            for clause, said in zip(rule.clauses, readings, strict=True)
            for name, reading in said.items()
            if reading.is_permitted
        }
        clauses = []
        for position, (clause, said) in enumerate(zip(rule.clauses, readings, strict=True)):
            nearest = next(filter(None, map(_families_in, reversed(clause.heading.split(" > ")))), None)
            families = (nearest or spoken_of) | _families_in(clause.text)
            is_qualified = _is_exception_to(clause, rule.clauses[position + 1 :], sentences[position + 1 :])
            ties = [
                Tie(name, each.globs, each.is_excepted or is_qualified or (clause.heading, name) in permitted)
                for name, each in said.items()
                if each.is_demanded and self._is_for(name, families) and _share_files(self._rules[name], rule)
            ]
            explained = {word for tie in ties if not tie.has_exception for word in said[tie.rule].explained}
            # A check for scripts leaves "no `var`" unchecked in Java, and one for Java leaves out Kotlin.
            about = (_families_in(clause.text) or families) | (families & {_UNCHECKED})
            checked = {family for tie in ties for family in self._families_of(tie.rule)}
            is_covered = bool(explained and about and about <= checked)
            is_covered = is_covered and _is_all_of(clause, sentences[position], explained)
            clauses.append(replace(clause, ties=tuple(ties), is_covered=is_covered))
        return replace(rule, clauses=tuple(clauses))

    def _families_of(self, name: str) -> set[str]:
        return set(map(_family, named_languages(self._rules[name]))) & vocabulary().languages.keys()

    def _is_for(self, name: str, families: set[str]) -> bool:
        own = self._families_of(name)
        return not own or not families or not own.isdisjoint(families)

    def _read(self, clause: Clause, sentences: list[Sentence]) -> dict[str, _Reading]:
        if _NO_SENTENCE.search(clause.text.partition("```")[0]):
            return {}
        above = words_of(" , ".join(clause.heading.split(" > ")[-2:]))
        in_headings = {found.meaning for found in self._things.find(above)}
        readings: dict[str, _Reading] = defaultdict(_Reading)
        for number, sentence in enumerate(sentences):
            named: dict[_Entry, list[Found[_Thing]]] = defaultdict(list)
            for mention in self._things.find(sentence.words):
                named[mention.meaning.entry].append(mention)
            things = in_headings | {each.meaning for found in named.values() for each in found}
            elsewhere = {thing.entry.rule for thing in things if thing.position == _UNLESS}
            for entry, found in named.items():
                if entry.rule in elsewhere or not _names_all(entry, found, in_headings, sentence):
                    continue
                own = [each for other in named if other.rule == entry.rule for each in named[other]]
                reading, stances = readings[entry.rule], _stances(entry, found, sentence)
                reading.is_permitted |= "permitted" in stances
                if entry.rule in self._opt_in and _is_one_choice(found, own, sentence):
                    continue
                if stances.isdisjoint(_DEMANDING[entry.kind]) or _only_describes(clause, sentence, stances):
                    continue
                places = _places_in(sentence, own)
                if not any(thing.entry.rule == entry.rule for thing in in_headings):
                    places = places or _places_of(clause.heading.rpartition(" > ")[2])
                reading.is_demanded = True
                reading.is_excepted |= any(each.has_exception for each in sentences[number : number + 2])
                reading.is_excepted |= not all(place.globs for place in places)
                reading.globs += tuple(glob for place in places for glob in place.globs)
                if entry.is_whole and not places:
                    reading.explained |= {
                        (number, at) for each in found for at in range(each.start, each.end)
                    }
        return readings


def _share_files(builtin: Rule, rule: Rule) -> bool:
    extensions = extensions_in(builtin.globs) | {name for name in builtin.languages if name == "java"}
    return (
        any(may_apply(rule, each) for each in extensions)
        or any(may_apply(builtin, each) for each in extensions_in(rule.globs))
        or not (extensions or extensions_in(rule.globs))
    )


def _stances(entry: _Entry, found: list[Found[_Thing]], sentence: Sentence) -> set[Stance]:
    """What the sentence says about the entry's first thing."""
    first = {sentence.stances[each.start] for each in found if each.meaning.position == 0}
    others = {sentence.stances[each.start] for each in found if each.meaning.position > 0}
    if entry.kind == "forbids" and "subject" in first and "forbidden" in others:
        # "Entities are never returned".
        return {*first, "forbidden"}
    return first


def _only_describes(clause: Clause, sentence: Sentence, stances: set[Stance]) -> bool:
    """ "Constants: UPPER_CASE" is a demand. A long sentence that demands nothing, or a glossary, is none."""
    is_unmarked = stances == {"stated"} and {"required", "forbidden"}.isdisjoint(sentence.stances)
    prose = [word for word in sentence.words if word.text.isalpha() and not word.is_code]
    length = sum(1 if word.text.isascii() else 0.5 for word in prose)
    return is_unmarked and (length > _MAX_TERSE_WORDS or _GLOSSARY_ENTRY.match(clause.text) is not None)


def _names_all(
    entry: _Entry, found: list[Found[_Thing]], in_headings: set[_Thing], sentence: Sentence
) -> bool:
    """What stands after the end of a prohibition is no part of it."""
    first = [each.start for each in found if each.meaning.position == 0]
    forbidden = [at for at in first if entry.kind == "forbids" and sentence.stances[at] == "forbidden"]
    named = in_headings | {
        each.meaning
        for each in found
        if not forbidden or each.start <= forbidden[-1] or sentence.stances[each.start] == "forbidden"
    }
    return all(_Thing(entry, at) in named for at in range(len(entry.things)))


def _is_one_choice(found: list[Found[_Thing]], own: list[Found[_Thing]], sentence: Sentence) -> bool:
    """Whether the first thing stands in "X or Y", where the rule does not ask for Y as well."""
    choices = [at for at, word in enumerate(sentence.words) if word in _CHOICES]
    first = [
        each for each in found if each.meaning.position == 0 and sentence.stances[each.start] != "forbidden"
    ]
    others = [at + 1 for at in choices if any(each.end == at for each in first)]
    others += [at - 1 for at in choices if any(each.start == at + 1 for each in first)]
    asked = [each for each in own if each.meaning.entry.kind == "requires" and each.meaning.position == 0]
    return any(not any(each.start - 1 <= at <= each.end for each in asked) for at in others)


def _places_in(sentence: Sentence, own: list[Found[_Thing]]) -> list[Place]:
    """The places that the sentence limits its demand to, beyond those that the rule is about."""
    return [
        place.meaning
        for place in _places().longest(sentence.words)
        if sentence.stances[place.start] != "reason"
        and not any(each.start < place.end and place.start < each.end for each in own)
    ]


def _places_of(heading: str) -> list[Place]:
    """The place that a heading such as "Controllers" is about. One that lists several subjects names none."""
    words = words_of(f"in {heading}")
    if any(word.text in _CONJUNCTIONS for word in words):
        return []
    return [place.meaning for place in _places().longest(words)]


def _is_exception_to(clause: Clause, later: Sequence[Clause], sentences: list[list[Sentence]]) -> bool:
    """Whether the next clause is an exception that stands below this one, or opens with its marker."""
    if not later or not sentences[0] or not later[0].heading.startswith(clause.heading):
        return False
    first = sentences[0][0]
    is_below = later[0].heading.endswith(clause.text.strip("*_:： "))
    opens = [word.text for word in first.words if word.text.isalnum()][:1] in (
        ["exception"],
        ["except"],
        ["例"],
    )
    is_label = opens and ":" in [word.text for word in first.words[:5]]
    return (first.has_exception and (is_below or opens)) or is_label


def _is_all_of(clause: Clause, sentences: list[Sentence], explained: set[tuple[int, int]]) -> bool:
    """An example may show more than the words say, so a clause with one is never covered."""
    return "```" not in clause.text and all(
        is_plain or stance == "reason" or (number, at) in explained
        for number, sentence in enumerate(sentences)
        for at, (is_plain, stance) in enumerate(zip(sentence.is_plain, sentence.stances, strict=True))
    )


@cache
def _places() -> Phrases[Place]:
    return Phrases((place.named, place) for place in vocabulary().places)


@cache
def _languages() -> Phrases[str]:
    return Phrases((phrases, family) for family, phrases in vocabulary().languages.items())


def _families_in(text: str) -> set[str]:
    """A file about Vue that mentions its Java server once is not about Java."""
    mentions = Counter(found.meaning for found in _languages().find(words_of(text)))
    main = {family for family, count in mentions.items() if count * _MINOR > max(mentions.values())}
    return main | (mentions.keys() & {_UNCHECKED})


def _family(language: str) -> str:
    return "script" if language in SCRIPT_LANGUAGES or language == "vue" else language

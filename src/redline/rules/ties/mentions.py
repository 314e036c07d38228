"""What a sentence says about the things that a rule's wording names."""

from itertools import accumulate
from typing import NamedTuple

from msgspec import Struct

from redline.rules.ties.context import is_aside
from redline.rules.ties.stance import Sentence, Stance
from redline.rules.ties.topic import MAX_UNEXPLAINED, is_modifier, is_only_topic, unexplained
from redline.rules.ties.words import Found, Word, length_of, words_of

NEAR = 10
"""In words."""
_USING = {word.text for word in words_of("use 用")}
_REMOVE = words_of("remove")[0].text
_PRONOUNS = {word.text for word in words_of("it them they these both 它 其 者 此 该")}
_PLACING = {word.text for word in words_of("in on 在")}
_CHOICES = (Word("or"), Word("或"), Word("者"))
DEMANDING: dict[str, set[Stance]] = {
    "forbids": {"forbidden", "asked"},
    "requires": {"required", "stated", "asked"},
    "prevents": {"forbidden", "required", "stated", "subject", "asked"},
}


class Entry(Struct, frozen=True):
    """One line of a rule's `wording`."""

    rule: str
    kind: str
    things: tuple[str, ...]
    is_whole: bool
    is_loose: bool
    """Its words are so common that they count only in a sure demand that says little else."""


class Thing(NamedTuple):
    entry: Entry
    position: int


Mentions = list[Found[Thing]]


def span_of(mention: Found[Thing]) -> range:
    return range(mention.start, mention.end)


def spans_of(mentions: Mentions) -> set[int]:
    return {at for each in mentions for at in span_of(each)}


def _allows(mentions: Mentions, rule: str) -> bool:
    """Whether they name an exception that the rule makes too."""
    return any(each.meaning.entry.kind == "allows" and each.meaning.entry.rule == rule for each in mentions)


def has_no_subject(sentence: Sentence) -> bool:
    return sentence.words[0].text in _PRONOUNS or sentence.stances[0] == "forbidden"


def is_about_other(found: Mentions, own: Mentions, sentence: Sentence) -> bool:
    """Whether a phrase of `unless` stands here, and not in another demand of the same sentence."""
    named = spans_of(found)
    for phrase in (sentence.phrase_at(each.start) for each in own if each.meaning.entry.kind == "unless"):
        later = sentence.phrase_at(max(phrase.start, *named))
        # "Use A, never B" is one demand.
        is_remedy = sentence.is_plain[later.start] and any(sentence.words[at].text in _USING for at in phrase)
        if is_remedy or not named.isdisjoint(phrase) or not sentence.is_own_demand(phrase):
            return True
    return False


def is_only_named(entry: Entry, found: Mentions, own: Mentions, sentence: Sentence) -> bool:
    """Whether the sentence demands something else of the entry's first thing."""
    named = spans_of([each for each in own if each.meaning.entry.kind in DEMANDING])
    return all(
        is_modifier(thing, named, sentence)
        or (entry.kind == "requires" and is_only_topic(thing, named, sentence))
        or (entry.kind != "forbids" and is_aside(thing.start, sentence))
        or (entry.is_loose and _unexplained(thing.start, named, sentence) > MAX_UNEXPLAINED)
        for thing in (span_of(each) for each in found if not each.meaning.position)
    )


def _unexplained(at: int, named: set[int], sentence: Sentence) -> float:
    """How many words of prose in this phrase are none of the rule's."""
    words = (sentence.words[each] for each in unexplained(sentence.phrase_at(at), named, sentence))
    return length_of(word for word in words if not (word.is_code or word.is_name))


def joins(entry: Entry, found: Mentions, joint: int, sentence: Sentence) -> bool:
    """Whether a heading and the clause after `joint` name it together, and the clause is about no more."""
    if not min(each.start for each in found) < joint < max(each.end for each in found):
        return False
    if entry.kind != "requires" or any(each.end > joint for each in found if not each.meaning.position):
        return True
    rest = unexplained(range(joint, len(sentence.words)), spans_of(found), sentence)
    return length_of(sentence.words[at] for at in rest) <= MAX_UNEXPLAINED


def excepts(mentions: Mentions, rule: str, sentence: Sentence) -> bool:
    """Whether the sentence makes an exception that the rule does not make."""
    if not sentence.has_exception:
        return False
    return not _allows([each for each in mentions if each.end > sentence.exception_start], rule)


def is_opposed(mention: Found[Thing], sentence: Sentence) -> bool:
    """Whether the sentence asks for the very thing that the rule reports, or removes what it requires."""
    entry = mention.meaning.entry
    before = sentence.words[mention.start - 1].text if mention.start else ""
    if entry.kind == "requires" and not mention.meaning.position and before == _REMOVE:
        return sentence.stances[mention.start] != "forbidden"
    is_reported = entry.kind == "forbids" and entry.is_whole and len(entry.things) == 1
    return is_reported and sentence.stances[mention.start] == "required" and before in _USING


def stances_of(entry: Entry, found: Mentions, sentence: Sentence) -> set[Stance]:
    """What the sentence says about the entry's first thing. In "三元不要嵌套" its end decides."""
    first = {
        sentence.stances[each.end - 1 if sentence.stances[each.start] == "subject" else each.start]
        for each in found
        if each.meaning.position == 0
    }
    start = min((each.start for each in found if each.meaning.position == 0), default=0)
    others = {
        sentence.stances[each.end - 1]
        for each in found
        if each.meaning.position > 0 and not _changes_subject(sentence, start, each.start)
    }
    if entry.kind == "forbids" and first & {"subject", "stated"} and "forbidden" in others:
        # "Entities are never returned".
        return {*first, "forbidden"}
    if entry.kind == "forbids" and any(_is_ruled_out(each, sentence) for each in found if each.start > start):
        return {*first, "forbidden"} if first & {"stated", "required"} else first
    return first


def _is_ruled_out(place: Found[Thing], sentence: Sentence) -> bool:
    """Whether its phrase says no more than "not in controllers", and so goes on from the one before."""
    rest = [at for at in sentence.phrase_at(place.start) if at not in span_of(place)]
    return (
        sentence.stances[place.start] == "forbidden"
        and sentence.words[place.start - 1].text in _PLACING
        and all(sentence.is_plain[at] for at in rest)
    )


def _changes_subject(sentence: Sentence, start: int, end: int) -> bool:
    """Whether a comma lies between, and the phrase after it does not point back."""
    phrase = sentence.phrase_at(end)
    if not start < phrase.start < end or sentence.words[phrase.start - 1].text != ",":
        return False
    return _PRONOUNS.isdisjoint(sentence.words[at].text for at in phrase)


def names_all(entry: Entry, found: Mentions, lent: set[Thing], sentence: Sentence) -> bool:
    """The things stand near each other, and what follows the end of a prohibition is no part of it."""
    missing = {at for at in range(1, len(entry.things)) if Thing(entry, at) not in lent}
    if not missing <= {each.meaning.position for each in found}:
        return False
    if entry.is_loose and len({each.meaning.position for each in found}) < len(entry.things) - 1:
        return False
    stances = sentence.stances
    before = [0, *accumulate(length_of([word]) for word in sentence.words)]
    if before[-1] > 2 * NEAR:
        # A long sentence says for itself what it is about.
        missing = set(range(1, len(entry.things)))

    def belongs_to(first: Found[Thing], other: Found[Thing]) -> bool:
        distance = max(before[other.start] - before[first.end], before[first.start] - before[other.end])
        if distance > NEAR and not (before[other.start] <= 1 and sentence.keeps_subject(first.start)):
            return False
        is_forbidden = entry.kind == "forbids" and stances[first.start] == "forbidden"
        if is_forbidden and other.start > first.start and stances[other.start] != "forbidden":
            return False
        return entry.kind == "requires" or not sentence.are_apart(first.start, other.start)

    return any(
        all(any(each.meaning.position == at and belongs_to(first, each) for each in found) for at in missing)
        for first in found
        if first.meaning.position == 0
    )


def is_one_choice(found: Mentions, own: Mentions, sentence: Sentence) -> bool:
    """Whether the first thing stands in "X or Y", where the rule does not ask for Y as well."""
    choices = [at for at, word in enumerate(sentence.words) if word in _CHOICES]
    first = [
        each for each in found if each.meaning.position == 0 and sentence.stances[each.start] != "forbidden"
    ]
    others = [at + 1 for at in choices if any(each.end == at for each in first)]
    others += [at - 1 for at in choices if any(each.start == at + 1 for each in first)]
    asked = [
        each
        for each in own
        if each.meaning.entry.kind in ("requires", "allows") and not each.meaning.position
    ]
    return any(not any(each.start - 2 <= at <= each.end for each in asked) for at in others)

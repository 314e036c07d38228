"""What narrows a demand, so that a rule would report more than the clause forbids."""

from msgspec import Struct

from redline.rules.ties import context
from redline.rules.ties.mentions import DEMANDING, Mentions, span_of, spans_of
from redline.rules.ties.stance import Sentence
from redline.rules.ties.topic import unexplained
from redline.rules.ties.words import length_of

_MAX_SCOPE = 4
"""In words."""


class Reading(Struct):
    """What one clause says about one rule."""

    is_demanded: bool = False
    is_excepted: bool = False
    is_permitted: bool = False
    is_for_new_code: bool = False
    limit: int | None = None
    globs: tuple[str, ...] = ()
    explained: set[tuple[int, int]] = set()
    """The words, by sentence and position, whose demand the rule checks in full."""


def read_limits(reading: Reading, found: Mentions, own: Mentions, sentence: Sentence) -> None:
    """Notes the demand's number, and words such as "complex" or "when" that no check can judge."""
    first = next(each for each in found if each.meaning.position == 0)
    phrase = sentence.phrase_at(first.start)
    named = spans_of(own)
    for limit in context.phrases_of("limits").longest(sentence.words):
        its_phrase = sentence.phrase_at(limit.start)
        if limit.meaning == "new":
            reading.is_for_new_code |= limit.start not in named
        elif limit.meaning == "some":
            # In "routes and large components", the routes are not limited.
            is_second = (
                limit.start > first.end and sentence.words[limit.start - 1].text in context.CONJUNCTIONS
            )
            reading.is_excepted |= limit.start in phrase and limit.start not in named and not is_second
        elif limit.meaning == "when" and phrase.start - 1 <= its_phrase.stop and limit.start < phrase.stop:
            condition = set(
                range(limit.start, its_phrase.stop) if limit.end < its_phrase.stop else its_phrase
            )
            reading.is_excepted |= named.isdisjoint(condition)
    if "~number" in first.meaning.entry.things[0]:
        words = (sentence.words[at] for each in found if each.meaning.position == 0 for at in span_of(each))
        reading.limit = max(reading.limit or 0, *(word.number or 0 for word in words))


def read_places(reading: Reading, own: Mentions, sentence: Sentence, heading: str) -> None:
    """Notes the places that the demand is limited to, beyond those that the rule is about."""
    named = {at for each in own if each.meaning.entry.kind in DEMANDING for at in span_of(each)}
    places = [
        place.meaning
        for place in context.places_in(sentence.words)
        if sentence.stances[place.start] != "reason"
        and named.isdisjoint(range(place.start, place.end))
        and not sentence.has_exception
    ]
    places = places or context.places_of(heading)
    reading.is_excepted |= not all(place.globs for place in places)
    reading.globs += tuple(glob for place in places for glob in place.globs)


def has_narrower_scope(found: Mentions, own: Mentions, sentence: Sentence) -> bool:
    """Whether a ban holds only "in scheduled jobs" or "工具类中": a part of the code that no glob names."""
    first = next(each for each in found if each.meaning.position == 0)
    phrase = sentence.phrase_at(first.start)
    signs = list(context.phrases_of("scopes").longest(sentence.words))
    signs = [each for each in signs if each.start in phrase and not sentence.words[each.start].is_code]
    known = spans_of(own)
    known.update(at for each in context.places_in(sentence.words) for at in range(each.start, each.end))
    wide = {at for each in signs if each.meaning in ("wide", "opens") for at in range(each.start, each.end)}
    for sign in signs:
        if sign.meaning == "before" and sentence.stances[sign.start] == "forbidden":
            stops = (each.start for each in signs if each.meaning in ("before", "ends"))
            scope = range(sign.end, min((at for at in stops if at >= sign.end), default=phrase.stop))
        elif sign.meaning == "after" and sign.end <= first.start:
            starts = (each.end for each in signs if each.meaning == "opens" and each.end <= sign.start)
            scope = range(max(starts, default=phrase.start), sign.start)
        else:
            continue
        is_short = length_of(sentence.words[at] for at in scope) <= _MAX_SCOPE
        if is_short and known.isdisjoint(scope) and unexplained(scope, wide, sentence):
            return True
    return False

"""Whether a sentence asks for a thing, or only has it for its topic."""

from collections.abc import Collection

from redline.rules.ties.context import phrases_of
from redline.rules.ties.stance import Sentence, has_modal
from redline.rules.ties.words import Found, length_of, light_words, words_of

MAX_UNEXPLAINED = 1.5
"""In words. With more, a phrase is about something else."""
_USE = words_of("use")[0].text
_MAX_DISTANCE = 1
"""In words, between a preposition or a verb and its object."""


def is_modifier(thing: range, named: Collection[int], sentence: Sentence) -> bool:
    """Whether it only qualifies the next noun, as in "transaction tests" and "axios 拦截器"."""
    following = phrases_of("roles").longest(sentence.words)
    return any(
        each.meaning == "head" and each.start == thing.stop and each.start not in named for each in following
    )


def _is_circumstance(thing: range, roles: list[Found[str]], sentence: Sentence) -> bool:
    """ "使用 X 时 ..." and "X 里 ..." say when and where something else is demanded."""
    phrase = sentence.phrase_at(thing.start)
    if has_modal(sentence.words[phrase.start : thing.start]):
        return False
    opens = all(sentence.is_plain[phrase.start : thing.start]) and sentence.stances[thing.start] != "required"
    return any(
        (each.meaning == "time" and each.start >= thing.stop)
        or (each.meaning == "place" and each.start == thing.stop and opens and each.end < phrase.stop)
        for each in roles
    )


def _says_more(span: range, named: Collection[int], sentence: Sentence) -> bool:
    return length_of(sentence.words[at] for at in unexplained(span, named, sentence)) >= MAX_UNEXPLAINED


def unexplained(span: range, named: Collection[int], sentence: Sentence) -> list[int]:
    """The words here that mean something, and are none of the rule's."""
    known = {*named, *light_words(sentence.words)}
    rest = (at for at in span if at not in known and not sentence.is_plain[at])
    return [at for at in rest if sentence.stances[at] != "reason"]


def _is_worked_on(thing: range, roles: list[Found[str]], named: Collection[int], sentence: Sentence) -> bool:
    """Whether a command takes the thing for granted: "Mock X", "Keep X short" or "Use Y in X"."""
    start = sentence.phrase_at(thing.start).start
    between = [each.meaning for each in roles if start < each.start < thing.start]
    after = {each.meaning for each in roles if each.start >= thing.stop}
    verb = next((each.meaning for each in roles if each.start == start < thing.start), None)
    if verb in ("handles", "head"):
        return not between and thing.start - start <= _MAX_DISTANCE + 1
    if verb == "keeps":
        return not between and "quality" in after
    is_inside = any(each.meaning == "inside" and each.end == thing.start for each in roles)
    return (
        is_inside
        and sentence.words[start].text == _USE
        and _says_more(range(start, thing.start), named, sentence)
    )


def is_only_topic(thing: range, named: Collection[int], sentence: Sentence) -> bool:
    """`thing` has the positions of its words, and `named` those of all that the rule's wording names."""
    phrase = sentence.phrase_at(thing.start)
    while thing.stop < phrase.stop and sentence.words[thing.stop].is_code and sentence.is_plain[thing.stop]:
        # The sign that closes `<script setup>`.
        thing = range(thing.start, thing.stop + 1)
    before, after = range(phrase.start, thing.start), range(thing.stop, phrase.stop)
    roles = [each for each in phrases_of("roles").longest(sentence.words) if each.start in phrase]
    roles = [each for each in roles if not sentence.words[each.start].is_code and each.start not in named]
    governing = {
        each.meaning
        for each in roles
        if each.end <= thing.start and length_of(sentence.words[each.end : thing.start]) <= _MAX_DISTANCE
    }
    is_applied = any(each.meaning == "applies" and each.start in before for each in roles)
    if ("edits" in governing and not is_applied) or _is_worked_on(thing, roles, named, sentence):
        return True
    conditions = [each.start for each in roles if each.meaning == "condition" and each.start in before[1:]]
    if any(not sentence.words[at].is_name for at in conditions):
        # "Add a test when you change X".
        return True
    following = next((each.meaning for each in roles if each.start == thing.stop), None)
    negation = next((at for at in phrase if sentence.stances[at] == "forbidden"), None)
    if following == "part" or (following == "of" and negation in after):
        # "使用 X 的类不要 ...".
        return True
    is_continued = any(at in named and sentence.words[at].text.isalnum() for at in after)
    if following == "of" and not is_applied and not is_continued and _says_more(after, named, sentence):
        # "X 的提示语写中文".
        return True
    if "inside" in governing and sentence.words[thing.start].is_code and _says_more(before, named, sentence):
        # "Declare macros first in `X`".
        return True
    if not is_continued and _is_circumstance(thing, roles, sentence):
        return True
    if is_applied or is_continued or sentence.stances[thing.start] != "stated":
        return False
    if any(each.meaning == "inside" and each.start == phrase.start for each in roles) and governing:
        # "In X, put imports first".
        return phrase.stop < len(sentence.words)
    if any(each.meaning == "applies" and each.start in after for each in roles):
        return False
    # "X must carry a trace id", and "X maps errors to codes".
    predicate = [at for at in after if sentence.stances[at] == "required"]
    if not predicate and following not in ("preposition", "inside"):
        is_name = len(thing) == 1 or sentence.words[thing.start].is_code
        if is_name and all(sentence.is_plain[at] for at in before):
            predicate = [at for at in after if not (sentence.words[at].is_code or sentence.words[at].is_name)]
            predicate = [at for at in predicate if sentence.words[at].text.isascii()]
    return length_of(sentence.words[at] for at in predicate if not sentence.is_plain[at]) > 1

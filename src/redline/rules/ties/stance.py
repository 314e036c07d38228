"""Whether a sentence forbids, requires or permits each thing that it names."""

from functools import cache, lru_cache
from typing import Literal

from msgspec import Struct

from redline.regexes import lazy_regex
from redline.rules.ties.words import END, Found, Phrases, Word, length_of, split_at, vocabulary, words_of

Stance = Literal["forbidden", "required", "stated", "permitted", "optional", "subject", "reason", "asked"]
"""A word is "stated" where nothing marks it, the "subject" before a negation, as in "A never calls B", and
"asked" in a checklist's question."""

_BREAKS = {",", ":", "(", ")", "—", "–", "-", "--", "|", "→", "->", "=>", "【", "】", "[", "]"}
_UNDER_HEADING: dict[str, Stance] = {"forbids": "forbidden", "permits": "permitted", "asks": "asked"}
_REMARK = lazy_regex(r"\s*[(（][^()（）]*[)）]$")
_NO_STANCE = {"neutral", "reason", "verb", "to", "replaces", "with", "occurs"}
_DEMANDS = {"forbids", "requires", "prefers", "verb"}
_MODALS = {"forbids", "forbids_subject", "excludes", "requires", "prefers", "contrast", "asks"}
_ARROWS = {"→", "->", "=>"}


class Sentence(Struct):
    words: list[Word]
    stances: list[Stance]
    """One for each word."""
    is_plain: list[bool]
    """For each word, whether it is a marker, filler or a sign, and so demands nothing of its own."""
    has_exception: bool = False
    exception_start: int = 0
    """Where the phrase with the first exception begins."""

    def phrase_at(self, at: int) -> range:
        """The words between the commas, or the like, on both sides of this one."""
        breaks = [place for place, word in enumerate(self.words) if _is_break(word)]
        start = max((place + 1 for place in breaks if place < at), default=0)
        return range(start, min((place for place in breaks if place > at), default=len(self.words)))

    def is_own_demand(self, phrase: range) -> bool:
        """Whether it stands between commas, and has a marker of its own."""
        sides = [self.words[at].text for at in (phrase.start - 1, phrase.stop) if 0 <= at < len(self.words)]
        return set(sides) == {","} and not _DEMANDS.isdisjoint(self._markers_in(phrase))

    def _markers_in(self, phrase: range) -> set[str]:
        return {each.meaning for each in _markers().longest(self.words[phrase.start : phrase.stop])}

    def are_apart(self, one: int, other: int) -> bool:
        """Whether the two words belong to two demands, as in "never commit A, and never send B"."""
        first, last = sorted((one, other))
        if self.stances[first] != "forbidden" or all(word.text != "," for word in self.words[first:last]):
            return False
        later = self.phrase_at(last)
        has_subject = not self.is_plain[later.start] and self.stances[later.start] != "forbidden"
        return (
            (has_subject or self.stances[last] == "forbidden")
            and self.is_own_demand(later)
            and "forbids" in self._markers_in(self.phrase_at(first))
        )

    def keeps_subject(self, at: int) -> bool:
        """Whether the sentence's first words are still its subject here, as in "A does B, and never C"."""
        return self.stances[at] == "forbidden" and all(
            self.stances[each] != "subject" or self.is_plain[each]
            for each in range(self.phrase_at(0).stop, at)
        )


def sentences_of(text: str, headings: list[str]) -> list[Sentence]:
    """`headings` ends with the nearest, which for a table's row is its header."""
    words = words_of(text)
    if text.startswith("|") and headings and headings[-1].startswith("|"):
        return [_row(words, headings[-1], _stance_under(*headings[:-1]))]
    return [_sentence(part, _stance_under(*headings)) for part in split_at(words, END) if part]


def takes_a_stance(words: list[Word]) -> bool:
    return any(each.meaning not in _NO_STANCE for each in _markers().longest(words))


def has_modal(words: list[Word]) -> bool:
    """Whether a word such as "must" or "禁止" is among them. A verb alone may be a statement's."""
    markers = (each for each in _markers().longest(words) if not words[each.start].is_code)
    return any(each.meaning in _MODALS for each in markers)


def neutral_words(words: list[Word]) -> set[int]:
    """The positions of the words that only look like markers."""
    neutral = (each for each in _markers().longest(words) if each.meaning == "neutral")
    return {at for each in neutral for at in range(each.start, each.end)}


def _is_break(word: Word) -> bool:
    return not word.is_code and word.text in _BREAKS


@cache
def _markers() -> Phrases[str]:
    return Phrases((phrases, kind) for kind, phrases in vocabulary().markers.items())


@cache
def _heading_markers() -> Phrases[str]:
    return Phrases((phrases, kind) for kind, phrases in vocabulary().headings.items())


@cache
def _filler() -> Phrases[str]:
    return Phrases([(vocabulary().filler, "filler")])


@lru_cache(maxsize=256)
def _stance_under(*headings: str) -> Stance:
    """A heading such as "Never" or "禁止事项" speaks for its list; "No magic numbers" does not."""
    # "禁止事项（必须遵守）" forbids its own list, but not the remedies in the sections below it.
    plain = [_REMARK.sub("", each) for each in headings[-1:]]
    nearest = [each for each in plain if _heading_kinds(each) - {"noun"}] or headings[-1:]
    for heading in reversed([*headings[-3:-1], *nearest]):
        words = [word for word in words_of(heading) if word.text[0].isalpha() or word.text in "❌🚫👎✅👍"]
        found = list(_heading_markers().longest(words))
        kinds = {each.meaning for each in found} - {"noun", "faults", "remedies"}
        unexplained = len(words) - sum(each.end - each.start for each in found)
        is_bare = unexplained <= (1 if heading.isascii() else 4)
        if len(kinds) > 1:
            break
        if kinds and (is_bare or found[-1].end == len(words)):
            return _UNDER_HEADING.get(kinds.pop(), "stated")
    return "stated"


@lru_cache(maxsize=256)
def _heading_kinds(title: str) -> set[str]:
    return {each.meaning for each in _heading_markers().longest(words_of(title))}


def _row(words: list[Word], header: str, default: Stance) -> Sentence:
    row = Sentence([], [], [])
    titles = header.split("|")
    # A column of "problems" forbids only beside one of "fixes".
    has_remedies = any("remedies" in _heading_kinds(title) for title in titles)
    for column, cell in enumerate(split_at(words, "|")):
        title = titles[column] if column < len(titles) else ""
        own = _stance_under(title)
        is_explained = any(each.meaning == "reason" for each in _markers().find(words_of(title)))
        if has_remedies and own == "stated":
            kinds = _heading_kinds(title)
            own = "required" if "remedies" in kinds else "forbidden" if "faults" in kinds else own
        stance: Stance = "reason" if is_explained else default if own == "stated" and column == 1 else own
        for words_in_cell in split_at(cell, END):
            part = _sentence([*words_in_cell, Word(":")], stance)
            row.words += part.words
            row.stances += part.stances
            row.is_plain += part.is_plain
            row.has_exception |= part.has_exception
    return row


def _sentence(words: list[Word], default: Stance) -> Sentence:
    markers = [each for each in _markers().longest(words) if not words[each.start].is_code]
    markers = [each for each in markers if each.meaning != "neutral"]
    is_plain = [not (word.text.isalnum() or word.is_name) for word in words]
    for each in (*markers, *(each for each in _filler().longest(words) if not words[each.start].is_code)):
        is_plain[each.start : each.end] = [True] * (each.end - each.start)
    sentence = Sentence(words, [default] * len(words), is_plain)
    # "Must not" and "应避免" are one negation.
    negations = {each.start for each in markers if each.meaning.startswith("forbids")}
    markers = [each for each in markers if each.meaning != "requires" or each.end not in negations]
    if exception := next((each for each in markers if each.meaning == "exception"), None):
        sentence.has_exception = True
        sentence.exception_start = sentence.phrase_at(exception.start).start

    carried, start, previous = default, 0, 0
    outside_brackets: list[Stance] = []
    for end, word in enumerate([*words, Word(",")]):
        if not _is_break(word):
            continue
        if start < end:
            is_after_negation = any(previous <= at < start for at in negations) and previous < start
            # "Never X, and log Y" has two demands, and "Never X, Y, and Z" one. Chinese lists have 、.
            chinese = [each for each in words[start:end] if not each.text.isascii()]
            is_statement = words[start - 1].text == "," and length_of(chinese) > 2
            if (words[start].text == "and" and is_after_negation) or is_statement:
                carried = default if carried in ("forbidden", "permitted") else carried
            inside = [each for each in markers if start <= each.start < end]
            carried = _read_phrase(sentence, range(start, end), inside, carried, previous)
            previous = start
        if word.text == "(":
            outside_brackets.append(carried)
        elif word.text == ")" and outside_brackets and not all(is_plain[:end]):
            carried = outside_brackets.pop()
        elif word.text in _ARROWS and carried == "forbidden":
            carried = "stated"
        start = end + 1
    return sentence


def _follows(marker: Found[str], markers: list[Found[str]], *kinds: str) -> bool:
    return any(each.start == marker.end and each.meaning in kinds for each in markers)


def _read_phrase(
    sentence: Sentence, span: range, markers: list[Found[str]], carried: Stance, previous: int
) -> Stance:
    """Marks the words between two commas or the like, and returns the next phrase's stance."""

    words = sentence.words

    def mark(start: int, end: int, stance: Stance) -> None:
        sentence.stances[start:end] = [stance] * (end - start)

    def says_nothing(start: int, end: int) -> bool:
        return all(sentence.is_plain[start:end]) and not any(word.is_code for word in words[start:end])

    # In "Never: use X" and "❌ Use X", the verb belongs to what is forbidden.
    is_negated = carried == "forbidden" and says_nothing(0, span.start)
    stance, is_opened, is_replacing = carried, False, False
    mark(span.start, span.stop, stance)
    for marker in markers:
        kind, is_last = marker.meaning, says_nothing(marker.end, span.stop)
        if stance == "asked" and kind in ("verb", "lacks") and marker.start > span.start:
            continue
        earlier = {each.meaning for each in markers if each.end < marker.start}
        if kind == "to" and "prefers" in earlier:
            kind = "contrast"
        elif kind == "with" and is_replacing:
            kind = "turns"
        elif kind == "replaces":
            is_replacing = not is_negated and any(
                each.meaning == "with" and each.start > marker.end for each in markers
            )
            kind = "forbids" if is_replacing else kind
        elif kind == "prefers":
            kind = "requires"
        elif kind in ("lacks", "misses") and not is_negated and stance not in ("reason", "permitted"):
            # "Omit X" and "没有 X" forbid it, and "missing X" names a fault.
            kind = "forbids" if kind == "lacks" else "requires"
        if kind == "forbids" and is_last and _follows(marker, markers, "lacks", "misses"):
            # "花括号不能省略".
            mark(span.start, marker.start, "stated")
            mark(marker.start, span.stop, "required")
            return "required"
        if kind == "forbids" and _follows(marker, markers, "occurs") and not is_opened:
            # "X must not appear in new code".
            rest = [word.text for word in words[marker.end + 1 : span.stop]]
            kind = "forbids_subject" if rest[:1] == ["in"] else kind
        if (words[span.start].text, words[marker.start].text) == ("no", "may"):
            # "No method may exceed 80 lines" permits nothing.
            continue
        if kind in ("permits", "condition"):
            is_about_previous = says_nothing(span.start, span.stop)
            stance = "permitted" if kind == "permits" else "optional"
            mark(previous if is_about_previous else span.start, span.stop, stance)
            return stance
        if kind in ("forbids", "forbids_subject", "excludes"):
            if (is_last or kind == "forbids_subject") and "without" in earlier and stance == "forbidden":
                # "X without Y is forbidden" requires Y.
                turned = sentence.stances[span.start : marker.start]
                sentence.stances[span.start : marker.start] = [
                    "required" if each == "forbidden" else "forbidden" for each in turned
                ]
            elif kind == "excludes" or ((is_last or kind == "forbids_subject") and not is_opened):
                # "X is not allowed", and "X: never use it".
                is_after_demand = (
                    sentence.stances[previous] == "required" and words[span.start - 1].text == ","
                )
                is_about_previous = says_nothing(span.start, marker.start) and not is_after_demand
                mark(previous if is_about_previous else span.start, span.stop, "forbidden")
            elif not is_opened and not is_negated:
                mark(span.start, marker.start, "subject")
            stance, is_negated = "forbidden", True
            mark(marker.start, marker.end, stance)
        elif kind == "turns" or (kind in ("requires", "verb") and not is_negated):
            if not is_opened and stance != "reason":
                mark(span.start, marker.start, "forbidden" if kind == "turns" and is_negated else "stated")
            stance, is_negated = "required", False
            mark(marker.start, marker.end, stance)
        elif stance not in ("reason", "permitted") and kind in ("contrast", "without", "lacks", "misses"):
            stance, is_negated = "required" if is_negated else "forbidden", True
        elif kind == "reason":
            stance, is_negated = "reason", True
        elif kind == "asks" and not is_negated:
            stance = "asked"
            mark(span.start, marker.end, stance)
        else:
            continue
        is_opened = is_opened or kind != "verb" or marker.start == span.start
        mark(marker.end, span.stop, stance)
        if (
            kind in ("lacks", "misses")
            and stance == "required"
            and Word("的") in sentence.words[marker.end : span.stop]
        ):
            # In "禁止没有 WHERE 的更新", the update is forbidden again.
            stance = "forbidden"
            mark(sentence.words.index(Word("的"), marker.end), span.stop, stance)
    is_prefixed = (
        bool(markers) and markers[0].meaning in ("contrast", "without") and markers[0].start == span.start
    )
    return "stated" if is_prefixed else stance

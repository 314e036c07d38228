"""Which built-in rules check what a clause demands."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from msgspec.structs import replace

from redline.regexes import lazy_regex
from redline.rules.rule import Clause, Rule, Tie
from redline.rules.scope import extensions_in, may_apply
from redline.rules.ties import context
from redline.rules.ties.mentions import (
    DEMANDING,
    NEAR,
    Entry,
    Mentions,
    Thing,
    excepts,
    has_no_subject,
    is_about_other,
    is_one_choice,
    is_only_named,
    is_opposed,
    joins,
    names_all,
    span_of,
    stances_of,
)
from redline.rules.ties.narrowing import Reading, has_narrower_scope, read_limits, read_places
from redline.rules.ties.stance import Sentence, has_modal, sentences_of
from redline.rules.ties.words import Phrases, length_of, words_of

_ABOUT_THROWING = lazy_regex(r"catch|throw|handl|exception|error", re.IGNORECASE)
_MAX_LABEL = 4
_MAX_LEAD_IN = 8
_MAX_EXAMPLE = 40
"""All in words. A longer example shows much that it is not about."""
_FULLY = " (fully)"
_LOOSELY = " (loosely)"
# A link alone, code that was pasted without a fence, or a regular expression.
_NO_SENTENCE = lazy_regex(r"\A\[[^][]*\]\([^()]*\)\Z|(?:\w\)? \{|\);)$|\(\?[:i]", re.MULTILINE)


class Wordings:
    """How teams word the demands of the built-in rules."""

    def __init__(self, rules: Iterable[Rule], opt_in: Collection[str]) -> None:
        """`opt_in` has the ids of the rules that are a matter of taste, where a team may have another."""
        self._opt_in = opt_in
        self._rules = {rule.id: rule for rule in rules if rule.wording}
        things = []
        for rule in self._rules.values():
            spares_tests = any(glob.startswith("!") and "test" in glob for glob in rule.globs)
            for kind, lines in (*rule.wording.items(), ("allows", ("~test",) if spares_tests else ())):
                for line in lines:
                    parts = tuple(line.removesuffix(_FULLY).removesuffix(_LOOSELY).split(" + "))
                    entry = Entry(rule.id, kind, parts, line.endswith(_FULLY), line.endswith(_LOOSELY))
                    things += [(part, Thing(entry, position)) for position, part in enumerate(parts)]
        self._things = Phrases(things)
        self._lent_by = lru_cache(maxsize=256)(self._named_in_heading)

    def tied(self, rule: Rule) -> Rule:
        """The prose rule, with the ties of each clause."""
        sentences = [sentences_of(clause.text, clause.heading.split(" > ")) for clause in rule.clauses]
        sections = context.sections_of(rule.clauses, sentences)
        readings = []
        for position, (clause, section) in enumerate(zip(rule.clauses, sections, strict=True)):
            is_prose = not _NO_SENTENCE.search(clause.text.partition("```")[0])
            said = self._read(clause, section, sentences[position]) if is_prose else {}
            previous = rule.clauses[position - 1] if position else None
            said = said or self._read_around(clause, section, previous, is_prose)
            readings.append(
                said or self._read_example(clause, rule.clauses[max(position - 1, 0) : position + 2])
            )
        permitted = {
            (clause.heading, name)
            for clause, said in zip(rule.clauses, readings, strict=True)
            for name, reading in said.items()
            if reading.is_permitted
        }
        clauses = []
        for position, around in enumerate(context.families_of_clauses(rule)):
            clause, said = rule.clauses[position], readings[position]
            # In a text on React, "TypeScript" does not mean Vue.
            named = context.families_in(clause.text) - ({"vue"} if "script" in around else set())
            following = slice(position + 1, position + 2)
            is_qualified = _is_exception_to(clause, rule.clauses[following], sentences[following])
            ties = [
                Tie(
                    name,
                    each.globs,
                    each.is_excepted or is_qualified or (clause.heading, name) in permitted,
                    each.limit,
                    each.is_for_new_code,
                )
                for name, each in said.items()
                if each.is_demanded and _is_for(self._rules[name], around | named, rule)
            ]
            explained = {word for tie in ties if not tie.has_exception for word in said[tie.rule].explained}
            # A check for scripts leaves "no `var`" unchecked in Java, and one for Java leaves out Kotlin.
            about = (named or around) | (around & {context.UNCHECKED})
            checked = {family for tie in ties for family in context.families_of(self._rules[tie.rule])}
            checked |= {"vue", "script"} if checked & {"vue", "script"} else set()
            is_covered = bool(explained and about and about <= checked)
            is_covered = is_covered and _is_all_of(clause, sentences[position], explained)
            clauses.append(replace(clause, ties=tuple(ties), is_covered=is_covered))
        return replace(rule, clauses=tuple(clauses))

    def _named_in_heading(self, heading: str) -> set[Thing]:
        """What a heading names for its clauses. Below "Errors and logging", a ban may be about either."""
        words = words_of(heading)
        things = {each.meaning for each in self._things.whole(words)}
        if context.lists_subjects(heading):
            things = {each for each in things if each.entry.kind in ("requires", "prevents")}
        return things if length_of(words) <= NEAR else set()

    def _read_around(
        self, clause: Clause, section: str | None, previous: Clause | None, is_prose: bool
    ) -> dict[str, Reading]:
        """What the clause says only together with its heading or its example."""
        *above, heading = clause.heading.split(" > ")
        label = words_of(f"{heading}:")
        said = {}
        most = (
            _MAX_LEAD_IN
            if has_modal(label) and length_of(words_of(clause.text)) <= _MAX_LABEL
            else _MAX_LABEL
        )
        if is_prose and length_of(label) <= most and not clause.text.startswith("|"):
            # "Props" and "must have a type".
            joined = sentences_of(f"{heading}: {clause.text}", above)[:1]
            said = self._read(clause, section, joined, joint=len(label), reads_loosely=False)
        around = context.sentences_around(clause, previous)
        said = said or self._read(clause, section, around, reads_loosely=False)
        return {name: replace(each, explained=set()) for name, each in said.items()}

    def _read_example(self, clause: Clause, beside: Sequence[Clause]) -> dict[str, Reading]:
        """The one rule whose subject the bad code has, and the good code in it or beside it lacks."""
        bad, good = context.example_of(clause)
        if not 0 < length_of(bad) <= _MAX_EXAMPLE:
            return {}
        good = good or [word for each in beside for word in context.example_of(each)[1]]
        in_bad, in_good = (
            {
                entry.rule
                for entry in (each.meaning.entry for each in self._things.find(words))
                if entry.kind == "forbids" and len(entry.things) == 1 and not entry.is_loose
            }
            for words in (bad, good)
        )
        names = in_bad - in_good
        return {names.pop(): Reading(is_demanded=True)} if good and len(names) == 1 else {}

    def _read(
        self,
        clause: Clause,
        section: str | None,
        sentences: list[Sentence],
        joint: int = 0,
        reads_loosely: bool = True,
    ) -> dict[str, Reading]:
        """With `joint`, only what is named on both sides of that word counts."""
        if not sentences:
            return {}
        headings = clause.heading.split(" > ")[-3:]
        lent = {thing for heading in headings for thing in self._lent_by(heading) if not thing.entry.is_loose}
        lent |= self._lent_by(headings[-1])
        mentions = [self._things.whole(sentence.words) for sentence in sentences]
        # "Logging: use placeholders; leave passwords out".
        label = context.label_of(sentences[0])
        lent |= {each.meaning for each in mentions[0] if each.end <= label and each.meaning.position}
        readings: dict[str, Reading] = defaultdict(Reading)
        for number, sentence in enumerate(sentences):
            named: dict[Entry, Mentions] = defaultdict(list)
            for mention in mentions[number]:
                named[mention.meaning.entry].append(mention)
            elsewhere = {thing.entry.rule for thing in lent if thing.entry.kind == "unless"}
            is_explained = not reads_loosely
            for entry, found in sorted(named.items(), key=lambda each: each[0].is_loose):
                name = entry.rule
                if entry.kind not in DEMANDING or name in elsewhere:
                    continue
                if joint and not joins(entry, found, joint, sentence):
                    continue
                if not names_all(entry, found, lent, sentence):
                    continue
                if entry.is_loose and (is_explained or not context.surely_demands(section, sentence)):
                    continue
                own = [
                    each
                    for each in mentions[number]
                    if each.meaning.entry.rule == name and (entry.is_loose or not each.meaning.entry.is_loose)
                ]
                if is_about_other(found, own, sentence):
                    continue
                stances = stances_of(entry, found, sentence)
                reading = readings[name]
                reading.is_permitted |= "permitted" in stances and all(
                    each.meaning.entry.kind in DEMANDING and not entry.is_loose for each in own
                )
                if (
                    stances.isdisjoint(DEMANDING[entry.kind])
                    or context.only_describes(clause, section, sentence, len(entry.things) == 1)
                    or (name in self._opt_in and is_one_choice(found, own, sentence))
                    or is_only_named(entry, found, own, sentence)
                ):
                    continue
                reading.is_demanded = True
                is_explained |= not entry.is_loose
                reading.is_excepted |= any(is_opposed(each, sentence) for each in own)
                for each, there in list(zip(sentences, mentions, strict=True))[number : number + 2]:
                    # An exception late in the next sentence belongs to that sentence's own demand.
                    if each is sentence or each.exception_start <= context.label_of(each):
                        reading.is_excepted |= excepts(there, name, each)
                if name in self._opt_in:
                    read_limits(reading, found, own, sentence)
                    reading.is_excepted |= entry.kind != "requires" and has_narrower_scope(
                        found, own, sentence
                    )
                topics = (thing.entry for thing in lent if entry.is_loose or not thing.entry.is_loose)
                is_topic = any(each.rule == name and each.kind in DEMANDING for each in topics)
                read_places(reading, own, sentence, "" if is_topic else headings[-1])
                if entry.is_whole and not reading.globs:
                    reading.explained |= {(number, at) for each in found for at in span_of(each)}
            lent |= {each.meaning for each in mentions[number] if each.meaning.entry.kind == "requires"}
            if sentences[number + 1 :] and has_no_subject(sentences[number + 1]):
                # "Controllers stay thin; they never call mappers".
                lent |= {
                    each.meaning for each in mentions[number] if not each.start and each.meaning.position
                }
        return readings


def _is_for(builtin: Rule, families: set[str], rule: Rule) -> bool:
    own = context.families_of(builtin)
    if own and families - {context.UNCHECKED} and own.isdisjoint(families):
        return False
    extensions = extensions_in(builtin.globs) | {name for name in builtin.languages if name == "java"}
    return not (own and families == {context.UNCHECKED}) and (
        any(may_apply(rule, each) for each in extensions)
        or any(may_apply(builtin, each) for each in extensions_in(rule.globs))
        or not (extensions or extensions_in(rule.globs))
    )


def _is_exception_to(clause: Clause, later: Sequence[Clause], sentences: list[list[Sentence]]) -> bool:
    """Whether the next clause is an exception that stands below this one, or opens with its marker."""
    if (
        not later
        or later[0].text.startswith("|")
        or not sentences[0]
        or not later[0].heading.startswith(clause.heading)
    ):
        return False
    first = sentences[0][0]
    is_below = later[0].heading.endswith(clause.text.strip("*_:： "))
    opens = [word.text for word in first.words if word.text.isalnum()][:1] in (
        ["exception"],
        ["except"],
        ["例"],
    )
    is_label = opens and ":" in [word.text for word in first.words[:5]]
    is_label = is_label and not _ABOUT_THROWING.search(later[0].text.partition(":")[2])
    return (first.has_exception and (is_below or opens)) or is_label


def _is_all_of(clause: Clause, sentences: list[Sentence], explained: set[tuple[int, int]]) -> bool:
    """An example may show more than the words say, so a clause with one is never covered."""
    return "```" not in clause.text and all(
        is_plain or stance == "reason" or (number, at) in explained
        for number, sentence in enumerate(sentences)
        for at, (is_plain, stance) in enumerate(zip(sentence.is_plain, sentence.stances, strict=True))
    )

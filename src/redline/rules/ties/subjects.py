"""Telling the clauses that are not about code, which no review could judge."""

import re
from functools import cache

from msgspec.structs import replace

from redline.regexes import lazy_regex
from redline.rules.rule import Clause, Rule
from redline.rules.ties.stance import takes_a_stance
from redline.rules.ties.words import END, Phrases, Word, split_at, vocabulary, words_of
from redline.rules.wording import is_demand

_ENTRY_OF_A_LIST = lazy_regex(r"\|.*|[*`]*[\w./@*-]*/[\w./*-]*[*`]*\s*[-–—:：].*", re.DOTALL)


def without_other_subjects(rule: Rule) -> Rule:
    """In doubt a clause stays: a lost demand costs more than a few tokens."""
    clauses = [replace(clause, set_aside_as=_subject_of(clause)) for clause in rule.clauses]
    return replace(
        rule,
        clauses=tuple(clause for clause in clauses if not clause.set_aside_as),
        set_aside=(*rule.set_aside, *(clause for clause in clauses if clause.set_aside_as)),
    )


def _subject_of(clause: Clause) -> str:
    if clause.ties or "```" in clause.text:
        return ""
    words = words_of(clause.text)
    headings = clause.heading.split(" > ")
    if _ENTRY_OF_A_LIST.fullmatch(clause.text) and _is_inventory(clause.text, headings):
        return "inventory"
    sentences = [
        sentence for sentence in split_at(words, END) if any(word.text.isalnum() for word in sentence)
    ]
    subjects = [_subject_of_sentence(sentence, headings[-1]) for sentence in sentences]
    return subjects[0] if subjects and all(subjects) else ""


def _subject_of_sentence(words: list[Word], heading: str) -> str:
    named = [found.meaning for found in _phrases("sentences").longest(words)]
    if "persona" in named[:1] and not is_demand(" ".join(word.text for word in words)):
        return "assistant"
    named = named or [found.meaning for found in _phrases("headings").longest(words_of(heading))]
    named = [subject for subject in named if subject not in ("persona", "inventory")]
    return named[0] if named and "code" not in named else ""


def _is_inventory(text: str, headings: list[str]) -> bool:
    """A row or an item that says what a module, a directory or a tool is."""
    is_row = text.startswith("|")
    about = {found.meaning for found in _phrases("headings").longest(words_of(" , ".join(headings[-2:])))}
    return "inventory" in about and not (
        (is_row and "code" in about) or is_demand(text) or takes_a_stance(words_of(text))
    )


@cache
def _phrases(table: str) -> Phrases[str]:
    return Phrases((phrases, subject) for subject, phrases in vocabulary().subjects[table].items())

"""Running the rules that have a `match`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import msgspec

from redline.findings import Hit
from redline.rules.rule import Rule
from redline.rules.validation import named_languages
from redline.syntax.languages import language_of
from redline.syntax.patterns import PROGRAMMING_LANGUAGES, SEARCHABLE_LANGUAGES, Code, Edit, Match, Pattern
from redline.syntax.vue import split_vue


def find_matches(rules: Sequence[Rule], path: str, text: str) -> dict[str, list[Hit]]:
    """The hits in one file, by rule id. Raises AnalysisError if the file cannot be searched."""
    hits = {}
    for rule, matches in search(rules, path, text):
        by_line: dict[int, list[Match]] = defaultdict(list)
        for match in matches:
            by_line[match.line].append(match)
        hits[rule.id] = [_hit(rule, path, text, on_line) for on_line in by_line.values()]
    return hits


def search(rules: Sequence[Rule], path: str, text: str) -> Iterator[tuple[Rule, list[Match]]]:
    """Each rule that matches in this file, with its matches."""
    own = _code(path, text)
    for rule in rules:
        if rule.match is None or not can_search(rule, path):
            continue
        code = own or Code(text, rule.languages[0])
        if matches := _pattern(msgspec.json.encode(rule.match)).search(code):
            yield rule, matches


def can_search(rule: Rule, path: str) -> bool:
    """Whether the rule's pattern is run on such a file."""
    language = language_of(path)
    if language is None:
        return bool(rule.languages)
    return language in PROGRAMMING_LANGUAGES or language == "vue" or language in named_languages(rule)


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """`text` with edits that are in order and do not overlap."""
    parts = []
    position = 0
    for edit in edits:
        parts += [text[position : edit.start], edit.text]
        position = edit.end
    return "".join([*parts, text[position:]])


def without_overlaps(edits: Iterable[Edit]) -> list[Edit]:
    """The edits in order. Of two that overlap, the outer or earlier one stays."""
    kept: list[Edit] = []
    for edit in sorted(edits, key=lambda edit: (edit.start, -edit.end)):
        if not kept or edit.start >= kept[-1].end:
            kept.append(edit)
    return kept


def damage_in(path: str, text: str) -> int:
    """At how many places the file does not parse."""
    code = _code(path, text)
    return code.count_damage() if code and code.language in SEARCHABLE_LANGUAGES else 0


def _code(path: str, text: str) -> Code | None:
    language = language_of(path)
    if language == "vue":
        parts = split_vue(text)
        return Code(text, parts.script_language, parts.script)
    return Code(text, language) if language else None


@lru_cache(maxsize=2048)
def _pattern(encoded_match: bytes) -> Pattern:
    match: Any = msgspec.json.decode(encoded_match)
    return Pattern(match)


def _hit(rule: Rule, path: str, text: str, matches: list[Match]) -> Hit:
    """One hit for the matches that start on one line."""
    first = matches[0]
    last = max(matches, key=lambda match: match.end)
    replacement = None
    if rule.fix is not None and all(match.is_as_written for match in matches):
        start = text.rfind("\n", 0, first.start) + 1
        end = text.find("\n", last.end - 1) + 1 or len(text)
        edits = without_overlaps(match.rewrite(rule.fix) for match in matches)
        shifted = [Edit(edit.start - start, edit.end - start, edit.text) for edit in edits]
        replacement = apply_edits(text[start:end], shifted).removesuffix("\n")
    message = first.expand(rule.message)
    return Hit(path=path, line=first.line, end_line=last.end_line, message=message, replacement=replacement)

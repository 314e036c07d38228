"""Finding the matches of rules in one file: in its code, its markup or its text."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import msgspec

from redline.errors import AnalysisError
from redline.program.reading import LANGUAGES
from redline.rules.rule import Rule
from redline.rules.scope import extensions_in, is_in_language, named_languages
from redline.syntax.languages import language_of
from redline.syntax.patterns import PROGRAMMING_LANGUAGES, Code, Match, Pattern, TooSlowError, code_of

if TYPE_CHECKING:
    from redline.syntax.markup_patterns import Markup, MarkupPattern

MARKUP_LANGUAGES = ("xml", "vue", "html")


class StalledError(AnalysisError):
    def __init__(self, message: str, rule_id: str) -> None:
        super().__init__(message)
        self.rule_id = rule_id


def search(rules: Sequence[Rule], path: str, text: str) -> Iterator[tuple[Rule, list[Match]]]:
    """Each rule whose pattern matches in this file, with its matches."""
    file = _File(path, text)
    for rule in rules:
        try:
            if (pattern := pattern_for(rule, path)) and (matches := file.matches(pattern)):
                yield rule, matches
        except TooSlowError as error:
            raise StalledError(error.message, rule.id) from error


def pattern_for(rule: Rule, path: str) -> Rule | None:
    """The rule whose `match` or `regex` is run on such a file: itself, or the one that defines its check."""
    language = language_of(path)
    if rule.regex:
        # A rule's file spells out what it forbids.
        return None if ".redline/" in path and path.endswith(".md") else rule
    if rule.match is None:
        return next((each for each in rule.borrowed if is_in_language(named_languages(each), path)), None)
    if rule.where:
        return rule if language in LANGUAGES and language != "xml" else None
    if language is None:
        return rule if rule.languages else None
    is_code = language in PROGRAMMING_LANGUAGES or language == "vue"
    is_searched = is_code or language in named_languages(rule)
    return rule if is_searched or (language == "xml" and _markup_pattern_of(rule)) else None


def can_judge(rule: Rule, path: str) -> bool:
    """False where a rule is about a file, but its pattern or its check can see nothing there."""
    if not rule.has_pattern:
        language = language_of(path)
        is_named = language is None and path.rpartition(".")[2] in extensions_in(rule.globs)
        return not rule.check_languages or language in rule.check_languages or is_named
    pattern = pattern_for(rule, path)
    if pattern is None or pattern.regex or pattern.is_builtin:
        return pattern is not None
    return problem_in(pattern, language_of(path) or pattern.languages[0]) is None


def problem_in(rule: Rule, language: str) -> str | None:
    """Why the rule's `match` can match nothing in this language."""
    encoded = msgspec.json.encode(rule.match)
    in_code = _pattern(encoded).problem_in("typescript" if language == "vue" else language)
    markup = _markup_pattern(encoded)
    if language == "xml" or (language in MARKUP_LANGUAGES and markup.is_markup):
        in_markup = markup.problem_in(language)
        is_jsx = language == "vue" and not _pattern(encoded).problem_in("tsx") and not markup.has_directive
        is_html = language == "html" and not in_code
        return str(in_markup) if in_markup and not is_jsx and not is_html else None
    if markup.has_directive:
        # A script's grammar would read `v-html="x"` as a subtraction.
        return f"a Vue directive is not a piece of {language} code. Name the `*.vue` files in `globs`."
    return str(in_code) if in_code else None


class _File:
    def __init__(self, path: str, text: str) -> None:
        self._path = path
        self._text = text
        self._language = language_of(path)
        self._code = code_of(path, text)

    def matches(self, rule: Rule) -> list[Match]:
        if rule.regex:
            return self._in_text(rule)
        pattern = _pattern(msgspec.json.encode(rule.match))
        matches = pattern.search(self._code or Code(self._text, rule.languages[0]))
        # A built-in rule about scripts was not written for the expressions of a template.
        if self._language not in MARKUP_LANGUAGES or (
            rule.is_builtin and self._language not in (rule.languages or named_languages(rule))
        ):
            return matches
        if markup := _markup_pattern_of(rule):
            matches += markup.search(self._markup)
        if self._language == "vue" and pattern.needs.are_met_by(self._text):
            code = self._expressions
            # The brackets around each expression are not the file's.
            matches += [
                each for each in pattern.search(code) if code.searched[each.start] == code.text[each.start]
            ]
        return sorted(matches, key=lambda match: match.start)

    def _in_text(self, rule: Rule) -> list[Match]:
        from redline.syntax.text_patterns import search_text

        code = Code(self._text, "") if rule.in_comments else self._without_comments
        matches = [match for expression in rule.regex for match in search_text(expression, code)]
        return sorted(matches, key=lambda match: match.start)

    @cached_property
    def _without_comments(self) -> Code:
        from redline.syntax.comments import without_comments

        return Code(self._text, "", without_comments(self._path, self._text))

    @cached_property
    def _markup(self) -> "Markup":
        from redline.syntax.markup_patterns import Markup

        return Markup(self._path, self._text, self._language or "")

    @cached_property
    def _expressions(self) -> Code:
        from redline.syntax.vue import template_expressions

        language = self._code.language if self._code else "typescript"
        return Code(self._text, language, template_expressions(self._text, self._markup.nodes))


@lru_cache(maxsize=2048)
def _pattern(encoded_match: bytes) -> Pattern:
    match: Any = msgspec.json.decode(encoded_match)
    return Pattern(match)


def _markup_pattern_of(rule: Rule) -> "MarkupPattern | None":
    if rule.is_builtin and set(MARKUP_LANGUAGES).isdisjoint(named_languages(rule)):
        return None
    pattern = _markup_pattern(msgspec.json.encode(rule.match))
    return pattern if pattern.is_markup else None


@lru_cache(maxsize=2048)
def _markup_pattern(encoded_match: bytes) -> "MarkupPattern":
    from redline.syntax.markup_patterns import MarkupPattern

    return MarkupPattern(msgspec.json.decode(encoded_match))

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
from redline.syntax.patterns import (
    PROGRAMMING_LANGUAGES,
    Code,
    Match,
    Pattern,
    TooSlowError,
    as_config,
    code_of,
)

if TYPE_CHECKING:
    from redline.syntax.markup_patterns import MarkupPattern
    from redline.syntax.markup_search import Markup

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
        # A rule's own file holds the text that it forbids.
        return None if ".redline/" in path and path.endswith(".md") else rule
    if rule.match is None:
        return next((each for each in rule.borrowed if is_in_language(named_languages(each), path)), None)
    if rule.where:
        return rule if language in LANGUAGES and language != "xml" else None
    if language is None:
        return rule if rule.languages else None
    is_code = language in PROGRAMMING_LANGUAGES or language == "vue"
    is_searched = is_code or language in named_languages(rule)
    if language == "xml" and not rule.is_builtin:
        is_searched = is_searched or any(_markup_pattern(part).is_markup for part in _parts(rule))
    return rule if is_searched else None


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
    problems = [_problem_in(part, language) for part in _parts(rule)]
    is_unusable = any(problems) if language == "vue" else all(problems)
    return next(filter(None, problems)) if is_unusable else None


def _problem_in(encoded: bytes, language: str) -> str | None:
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
        self._markups: dict[str, Markup] = {}

    def matches(self, rule: Rule) -> list[Match]:
        if rule.regex:
            return self._in_text(rule)
        matches = [match for part in _parts(rule) for match in self._matches(rule, part)]
        return sorted(matches, key=lambda match: match.start)

    def _matches(self, rule: Rule, part: bytes) -> list[Match]:
        pattern, language = _pattern(part), self._language or rule.languages[0]
        matches = pattern.search(self._code or Code(self._text, language))
        if language not in MARKUP_LANGUAGES or not _is_for_markup(rule, language):
            return matches
        if (markup := _markup_pattern(part)).is_markup:
            matches += markup.search(self._markup(language))
        if language == "vue" and pattern.needs.are_met_by(self._text):
            code = self._expressions
            # The brackets around each expression are not the file's.
            matches += [
                each for each in pattern.search(code) if code.searched[each.start] == code.text[each.start]
            ]
        return matches

    def _in_text(self, rule: Rule) -> list[Match]:
        from redline.syntax.text_patterns import search_text

        code = Code(self._text, "") if rule.in_comments else self._without_comments
        matches = [match for expression in rule.regex for match in search_text(expression, code)]
        return sorted(matches, key=lambda match: match.start)

    @cached_property
    def _without_comments(self) -> Code:
        from redline.syntax.comments import without_comments

        return Code(self._text, "", without_comments(self._path, self._text))

    def _markup(self, language: str) -> "Markup":
        from redline.syntax.markup_search import Markup

        if language not in self._markups:
            self._markups[language] = Markup(self._text, language)
        return self._markups[language]

    @cached_property
    def _expressions(self) -> Code:
        from redline.syntax.vue import template_expressions

        language = self._code.language if self._code else "typescript"
        return Code(self._text, language, template_expressions(self._text, self._markup("vue").nodes))


@lru_cache(maxsize=2048)
def _pattern(encoded_match: bytes) -> Pattern:
    match: Any = msgspec.json.decode(encoded_match)
    return Pattern(match)


def _is_for_markup(rule: Rule, language: str) -> bool:
    """A built-in rule about scripts was not written for the expressions of a template."""
    return not rule.is_builtin or language in named_languages(rule)


def _parts(rule: Rule) -> list[bytes]:
    """Its `match`, encoded. A list that mixes markup and code is searched as two."""
    encoded = msgspec.json.encode(rule.match)
    return [encoded] if rule.is_builtin else _split(encoded)


@lru_cache(maxsize=2048)
def _split(encoded_match: bytes) -> list[bytes]:
    config = as_config(msgspec.json.decode(encoded_match))
    options = config["rule"].get("any") if isinstance(config["rule"], dict) else None
    groups: dict[bool, list[Any]] = {}
    for option in options if isinstance(options, list) else ():
        groups.setdefault(_markup_pattern(msgspec.json.encode(option)).is_markup, []).append(option)
    if len(groups) < 2:
        return [encoded_match]
    return [
        msgspec.json.encode(config | {"rule": config["rule"] | {"any": each}}) for each in groups.values()
    ]


@lru_cache(maxsize=2048)
def _markup_pattern(encoded_match: bytes) -> "MarkupPattern":
    from redline.syntax.markup_patterns import MarkupPattern

    return MarkupPattern(msgspec.json.decode(encoded_match))

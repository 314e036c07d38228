"""Making sure that a rule's `where`, `report` and placeholders can be answered."""

import re
from collections.abc import Iterator, Sequence

from redline.errors import RedlineError, did_you_mean
from redline.program.reading import LANGUAGES
from redline.rules.found import WHOLE, metavariables_of
from redline.rules.messages import ENCLOSING, placeholders_in
from redline.rules.rule import Rule
from redline.rules.scope import named_languages
from redline.rules.where.arguments import WhereError
from redline.rules.where.query import ATTRIBUTES, query_of
from redline.syntax.patterns import SEARCHABLE_LANGUAGES
from redline.text import split_lines

_ANALYSED = [language for language in LANGUAGES if language in SEARCHABLE_LANGUAGES]


def validate_query(rule: Rule, text: str) -> None:
    """Raises RedlineError at the line of `text`, the rule's file, that is at fault."""
    for pattern in rule.patterns:
        for keys, problem in _problems(rule, pattern):
            keys = keys if pattern is rule or keys[0] == "message" else ["options"]
            raise RedlineError(f"`{keys[0]}`: {problem}", rule.path, _line_of(keys, text))


def _problems(rule: Rule, pattern: Rule) -> Iterator[tuple[Sequence[str], str]]:
    named = ["typescript" if language == "vue" else language for language in named_languages(pattern)]
    languages = [language for language in _ANALYSED if language in named or not named]
    if pattern.where and not languages:
        known = "Java, TypeScript, JavaScript, Vue, Python and Go"
        yield ["where"], f"Redline has no types or calls for {' or '.join(named)}. It has them for {known}."
    try:
        inner_patterns = query_of(pattern).reading.patterns
    except WhereError as error:
        yield ["where", *error.keys], error.message
        return
    for inner, keys in inner_patterns:
        problems = [inner.problem_in(language) for language in languages]
        if all(problems):
            yield ["where", *keys], str(problems[0])

    metavariables = [*metavariables_of(pattern.match), WHOLE]
    for name in (*pattern.report.at, *pattern.report.evidence):
        if name not in metavariables:
            yield ["report", name], f"`${name}` is not in `match`.{did_you_mean(name, metavariables)}"
    for name in pattern.report.evidence.values():
        if name not in pattern.messages:
            yield (
                ["report", name],
                f"`{name}` is not among the `messages`.{did_you_mean(name, pattern.messages)}",
            )
    for placeholder in placeholders_in(rule):
        name, _, attribute = (placeholder[2] or "").partition(".")
        if name and name not in (*metavariables, ENCLOSING):
            yield ["message"], f"`${name}` is not in `match`.{did_you_mean(name, metavariables)}"
        elif name and attribute not in ATTRIBUTES:
            yield (
                ["message"],
                f"`{placeholder[0]}` is not known. After the dot comes {', '.join(ATTRIBUTES)}.",
            )


def _line_of(keys: Sequence[str], text: str) -> int:
    """Where the last of `keys` stands, each being looked for after the one before."""
    lines = split_lines(text)
    at = next((at for at, line in enumerate(lines) if re.match(rf"\s*{keys[0]}s?\s*[:：]", line)), 0)
    for key in keys[1:]:
        mention = re.compile(rf"(?<![\w.]){re.escape(key)}(?![\w.])")
        at = next((later for later in range(at, len(lines)) if mention.search(lines[later])), at)
    return at + 1

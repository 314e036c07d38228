"""Making sure that a rule can run, before a review depends on it."""

import re
from collections.abc import Collection

import msgspec

from redline import globs
from redline.errors import RedlineError, did_you_mean
from redline.rules.fields import Fields
from redline.rules.rule import Reporting, Rule
from redline.rules.scope import named_languages
from redline.syntax.front_matter import read_front_matter

# Tried for a rule that names no language. A lenient grammar would let any typing mistake pass.
_STRICT_LANGUAGES = ("java", "python", "typescript", "tsx", "javascript", "go")


def validate(rule: Rule, text: str, known_checks: Collection[str]) -> None:
    """Raises RedlineError at the line of `text`, the rule's file, that is at fault."""
    problems = {
        "globs": _glob_problem(rule),
        "check": _check_problem(rule, known_checks),
        "match": _pattern_problem(rule),
    }
    problems["fix"] = None if problems["match"] else _fix_problem(rule)
    for key, problem in problems.items():
        if problem:
            fields = Fields(read_front_matter(text, rule.path), rule.path, is_ours=rule.dialect == "redline")
            raise fields.error(key, f"`{key}`: {problem}")
    if any(each.where or each.report != Reporting() for each in rule.patterns):
        from redline.rules.where.validation import validate_query

        validate_query(rule, text)


def _pattern_problem(rule: Rule) -> str | None:
    """Why the rule's `match` can match in none of its languages."""
    if rule.match is None:
        return None
    from redline.syntax.patterns import SEARCHABLE_LANGUAGES, Pattern

    named = ["typescript" if language == "vue" else language for language in named_languages(rule)]
    candidates = [name for name in named or _STRICT_LANGUAGES if name in SEARCHABLE_LANGUAGES]
    if not candidates:
        return (
            f"patterns cannot search {' or '.join(named)}. Leave `match` out, and a model judges the prose."
        )
    pattern = Pattern(rule.match)
    problems = [pattern.problem_in(language) for language in candidates]
    if not all(problems):
        return None
    return f"{problems[0]}" + ("" if named else " If it is for another language, name that with `language`.")


def _fix_problem(rule: Rule) -> str | None:
    if not rule.fix:
        return None
    from redline.syntax.pattern_readings import METAVARIABLE

    captured = {name.lstrip("$") for name in METAVARIABLE.findall(msgspec.json.encode(rule.match).decode())}
    if isinstance(rule.match, dict):
        captured.update(rule.match.get("transform", ()))
    for metavariable in METAVARIABLE.findall(rule.fix):
        name = metavariable.lstrip("$")
        if not name or name.startswith("_"):
            return f"`{metavariable}` captures nothing. Name it in both `match` and `fix`, as in `$$$ARGS`."
        if name not in captured:
            return f"`{metavariable}` is not in `match`.{did_you_mean(name, captured)}"
    return None


def _check_problem(rule: Rule, known_checks: Collection[str]) -> str | None:
    if rule.check is None or rule.check in known_checks:
        return None
    hint = did_you_mean(rule.check, known_checks) or f" The checks are {', '.join(sorted(known_checks))}."
    return f"there is no check `{rule.check}`.{hint}"


def _glob_problem(rule: Rule) -> str | None:
    from wcmatch._wcparse import PatternLimitException

    try:
        globs.matches("", rule.globs)
    except (PatternLimitException, re.error, RedlineError) as error:
        return f"cannot be used: {error}"
    return None

"""Making sure that a rule can run, before a review depends on it."""

import re
from collections.abc import Collection

import msgspec

from redline import globs
from redline.errors import RedlineError, did_you_mean
from redline.git.snapshot import Snapshot
from redline.rules.fields import Fields
from redline.rules.rule import ARCHITECTURE_CHECK, Reporting, Rule
from redline.rules.scope import extensions_in, is_in_language, may_apply, named_languages, only_extensions
from redline.syntax.front_matter import read_front_matter
from redline.syntax.languages import extension_of, language_of

# Tried for a rule that names no language. A lenient grammar would let any typing mistake pass.
_STRICT_LANGUAGES = ("java", "python", "typescript", "tsx", "javascript", "go", "vue", "xml")


def validate(rule: Rule, text: str, known_checks: Collection[str]) -> None:
    """Raises RedlineError at the line of `text`, the rule's file, that is at fault."""
    problems = {
        "globs": _glob_problem(rule) or _scope_problem(rule),
        "regex": _regex_problem(rule),
        "check": _check_problem(rule, known_checks),
        "match": _pattern_problem(rule),
    }
    problems["fix"] = None if problems["match"] or problems["regex"] else _fix_problem(rule)
    for key, problem in problems.items():
        if problem:
            raise _error(rule, text, key, problem)
    if rule.check == ARCHITECTURE_CHECK:
        validate_layers(rule, text)
    if any(each.where or each.report != Reporting() for each in rule.patterns):
        from redline.rules.where.validation import validate_query

        validate_query(rule, text)


def validate_layers(rule: Rule, text: str, snapshot: Snapshot | None = None) -> None:
    """With a snapshot, each of its packages and directories must have a file there."""
    from redline.rules.layers import LayerError, check_places, read_architecture

    try:
        architecture = read_architecture(rule.options)
        if snapshot is not None:
            check_places(architecture, snapshot)
    except LayerError as error:
        raise _error(rule, text, error.key, str(error)) from error


def _error(rule: Rule, text: str, key: str, problem: str) -> RedlineError:
    fields = Fields(read_front_matter(text, rule.path), rule.path, is_ours=rule.dialect == "redline")
    return fields.error(key, f"`{key}`: {problem}")


def _scope_problem(rule: Rule) -> str | None:
    """Why no file that the rule names is one that it can read."""
    extensions = sorted(only_extensions(rule.globs))
    if rule.is_prose or not extensions:
        return None
    listed = ", ".join(f"`.{extension}`" for extension in extensions)
    if not any(may_apply(rule, extension) for extension in extensions):
        return f"they name only {listed} files, which `language: {', '.join(rule.languages)}` leaves out"
    if rule.match is not None and not named_languages(rule):
        if rule.where:
            return f"Redline has no types or calls for {listed} files, so `where` cannot be answered there"
        return f"patterns cannot search {listed} files. Use `regex`, or name their `language`."
    return None


def _pattern_problem(rule: Rule) -> str | None:
    """Why the rule's `match` can match in none of its languages."""
    if rule.match is None:
        return None
    from redline.rules.searching import problem_in

    named = named_languages(rule)
    problems = [problem_in(rule, language) for language in named or _STRICT_LANGUAGES]
    if not all(problems):
        return None
    return f"{problems[0]}" + ("" if named else " If it is for another language, name that with `language`.")


def _regex_problem(rule: Rule) -> str | None:
    if not rule.regex:
        return None
    from redline.syntax.text_patterns import compiled, find_all

    try:
        for expression in rule.regex:
            if compiled(expression) and find_all(expression, "") and find_all(expression, "\x01"):
                return f"`{expression}` matches the empty text, and so every file"
    except RedlineError as error:
        return error.message
    return None


def _fix_problem(rule: Rule) -> str | None:
    if not rule.fix:
        return None
    from redline.syntax.pattern_readings import METAVARIABLE

    captured = {name.lstrip("$") for name in METAVARIABLE.findall(msgspec.json.encode(rule.match).decode())}
    if isinstance(rule.match, dict):
        captured.update(rule.match.get("transform", ()))
    captured.update(name.upper() for name in re.findall(r"\(\?P?<(\w+)>", " ".join(rule.regex)))
    if rule.regex and (number := re.search(r"[$\\]\d", rule.fix)):
        return f"`{number[0]}` is not filled in. Name the group, as in `(?<NAME>\\w+)`, and write `$NAME`."
    for metavariable in METAVARIABLE.findall(rule.fix):
        name = metavariable.lstrip("$")
        if not name or name.startswith("_"):
            return f"`{metavariable}` captures nothing. Name it in both `match` and `fix`, as in `$$$ARGS`."
        if name not in captured:
            key = "regex" if rule.regex else "match"
            return f"`{metavariable}` is not in `{key}`.{did_you_mean(name, captured)}"
    return None


def _check_problem(rule: Rule, known_checks: Collection[str]) -> str | None:
    if rule.check is None:
        return None
    if rule.check in known_checks:
        known = rule.check_languages or [each for lent in rule.borrowed for each in named_languages(lent)]
        paths = [f"file.{extension_of(language)}" for language in named_languages(rule)]
        is_all_known = all(language_of(f"file.{each}") for each in extensions_in(rule.globs))
        if known and paths and is_all_known and not any(is_in_language(known, path) for path in paths):
            named = " or ".join(named_languages(rule))
            listed = ", ".join(dict.fromkeys(known))
            return f"the check `{rule.check}` does not read {named}. It is for {listed}."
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

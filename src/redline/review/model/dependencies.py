"""The definitions that changed lines rest on, and the tests that hold them to something."""

import re
from collections.abc import Iterator

from msgspec import Struct

from redline.program import ir
from redline.program.facts import FileFacts, Function
from redline.program.index import Index
from redline.program.walking import calls_in
from redline.review.model.passages import Passage
from redline.syntax.languages import SCRIPT_LANGUAGES
from redline.text import line_at

_MAX_WHOLE_LINES = 12
_MAX_FILES_PER_NAME = 12
_LINES_AFTER_A_CALL = 5
_WORD = re.compile(r"\w+")
_CALL = re.compile(r"(?<![\w.])(?:(\w++)\.)?(\w++)\(")
_RESOLVED_LANGUAGES = ("java", "python")


class Excerpt(Struct, frozen=True):
    path: str
    first: int
    last: int


def definitions_used(index: Index, passage: Passage) -> Iterator[Excerpt]:
    """Callees first, then fields and top-level variables."""
    facts = index.facts(passage.path)
    if facts is None:
        return
    added = {row.line: row.text for row in passage.rows if row.mark == "+"}
    code = "\n".join(added.values())
    functions = _functions_around(facts, set(added))
    if facts.language in _RESOLVED_LANGUAGES:
        for function in functions:
            calls = [call for call in calls_in(function.body) if call.line in added]
            yield from _resolved_callees(index, passage.path, function, calls)
    else:
        for receiver, name in dict.fromkeys(_CALL.findall(code)):
            yield from _named_callee(index, passage.path, facts, receiver, name)
    owners = {function.owner for function in functions}
    fields = [field for owner in facts.types if owner.name in owners for field in owner.fields]
    names = set(_WORD.findall(code))
    for variable in (*fields, *facts.variables):
        if variable.name in names:
            yield Excerpt(passage.path, variable.line, variable.line)


def tests_of(index: Index, passage: Passage) -> Iterator[Excerpt]:
    """Where tests call a changed function, in files that also name its type or module."""
    facts = index.facts(passage.path)
    if facts is None or index.is_test(passage.path):
        return
    languages = sorted(SCRIPT_LANGUAGES) if facts.language in SCRIPT_LANGUAGES else [facts.language]
    module = passage.path.rpartition("/")[2].partition(".")[0]
    for function in _functions_around(facts, {row.line for row in passage.rows if row.mark != " "}):
        if not function.name.isidentifier():
            continue
        home = function.owner or (facts.package if facts.language == "go" else module)
        paths = index.mentioning(function.name, *_WORD.findall(home), languages=languages)
        for path in [path for path in paths if index.is_test(path)][:_MAX_FILES_PER_NAME]:
            text = index.snapshot.text(path) or ""
            for call in re.finditer(rf"\b{function.name}\(", text):
                line = line_at(text, call.start())
                yield Excerpt(path, line, line + _LINES_AFTER_A_CALL)


def _functions_around(facts: FileFacts, lines: set[int]) -> list[Function]:
    if not lines:
        return []
    first, last = min(lines), max(lines)
    return [each for each in facts.functions if each.start_line <= last and first <= each.end_line]


def _resolved_callees(index: Index, path: str, function: Function, calls: list[ir.Call]) -> Iterator[Excerpt]:
    if not calls:
        return
    resolver = index.resolver
    declared = next((each for each in resolver.functions_in(path) if each.function is function), None)
    if declared is None:
        return
    scope = resolver.scope(declared)
    for call in calls:
        # A getter or setter tells no more than its name does.
        if scope.accessed_property(call):
            continue
        for target in scope.targets(call)[:1]:
            yield _excerpt_of(target.path, target.function)
            for each in resolver.statements_of(target)[:1] if target.function.body is None else ():
                if each.statement.end_line - each.statement.line < _MAX_WHOLE_LINES:
                    yield Excerpt(each.path, each.statement.line, each.statement.end_line)


def _named_callee(index: Index, path: str, facts: FileFacts, receiver: str, name: str) -> Iterator[Excerpt]:
    """Where types are not resolved, only a name that one function alone bears is followed."""
    bound = receiver or name
    is_imported = any(each.alias == bound for each in facts.imports)
    if receiver not in ("", "this") and not is_imported:
        return
    paths = [path]
    if facts.language == "go":
        paths = index.declaring(name, languages=["go"])
        package = f"/{bound}" if is_imported else f"/{path.rpartition('/')[0]}"
        paths = [each for each in paths if f"/{each.rpartition('/')[0]}".endswith(package)]
    elif is_imported:
        stems = {
            each.module.rpartition("/")[2].partition(".")[0] for each in facts.imports if each.alias == bound
        }
        mentioning = index.mentioning(name, languages=sorted(SCRIPT_LANGUAGES))
        paths = [each for each in mentioning if stems & set(re.split(r"[/.]", each))]
    found = []
    for candidate in paths[:_MAX_FILES_PER_NAME]:
        declared = index.facts(candidate)
        found += [
            _excerpt_of(candidate, each)
            for each in (declared.functions if declared else ())
            if each.name == name
        ]
    yield from found if len(found) == 1 else ()


def _excerpt_of(path: str, function: Function) -> Excerpt:
    """A short function whole, and of a long one its signature."""
    if function.end_line - function.start_line < _MAX_WHOLE_LINES:
        return Excerpt(path, function.start_line, function.end_line)
    last = max([function.line, *(parameter.line for parameter in function.parameters)])
    return Excerpt(path, function.line, last)

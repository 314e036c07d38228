"""Faults that what is known of values shows. A rule picks its `kind` in its options."""

from collections.abc import Iterator

from msgspec.structs import replace

from redline.analysis.values.results import Values
from redline.checks.affected import affected_functions
from redline.checks.program import Program
from redline.checks.unused_helpers import lowered_if_unused
from redline.checks.values import (
    conditions,
    divisions,
    errors,
    indices,
    keys,
    nulls,
    responses,
    results,
    returns,
    unreachable,
    zeros,
)
from redline.checks.values.removed_checks import is_told_as_removed, removed_checks
from redline.errors import AnalysisError
from redline.findings import Hit
from redline.i18n import tr
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction
from redline.rules.rule import Rule

_LANGUAGES = ("java", "python", "typescript", "tsx", "javascript", "vue", "go")
_KINDS = {
    module.__name__.rpartition(".")[2]: module.faults
    for module in (
        nulls,
        conditions,
        unreachable,
        indices,
        keys,
        divisions,
        errors,
        responses,
        returns,
        results,
        zeros,
    )
}


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    kind = rule.options.get("kind", "nulls")
    if kind not in _KINDS:
        raise AnalysisError(tr("the option `kind` must be one of {kinds}", kinds=", ".join(_KINDS)))
    values = program.index.shared(Values)
    for scope in program.shared(_scopes):
        for hit in _with_cover(program, _KINDS[kind](values, scope)):
            yield lowered_if_unused(program, hit) if kind == "conditions" else hit
    if kind == "nulls" and program.base:
        yield from _with_cover(program, _by_comparison(program, program.base))


def _with_cover(program: Program, hits: Iterator[Hit]) -> Iterator[Hit]:
    """A use whose guard `removed-validation` reports as removed needs no second finding."""
    for hit in hits:
        function = program.index.resolver.function_at(hit.path, hit.line)
        is_told = program.base and function and is_told_as_removed(program, function, hit)
        yield replace(hit, covered_by="removed-validation") if is_told else hit


def _scopes(program: Program) -> list[Scope]:
    functions = affected_functions(program, *_LANGUAGES)
    return [program.index.resolver.scope(each) for each in functions if _is_judged(program, each)]


def _is_judged(program: Program, function: DeclaredFunction) -> bool:
    index, path = program.index, function.path
    if not function.function.body or index.is_test(path) or index.resolver.file(path).facts.damaged_lines:
        return False
    return not index.shared(_Conditional)[path]


class _Conditional(dict[str, bool]):
    """Whether a script has uni-app's comments that keep parts from being compiled."""

    def __init__(self, index: Index) -> None:
        self._index = index

    def __missing__(self, path: str) -> bool:
        text = self._index.text(path) if path.endswith(("js", "ts", "vue")) else ""
        self[path] = "#ifdef " in text or "#ifndef " in text
        return self[path]


def _by_comparison(program: Program, base: Program) -> Iterator[Hit]:
    """The uses that lose their test, and the callers of functions that the change lets return null."""
    resolver, scopes = program.index.resolver, program.shared(_scopes)
    now, before = program.index.shared(Values), base.index.shared(Values)
    callers: dict[DeclaredFunction, None] = {}
    for scope in scopes:
        function, path = scope.function, program.path_on_other_side(scope.path)
        namesakes = (
            base.index.resolver.file(path).labelled.get(function.label, []) if path in base.paths else []
        )
        count = len(function.function.parameters)
        earlier = [
            each for each in namesakes if len(namesakes) == 1 or len(each.function.parameters) == count
        ]
        if len(earlier) != 1:
            continue
        yield from removed_checks(now, now.flow(scope), before.flow(base.index.resolver.scope(earlier[0])))
        gives_null = now.of_function(function).kind in ("returned", "search", "lookup", "declared")
        if gives_null and not before.of_function(earlier[0]).may_be_null:
            callers |= dict.fromkeys(site.caller for site in resolver.callers(function))
    for caller in callers:
        if _is_judged(program, caller) and resolver.scope(caller) not in scopes:
            yield from program.concerned(nulls.faults(now, resolver.scope(caller)))

"""Faults that what is known of values shows. A rule picks its `kind` in its options."""

from collections.abc import Iterator
from importlib import import_module

from redline.analysis.values.results import Values
from redline.checks.affected import affected_functions
from redline.checks.program import Program
from redline.errors import AnalysisError
from redline.findings import Hit
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction
from redline.rules.rule import Rule

_LANGUAGES = ("java", "python", "typescript", "tsx", "javascript", "vue", "go")
_KINDS = ("nulls", "conditions", "unreachable", "indices", "keys", "divisions", "errors", "responses")


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    kind = rule.options.get("kind", "nulls")
    if kind not in _KINDS:
        raise AnalysisError(f"the option `kind` must be one of {', '.join(_KINDS)}")
    faults = import_module(f"{__name__}.{kind}").faults
    values = program.index.shared(Values)
    for scope in program.shared(_scopes):
        yield from faults(values, scope)
    for scope in program.shared(_newly_exposed) if kind == "nulls" else ():
        yield from program.concerned(faults(values, scope))


def _scopes(program: Program) -> list[Scope]:
    functions = affected_functions(program, *_LANGUAGES)
    return [program.index.resolver.scope(each) for each in functions if _is_judged(program, each)]


def _is_judged(program: Program, function: DeclaredFunction) -> bool:
    index, path = program.index, function.path
    if not function.function.body or index.is_test(path) or index.resolver.file(path).facts.damaged_lines:
        return False
    return not index.shared(_Compiled)[path]


class _Compiled(dict[str, bool]):
    """Whether a bundler wrote a file. People write `undefined`."""

    def __init__(self, index: Index) -> None:
        self._index = index

    def __missing__(self, path: str) -> bool:
        self[path] = path.endswith("js") and self._index.text(path).count("void 0") > 5
        return self[path]


def _newly_exposed(program: Program) -> list[Scope]:
    """The callers of the functions that the change lets return null."""
    if program.base is None:
        return []
    resolver, scopes = program.index.resolver, program.shared(_scopes)
    now, before = program.index.shared(Values), program.base.index.shared(Values)
    callers: dict[DeclaredFunction, None] = {}
    for function in (scope.function for scope in scopes):
        path = program.path_on_other_side(function.path)
        if (
            now.of_function(function).kind in ("returned", "search", "declared")
            and path in program.base.paths
        ):
            earlier = program.base.index.resolver.file(path).labelled.get(function.label, [])
            if earlier and not any(before.of_function(each).may_be_null for each in earlier):
                callers |= dict.fromkeys(site.caller for site in resolver.callers(function))
    fresh = [resolver.scope(each) for each in callers if _is_judged(program, each)]
    return [each for each in fresh if each not in scopes]

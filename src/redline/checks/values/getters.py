"""Properties that the other methods of a Java file test for null before they use them."""

from collections import defaultdict
from collections.abc import Iterator

from redline.analysis.values.results import Values
from redline.checks.values.reporting import calls_before, fault, is_caught
from redline.findings import Hit, Message, Note
from redline.program import ir
from redline.program.facts import Variable
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.walking import called_name, receiver_of, spelling
from redline.regexes import lazy_regex

_TESTED = lazy_regex(
    r"\.(get\w+)\(\) [!=]= null"
    r"|(?:isNull|nonNull|is(?:Not)?(?:Empty|Blank)|hasText|ofNullable)\([\w.()]*?\.(get\w+)\(\)\)"
)
_FEWEST_TESTS = 2


class _Tests(dict[str, dict[str, list[int]]]):
    """By file, the lines on which each getter is tested."""

    def __init__(self, index: Index) -> None:
        self._index = index

    def __missing__(self, path: str) -> dict[str, list[int]]:
        text, found = self._index.text(path), defaultdict(list)
        for each in _TESTED.finditer(text):
            found[each[1] or each[2]].append(text.count("\n", 0, each.start()) + 1)
        self[path] = {name: lines for name, lines in found.items() if len(lines) >= _FEWEST_TESTS}
        return self[path]


def unguarded_getters(values: Values, scope: Scope) -> Iterator[tuple[ir.Call, Hit]]:
    tests, function = values.index.shared(_Tests)[scope.path], scope.function.function
    for call in scope.nodes(ir.Call) if tests else ():
        lines, holder = tests.get(called_name(call), []), receiver_of(call)
        parent = scope.parents.get(call)
        is_used = type(parent) is ir.Member or getattr(parent, "iterable", None) is call
        if not (lines and is_used and type(holder) is ir.Name and isinstance(scope.local(holder), Variable)):
            continue
        if any(function.start_line <= line <= function.end_line for line in lines) or is_caught(scope, call):
            continue
        # Its caller, or whatever was given the object, may have checked or filled it.
        earlier = calls_before(scope, call)
        is_seen = any(
            holder.name in map(spelling, each.arguments) or called_name(each) == f"s{called_name(call)[1:]}"
            for each in earlier
        )
        found = None if is_seen or "private" in function.modifiers else scope.accessed_property(call)
        if not (found and found.field and found.field.value is None):
            continue
        others = {values.index.resolver.function_at(scope.path, line): line for line in lines}
        alike = [
            line
            for other, line in others.items()
            if other
            and any(
                called_name(each) == called_name(call)
                and each.line == line
                and getattr(values.index.resolver.scope(other).accessed_property(each), "field", None)
                is found.field
                for each in values.index.resolver.scope(other).nodes(ir.Call)
            )
        ]
        if len(alike) >= _FEWEST_TESTS:
            why = Message.of("sibling", value=spelling(call))
            yield (
                call,
                fault(scope, call, "used", Note(scope.path, alike[0], Message.of("tested_here")), why=why),
            )

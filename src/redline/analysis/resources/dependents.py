"""What reads from a resource on demand, as a result set does, and outlives the block that closes it."""

from collections.abc import Iterator

from redline.analysis.origins import derivation
from redline.analysis.resources.kinds import Kinds, fits
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import called_name, calls_in, last_name, receiver_of


def returned_dependents(scope: Scope, kinds: Kinds) -> Iterator[tuple[ir.Jump, ir.Name, int]]:
    """Each such `return`, with the resource and the line that closes it."""
    for jump in scope.nodes(ir.Jump) if kinds.dependents else ():
        attempts = [(each, child) for each, child in scope.ancestors(jump) if isinstance(each, ir.Try)]
        if jump.kind != "return" or jump.value is None or not attempts or scope.lambda_around(jump):
            continue
        for source in _sources(scope, kinds, jump.value):
            for attempt, child in attempts:
                if child in attempt.body and (line := _closing_line(scope, kinds, attempt, source)):
                    yield jump, source, line


def _sources(scope: Scope, kinds: Kinds, value: ir.Expression) -> Iterator[ir.Name]:
    """The variables that a value reads from when it is used."""
    is_derived = False
    for link in derivation(scope, value):
        if isinstance(link, ir.Name) and is_derived:
            yield link
        elif isinstance(link, ir.Call | ir.New):
            name = called_name(link) if isinstance(link, ir.Call) else last_name(link.type.name)
            first = link.arguments[0] if link.arguments else None
            is_eager = isinstance(first, ir.Lambda) and not set(first.modifiers) <= {"generator", "arrow"}
            if is_eager or not fits(kinds.dependents, name):
                return
            is_derived = True
            yield from (each for each in link.arguments if isinstance(each, ir.Name))


def _closing_line(scope: Scope, kinds: Kinds, attempt: ir.Try, name: ir.Name) -> int:
    variable = scope.local(name)
    if any(each is variable for each in attempt.resources):
        return attempt.line
    for call in calls_in(attempt.final):
        closed = [each for each in (receiver_of(call), *call.arguments) if isinstance(each, ir.Name)]
        if variable and fits(kinds.closes, called_name(call)) and variable in map(scope.local, closed):
            return call.line
    return 0

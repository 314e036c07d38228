"""What a value is computed from, within its function and up to its callers. `tracing` follows it further."""

from collections.abc import Iterator, Sequence

from redline.program import ir
from redline.program.facts import Variable
from redline.program.locals import Local
from redline.program.scope import Scope
from redline.program.walking import receiver_of, walk


def inputs_of(scope: Scope, start: ir.Node | Sequence[ir.Node]) -> Iterator[ir.Node]:
    """The nodes of an expression, and of all that is assigned to the local variables in it, and so on."""
    seen: set[int] = set()
    pending = [start]
    while pending:
        for node in walk(pending.pop()):
            yield node
            local = scope.local(node) if isinstance(node, ir.Name) else None
            if local is not None and id(local) not in seen:
                seen.add(id(local))
                pending += _given_to(scope, local)


def parameters_behind(scope: Scope, start: ir.Node | Sequence[ir.Node]) -> Iterator[Variable]:
    """The function's parameters among the inputs."""
    found = (scope.local(node) for node in inputs_of(scope, start) if isinstance(node, ir.Name))
    return (each for each in found if isinstance(each, Variable))


def arguments_for(scope: Scope, parameter: Local | None) -> list[tuple[Scope, ir.Expression | None]]:
    """What each caller outside the tests passes for a parameter of the function; None for nothing."""
    function, resolver = scope.function, scope.resolver
    is_bound = scope.semantics.receiver_is_parameter and function.owner is not None
    parameters = function.function.parameters[is_bound:]
    at = next((at for at, each in enumerate(parameters) if each is parameter), None)
    if at is None:
        return []
    found: list[tuple[Scope, ir.Expression | None]] = []
    for site in resolver.callers(function):
        keywords = site.call.keywords if isinstance(site.call, ir.Call) else ()
        named = (each.value for each in keywords if each.name == parameters[at].name)
        found.append((resolver.scope(site.caller), (*site.call.arguments[at : at + 1], *named, None)[0]))
    return found


def derivation(scope: Scope, value: ir.Expression) -> list[ir.Expression]:
    """`a.b().c()`, `a.b()` and `a`; then the same for the one value of `a`, and so on."""
    links: dict[ir.Expression, None] = {}
    link: ir.Expression | None = value
    while link is not None and link not in links:
        links[link] = None
        match link:
            case ir.Call():
                link = receiver_of(link)
            case ir.Cast(value=inner) | ir.Operation(operator="await" | "keys", operands=(inner,)):
                link = inner
            case _:
                link = scope.only_value(link)
    return list(links)


def _given_to(scope: Scope, local: Local) -> list[ir.Expression]:
    """Its values; for a loop's variable, or a callback's parameter, what it comes out of."""
    parameter = scope.locals.lambda_parameters.get(id(local))
    argument = scope.locals.arguments.get(id(parameter.function)) if parameter else None
    container = receiver_of(argument.call) if argument else scope.locals.iterables.get(id(local))
    return [*scope.values_of(local), *filter(None, [container])]

"""A path that gives no result, in a function whose result counts."""

from collections.abc import Iterator

from redline.analysis.values.library import is_call_of
from redline.analysis.values.results import Values
from redline.analysis.values.terms import number_of
from redline.checks.values.reporting import fault, note
from redline.findings import Hit
from redline.program import ir
from redline.program.conditions import can_return_without
from redline.program.facts import MODULE_CODE, TEMPLATE_CODE, Function
from redline.program.scope import Scope
from redline.program.walking import (
    called_name,
    dotted_name,
    is_spread,
    receiver_of,
    returned_values,
    spelling,
    walk_here,
)

_PLAIN_RESULTS = (
    "str",
    "int",
    "float",
    "bool",
    "list",
    "dict",
    "tuple",
    "set",
    "List",
    "Dict",
    "Tuple",
    "bytes",
)


def faults(values: Values, scope: Scope) -> Iterator[Hit]:
    function = scope.function.function
    is_named_function = function.name not in (MODULE_CODE, TEMPLATE_CODE)
    if is_named_function:
        yield from _own_calls(scope)
    if scope.semantics.has_static_types:
        return
    if is_named_function:
        yield from _never_true(values, scope, function)
        yield from _against_its_type(values, scope)
        yield from _odd_shape(scope)
    for call in scope.nodes(ir.Call) if scope.semantics.has_undefined else ():
        parent, callback = scope.parents.get(call), next(iter(call.arguments), None)
        if type(parent) is ir.Evaluate and spelling(call.callee) == "Promise.reject":
            yield fault(scope, call, "rejection")
        elif type(callback) is ir.Lambda and callback.body and "async" not in callback.modifiers:
            is_mapped = called_name(call) in ("map", "flatMap") and type(parent) in (
                ir.Declare,
                ir.Assign,
                ir.Member,
                ir.Record,
                ir.Items,
            )
            is_mapped = is_mapped and _is_needed(scope, parent)
            if (is_mapped or is_call_of("intercepts", call)) and not any(returned_values(callback.body)):
                yield fault(scope, callback, "callback", value=called_name(call))


def _is_needed(scope: Scope, holder: ir.Node | None) -> bool:
    """`lost-promise` has what `Promise.all` is given."""
    if type(holder) is not ir.Declare:
        return True
    takers = [scope.parents.get(each) for each in scope.mentions(holder)]
    return not any(type(each) is ir.Call and called_name(each) == "all" for each in takers)


def is_tested(scope: Scope, value: ir.Node) -> bool:
    """Whether it, or the variable that gets it, is taken as a truth value."""
    parent = scope.parents.get(value)
    if type(parent) is ir.Operation and parent.operator in ("await", "&&", "||"):
        return is_tested(scope, parent)
    if type(parent) is ir.Declare or (
        type(parent) is ir.Assign and type(parent.target) is ir.Name and parent.value is value
    ):
        local = parent if type(parent) is ir.Declare else scope.local(parent.target)  # type: ignore[union-attr,arg-type]
        is_only = local is not None and len(scope.values_of(local)) == 1
        return (
            is_only
            and local is not None
            and any(is_tested(scope, each) for each in scope.mentions(local) if each.start > value.end)
        )
    return getattr(parent, "test", None) is value or getattr(parent, "operator", "") == "!"


def _never_true(values: Values, scope: Scope, function: Function) -> Iterator[Hit]:
    """A check that returns false for what is wrong, and nothing for what is right."""
    results = list(returned_values(function.body))
    if not results or not all(type(each) is ir.Constant and each.value is False for each in results):
        return
    if function.body and values.exits.may_fall_off(scope):
        for site in values.index.resolver.callers(scope.function):
            caller = values.index.resolver.scope(site.caller)
            if is_tested(caller, site.call) and len(caller.targets(site.call)) == 1:
                last = max(walk_here(function.body), key=lambda each: each.line)
                yield fault(
                    scope,
                    ir.Name(max(last.line, function.end_line - 1), ""),
                    "never_true",
                    note(caller, site.call, "tested_here"),
                    value=function.name,
                )
                return


def _against_its_type(values: Values, scope: Scope) -> Iterator[Hit]:
    """A loop or a chain of cases at the end is often complete in a way that does not show."""
    function = scope.function.function
    written, body = function.returns, function.body or ()
    is_promised = function.name in ("__str__", "__repr__", "__len__", "__bool__", "__iter__")
    if not (is_promised or (written and written.name in _PLAIN_RESULTS)) or "generator" in function.modifiers:
        return
    if any(each.operator == "yield" for each in scope.nodes(ir.Operation)):
        return
    ends = [each for each in _last_statements(body) if type(each) is not ir.Jump]
    ends = [each for each in ends if type(each) is ir.Evaluate and type(each.value) is not ir.Constant]
    if ends and (is_promised or any(returned_values(body))) and values.exits.may_fall_off(scope):
        yield fault(scope, ends[-1], "falls_off", value=function.name)


def _odd_shape(scope: Scope) -> Iterator[Hit]:
    """A handler, or one path of several, that returns another number of values than the rest."""
    jumps = [
        each
        for each in scope.nodes(ir.Jump)
        if each.kind == "return" and each.value and not scope.lambda_around(each)
    ]
    sizes = {each: _size(each.value) for each in jumps}
    tuples = [size for size in sizes.values() if size > 1]
    usual = max(tuples, key=tuples.count, default=0)
    odd = [each for each, size in sizes.items() if size not in (0, usual)]
    # A web framework takes a result with or without its status.
    if (
        len(odd) == 1
        and usual
        and scope.function.function.returns is None
        and not any(_has_status(each.value) for each in jumps)
    ):
        is_handler = any(type(each) is ir.Catch for each, _ in scope.ancestors(odd[0]))
        if is_handler or tuples.count(usual) > 2:
            yield fault(scope, odd[0], "shape", value=scope.function.name, count=usual)


def _size(value: ir.Expression | None) -> int:
    """How many values it is; 0 if that is not known."""
    if type(value) is ir.Items and value.kind == "tuple":
        return 0 if any(map(is_spread, value.items)) else len(value.items)
    first = value.operands[0] if type(value) is ir.Operation and value.operator == "+" else value
    return int(
        (type(first) is ir.Constant and first.value is not None)
        or getattr(first, "operator", "") == "template"
    )


def _has_status(value: ir.Expression | None) -> bool:
    return type(value) is ir.Items and any(
        (number_of(each) or 0) >= 100 or "HTTP" in spelling(each) for each in value.items[1:]
    )


def _last_statements(block: ir.Block) -> Iterator[ir.Statement]:
    last = block[-1] if block else None
    if type(last) is ir.If:
        yield from (*_last_statements(last.then), *_last_statements(last.otherwise))
    elif type(last) is ir.Try:
        for part in (last.otherwise or last.body, *(each.body for each in last.catches)):
            yield from _last_statements(part)
    elif last:
        yield last


def _own_calls(scope: Scope) -> Iterator[Hit]:
    function = scope.function.function
    is_getter = "get" in function.modifiers or any(each.name == "property" for each in function.annotations)
    own: list[ir.Call | ir.Member] = [
        each for each in scope.nodes(ir.Call) if called_name(each) == function.name and not is_getter
    ]
    own = [
        each
        for each in own
        if type(each) is ir.Call
        and _is_on_itself(scope, receiver_of(each))
        and scope.declared_targets(each) == [scope.function]
    ]
    if is_getter:
        stored = {each.target for each in scope.nodes(ir.Assign)}
        own = [
            each
            for each in scope.nodes(ir.Member)
            if each.name == function.name and each not in stored and _is_on_itself(scope, each.owner)
        ]
    own = [each for each in own if not scope.lambda_around(each)]
    if scope.semantics.has_overloads:
        # With other arguments it may mean a namesake that a library declares.
        given = [each.name for each in function.parameters]
        own = [each for each in own if list(map(dotted_name, getattr(each, "arguments", ()))) == given]
    if not own:
        return
    is_generator = "generator" in function.modifiers or any(
        each.operator == "yield" for each in scope.nodes(ir.Operation)
    )
    gives = [each for each in returned_values(function.body) if type(each) is not ir.Constant or each.value]
    for call in own:
        parent = scope.parents.get(call)
        parent = (
            scope.parents.get(parent) if parent and getattr(parent, "operator", "") == "await" else parent
        )
        if is_generator and isinstance(parent, ir.Evaluate | ir.Jump) and type(call) is ir.Call:
            yield fault(scope, call, "not_delegated", value=function.name)
        elif (
            gives
            and type(parent) is ir.Evaluate
            and parent in _last_statements(function.body or ())
            and not scope.semantics.has_static_types
        ):
            yield fault(scope, call, "recursion", value=function.name)
    # A branch before the call may end the recursion by an exception.
    branches: list[ir.Node] = [*scope.nodes(ir.Try), *scope.nodes(ir.If), *scope.nodes(ir.While)]
    is_plain = all(own[0].start < each.start for each in branches)
    is_plain = is_plain and not (is_generator or "async" in function.modifiers)
    if is_plain and not can_return_without(scope.graph(), own.__contains__):
        yield fault(scope, own[0], "endless", value=function.name)


def _is_on_itself(scope: Scope, receiver: ir.Expression | None) -> bool:
    first = (
        scope.function.function.parameters[:1]
        if scope.semantics.receiver_is_parameter and scope.function.owner
        else ()
    )
    if receiver is None:
        return scope.function.owner is None or scope.semantics.has_implicit_this
    return type(receiver) is ir.Name and receiver.name in ("this", *(each.name for each in first))

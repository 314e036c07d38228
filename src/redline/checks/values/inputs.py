"""Where a value comes from: a request, which may hold anything, or the program's own data."""

from redline.analysis.origins import arguments_for
from redline.analysis.values.flow import Flow
from redline.analysis.values.library import is_call_of, is_named
from redline.analysis.values.results import Values
from redline.checks.values.reporting import calls_before
from redline.program import ir
from redline.program.facts import Variable
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction, Property
from redline.program.walking import called_name, last_name, receiver_of, spelling, uncast


def has_own_keys(values: Values, scope: Scope, call: ir.Call) -> bool:
    """Whether a look-up is only for what the program's rows or its session refer to."""
    keys = [*call.arguments, *(each.value for each in call.keywords)]
    keys = [each for each in keys if scope.constant(each) is None and not _is_context(each)]
    return bool(keys) and all(
        _is_own(values, scope, key) or _is_always_given_own(values, scope, key) for key in keys
    )


def _is_context(value: ir.Expression) -> bool:
    return is_named("contexts", last_name(spelling(value)))


def _is_own(values: Values, scope: Scope, key: ir.Expression) -> bool:
    key = uncast(scope.only_value(key))
    if type(key) is ir.Call and is_named("signed_in", called_name(key)):
        return True
    holder = _holder(key)
    if holder is None or is_itself(scope, holder):
        return False
    name = called_name(holder) if type(holder) is ir.Call else last_name(spelling(holder))
    kind = getattr(scope.type_of(holder), "simple_name", "")
    is_message = is_named("messages", name) or is_named("messages", kind)
    return is_named("signed_in", name) or not (is_message or is_from_request(values, scope, key))


def _is_always_given_own(values: Values, scope: Scope, key: ir.Expression) -> bool:
    passed = arguments_for(scope, scope.local(key)) if type(key) is ir.Name else []
    return bool(passed) and all(each and _is_own(values, caller, each) for caller, each in passed)


def is_itself(scope: Scope, value: ir.Expression | None) -> bool:
    """The object whose method this is."""
    function = scope.function
    first = function.function.parameters[
        : scope.semantics.receiver_is_parameter and function.owner is not None
    ]
    return type(value) is ir.Name and value.name == (first[0].name if first else "this")


def _holder(value: ir.Expression) -> ir.Expression | None:
    """The object of which it is a property."""
    if type(value) is ir.Call and not value.arguments:
        return receiver_of(value)
    return value.owner if type(value) is ir.Member else None


def is_from_request(values: Values, scope: Scope, value: ir.Expression) -> bool:
    """A parameter, or a property of one, that a route passes in with no validation of its own."""
    value = scope.only_value(value)
    value = _holder(value) or value
    local = scope.local(value) if type(value) is ir.Name else None
    return isinstance(local, Variable) and _request_parameter(values, scope.function, local) is not None


def _request_parameter(values: Values, function: DeclaredFunction, parameter: Variable) -> Variable | None:
    """The parameter of a route that it is, directly or through one call."""
    index = values.index
    if bound := _bound(values, function, parameter):
        return bound
    if "private" in function.function.modifiers or parameter not in function.function.parameters:
        return None
    position = function.function.parameters.index(parameter)
    for site in index.resolver.callers(function):
        scope = index.resolver.scope(site.caller)
        for argument in (
            site.call.arguments[position : position + 1] if site.caller.function.annotations else ()
        ):
            named = (
                receiver_of(argument) if type(argument) is ir.Call and not argument.arguments else argument
            )
            local = scope.local(named) if type(named) is ir.Name else None
            if isinstance(local, Variable) and (bound := _bound(values, site.caller, local)):
                others = [each for each in calls_before(scope, site.call) if not is_call_of("logs", each)]
                if not any(
                    local.name in spelling(given)
                    for each in others
                    for given in (*each.arguments, each.callee)
                ):
                    return bound
    return None


def _bound(values: Values, function: DeclaredFunction, parameter: Variable) -> Variable | None:
    routes = values.index.routes.of(function) if function.function.annotations else []
    return next(
        (
            each.variable
            for route in routes
            for each in route.parameters
            if each.variable.name == parameter.name
        ),
        None,
    )


def is_optional_input(values: Values, flow: Flow, call: ir.Call) -> Property | None:
    """The field of a request that a getter reads, if nothing demands or supplies its value."""
    scope, owner = flow.scope, receiver_of(call)
    local = scope.local(owner) if type(owner) is ir.Name and not call.arguments else None
    if not isinstance(local, Variable) or not (found := scope.accessed_property(call)) or found.field is None:
        return None
    if found.field.value or any(
        is_named("requires_value", last_name(each.name)) for each in found.annotations
    ):
        return None
    # A function that was given the object may have checked or filled it.
    earlier = (each for each in calls_before(scope, call) if type(scope.parents.get(each)) is ir.Evaluate)
    if any(local.name in map(spelling, each.arguments) and not is_call_of("logs", each) for each in earlier):
        return None
    if any(called_name(each) == f"s{called_name(call)[1:]}" for each in calls_before(scope, call)):
        return None
    return found if _request_parameter(values, scope.function, local) else None


def is_decoded(scope: Scope, value: ir.Expression) -> bool:
    """A field of a struct that this function fills from JSON, and that nothing has looked at or set since."""
    if not scope.semantics.has_pointers or type(value) is not ir.Member or type(value.owner) is not ir.Name:
        return False
    local = scope.local(value.owner)
    earlier = [each for each in scope.mentions(local) if each.start < value.start] if local else []
    takers = [scope.parents[each] for each in earlier]
    if not takers or getattr(takers[0], "operator", "") != "address":
        return False
    call = scope.parents.get(takers[0])
    if type(call) is not ir.Call or not is_named("decodes", called_name(call)):
        return False
    found = scope.type_of(value.owner)
    is_validated = (
        found is None
        or found.declared is None
        or "required" in scope.resolver.index.text(found.declared.path)
    )
    return not is_validated and all(
        type(each) is ir.Member
        and each.name != value.name
        and getattr(scope.parents.get(each), "callee", None) is not each
        for each in takers[1:]
    )

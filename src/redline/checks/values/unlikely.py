"""Nulls that the code allows and that hardly ever come."""

import re

from redline.analysis.values.library import is_named
from redline.analysis.values.results import Values
from redline.checks.values.evidence import is_from_request, is_row
from redline.program import ir
from redline.program.facts import Variable
from redline.program.scope import Scope
from redline.program.walking import called_name, receiver_of

_MOST_CALLERS = 12


def is_unlikely(
    values: Values, scope: Scope, reason: str, value: ir.Expression, call: ir.Expression | None
) -> bool:
    """`reason` names the message, and `call` gave the value."""
    if reason == "tested":
        return _has_default(scope, scope.only_value(value))
    if type(call) is not ir.Call:
        return False
    if reason == "input":
        return is_named("seldom_null", called_name(call))
    return reason == "lookup" and _has_stored_key(values, scope, call)


def _has_default(scope: Scope, value: ir.Expression) -> bool:
    """A getter of settings whose field starts with an object: binding fills that, and never clears it."""
    found = scope.accessed_property(value) if type(value) is ir.Call else None
    return bool(
        found
        and found.field
        and type(found.field.value) is ir.New
        and any(each.name.endswith("ConfigurationProperties") for each in found.owner.declaration.annotations)
    )


def _has_stored_key(values: Values, scope: Scope, call: ir.Call) -> bool:
    """The one key is a parameter, for which each caller passes the id that a row holds."""
    key = call.arguments[0] if len(call.arguments) == 1 else None
    local = scope.local(key) if type(key) is ir.Name else None
    parameters = scope.function.function.parameters
    if key is None or not isinstance(local, Variable) or local not in parameters:
        return False
    resolver, at = values.index.resolver, parameters.index(local)
    sites = [each for each in resolver.callers(scope.function) if not values.index.is_test(each.caller.path)]
    return (
        0 < len(sites) <= _MOST_CALLERS
        and not is_from_request(values, scope, key)
        and all(
            len(each.call.arguments) == len(parameters)
            and _is_id_in_row(resolver.scope(each.caller), each.call.arguments[at])
            for each in sites
        )
    )


def _is_id_in_row(scope: Scope, value: ir.Expression) -> bool:
    value = scope.only_value(value)
    is_getter = type(value) is ir.Call and re.fullmatch(r"get\w*Id", called_name(value))
    return bool(is_getter) and type(value) is ir.Call and is_row(scope, receiver_of(value))

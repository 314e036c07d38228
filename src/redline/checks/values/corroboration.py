"""Whether anything else in the program shows that a possible null really comes.

Most code that allows a null rests on an invariant that it does not state. Old code needs this second sign.
"""

import re

from redline.analysis.origins import arguments_for, inputs_of
from redline.analysis.values.library import is_call_of, is_named
from redline.analysis.values.results import Values
from redline.analysis.values.terms import is_null, is_optional
from redline.checks.values.evidence import has_fixed_arguments, is_chain_of_entries
from redline.checks.values.habits import votes
from redline.checks.values.inputs import is_from_request
from redline.program import ir
from redline.program.facts import Variable
from redline.program.scope import Scope
from redline.program.symbols import Property
from redline.program.walking import called_name, receiver_of, spelling


def is_result_missed(values: Values, scope: Scope, call: ir.Call) -> bool:
    """For a call that may give null."""
    source = values.source(scope, call)
    if source.kind == "input":
        return not is_call_of("seldom_null", call) and not is_named("seldom_null", called_name(call))
    if source.kind == "entry":
        return not is_chain_of_entries(scope, call) or is_outside_data(values, scope, receiver_of(call))
    if source.kind == "search" and not source.path:
        # Who writes `orElse(null)` expects it.
        if any(map(is_null, call.arguments)):
            return True
        is_regex = is_named("matches", called_name(call)) or called_name(call) in ("search", "fullmatch")
        texts = (receiver_of(call), *call.arguments) if is_regex else ()
        return any(is_outside_data(values, scope, each) for each in texts) or any(votes(values, scope, call))
    if source.kind == "search":
        # What is asked for by a fixed name is known to be there.
        return not any(isinstance(scope.constant(each), str) for each in call.arguments)
    if source.kind == "failure" and source.path != scope.path:
        # A shared parser fails only for what the program has not written itself.
        return any(is_outside_data(values, scope, each) for each in call.arguments)
    if source.kind == "lookup":
        return any(votes(values, scope, call))
    return not (call.arguments and has_fixed_arguments(scope, call))


def is_outside_data(values: Values, scope: Scope, value: ir.Expression | None) -> bool:
    """Whether it is made of what a request or another source of input holds."""
    return any(
        (type(each) is ir.Call and values.source(scope, each).kind == "input")
        or (type(each) is ir.Call and is_named("gives_outside_text", called_name(each)))
        or (
            type(each) is ir.Name
            and (is_named("outside_texts", each.name) or is_from_request(values, scope, each))
        )
        for each in (inputs_of(scope, value) if value else ())
    )


def is_left_out(values: Values, field: Property) -> bool:
    """For a field of a request: a mapper or other code tests it for null."""
    index, getter = values.index, f"get{field.name[0].upper()}{field.name[1:]}"
    tested = re.compile(rf"\b(?:{re.escape(field.name)}|{re.escape(getter)}\(\)) *[!=]= *null")
    paths = index.mentioning(field.owner.name, "null")
    return any(tested.search(index.text(each)) for each in paths)


def is_test_meant(values: Values, scope: Scope, value: ir.Expression, has_own_branch: bool) -> bool:
    """For a value that its function tests for null: the test is more than a habit."""
    if _starts_filled(scope, scope.only_value(value)):
        return False
    return has_own_branch or _can_be_null(values, scope, value)


def _starts_filled(scope: Scope, value: ir.Expression) -> bool:
    found = scope.accessed_property(value) if type(value) is ir.Call else None
    return bool(found and found.field and found.field.value and not is_null(found.field.value))


def _can_be_null(values: Values, scope: Scope, value: ir.Expression) -> bool:
    local = scope.local(value) if type(value) is ir.Name else None
    if not isinstance(local, Variable):
        made = scope.values_of(local) if local else [value]
        return any(_may_hold_null(values, scope, each) for each in made)
    return is_optional(local) or is_given_null(values, scope, value)


def is_given_null(values: Values, scope: Scope, parameter: ir.Expression) -> bool:
    """Whether a request or a caller may leave it out, or passes what can be null."""
    local = scope.local(parameter) if type(parameter) is ir.Name else None
    return is_from_request(values, scope, parameter) or any(
        given is None or _may_hold_null(values, caller, caller.only_value(given))
        for caller, given in arguments_for(scope, local)
    )


def _may_hold_null(values: Values, scope: Scope, value: ir.Expression) -> bool:
    """A null, a result that can be one, or a property that nothing fills from the start."""
    if type(value) is ir.Operation and value.operator in ("await", "result") and value.operands:
        return _may_hold_null(values, scope, scope.only_value(value.operands[0]))
    if type(value) is ir.Cast:
        return _may_hold_null(values, scope, value.value)
    if type(value) is ir.Call:
        if scope.accessed_property(value):
            return not _starts_filled(scope, value)
        return values.source(scope, value).may_be_null
    is_field = type(value) is ir.Name and scope.semantics.has_implicit_this and not scope.local(value)
    is_property = isinstance(value, ir.Member | ir.Subscript) and not spelling(value).isupper()
    return is_null(value) or is_field or is_property

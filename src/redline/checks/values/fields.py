"""Fields that an object's other methods test before they use them."""

from collections import defaultdict

from redline.analysis.values.library import is_call_of, is_named
from redline.analysis.values.results import Values
from redline.analysis.values.terms import is_null
from redline.checks.values.inputs import is_itself
from redline.checks.values.reporting import calls_before, is_caught, note
from redline.findings import Note
from redline.program import ir
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.states import tests_before
from redline.program.symbols import DeclaredType
from redline.program.walking import receiver_of

_CAREFUL_METHODS = 2
_CAREFUL_SHARE = 0.7
FieldTests = dict[str, dict[Scope, ir.Node | None]]
"""For each field, the methods that use or test it, each with its test."""


def guarded_fields(values: Values, scope: Scope) -> FieldTests:
    owner, known = scope.function.owner, values.index.shared(_known)
    if owner and owner not in known:
        known[owner] = _field_tests(values.index, owner)
    return known[owner] if owner else {}


def _known(index: Index) -> dict[DeclaredType, FieldTests]:
    return {}


def _field_tests(index: Index, owner: DeclaredType) -> FieldTests:
    """Of the fields that some method tests, and that the object does not get when it is made."""
    names = {
        each.name
        for each in owner.declaration.fields
        if not each.annotations
        and "final" not in each.modifiers
        and (each.value is None or is_null(each.value))
    }
    found: FieldTests = defaultdict(dict)
    for scope in map(index.resolver.scope, index.resolver.methods(owner) if names else ()):
        stores = {_field(scope, each.target) for each in scope.nodes(ir.Assign) if not is_null(each.value)}
        if scope.function.name == scope.semantics.constructor:
            names -= stores
            continue
        mentions: list[ir.Name | ir.Member] = [
            *scope.nodes(ir.Member),
            *(scope.nodes(ir.Name) if scope.semantics.has_implicit_this else ()),
        ]
        for each in mentions:
            if each.name in names and each.name not in stores and _field(scope, each):
                parent = scope.parents.get(each)
                if _is_test(scope, each):
                    found[each.name][scope] = each
                elif type(parent) is ir.Member:
                    found[each.name].setdefault(scope, None)
    return {name: users for name, users in found.items() if name in names and any(users.values())}


def _field(scope: Scope, value: ir.Expression) -> str:
    if type(value) is ir.Name:
        return value.name if scope.semantics.has_implicit_this and scope.local(value) is None else ""
    return value.name if type(value) is ir.Member and is_itself(scope, value.owner) else ""


def _is_test(scope: Scope, value: ir.Expression) -> bool:
    parent = scope.parents.get(value)
    if type(parent) is ir.Operation and parent.operator in ("==", "!="):
        return any(map(is_null, parent.operands))
    is_truth = getattr(parent, "test", None) is value or getattr(parent, "operator", "") in ("!", "&&")
    return not scope.semantics.has_static_types and (is_truth or getattr(parent, "access", "") == "?")


def unguarded_field(
    values: Values, scope: Scope, step: ir.Node, value: ir.Expression
) -> tuple[Note, bool] | None:
    """Where another method tests the field, and whether the habit is strong enough for a finding."""
    users = guarded_fields(values, scope).get(_field(scope, value), {})
    if scope not in users or users[scope] or is_caught(scope, step) or not values.fails_for_null(scope, step):
        return None
    tests = {other: test for other, test in users.items() if test}
    function = scope.function.function
    if is_named("tears_down", function.name):
        # The function shows that it expects a half-made object if it tests its other fields.
        is_careful = any(
            claim.fact.is_null for each in values.flow(scope).tests.values() for claim in each.values()
        )
        is_sure = is_careful and not is_call_of("logs", step) and not tests_before(scope, step)
    elif len(tests) < max(_CAREFUL_METHODS, _CAREFUL_SHARE * (len(users) - 1)):
        return None
    else:
        # Another method may have made it or checked it, and the caller of a private one may have.
        if any(
            is_itself(scope, receiver_of(each)) or (receiver_of(each) is None and scope.targets(each))
            for each in calls_before(scope, step)
        ):
            return None
        is_inner = any(
            site.caller.owner is scope.function.owner
            for site in values.index.resolver.callers(scope.function)
        )
        is_sure = not is_inner and "private" not in function.modifiers and not tests_before(scope, step)
    other, test = next(iter(tests.items()))
    return note(other, test, "tested_here"), is_sure

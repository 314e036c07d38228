"""Whether one test, without `&&`, `||` and `!`, can come out only one way, and why."""

from msgspec import Struct

from redline.analysis.values.flow import Flow
from redline.analysis.values.library import is_named
from redline.analysis.values.results import Values
from redline.analysis.values.terms import is_chained, is_null
from redline.checks.values.reporting import shown
from redline.program import ir
from redline.program.scope import Scope
from redline.program.states import tests_before
from redline.program.symbols import BoundFunction, DeclaredFunction, DeclaredType
from redline.program.walking import (
    called_name,
    last_name,
    receiver_of,
    spelling,
    strings_of,
    walk,
)

COMPARISONS = ("==", "!=", "<", ">", "<=", ">=")


class Decided(Struct, frozen=True):
    atom: ir.Expression
    outcome: bool
    reason: str
    subject: str = ""
    by: ir.Node | None = None


def decide(values: Values, flow: Flow, atom: ir.Expression, is_tested: bool) -> Decided | None:
    scope = flow.scope
    if type(atom) is ir.Constant or (type(atom) is ir.Items and atom.items):
        return _bare_constant(scope, atom, is_tested)
    state = flow.at_test(atom)
    is_comparison = type(atom) is ir.Operation and atom.operator in COMPARISONS
    if (
        state is None
        or (not atom.end and scope.semantics.has_static_types)
        or not (is_tested or is_comparison or scope.semantics.has_static_types)
    ):
        return None
    sides = _sides(atom)
    if sides and (odd := _never_equal(scope, atom, *sides)):
        return odd
    if is_tested and (earlier := _earlier_supertype(scope, atom)):
        return Decided(atom, False, "subtype", shown(getattr(atom, "operands", (atom,))[-1]), earlier)
    if (
        is_tested
        and (flow.terms.constant(atom) or spelling(atom).endswith(".value"))
        and (bare := _bare_name(flow, atom))
    ):
        return bare
    for outcome in (True, False):
        if conflict := flow.conflict(atom, outcome, state):
            claim, known = conflict
            if isinstance(atom, ir.Name | ir.Member) and scope.constant(atom) is not None:
                return None
            subject = shown(
                next(
                    (
                        each
                        for each in walk(atom)
                        if (flow.terms.of(each) or "?") in flow.terms.parts[claim.term]
                        and type(each) is not ir.Constant
                    ),
                    atom,
                )
            )
            if known.by is None:
                return Decided(atom, not outcome, "length", subject)
            is_assigned = isinstance(known.by, ir.Declare | ir.Assign)
            return Decided(atom, not outcome, "assigned" if is_assigned else "known", subject, known.by)
    if sides and is_comparison and (is_null(sides[0]) or is_null(sides[1])):
        value = sides[1] if is_null(sides[0]) else sides[0]
        origin = flow.fact(value, state).origin
        is_whole = isinstance(scope.parents.get(atom), ir.If | ir.Conditional)
        if is_whole and type(origin) is ir.Call and _is_never_null(values, scope, origin):
            return Decided(atom, getattr(atom, "operator", "") == "!=", "never_null", shown(origin))
    if is_tested and isinstance(atom, ir.Name | ir.Member) and not scope.semantics.has_static_types:
        return Decided(atom, True, "function", shown(atom)) if _is_function(scope, atom) else None
    if type(atom) is ir.Call and called_name(atom) == "filter" and scope.semantics.has_undefined:
        parent = scope.parents.get(atom)
        is_whole = getattr(parent, "test", None) is atom or getattr(parent, "operator", "") == "!"
        if is_whole and not is_chained(atom) and [type(each) for each in atom.arguments] == [ir.Lambda]:
            return Decided(atom, True, "filtered")
    return None


def _bare_constant(scope: Scope, atom: ir.Constant | ir.Items, is_tested: bool) -> Decided | None:
    """The `"b"` of `x == "a" or "b"`."""
    parent = scope.parents.get(atom)
    if not is_tested or type(parent) is not ir.Operation or parent.operator not in ("&&", "||"):
        return None
    if type(atom) is ir.Constant and (not atom.value or atom.value is True):
        return None
    has_test = any(getattr(each, "operator", "") in ("==", "!=", "in") for each in parent.operands)
    is_in_test = type(scope.parents.get(parent)) in (ir.If, ir.While, ir.Conditional)
    return Decided(atom, True, "literal", shown(atom)) if has_test and is_in_test else None


def _bare_name(flow: Flow, atom: ir.Expression) -> Decided | None:
    """The `Kind.B` of `x == Kind.A || Kind.B`."""
    parent, holder = flow.scope.parents.get(atom), _holder(atom)
    if (
        not holder
        or type(parent) is not ir.Operation
        or parent.operator != "||"
        or flow.scope.semantics.has_static_types
    ):
        return None
    compared = [
        each.operands[-1] for each in parent.operands if type(each) is ir.Operation and each.operator == "=="
    ]
    is_alike = any(_holder(each) == holder for each in compared)
    return Decided(atom, True, "literal", shown(atom)) if is_alike else None


def _holder(constant: ir.Expression) -> str:
    return (
        spelling(constant).removesuffix(".value").rpartition(".")[0]
        if spelling(constant)[:1].isupper()
        else ""
    )


def _never_equal(
    scope: Scope, atom: ir.Expression, left: ir.Expression, right: ir.Expression
) -> Decided | None:
    sign = getattr(atom, "operator", "==")
    for one, other in ((left, right), (right, left)) if sign in ("==", "!=") else ():
        if (
            scope.semantics.has_undefined
            and type(one) in (ir.Items, ir.Record)
            and getattr(atom, "is_strict", False)
        ):
            return Decided(atom, sign == "!=", "fresh")
        is_read = type(one) is ir.Constant or (
            isinstance(one, ir.Subscript | ir.Call)
            and bool(
                strings_of(one.key if isinstance(one, ir.Subscript) else next(iter(one.arguments), None))
            )
            and is_named("reads_input", spelling(one).partition(".")[0].partition("[")[0])
        )
        if is_read and not is_null(one) and scope.semantics.empty_is_false and _is_plain_member(scope, other):
            return Decided(atom, sign == "!=", "no_text", shown(other))
        if (
            type(other) is ir.Constant
            and other.value is not None
            and (kind := _other_kind(scope, atom, one, other))
        ):
            return Decided(atom, sign == "!=", kind, shown(one))
        if type(one) is ir.Call and type(other) is ir.Constant and isinstance(text := other.value, str):
            name = called_name(one).lower().removeprefix("to").removesuffix("case")
            if (name == "lower" and text != text.lower()) or (name == "upper" and text != text.upper()):
                return Decided(atom, sign == "!=", "letter_case", shown(other))
    return None


def _other_kind(scope: Scope, atom: ir.Expression, value: ir.Expression, literal: ir.Constant) -> str:
    """Why a value can never equal a literal of this kind."""
    written, is_text = spelling(value), isinstance(literal.value, str)
    is_exact = scope.semantics.empty_is_false or getattr(atom, "is_strict", False)
    if scope.semantics.has_static_types:
        return ""
    if is_exact and not is_text and is_named("settings", written):
        return "setting"
    if is_text and (written.endswith(("LowerCase", "UpperCase", ".lower", ".upper", ".strip", ".trim"))):
        return "function" if written.endswith("Case") or scope.semantics.empty_is_false else ""
    if is_text and scope.semantics.empty_is_false and written.startswith("type(") and written.endswith(")"):
        return "no_text"
    return ""


def _is_plain_member(scope: Scope, value: ir.Expression) -> bool:
    """A member of a Python enum that is no text and no number itself."""
    owner = (
        scope.meaning(value.owner.name) if type(value) is ir.Member and type(value.owner) is ir.Name else None
    )
    return isinstance(owner, DeclaredType) and [
        last_name(each.name) for each in owner.declaration.supertypes
    ] == ["Enum"]


def _earlier_supertype(scope: Scope, atom: ir.Expression) -> ir.Node | None:
    """A failed test for a supertype, in front of this test for a type."""
    if type(atom) is not ir.Operation or atom.operator != "instanceof" or not scope.semantics.has_overloads:
        return None
    value, named = atom.operands[0], atom.operands[-1]
    for each in tests_before(scope, atom):
        test = each.test
        if (
            type(test) is ir.Operation
            and test.operator == "instanceof"
            and not each.outcome
            and spelling(test.operands[0]) == spelling(value)
        ):
            wide, narrow = spelling(test.operands[-1]), scope.type_of(named)
            if (
                wide != spelling(named)
                and narrow
                and narrow.declared
                and scope.resolver.is_subtype(narrow, wide)
            ):
                return test
    return None


def _sides(atom: ir.Expression) -> tuple[ir.Expression, ir.Expression] | None:
    parts: tuple[ir.Expression | None, ...] = ()
    if type(atom) is ir.Operation and atom.operator in COMPARISONS:
        parts = atom.operands
    elif type(atom) is ir.Call and is_named("equals", called_name(atom)):
        parts = atom.arguments if len(atom.arguments) == 2 else (receiver_of(atom), *atom.arguments)
    return (parts[0], parts[1]) if len(parts) == 2 and parts[0] and parts[1] else None


def _is_never_null(values: Values, scope: Scope, call: ir.Call) -> bool:
    source = values.source(scope, call)
    if source.kind:
        return not source.may_be_null
    found = scope.type_of(call) if scope.semantics.has_static_types else None
    return found is not None and found.simple_name == "Optional"


def _is_function(scope: Scope, atom: ir.Name | ir.Member) -> bool:
    """A predicate that is named and not called."""
    if not atom.name.lstrip("_").startswith(("is", "has", "can", "should", "check", "exists", "valid")):
        return False
    found = scope.inferred_type(atom)
    origin = found.origin if found else None
    function = origin.declared if isinstance(origin, BoundFunction) else origin
    if (
        not isinstance(function, DeclaredFunction)
        or function.function.annotations
        or "get" in function.function.modifiers
    ):
        return False
    # Scripts test for a function of the runtime to see whether it exists.
    is_sure = not scope.semantics.has_undefined if function.is_library else function.function.body is not None
    is_called = any(spelling(call.callee) == spelling(atom) for call in scope.nodes(ir.Call))
    return function.name == atom.name and is_sure and not is_called

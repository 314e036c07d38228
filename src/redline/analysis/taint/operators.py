"""The value of an operation, from those of its operands."""

from collections.abc import Callable, Sequence
from functools import reduce

from msgspec.structs import replace

from redline.analysis.taint import declarations, folding, guards, members, results, static_types, strings
from redline.analysis.taint.frame import Frame
from redline.analysis.taint.state import LENGTH
from redline.analysis.taint.taints import Key, Taints, merge
from redline.analysis.taint.values import (
    FIXED,
    NOTHING_KNOWN,
    NULL,
    OPAQUE,
    Referent,
    Value,
    basis_of,
    condition,
    constant,
    join,
    join_all,
    negated,
)
from redline.program import ir
from redline.program.facts import CONSTRUCTOR

Values = Sequence[Value]
_NUMERIC = frozenset(
    {"-", "+", "*", "/", "//", "%", "**", "&", "|", "^", "~", "<<", ">>", ">>>", "&^", *folding.ORDERINGS}
)


def operation(frame: Frame, node: ir.Operation) -> Value:
    if node.operator == "::":
        return _method_reference(frame, node.operands[0])
    values = [frame.operand(operand) for operand in node.operands]
    run = _OPERATORS.get(node.operator) or (_arithmetic if node.operator in _NUMERIC else _parts)
    return run(frame, node, values).based_on(basis_of(values)) if values else NOTHING_KNOWN


def _all_taints(values: Values) -> Taints:
    return reduce(merge, (value.taints for value in values), ())


def _arithmetic(frame: Frame, node: ir.Operation, values: Values) -> Value:
    if len(values) == 1:
        negative = (
            folding.arithmetic(node.operator, 0, values[0].constant, True) if node.operator in "-+" else None
        )
        return negative or strings.as_number(frame, values[0].taints)
    return reduce(lambda left, right: _binary(frame, node.operator, left, right), values)


def _binary(frame: Frame, sign: str, left: Value, right: Value) -> Value:
    if folded := folding.arithmetic(sign, left.constant, right.constant, frame.semantics.has_static_types):
        return folded
    if sign in folding.ORDERINGS:
        return guards.ordering(frame, sign, left, right)
    if frame.semantics.overloads_operators and not _is_number(left):
        if sign == "%":
            return strings.percent_format(
                frame, left, (frame.is_closed(right) and frame.items_of(right)) or [right]
            )
        if sign == "/":
            joined = strings.in_context(frame, OPAQUE, right.taints)
            return frame.opaque(frame.library.named("Path"), merge(left.taints, joined))
        if sign == "*":
            return (
                frame.new_bag([frame.elements(left)])
                if frame.is_closed(left)
                else replace(left, constants=left.constants and ())
            )
        if sign == "|":
            return join(left, right)
    number = strings.as_number(frame, merge(left.taints, right.taints))
    # One past a position is still described by it.
    return replace(number, text=left.text) if sign == "+" and right.constant == 1 else number


def _sum(frame: Frame, node: ir.Operation, values: Values) -> Value:
    if len(values) == 1:
        return _arithmetic(frame, node, values)
    values = list(values)
    while len(values) > 1 and _is_number(values[0]) and _is_number(values[1]):
        values[:2] = [_binary(frame, "+", values[0], values[1])]
    if len(values) == 1:
        return values[0]
    if frame.semantics.overloads_operators and any(
        value.type == frame.library.collection for value in values
    ):
        return _joined_lists(frame, values)
    return strings.concatenate(frame, values)


def _is_number(value: Value) -> bool:
    return value.is_safe or (
        bool(value.constants) and all(type(each) in (int, float) for each in value.constants or ())
    )


def _joined_lists(frame: Frame, lists: Values) -> Value:
    known = [frame.items_of(each) for each in lists]
    if None not in known:
        return frame.new_list([item for each in known for item in each or ()])
    start: dict[Key, Value] = dict(enumerate(known[0] or ()))
    joined = frame.allocate(frame.library.collection, start)
    for each in lists[bool(start) :]:
        frame.mix_in(joined, frame.elements(each))
    return joined


def _template(frame: Frame, node: ir.Operation, values: Values) -> Value:
    return strings.concatenate(frame, values)


def _kept_apart(frame: Frame, node: ir.Operation, values: Values) -> Value:
    """A template that is no text: whoever takes it decides what becomes of its values."""
    return frame.opaque(frame.library.named("Template"), _all_taints(values))


def _not(frame: Frame, node: ir.Operation, values: Values) -> Value:
    return condition(guards.shows(frame, values[0], False), guards.shows(frame, values[0], True))


def _equality(frame: Frame, node: ir.Operation, values: Values) -> Value:
    match node.operands:
        case (ir.Operation(operator="typeof", operands=(tested,)), ir.Constant(value=str(type_name))):
            result = guards.has_type(frame, frame.operand(tested), frame.library.named(type_name))
        case (_, ir.Name(name=label)) if values[1].is_library and values[0].is_safe and values[0].texts:
            # A case names a member of an enum without its class.
            result = guards.equality(frame, values[0], constant(label))
        case (_, ir.Operation(operator="?")):
            # A pattern is no value of the program's own.
            result = NOTHING_KNOWN
        case (_, _):
            result = guards.equality(frame, *values)
        case _:
            result = NOTHING_KNOWN
    return result if node.operator == "==" else negated(result)


def _membership(frame: Frame, node: ir.Operation, values: Values) -> Value:
    return guards.containment(frame, values[-1], values[0])


def _last(frame: Frame, node: ir.Operation, values: Values) -> Value:
    return values[-1]


def _yield(frame: Frame, node: ir.Operation, values: Values) -> Value:
    frame.yielded.append(values[-1])
    return NOTHING_KNOWN


def _spread(frame: Frame, node: ir.Operation, values: Values) -> Value:
    return frame.elements(values[-1])


def _slice(frame: Frame, node: ir.Operation, values: Values) -> Value:
    whole = values[0]
    if whole.type == frame.library.collection or frame.has_field(whole, LENGTH):
        return frame.new_bag([frame.elements(whole)])
    if whole.is_fixed and not whole.taints:
        return FIXED
    return Value(frame.derive(frame.contents(whole), f"slice@{frame.line}"), type=whole.type)


def _parts(frame: Frame, node: ir.Operation, values: Values) -> Value:
    return Value(reduce(merge, map(frame.contents, values), ()))


def _nothing(frame: Frame, node: ir.Operation, values: Values) -> Value:
    return NOTHING_KNOWN


def _component(frame: Frame, node: ir.Operation, values: Values) -> Value:
    whole, position = values[0], values[-1].constant
    whole = frame.typed(whole, values[1].type) if values[1:] and not members.classes_of(whole) else whole
    fields = [declarations.class_facts(frame.project, each).fields for each in members.classes_of(whole)]
    if not fields or not isinstance(position, int) or position >= min(map(len, fields)):
        return Value(frame.contents(whole))
    return join_all(members.read_member(frame, whole, each[position]) for each in fields)


def _delete(frame: Frame, node: ir.Operation, values: Values) -> Value:
    target = node.operands[0]
    if isinstance(target, ir.Subscript) and frame.semantics.overloads_operators:
        frame.call_method(frame.operand(target.owner), "pop", [frame.operand(target.key)])
    elif isinstance(target, ir.Member):
        frame.write(frame.operand(target.owner), target.name, NULL)
    return NOTHING_KNOWN


def _type_test(frame: Frame, node: ir.Operation, values: Values) -> Value:
    tested = values[-1].type if values[-1].referents else None
    return guards.has_type(frame, values[0], tested) if tested and values[0].taints else NOTHING_KNOWN


def _method_reference(frame: Frame, reference: ir.Expression) -> Value:
    if not isinstance(reference, ir.Member):
        return NOTHING_KNOWN
    owner = frame.operand(reference.owner)
    is_type = bool(owner.referents) and not owner.is_function
    if is_type and reference.name == CONSTRUCTOR:
        return owner
    return replace(owner, referents=(Referent("unbound" if is_type else "method", reference.name),))


def _result(frame: Frame, node: ir.Operation, values: Values) -> Value:
    position = values[1].constant
    return results.result(frame, values[0], position if isinstance(position, int) else 0)


def _send(frame: Frame, node: ir.Operation, values: Values) -> Value:
    frame.mix_in(values[0], values[-1])
    return NOTHING_KNOWN


def _keys(frame: Frame, node: ir.Operation, values: Values) -> Value:
    """A map has keys and a list positions. A channel or an iterator has only its elements."""
    whole = values[0]
    found = static_types.static_type(frame, node.operands[0])
    kinds = found.written if found else ()
    if found and (found.is_scalar or "[]" in kinds):
        return frame.new_bag([Value(type=frame.library.number)])
    return frame.new_bag([frame.keys(whole)] + ([] if "map" in kinds else [frame.elements(whole)]))


_OPERATORS: dict[str, Callable[[Frame, ir.Operation, Values], Value]] = {
    "+": _sum,
    "template": _template,
    "t-string": _kept_apart,
    "component": _component,
    "!": _not,
    "==": _equality,
    "!=": _equality,
    "in": _membership,
    ",": _last,
    "await": _last,
    "dereference": _last,
    "result": _result,
    "send": _send,
    "receive": _spread,
    "keys": _keys,
    "yield": _yield,
    "...": _spread,
    "slice": _slice,
    "instanceof": _type_test,
    "delete": _delete,
    **dict.fromkeys(("typeof", "void", "global", "nonlocal", "defer", "go"), _nothing),
}

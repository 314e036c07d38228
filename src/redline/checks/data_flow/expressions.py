"""The value of each kind of expression but calls."""

from collections.abc import Callable, Hashable, Sequence
from functools import reduce

from msgspec.structs import replace

from redline.checks.data_flow import folding, guards, members, objects, sinks, sources, strings
from redline.checks.data_flow.frame import Frame
from redline.checks.data_flow.state import LENGTH
from redline.checks.data_flow.taints import Taints, both, merge
from redline.checks.data_flow.values import (
    FIXED,
    NOTHING_KNOWN,
    NULL,
    UNKNOWN,
    BoundMethod,
    Value,
    condition,
    constant,
    join,
    join_all,
    knowing,
    negated,
    one_of,
)
from redline.program import ir
from redline.program.facts import CONSTRUCTOR
from redline.program.symbols import DeclaredType

_LITERAL_OPERATORS = ("$eq", "$in", "$nin", "$ne")
"""A filter takes what stands under these keys as a value, even if it looks like an operator."""


def literal(frame: Frame, node: ir.Constant) -> Value:
    return frame.engine.literal(node.value)


def name(frame: Frame, node: ir.Name) -> Value:
    return frame.state.variables.get(node.name) or members.read_name(frame, node.name, node.line)


def member(frame: Frame, node: ir.Member) -> Value:
    owner = frame.evaluate(node.owner)
    if frame.language == "java" and owner.package:
        return frame.project.package_member(owner.package, node.name, frame.function)
    owner = members.hinted(frame, owner, node.owner)
    if node.name == "length" and (length := objects.length_of(frame, owner)) is not None:
        return constant(length)
    return members.read_member(frame, owner, node.name, node.line)


def subscript(frame: Frame, node: ir.Subscript) -> Value:
    owner, key = frame.evaluate(node.owner), frame.evaluate(node.key)
    if isinstance(owner.constant, str) and key.is_constant:
        character = folding.string_method("charAt", (owner.constant, key.constant))
        return NOTHING_KNOWN if character is UNKNOWN else constant(character)
    if frame.language == "python" and members.has_method(frame, owner, "__getitem__"):
        return frame.call_method(owner, "__getitem__", [key], node.line)
    if isinstance(key.constant, str) and frame.language == "javascript":
        return members.read_member(frame, members.hinted(frame, owner, node.owner), key.constant, node.line)
    value = objects.get(frame, owner, key)
    if owner.symbol is not None and owner.symbol.is_known and not objects.is_fully_known(frame, owner):
        # An element of a library's collection, such as an upload, has that collection's methods.
        value = value if value.symbol else replace(value, symbol=owner.symbol)
    return sources.by_name(frame, key.constant, value, node.line) if isinstance(key.constant, str) else value


def conditional(frame: Frame, node: ir.Conditional) -> Value:
    test = frame.evaluate(node.test)
    when_true, when_false = guards.shows(frame, test, True), guards.shows(frame, test, False)
    if when_true is None or when_false is None:
        return frame.evaluate(node.otherwise if when_true is None else node.then)
    other = frame.state.copy()
    frame.forks.narrow(frame.state, node.test, True)
    frame.forks.narrow(other, node.test, False)
    frame.state.assume(when_true)
    first = frame.evaluate(node.then)
    taken, frame.state = frame.state, other
    frame.state.assume(when_false)
    second = frame.evaluate(node.otherwise)
    frame.state.absorb(taken)
    return join(knowing(first, when_true), knowing(second, when_false))


def cast(frame: Frame, node: ir.Cast) -> Value:
    value = frame.evaluate(node.value)
    symbol = frame.project.type_named(node.type, frame.function)
    if symbol is not None and symbol.is_scalar and value.is_constant and symbol.simple_name != "String":
        is_kept = symbol.is_safe and type(value.constant) is int and symbol.simple_name in ("int", "long")
        value = value if is_kept or frame.language != "java" else Value(symbol=frame.library.number)
    if value.symbol is not None and not value.symbol.is_known and not value.classes and symbol is not None:
        value = replace(value, symbol=None)
    return objects.typed(frame, value, symbol)


def items(frame: Frame, node: ir.Items) -> Value:
    values = evaluate_all(frame, node.items)
    if any(_is_spread(item) for item in node.items):
        return objects.new_bag(frame, values)
    return objects.new_list(frame, values)


def evaluate_all(frame: Frame, nodes: Sequence[ir.Expression]) -> list[Value]:
    """The values of arguments or items, with a list that is spread replaced by its elements."""
    values = []
    for node in nodes:
        if isinstance(node, ir.Operation) and node.operator == "...":
            spread = frame.evaluate(node.operands[0])
            known = objects.items_of(frame, spread)
            values += [objects.elements(frame, spread)] if known is None else known
        else:
            values.append(frame.evaluate(node))
    return values


def _is_spread(node: ir.Expression) -> bool:
    return isinstance(node, ir.Operation) and node.operator == "..."


def record(frame: Frame, node: ir.Record) -> Value:
    made = frame.allocate(None, {})
    named: dict[str, Value] = {}
    for pair in node.pairs:
        key = None if pair.key is None else frame.evaluate(pair.key)
        value = frame.evaluate(pair.value)
        if key is None:
            objects.copy_fields(frame, made, value)
            continue
        if isinstance(key.constant, str):
            if key.constant in _LITERAL_OPERATORS:
                value = value.keeping(~frame.kinds.lost_in_text)
            named[key.constant] = value
            if value.taints:
                sinks.check_name(frame, key.constant, value, pair.value.line)
        objects.put(frame, made, key, value)
    sinks.check_record(frame, named, node.line)
    return made


def assignment(frame: Frame, node: ir.Assign) -> Value:
    value = frame.evaluate(node.value)
    members.assign(frame, node.target, value, node.line)
    # `i++` and `++i` look alike here, so the value of a counting step is not relied on.
    is_step = isinstance(node.value, ir.Operation) and type(value.constant) is int
    return Value(symbol=frame.library.number) if is_step else value


def operation(frame: Frame, node: ir.Operation) -> Value:
    special = _OPERATORS.get(node.operator)
    if special is not None:
        return special(frame, node)
    values = [frame.evaluate(operand) for operand in node.operands]
    if len(values) == 1 and node.operator in "-+" and isinstance(values[0].constant, int | float):
        return constant(-values[0].constant if node.operator == "-" else values[0].constant)
    if len(values) < 2:
        return strings.as_number(frame, _all_taints(values))
    return reduce(lambda left, right: _binary(frame, node.operator, left, right), values)


def _all_taints(values: Sequence[Value]) -> Taints:
    return reduce(merge, (value.taints for value in values), ())


def _binary(frame: Frame, sign: str, left: Value, right: Value) -> Value:
    folded = folding.arithmetic(frame.language, sign, left.constant, right.constant)
    if folded is not UNKNOWN:
        return constant(folded)
    if sign in folding.ORDERINGS:
        return guards.ordering(frame, sign, left, right)
    if frame.language == "python" and not left.is_safe and not isinstance(left.constant, int | float):
        if sign == "%":
            return strings.percent_format(frame, left, objects.items_of(frame, right) or [right])
        if sign == "/":
            return frame.opaque(frame.library.named("Path"), merge(left.taints, right.taints))
        if sign == "*":
            return replace(left, constant=UNKNOWN)
        if sign == "|":
            return join(left, right)
    number = strings.as_number(frame, merge(left.taints, right.taints))
    # One past a position is still described by it.
    return replace(number, text=left.text) if sign == "+" and right.constant == 1 else number


def _sum(frame: Frame, node: ir.Operation) -> Value:
    values = [frame.evaluate(operand) for operand in node.operands]
    while len(values) > 1 and _is_number(values[0]) and _is_number(values[1]):
        values[:2] = [_binary(frame, "+", values[0], values[1])]
    if len(values) == 1:
        return values[0] if _is_number(values[0]) else strings.as_number(frame, values[0].taints)
    if frame.language == "python" and any(value.symbol is frame.library.collection for value in values):
        return _joined_lists(frame, values)
    return strings.concatenate(frame, values)


def _is_number(value: Value) -> bool:
    return value.is_safe or type(value.constant) in (int, float)


def _joined_lists(frame: Frame, lists: Sequence[Value]) -> Value:
    known = [objects.items_of(frame, each) for each in lists]
    if None not in known:
        return objects.new_list(frame, [item for each in known for item in each or ()])
    start: dict[Hashable, Value] = dict(enumerate(known[0] or ()))
    joined = frame.allocate(frame.library.collection, start)
    for each in lists[bool(start) :]:
        objects.mix_in(frame, joined, objects.elements(frame, each))
    return joined


def _template(frame: Frame, node: ir.Operation) -> Value:
    return strings.concatenate(frame, [frame.evaluate(operand) for operand in node.operands])


def _short_circuit(frame: Frame, node: ir.Operation) -> Value:
    goes_on = node.operator == "&&"
    value = frame.evaluate(node.operands[0])
    for operand in node.operands[1:]:
        onward, stopped = guards.shows(frame, value, goes_on), guards.shows(frame, value, not goes_on)
        if onward is None:
            break
        skipped = frame.state.copy() if stopped is not None else None
        frame.state.assume(onward)
        following = frame.evaluate(operand)
        if skipped is not None:
            frame.state.absorb(skipped)
        same, other = guards.shows(frame, following, goes_on), guards.shows(frame, following, not goes_on)
        same = None if same is None else both(onward, same)
        other = one_of(stopped, None if other is None else both(onward, other))
        tested = condition(same, other) if goes_on else condition(other, same)
        if frame.language == "java":
            value = tested
        else:
            # `a && b` is `a` only when that is empty.
            result = (
                following if stopped is None else join(NULL if goes_on and value.taints else value, following)
            )
            is_decided = tested.is_constant and not result.is_constant and not result.taints
            value = tested if is_decided else replace(result, truth=tested.truth)
    return value


def _not(frame: Frame, node: ir.Operation) -> Value:
    value = frame.evaluate(node.operands[0])
    return condition(guards.shows(frame, value, False), guards.shows(frame, value, True))


def _equality(frame: Frame, node: ir.Operation) -> Value:
    match node.operands:
        case (ir.Operation(operator="typeof", operands=(tested,)), ir.Constant(value=str(type_name))):
            result = guards.has_type(frame, frame.evaluate(tested), frame.library.named(type_name))
        case (left, right):
            result = guards.equality(frame, frame.evaluate(left), frame.evaluate(right))
        case _:
            result = _parts(frame, node).with_taints(())
    return result if node.operator == "==" else negated(result)


def _membership(frame: Frame, node: ir.Operation) -> Value:
    values = [frame.evaluate(operand) for operand in node.operands]
    return guards.containment(frame, values[-1], values[0])


def _fallback(frame: Frame, node: ir.Operation) -> Value:
    values = [frame.evaluate(operand) for operand in node.operands]
    return join_all(value for value in values if value.constant is not None)


def _last(frame: Frame, node: ir.Operation) -> Value:
    return [NOTHING_KNOWN, *map(frame.evaluate, node.operands)][-1]


def _yield(frame: Frame, node: ir.Operation) -> Value:
    frame.scope.yielded.append(_last(frame, node))
    return NOTHING_KNOWN


def _spread(frame: Frame, node: ir.Operation) -> Value:
    return objects.elements(frame, _last(frame, node))


def _slice(frame: Frame, node: ir.Operation) -> Value:
    whole, *_ = map(frame.evaluate, node.operands)
    if whole.symbol is frame.library.collection or any(
        LENGTH in frame.state.fields(each) for each in whole.objects
    ):
        return objects.new_bag(frame, [objects.elements(frame, whole)])
    if whole.is_fixed and not whole.taints:
        return FIXED
    return Value(frame.derive(frame.state.contents(whole), f"slice@{node.line}"), symbol=whole.symbol)


def _parts(frame: Frame, node: ir.Operation) -> Value:
    return Value(_all_taints([frame.evaluate(operand) for operand in node.operands]))


def _component(frame: Frame, node: ir.Operation) -> Value:
    whole, position = frame.evaluate(node.operands[0]), frame.evaluate(node.operands[2]).constant
    declared = [each.declaration.fields for each in members.classes_of(whole)]
    names = [[field.name for field in fields if not field.name.startswith("__")] for fields in declared]
    if not names or not isinstance(position, int) or position >= min(map(len, names)):
        return Value(frame.state.contents(whole))
    return join_all(members.read_member(frame, whole, each[position], node.line) for each in names)


def _delete(frame: Frame, node: ir.Operation) -> Value:
    target = node.operands[0]
    if isinstance(target, ir.Subscript) and frame.language == "python":
        frame.call_method(frame.evaluate(target.owner), "pop", [frame.evaluate(target.key)], node.line)
    elif isinstance(target, ir.Member | ir.Subscript):
        members.assign(frame, target, NULL, node.line)
    return NOTHING_KNOWN


def _type_test(frame: Frame, node: ir.Operation) -> Value:
    tested, written = frame.evaluate(node.operands[0]), node.operands[-1]
    if not tested.taints or frame.language != "java" or not isinstance(written, ir.Name):
        return NOTHING_KNOWN
    symbol = frame.project.type_named(ir.TypeName(written.name), frame.function)
    return guards.has_type(frame, tested, symbol) if symbol else NOTHING_KNOWN


def _method_reference(frame: Frame, node: ir.Operation) -> Value:
    reference = node.operands[0]
    if not isinstance(reference, ir.Member):
        return NOTHING_KNOWN
    owner = frame.evaluate(reference.owner)
    is_type = owner.is_namespace or any(isinstance(each, DeclaredType) for each in owner.referents)
    if is_type and reference.name == CONSTRUCTOR:
        return owner
    return replace(owner, referents=(BoundMethod(reference.name, is_type),))


_OPERATORS: dict[str, Callable[[Frame, ir.Operation], Value]] = {
    "+": _sum,
    "template": _template,
    "t-string": _template,
    "component": _component,
    "&&": _short_circuit,
    "||": _short_circuit,
    "!": _not,
    "==": _equality,
    "!=": _equality,
    "in": _membership,
    "??": _fallback,
    ",": _last,
    "await": _last,
    "yield": _yield,
    "...": _spread,
    "slice": _slice,
    "?": _parts,
    "instanceof": _type_test,
    "typeof": _type_test,
    "delete": _delete,
    "::": _method_reference,
}

"""The value of each kind of expression, from those of its operands."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from redline.analysis.taint import (
    calls,
    folding,
    guards,
    invoking,
    members,
    pointers,
    results,
    sinks,
    sources,
    static_types,
)
from redline.analysis.taint.declarations import class_facts
from redline.analysis.taint.frame import Call, Frame
from redline.analysis.taint.library_calls import call_library
from redline.analysis.taint.operators import operation
from redline.analysis.taint.state import LENGTH
from redline.analysis.taint.summary import CONSTANT
from redline.analysis.taint.taints import ANY, merge, only
from redline.analysis.taint.values import NOTHING_KNOWN, Truth, Value, constant, join_all
from redline.program import ir
from redline.program.facts import CONSTRUCTOR
from redline.program.symbols import DeclaredVariable
from redline.program.walking import dotted_name

_LITERAL_OPERATORS = ("$eq", "$in", "$nin", "$ne")
"""A filter takes what stands under these keys as a value, even if it looks like an operator."""
_INITIALISER = "<instance>"


def _constant(frame: Frame, node: ir.Constant) -> Value:
    return constant(node.value)


def name(frame: Frame, node: ir.Name) -> Value:
    key = frame.layout.keys.get(node)
    if key is not None:
        return frame.variable(key) or NOTHING_KNOWN
    return members.read_name(frame, node.name)


def _member(frame: Frame, node: ir.Member) -> Value:
    owner = members.hinted(frame, frame.operand(node.owner), node.owner)
    owner = static_types.holder(frame, owner, node.name)
    if node.name == "length" and owner.objects and not members.classes_of(owner):
        length = frame.read(owner, LENGTH)
        return Value(constants=length.constants or None, type=frame.library.number, basis=length.basis)
    return members.read_member(frame, owner, node.name)


def _subscript(frame: Frame, node: ir.Subscript) -> Value:
    owner, key = frame.operand(node.owner), frame.operand(node.key)
    if isinstance(owner.constant, str) and key.is_constant:
        return folding.string_method("charAt", (owner.constant, key.constant)) or NOTHING_KNOWN
    if owner.referents and not owner.is_function and key.referents:
        # A generic class with its type arguments.
        return owner
    if method := members.special_method(frame, owner, "get"):
        return frame.call_method(owner, method, [key])
    if isinstance(key.constant, str) and frame.semantics.keys_are_members:
        return members.read_member(frame, members.hinted(frame, owner, node.owner), key.constant)
    if not key.constants and (owner.taints or owner.objects):
        frame.unknowns.want(key.basis, CONSTANT if frame.contents(owner) else 0)
    value = frame.get(owner, key, dotted_name(node.key) or f"@{frame.line}")
    if frame.semantics.types_expressions and not (key.is_constant or value.taints):
        # A missing key gives a zero, so any other value shows that the key is one of the map's.
        shown = guards.containment(frame, owner, key).shows(True) if key.taints else None
        value = replace(value, constants=value.constants and (), truth=Truth(shown) if shown else None)
    # What a random number picks is as easily guessed.
    value = value.with_taints(merge(value.taints, only(key.taints, frame.kinds.any_type)))
    if owner.type is not None and owner.type.is_known and not (value.type or frame.is_closed(owner)):
        # An element of a library's collection, such as an upload, has that collection's methods.
        value = replace(value, type=owner.type)
    return sources.by_name(frame, key.constant, value) if isinstance(key.constant, str) else value


def _cast(frame: Frame, node: ir.Cast) -> Value:
    value, declared = frame.operand(node.value), frame.type_named(node.type)
    if (
        declared
        and declared.is_scalar
        and frame.semantics.has_static_types
        and type(value.constant) in (int, float)
    ):
        is_kept = type(value.constant) is int and declared.simple_name in ("int", "long")
        value = value if is_kept else Value(type=frame.library.number)
    if (
        declared
        and value.type
        and not (value.type.is_known or value.classes or value.type.simple_name[:1] == "<")
    ):
        value = replace(value, type=None) if declared.written[0] not in value.type.written else value
    return frame.typed(value, declared)


def _items(frame: Frame, node: ir.Items) -> Value:
    values, is_open = _unpacked(frame, node.items)
    if made := _struct(frame, node.type):
        fields = class_facts(frame.project, made.classes[0]).fields if made.classes else ()
        for field, value in zip(fields, values, strict=False):
            members.write_member(frame, made, field, value)
        if fields:
            return made
    # The first word of a command says what the others can do.
    if is_open and (word := _first_word(frame, node)):
        return frame.allocate(frame.library.collection, {0: constant(word), ANY: join_all(values)})
    return frame.new_bag(values) if is_open else frame.new_list(values)


def _first_word(frame: Frame, node: ir.Items) -> str | None:
    """Also from a module's constant that is spread at the start."""
    scope, first = frame.layout.scope, node.items[0]
    if isinstance(first, ir.Operation) and first.operator == "..." and first.operands:
        name = dotted_name(first.operands[0]) or ""
        found = scope.meaning(name) if name.isupper() else None
        words = found.variable.value if isinstance(found, DeclaredVariable) else None
        first = words.items[0] if isinstance(words, ir.Items) and words.items else first
    return first.value if isinstance(first, ir.Constant) and isinstance(first.value, str) else None


def _struct(frame: Frame, written: ir.TypeName | None) -> Value | None:
    """A new one, if the type has a name and may be a struct."""
    made = frame.type_named(written) if frame.semantics.has_pointers else None
    if made is None or made.is_scalar or "." not in made.written[0]:
        return None
    is_struct = not made.declared or class_facts(frame.project, made.declared).kind == "class"
    return pointers.new_struct(frame, made) if is_struct else None


def _unpacked(frame: Frame, nodes: Sequence[ir.Expression]) -> tuple[list[Value], bool]:
    """The values of arguments or items, and whether a list of unknown length is spread among them."""
    values, is_open = [], False
    for node in nodes:
        if type(node) is ir.Operation and node.operator == "..." and node.operands:
            known = frame.items_of(frame.operand(node.operands[0]))
            values += [frame.operand(node)] if known is None else known
            is_open = is_open or known is None
        elif results.are_several(frame.operand(node)):
            values += frame.items_of(frame.operand(node)) or [frame.operand(node)]
        else:
            values.append(frame.operand(node))
    return values, is_open


def _record(frame: Frame, node: ir.Record) -> Value:
    struct = _struct(frame, node.type)
    made = struct or frame.allocate(None, {})
    named: dict[str, Value] = {}
    pending: dict[Any, Value] = {}
    path, line = made.objects[0], frame.line
    for pair in node.pairs:
        value = frame.operand(pair.value)
        key = frame.operand(pair.key) if pair.key else None
        if key is not None and isinstance(text := key.constant, str):
            if value.taints:
                value = value.keeping(~frame.kinds.lost_in_text) if text in _LITERAL_OPERATORS else value
                frame.line = pair.value.line - frame.function.function.start_line
                sinks.check_name(frame, text, value)
                frame.line = line
                value = members.as_held(frame, made, text, value)
            named[text] = pending[text] = value
            continue
        frame.store(path, frame.fields(path) | pending)
        pending = {}
        if key is None:
            frame.copy_fields(made, value)
        else:
            frame.put(made, key, value)
    frame.store(path, frame.fields(path) | pending)
    sinks.check_record(frame, named)
    return made


def _lambda(frame: Frame, node: ir.Lambda) -> Value:
    return invoking.closure_of(frame, frame.project.lambda_name(frame.function, node))


def _assignment(frame: Frame, node: ir.Assign, given: Value | None = None) -> Value:
    value, target = given or frame.operand(node.value), node.target
    if isinstance(target, ir.Name):
        held = members.stored(frame, target.name, value)
        if (key := frame.layout.keys.get(target)) is None:
            members.assign_name(frame, target.name, held)
        else:
            set_local(frame, key, given or frame.typed(held, frame.declared.get(key)), node.value)
    elif isinstance(target, ir.Member):
        owner = members.hinted(frame, frame.operand(target.owner), target.owner)
        members.write_member(frame, static_types.holder(frame, owner, target.name), target.name, value)
    elif isinstance(target, ir.Operation) and target.operator == "dereference":
        pointers.assign_through(frame, frame.operand(target), value)
    elif isinstance(target, ir.Subscript):
        _assign_element(frame, target, value)
    return Value(type=frame.library.number) if node.operator[:2] in ("x+", "x-") else value


def set_local(frame: Frame, key: str, value: Value, written: ir.Expression | None) -> None:
    gate = frame.state.gates.get(written) if frame.state.gates else None
    frame.set_variable(key, value)
    if gate is not None and gate.condition[0] != key and key not in frame.layout.cells:
        frame.state = replace(frame.state, gates=frame.state.gates | {key: gate})


def _assign_element(frame: Frame, target: ir.Subscript, value: Value) -> None:
    owner, key = members.hinted(frame, frame.operand(target.owner), target.owner), frame.operand(target.key)
    sinks.check_assignment(frame, owner, key, value)
    if value.taints and isinstance(target.owner, ir.Name | ir.Member):
        sinks.check_name(frame, target.owner.name, value)
        value = value.after(frame.note("stored in", target.owner.name))
    if method := members.special_method(frame, owner, "set"):
        frame.call_method(owner, method, [key, value])
    else:
        frame.unknowns.want(key.basis, CONSTANT if value.taints and not key.constants else 0)
        frame.put(owner, key, value)


def _call(frame: Frame, node: ir.Call) -> Value:
    callee = node.callee
    arguments, is_spread = _unpacked(frame, node.arguments) if node.arguments else ((), False)
    keywords: dict[str, Value] = {}
    for keyword in node.keywords:
        value = frame.operand(keyword.value)
        keywords |= _spread_keywords(frame, value) if keyword.name == "**" else {keyword.name: value}
    called = callee.name if isinstance(callee, ir.Name | ir.Member) else ""
    call = Call(called, frame.library.unknown, None, arguments, keywords, node, is_spread)
    if frame.state.known or frame.state.gates:
        _forget_tests_of(
            frame, [callee.owner, *node.arguments] if isinstance(callee, ir.Member) else node.arguments
        )
    if isinstance(callee, ir.Member):
        if _is_super(callee.owner) or called == CONSTRUCTOR:
            return calls.call_ancestor(frame, call, _is_super(callee.owner))
        owner = members.hinted(frame, frame.operand(callee.owner), callee.owner)
        if owner.is_library and frame.semantics.types_expressions:
            # A library's variable, such as `http.DefaultClient`.
            found = static_types.static_type(frame, callee.owner)
            owner = Value(type=found) if found else owner
        return calls.call_method(frame, static_types.holder(frame, owner, called), call)
    if isinstance(callee, ir.Name):
        if called == "super" and not frame.semantics.receiver_is_parameter:
            return calls.call_ancestor(frame, replace(call, name=frame.semantics.constructor), True)
        if frame.semantics.has_implicit_this:
            return calls.call_unqualified(frame, call)
        return calls.apply(frame, name(frame, callee), call) if called != "super" else NOTHING_KNOWN
    if isinstance(callee, ir.Subscript):
        return calls.apply(frame, _subscript(frame, callee), call)
    return calls.apply(frame, frame.operand(callee), call)


def _forget_tests_of(frame: Frame, nodes: Sequence[ir.Expression]) -> None:
    """A call may fill a list that was tested for being empty."""
    for key in filter(None, map(frame.layout.keys.get, nodes)):
        value = frame.state.get(key)
        if value is not None and value.objects and not (value.type and value.type.is_scalar):
            frame.state = frame.state.forgetting(key)


def _spread_keywords(frame: Frame, mapping: Value) -> Mapping[str, Value]:
    keys = frame.keys(mapping) if frame.is_closed(mapping) else NOTHING_KNOWN
    return {key: frame.read(mapping, key) for key in keys.texts} or {"**": mapping}


def _is_super(expression: ir.Expression) -> bool:
    named = expression.callee if isinstance(expression, ir.Call) else expression
    return isinstance(named, ir.Name) and named.name == "super"


def _new(frame: Frame, node: ir.New) -> Value:
    arguments, is_spread = _unpacked(frame, node.arguments)
    call = Call(
        node.type.name.rpartition(".")[2], frame.library.unknown, None, arguments, {}, node, is_spread
    )
    if frame.semantics.has_pointers:
        return _struct(frame, node.type) or frame.opaque(frame.type_named(node.type))
    if node.type.name == "[]":
        return frame.allocate(frame.type_named(node.type), {})
    if not frame.semantics.has_static_types:
        first, *rest = node.type.name.split(".")
        key = frame.layout.keys.get(node)
        made = (frame.variable(key) or NOTHING_KNOWN) if key else members.read_name(frame, first)
        for each in rest:
            made = members.read_member(frame, made, each)
        return calls.apply(frame, made, call)
    call.type = frame.type_named(node.type) or frame.library.unknown
    made = (
        calls.construct(frame, call.type.declared, call) if call.type.declared else call_library(frame, call)
    )
    if node.methods:
        made = replace(made, objects=made.objects or (frame.new_path(),))
    for method in node.methods:
        function = frame.operand(method)
        frame.write(function, invoking.ANONYMOUS, made)
        if method.name == _INITIALISER:
            frame.apply(function, [])
        else:
            frame.write(made, sinks.METHOD + method.name, function)
    return made


def _operation(frame: Frame, node: ir.Operation) -> Value:
    if node.operator != "address":
        return operation(frame, node)
    place, before = node.operands[0], frame.operand(node.operands[0])
    value = pointers.addressed(frame, before)
    if value is not before:
        _assignment(frame, ir.Assign(node.line, place, place), value)
    return value


EXPRESSIONS: dict[type, Callable[[Frame, Any], Value]] = {
    ir.Constant: _constant,
    ir.Name: name,
    ir.Member: _member,
    ir.Subscript: _subscript,
    ir.Call: _call,
    ir.New: _new,
    ir.Operation: _operation,
    ir.Cast: _cast,
    ir.Items: _items,
    ir.Record: _record,
    ir.Lambda: _lambda,
    ir.Assign: _assignment,
}

"""The transfer functions: what each step of a function does with values.

Promises and observables stand for their values. Literal texts and records are made when something uses them.
"""

from collections.abc import Callable
from typing import Any

from redline.analysis.shapes.client import calls, components, stores
from redline.analysis.shapes.client.context import Context
from redline.analysis.shapes.client.declared_types import annotate, annotate_call
from redline.analysis.shapes.client.names import assign_outside, cell_of
from redline.analysis.shapes.client.texts import concatenate, equality, from_truth, is_prose, truth
from redline.analysis.shapes.client.values import (
    HOLE,
    NOTHING,
    UNKNOWN,
    Atom,
    Closure,
    Frame,
    Invocation,
    Object,
    Place,
    Text,
    Values,
    join,
    only,
    union,
)
from redline.program import ir
from redline.program.control_flow import Acquire, Caught, Next, Step, Takes, Test
from redline.program.shapes import ELEMENT
from redline.program.solver import Analysis, solve
from redline.program.walking import is_spread

State = dict[int, Values]
"""The variables that have been assigned since their declaration, by the identity of that."""

_ARITHMETIC = frozenset({"-", "*", "/", "%", "**"})
_ATOMS = {None: NOTHING, True: (Atom.TRUE,), False: (Atom.FALSE,)}
_KINDS: dict[type, str] = {str: "string", bool: "boolean"}
_FALSY = (Atom.NOTHING, Atom.FALSE)
# A longer array of literals is a table, whose items need no positions.
_MAX_POSITIONS = 8
_LITERALS = (ir.Constant, ir.Record, ir.Items)


def result_of(context: Context, frame: Frame) -> Values:
    return _Transfer(context, frame).run()


class _Transfer(Analysis[State]):
    def __init__(self, context: Context, frame: Frame) -> None:
        assert frame.code.function
        self.context, self.heap, self.frame = context, context.heap, frame
        self.scope = context.resolver.scope(frame.code.function)
        self.values: dict[object, Values] = {}
        self.declared: dict[int, Values] = {}
        self.result: Values = ()
        self.is_seen = frame.is_module
        """Whether a function inside may see its variables. Until then they need no cells."""

    def run(self) -> Values:
        code = self.frame.code
        assert code.function
        self._bind_parameters()
        for each in code.declarations.values():
            if each.keyword == "function" and type(each.value) is ir.Lambda:
                self._lambda(each.value, {})
                self._declare(each, {})
        solve(self.scope.graph(code.inner), self, {})
        returns = None if code.inner else code.function.function.returns
        return annotate(self.context, self.result or NOTHING, returns, code.line)

    def transfer(self, step: Step, state: State) -> State:
        kind = type(step)
        if expression := _EXPRESSIONS.get(kind):
            self.values[step] = expression(self, step, state)
        elif statement := _STATEMENTS.get(kind):
            changed = statement(self, step, state)
            return state if changed is None else changed
        return state

    def join(self, known: State, other: State) -> State:
        changes = {}
        for key in known.keys() | other.keys():
            first = self.declared.get(key, ())
            before = known.get(key, first)
            if (joined := join(before, other.get(key, first))) is not before:
                changes[key] = joined
        return known | changes if changes else known

    def assume(self, test: Test, outcome: bool, state: State) -> State | None:
        # A page's conditions depend on state that changes in ways unseen, so both sides count there.
        if not self.frame.decides_conditions or isinstance(test, ir.ForEach):
            return state
        return None if truth(self.heap.content(self.value(test))) is (not outcome) else state

    def value(self, node: ir.Expression) -> Values:
        known = self.values.get(node)
        if known is not None:
            return known
        if type(node) is ir.Record:
            return self._record(node)
        if type(node) is not ir.Constant:
            return UNKNOWN
        if type(node.value) is not str:
            return _ATOMS[node.value] if node.value is None or type(node.value) is bool else UNKNOWN
        if is_prose(node.value):
            return UNKNOWN
        return (Text(node.value.replace(HOLE, " "), Place(self.frame.path, node.line)),)

    def _bind_parameters(self) -> None:
        frame, code, heap = self.frame, self.frame.code, self.heap
        assert code.function
        written = code.parameters if code.inner else code.function.function.parameters
        for position, parameter in enumerate(code.parameters):
            values = frame.arguments[position] if position < len(frame.arguments) else NOTHING
            if parameter.name == code.rest:
                rest = frame.object("rest")
                for offset, each in enumerate(frame.arguments[position:]):
                    heap.put(rest, str(offset), each)
                    heap.put(rest, ELEMENT, each)
                values = (rest,)
            elif parameter.value is not None and Atom.NOTHING in values:
                given = tuple([value for value in values if value is not Atom.NOTHING])
                values = join(given, self._default(parameter.value))
            self._set(id(written[position]), annotate(self.context, values, parameter.type, parameter.line))

    def _default(self, value: ir.Expression) -> Values:
        """No graph has a parameter's default, so it runs as a function of its own."""
        if type(value) is ir.Constant:
            return self.value(value)
        assert self.frame.code.function
        self._expose({})
        inner = self.context.root.once(
            value, lambda: ir.Lambda(value.line, (), (ir.Jump(0, "return", value),))
        )
        closure = Closure(self.context.code_of(self.frame.code.function, inner), self.frame)
        return self.context.frames.call(closure, Invocation(self.frame, value, 0, []))

    def _set(self, key: int, values: Values) -> None:
        self.declared[key] = join(self.declared.get(key, ()), values)
        if self.is_seen:
            self.heap.add(cell_of(self.frame, key), values)

    def _expose(self, state: State) -> None:
        for key, values in (state if self.is_seen else self.declared | state).items():
            self.heap.add(cell_of(self.frame, key), values)
        self.is_seen = True

    def _declare(self, node: ir.Declare, state: State, values: Values | None = None) -> State | None:
        if values is None:
            values = self.value(node.value) if node.value else NOTHING
        self._set(id(node), annotate(self.context, values, node.type, node.line))
        return {key: each for key, each in state.items() if key != id(node)} if id(node) in state else None

    def _next(self, step: Next, state: State) -> State | None:
        iterable = self.value(step.loop.iterable)
        self.heap.expect(iterable, "array", Place(self.frame.path, step.loop.line))
        return self._declare(step.loop.variable, state, self.heap.elements(iterable))

    def _jump(self, node: ir.Jump, state: State) -> None:
        if node.kind == "return":
            self.result = join(self.result, self.value(node.value) if node.value else NOTHING)

    def _takes(self, step: Takes, state: State) -> None:
        choice, values = step.choice, self.value(step.option)
        if type(choice) is ir.Operation and step.option is not choice.operands[-1]:
            if choice.operator == "&&":
                values = tuple([each for each in values if each in _FALSY]) or (Atom.FALSE,)
            else:
                absent = _FALSY if choice.operator == "||" else NOTHING
                values = tuple([each for each in values if each not in absent])
        self.values[choice] = join(self.values.get(choice, ()), values)

    def _assign(self, node: ir.Assign, state: State) -> State | None:
        target = node.target
        values = self.values[node] = self.value(node.value)
        if type(target) is ir.Member:
            self.heap.store(self.value(target.owner), target.name, values)
        elif type(target) is ir.Subscript:
            self.heap.store_by_key(self.value(target.owner), self.value(target.key), values)
        elif type(target) is ir.Name and target.name.startswith("<"):
            self.values[target.name] = values
        elif type(target) is ir.Name:
            key = id(self.scope.local(target))
            if key not in self.declared:
                assign_outside(self.context, self.frame, target.name, key, values)
                return None
            if self.is_seen:
                self.heap.add(cell_of(self.frame, key), values)
            return state | {key: values}
        return None

    def _name(self, node: ir.Name, state: State) -> Values:
        frame, name = self.frame, node.name
        if name == "this":
            return self.heap.read(frame.this) if frame.this else UNKNOWN
        local = self.scope.local(node)
        key = id(local)
        if key in self.declared:
            values = state[key] if key in state else self.declared[key]
            if self.is_seen and getattr(local, "keyword", "") != "const":
                # A function inside may assign it, at a moment that is not known.
                return join(values, self.heap.read(cell_of(frame, -key)))
            return values
        scope = frame.parent if local is not None else None
        while scope is not None:
            if key in scope.variables:
                return self.heap.read(scope.variables[key])
            scope = scope.parent
        return self.values[name] if name in self.values else self.context.variable(frame, name)

    def _member(self, node: ir.Member, state: State) -> Values:
        owners = self.value(node.owner)
        if owners is UNKNOWN:
            return UNKNOWN
        return self.heap.member(owners, node.name, Place(self.frame.path, node.line))

    def _subscript(self, node: ir.Subscript, state: State) -> Values:
        heap, owners = self.heap, self.value(node.owner)
        if type(node.key) is ir.Constant and type(node.key.value) is int:
            position = str(node.key.value)
            return union(
                heap.own(owner, position)
                if type(owner) is Object and position in owner.fields
                else heap.elements((owner,))
                for owner in heap.content(owners)
            )
        keys = heap.content(self.value(node.key))
        named = heap.named_member(owners, keys, Place(self.frame.path, node.line))
        is_known = keys and all(type(key) is Text and HOLE not in key.text for key in keys)
        return named if is_known else join(named, heap.all_members(owners))

    def _lambda(self, node: ir.Lambda, state: State) -> Values:
        assert self.frame.code.function
        if state or not self.is_seen:
            self._expose(state)
        closure = Closure(self.context.code_of(self.frame.code.function, node), self.frame)
        self.frame.offers.append(closure)
        self.values[node] = (closure,)
        return (closure,)

    def _record(self, node: ir.Record) -> Values:
        heap, is_new = self.heap, node not in self.frame.made
        record = self.frame.object(node)
        overriding: list[str] = []
        for pair in node.pairs:
            values = self.value(pair.value)
            if pair.key is None:
                heap.spread(record, values)
                overriding.clear()
            elif type(pair.key) is ir.Constant:
                is_method = type(pair.value) is ir.Lambda and "arrow" not in pair.value.modifiers
                if is_method and self.frame.this is None and not components.are_props(node):
                    values = tuple([self.context.rebind(each, record) for each in only(Closure, values)])
                overriding.append(str(pair.key.value))
                heap.put(record, overriding[-1], values)
            else:
                heap.store_by_key((record,), self.value(pair.key), values)
        if is_new and record.spreads is not None:
            record.overriding = frozenset(overriding)
        stores.register_vuex_module(self.context, record)
        return (record,)

    def _items(self, node: ir.Items, state: State) -> Values:
        array = self.frame.object(node)
        items = [self.value(item) for item in node.items]
        self.heap.put(array, ELEMENT, union(items))
        is_table = len(items) > _MAX_POSITIONS and all(type(item) in _LITERALS for item in node.items)
        for position, item in enumerate(() if is_table else node.items):
            if is_spread(item):
                break
            self.heap.put(array, str(position), items[position])
        return (array,)

    def _cast(self, node: ir.Cast, state: State) -> Values:
        return annotate(self.context, self.value(node.value), node.type, node.line)

    def _operation(self, node: ir.Operation, state: State) -> Values:
        heap, operator = self.heap, node.operator
        if operator in ("await", ",", "yield"):
            return self.value(node.operands[-1]) if node.operands else UNKNOWN
        operands = [heap.content(self.value(operand)) for operand in node.operands]
        if operator in ("+", "template"):
            return concatenate(operands)
        if operator == "...":
            return heap.elements(union(operands))
        if operator == "!" and operands:
            outcome = truth(operands[0])
            return from_truth(None if outcome is None else not outcome)
        if operator in _ARITHMETIC:
            heap.expect(union(operands), "number", Place(self.frame.path, node.line))
        if operator in ("==", "!=") and len(operands) == 2:
            for literal, compared in zip(node.operands, reversed(operands), strict=True):
                if type(literal) is ir.Constant and literal.value not in (None, ""):
                    kind = _KINDS.get(type(literal.value), "number")
                    heap.expect(compared, kind, Place(self.frame.path, node.line))
            outcome = equality(operands[0], operands[1])
            return from_truth(None if outcome is None else outcome == (operator == "=="))
        if operator == "typeof" and operands and (kinds := set(map(type, operands[0]))) in ({Text}, {Object}):
            return (Text("string" if Text in kinds else "object"),)
        return UNKNOWN

    def _new(self, node: ir.New, state: State) -> Values:
        first, _, rest = node.type.name.partition(".")
        constructors = self.context.variable(self.frame, first)
        call = Invocation(self.frame, node, node.line, self._arguments(node), node.type.arguments)
        return self.context.call(self.heap.path(constructors, rest) if rest else constructors, call)

    def _call(self, node: ir.Call, state: State) -> Values:
        context, callee = self.context, node.callee
        if (
            len(node.arguments) == 1
            and type(props := node.arguments[0]) is ir.Record
            and components.are_props(props)
        ):
            return components.render(context, node, props, self.value, lambda: self._callee(callee, state))
        call = Invocation(self.frame, node, node.line, self._arguments(node), node.type_arguments)
        if type(callee) is ir.Member and type(callee.owner) is ir.Name and callee.owner.name == "super":
            result = calls.call_inherited(context, callee.name, call)
        elif type(callee) is ir.Member:
            result = calls.call_member(context, self.value(callee.owner), callee.name, call)
        else:
            name = callee.name if type(callee) is ir.Name else ""
            result = calls.call_named(context, self._callee(callee, state), name, call)
        return annotate_call(context, result, call) if node.type_arguments else result

    def _callee(self, callee: ir.Expression, state: State) -> Values:
        """What is called is no step of its own."""
        if type(callee) in (ir.Name, ir.Member, ir.Subscript):
            return _EXPRESSIONS[type(callee)](self, callee, state)
        return self.value(callee)

    def _arguments(self, node: ir.Call | ir.New) -> list[Values]:
        arguments = []
        for argument in node.arguments:
            operands = argument.operands if type(argument) is ir.Operation and is_spread(argument) else ()
            spread = union(map(self.value, operands))
            listed = next((each for each in only(Object, spread) if "0" in each.fields), None)
            if listed is None:
                arguments.append(self.value(argument))
            else:
                arguments += [self.heap.own(listed, key) for key in self.heap.names(listed) if key.isdigit()]
        return arguments


_EXPRESSIONS: dict[type, Callable[[_Transfer, Any, State], Values]] = {
    ir.Name: _Transfer._name,
    ir.Member: _Transfer._member,
    ir.Subscript: _Transfer._subscript,
    ir.Call: _Transfer._call,
    ir.New: _Transfer._new,
    ir.Operation: _Transfer._operation,
    ir.Lambda: _Transfer._lambda,
    ir.Items: _Transfer._items,
    ir.Cast: _Transfer._cast,
}
_STATEMENTS: dict[type, Callable[[_Transfer, Any, State], State | None]] = {
    ir.Declare: _Transfer._declare,
    ir.Assign: _Transfer._assign,
    ir.Jump: _Transfer._jump,
    Takes: _Transfer._takes,
    Next: _Transfer._next,
    Caught: lambda self, step, state: self._declare(step.catch.variable, state, UNKNOWN),
    Acquire: lambda self, step, state: self._declare(step.resource, state),
}

"""Follows values through scripts and templates.

Each function is examined anew for each chain of callers, which is what sees through wrappers. Promises and
observables stand for their values. Objects only gain values, and whatever has read one is
examined again when it does.
"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import repeat

from redline.checks.api_contract.client.agenda import Agenda
from redline.checks.api_contract.client.calls import Calls
from redline.checks.api_contract.client.classes import Classes
from redline.checks.api_contract.client.components import Components
from redline.checks.api_contract.client.declared_types import DeclaredTypes
from redline.checks.api_contract.client.heap import Heap
from redline.checks.api_contract.client.http import Http
from redline.checks.api_contract.client.modules import Modules
from redline.checks.api_contract.client.stores import Stores
from redline.checks.api_contract.client.texts import concatenate, equality, from_truth, truth
from redline.checks.api_contract.client.usage import Usage
from redline.checks.api_contract.client.values import (
    ELEMENT,
    HOLE,
    NOTHING,
    UNKNOWN,
    Atom,
    Cell,
    Frame,
    Object,
    Place,
    Request,
    Text,
    Values,
    Wire,
    only,
    union,
)
from redline.program import ir
from redline.program.index import Index

_ARITHMETIC = frozenset({"-", "*", "/", "%", "**"})
_ATOMS = {None: Atom.NOTHING, True: Atom.TRUE, False: Atom.FALSE}
_KINDS: dict[type, str] = {str: "string", bool: "boolean"}
_MAX_POSITIONS = 8
# Most of a template is these.
_LOOKS = frozenset({"class", "className", "style", "align", "labelWidth", "placeholder"})


class Interpreter:
    def __init__(self, index: Index, may_matter: Callable[[Request], bool]) -> None:
        self.index = index
        self.scripts = index.resolver.scripts
        self.may_matter = may_matter
        """False for a request whose response is not worth following into components and helpers."""
        self.agenda = Agenda()
        self.failures: dict[str, str] = {}
        self.heap: Heap = Heap(self)
        self.calls = Calls(self)
        self.modules = Modules(self)
        self.classes = Classes(self)
        self.components = Components(self)
        self.http = Http(self)
        self.stores: Stores = Stores(self)
        self.types = DeclaredTypes(self)

    @property
    def round(self) -> int:
        return self.agenda.round

    @property
    def usage(self) -> Usage:
        """What the current task has seen; after `examine`, what all have."""
        return self.agenda.current.usage

    def examine(self, paths: Iterable[str]) -> None:
        """Adds these files, and all that they call, to what has been examined."""
        for path in paths:
            self.follow(path)
        self.agenda.finish()

    def follow(self, path: str) -> None:
        self.modules.followed.add(path)
        self.agenda.add(path, partial(self._examine_file, path))

    def _examine_file(self, path: str) -> None:
        self.calls.begin(path)
        self.modules.start(path)
        self.calls.run_callbacks()

    def variable(self, frame: Frame, name: str) -> Values:
        scope = frame
        while name not in scope.variables:
            if scope.parent is None:
                return self.modules.top_level(scope, name, frame)
            scope = scope.parent
        if scope.runs == 1 and not scope.variables[name]:
            # A callback uses a name that is declared further down.
            self.agenda.current.is_due = True
        if name not in scope.captured:
            scope.captured[name] = Cell()
        captured = self.heap.read(scope.captured[name])
        return union((scope.variables[name], captured)) if captured else scope.variables[name]

    def run_body(self, block: ir.Block, frame: Frame) -> None:
        """Runs the statements of a function or module, whose names all exist from its start."""
        frame.runs += 1
        for statement in block if frame.runs == 1 else ():
            if isinstance(statement, ir.Declare):
                is_function = isinstance(statement.value, ir.Lambda)
                hoisted = self.evaluate(statement.value, frame) if statement.value and is_function else ()
                frame.variables.setdefault(statement.name, hoisted)
        self._block(block, frame)

    def evaluate(self, node: ir.Expression, frame: Frame) -> Values:
        match node:
            case ir.Name():
                if node.name == "this":
                    return (frame.this,) if frame.this else UNKNOWN
                return self.variable(frame, node.name)
            case ir.Member():
                owners = self.evaluate(node.owner, frame)
                return self.heap.member(owners, node.name, Place(frame.path, node.line))
            case ir.Constant():
                if isinstance(node.value, str):
                    return (Text(node.value.replace(HOLE, " "), Place(frame.path, node.line)),)
                return (_ATOMS[node.value],) if node.value is None or type(node.value) is bool else UNKNOWN
            case ir.Call() | ir.New():
                if isinstance(node, ir.Call) and node.arguments and _tests_presence(node):
                    self._note_probe(node.arguments[-1], frame)
                return self.calls.evaluate(node, frame)
            case ir.Lambda():
                return (self.calls.closure(node, frame),)
            case ir.Record():
                return self._record(node, frame)
            case ir.Operation():
                return self._operation(node, frame)
            case ir.Assign():
                values = self.evaluate(node.value, frame)
                self._assign(node.target, values, frame)
                return values
            case ir.Conditional():
                decision = self._decide(node.test, frame)
                arms = {True: [node.then], False: [node.otherwise], None: [node.then, node.otherwise]}[
                    decision
                ]
                return union([self.evaluate(arm, frame) for arm in arms])
            case ir.Items():
                return self._items(node, frame)
            case ir.Subscript():
                return self._subscript(node, frame)
            case ir.Cast():
                return self.types.annotate(self.evaluate(node.value, frame), node.type, frame, node.line)

    def _block(self, block: ir.Block, frame: Frame) -> bool:
        """Whether the block is sure to end in a jump."""
        return any(map(self._statement, block, repeat(frame)))

    def _branch(self, block: ir.Block, frame: Frame) -> bool:
        frame.branches += 1
        has_jumped = self._block(block, frame)
        frame.branches -= 1
        return has_jumped

    def _statement(self, node: ir.Statement, frame: Frame) -> bool:
        match node:
            case ir.Evaluate():
                self.evaluate(node.value, frame)
            case ir.Declare():
                values = self.evaluate(node.value, frame) if node.value else NOTHING
                frame.variables[node.name] = self.types.annotate(values, node.type, frame, node.line)
            case ir.If():
                decision = self._decide(node.test, frame)
                if decision is not None:
                    return self._block(node.then if decision else node.otherwise, frame)
                return self._branch(node.then, frame) & self._branch(node.otherwise, frame)
            case ir.Jump():
                values = self.evaluate(node.value, frame) if node.value else NOTHING
                if node.kind == "return":
                    frame.result = union((frame.result, values))
                return True
            case ir.ForEach():
                iterable = self.evaluate(node.iterable, frame)
                self.heap.expect(iterable, "array", Place(frame.path, node.line))
                self._loop(node, node.body, frame, {node.variable.name: self.heap.elements(iterable)})
            case ir.While():
                self.evaluate(node.test, frame)
                self._loop(node, node.body + node.step, frame, {})
            case ir.Switch():
                self._switch(node, frame)
            case ir.Nested():
                self._block(node.body, frame)
            case ir.Try():
                self._block(node.body, frame)
                for handler in node.catches:
                    self._loop(handler, handler.body, frame, {handler.variable.name: UNKNOWN})
                self._block(node.final, frame)
        return False

    def _loop(self, node: ir.Node, body: ir.Block, frame: Frame, variables: dict[str, Values]) -> None:
        """Runs a body once in a scope of its own, so that what it assigns outside is only a possibility."""
        scope = frame.once(id(node), lambda: self.calls.inner_scope(frame))
        scope.variables.update(variables)
        scope.is_wrapper, scope.result = frame.is_wrapper, ()
        self._block(body, scope)
        frame.result = union((frame.result, scope.result))

    def _switch(self, node: ir.Switch, frame: Frame) -> None:
        subject = self.heap.content(self.evaluate(node.subject, frame))
        matches = [
            truth(equality(subject, self.evaluate(case.labels[0], frame))) if case.labels else False
            for case in node.cases
        ]
        if frame.is_wrapper and True in matches:
            self._block(
                tuple(part for case in node.cases[matches.index(True) :] for part in case.body), frame
            )
            return
        for case in node.cases:
            self._branch(case.body, frame)

    def _decide(self, test: ir.Expression, frame: Frame) -> bool | None:
        values = self.evaluate(test, frame)
        # A page's conditions depend on state that changes in ways unseen, so both sides count there.
        return truth(self.heap.content(values)) if frame.is_wrapper else None

    def _assign(self, target: ir.Expression, values: Values, frame: Frame) -> None:
        if isinstance(target, ir.Member):
            self.heap.store(self.evaluate(target.owner, frame), target.name, values)
        elif isinstance(target, ir.Subscript):
            self.store_by_key(self.evaluate(target.owner, frame), self.evaluate(target.key, frame), values)
        elif isinstance(target, ir.Name):
            self._assign_variable(target.name, values, frame)

    def store_by_key(self, owners: Values, keys: Values, values: Values) -> None:
        for key in keys:
            is_known = isinstance(key, Text) and HOLE not in key.text
            self.heap.store(owners, key.text if isinstance(key, Text) and is_known else ELEMENT, values)

    def _assign_variable(self, name: str, values: Values, frame: Frame) -> None:
        scope: Frame | None = frame
        while scope is not None and name not in scope.variables:
            scope = scope.parent
        if scope is None or scope is frame:
            earlier = frame.variables.get(name, ()) if frame.branches else ()
            frame.variables[name] = union((earlier, values))
        else:
            self.heap.add(scope.captured.setdefault(name, Cell()), values)
            for wire in only(Wire, values):
                wire.request.files.add(scope.path)

    def _record(self, node: ir.Record, frame: Frame) -> Values:
        is_new = id(node) not in frame.made
        record = frame.object(id(node))
        overriding: list[str] = []
        for pair in node.pairs:
            if pair.key is None:
                self.heap.spread(record, self.evaluate(pair.value, frame))
                overriding.clear()
                continue
            if type(pair.value) is ir.Constant and type(pair.key) is ir.Constant and pair.key.value in _LOOKS:
                continue
            if isinstance(pair.value, ir.Lambda) and frame.this is None:
                values: Values = (self.calls.closure(pair.value, frame, record),)
            else:
                values = self.evaluate(pair.value, frame)
            if isinstance(pair.key, ir.Constant):
                overriding.append(str(pair.key.value))
                self.heap.put(record, overriding[-1], values)
            else:
                self.store_by_key((record,), self.evaluate(pair.key, frame), values)
        if is_new and any(pair.key is None for pair in node.pairs):
            record.overriding = frozenset(overriding)
        self.stores.notice(record)
        return (record,)

    def _items(self, node: ir.Items, frame: Frame) -> Values:
        array = frame.object(id(node))
        has_positions = len(node.items) <= _MAX_POSITIONS
        for position, item in enumerate(node.items):
            values = self.evaluate(item, frame)
            has_positions &= not (isinstance(item, ir.Operation) and item.operator == "...")
            self.heap.put(array, ELEMENT, values)
            if has_positions:
                self.heap.put(array, str(position), values)
        return (array,)

    def _subscript(self, node: ir.Subscript, frame: Frame) -> Values:
        owners = self.evaluate(node.owner, frame)
        if isinstance(node.key, ir.Constant) and type(node.key.value) is int:
            position = str(node.key.value)
            return union(
                self.heap.own(owner, position)
                if isinstance(owner, Object) and position in owner.fields
                else self.heap.elements((owner,))
                for owner in self.heap.content(owners)
            )
        keys = self.heap.content(self.evaluate(node.key, frame))
        named = self.heap.named_member(owners, keys, Place(frame.path, node.line))
        is_known = keys and all(isinstance(key, Text) and HOLE not in key.text for key in keys)
        return named if is_known else union((named, self.heap.all_members(owners)))

    def _operation(self, node: ir.Operation, frame: Frame) -> Values:
        operator = node.operator
        if operator in ("||", "??", "&&"):
            return self._logical(node, frame)
        operands = [self.evaluate(operand, frame) for operand in node.operands]
        if operator in ("await", ",", "yield"):
            return operands[-1] if operands else UNKNOWN
        if operator == "...":
            return self.heap.elements(union(operands))
        operands = [self.heap.content(operand) for operand in operands]
        if operator in ("+", "template"):
            return concatenate(operands)
        if operator == "in":
            self._note_probe(node.operands[0], frame)
        if operator == "!":
            outcome = truth(operands[0])
            return from_truth(None if outcome is None else not outcome)
        if operator in _ARITHMETIC:
            self.heap.expect(union(operands), "number", Place(frame.path, node.line))
        if operator in ("==", "!=") and len(operands) == 2:
            return self._comparison(node, operands, frame)
        if operator == "typeof" and operands[0] and len(only(Text, operands[0])) == len(operands[0]):
            return (Text("string"),)
        if operator == "typeof" and operands[0] and len(only(Object, operands[0])) == len(operands[0]):
            return (Text("object"),)
        return UNKNOWN

    def _note_probe(self, key: ir.Expression, frame: Frame) -> None:
        if isinstance(key, ir.Constant):
            self.usage.probes.add((frame.path, str(key.value)))

    def _comparison(self, node: ir.Operation, operands: list[Values], frame: Frame) -> Values:
        for literal, compared in zip(node.operands, reversed(operands), strict=True):
            if isinstance(literal, ir.Constant) and literal.value not in (None, ""):
                kind = _KINDS.get(type(literal.value), "number")
                self.heap.expect(compared, kind, Place(frame.path, node.line))
        match node.operands:
            # `meta.visible !== false` is how an optional flag is read.
            case (ir.Member() as flag, ir.Constant(value=False)) if node.operator == "!=":
                self.usage.read(Place(frame.path, flag.line), flag.name).is_excused = True
        outcome = truth(equality(operands[0], operands[1]))
        return from_truth(None if outcome is None else outcome == (node.operator == "=="))

    def _logical(self, node: ir.Operation, frame: Frame) -> Values:
        found: list[Values] = []
        is_decided = False
        for operand in node.operands:
            if is_decided and frame.is_wrapper:
                break
            values = self.evaluate(operand, frame)
            outcome = truth(values)
            if operand is node.operands[-1]:
                found.append(values)
            elif node.operator == "&&":
                found.append(() if outcome else from_truth(outcome))
                is_decided |= outcome is False
            else:
                is_falsy = node.operator == "||" and outcome is False
                found.append(() if is_falsy else tuple(each for each in values if each is not Atom.NOTHING))
                is_decided |= bool(outcome) or (node.operator == "??" and values == (Atom.FALSE,))
        if node.operator != "&&":
            self._note_alternatives(node, frame)
        return union(found)

    def _note_alternatives(self, node: ir.Operation, frame: Frame) -> None:
        members = [operand for operand in node.operands if isinstance(operand, ir.Member)]
        names = frozenset(member.name for member in members)
        for member in members:
            read = self.usage.reads.get((Place(frame.path, member.line), member.name))
            if read is not None:
                read.alternatives |= names - {member.name}
                # `body.data || body` serves responses with and without an envelope.
                read.is_excused |= any(operand == member.owner for operand in node.operands)


def _tests_presence(call: ir.Call) -> bool:
    callee = call.callee
    if isinstance(callee, ir.Member) and callee.name == "call":
        callee = callee.owner
    return isinstance(callee, ir.Member) and callee.name in ("hasOwnProperty", "hasOwn", "has")

"""Calling functions: the project's own by examining them, a library's by what is known about it."""

from __future__ import annotations

from collections import Counter, deque
from functools import partial
from typing import TYPE_CHECKING, cast

from redline.checks.api_contract.client.agenda import Task
from redline.checks.api_contract.client.knowledge import knowledge
from redline.checks.api_contract.client.libraries import call_bound, call_library
from redline.checks.api_contract.client.methods import call_method
from redline.checks.api_contract.client.values import (
    ELEMENT,
    NOTHING,
    UNKNOWN,
    Atom,
    Bound,
    Cell,
    ClientMember,
    Closure,
    Code,
    Frame,
    Invocation,
    Library,
    Module,
    Object,
    Response,
    Text,
    Value,
    Values,
    Wire,
    loosened,
    only,
    union,
)
from redline.program import ir
from redline.program.facts import Function
from redline.program.walking import called_name, children

if TYPE_CHECKING:
    from redline.checks.api_contract.client.interpreter import Interpreter

_MAX_CALL_DEPTH = 30
_STEPS_PER_CALL = 10
# A wrapper may call itself once, to retry or to refresh a token, without mixing up the two calls.
_MAX_ACTIVATIONS = 2
# After this many calls of a function in a task, one that brings it no data gets the last result.
_PLAIN_CALLS = 30
_DATA = (Wire, Response, Text, Closure)
_PLAIN_TAGS = frozenset(
    f"<{tag}>"
    for tag in ("", "div", "span", "p", "a", "img", "li", "ul", "td", "tr", "th", "button", "input")
)
_CALLABLE = (Closure, Bound, ClientMember, Library)


class Calls:
    def __init__(self, run: Interpreter) -> None:
        self._run = run
        self._codes: dict[int, Code] = {}
        self._active: dict[Code, list[Frame]] = {}
        self._recursive: set[Code] = set()
        self._results: dict[Code, Values] = {}
        self._repeated: dict[tuple[Closure, tuple[Values, ...]], Values] = {}
        self._counts: Counter[Code] = Counter()
        self._path = ""
        self._callbacks: deque[Closure] = deque()
        self._called: set[tuple[Code, Frame]] = set()
        self._starters: dict[tuple[Code, Frame], Task] = {}
        """The task that examined each function on its own."""
        self._started: set[tuple[Code, Frame]] = set()

    def begin(self, path: str) -> None:
        """Starts a task in this file."""
        self._run.modules.root = self._run.scripts.projects.root_of(path)
        self._path = path
        self._counts.clear()
        self._repeated.clear()
        self._started.clear()

    def closure(self, node: ir.Lambda | Function, frame: Frame, receiver: Object | None = None) -> Closure:
        """The function as a value. If nothing calls it, it is examined on its own at the end."""
        if id(node) not in self._codes:
            self._codes[id(node)] = _code_of(node)
        return self._offer(Closure(self._codes[id(node)], frame, receiver))

    def rebind(self, closure: Closure, receiver: Object) -> Closure:
        """A method of one object as a method of another, such as a mixin's of a component."""
        outer = closure.frame
        scope = outer.once(("this", receiver), lambda: Frame(outer.path, parent=outer, this=receiver))
        scope.is_followed = outer.is_followed or receiver.of_class is not None
        scope.props = next((each.props for each in receiver.scopes.values()), None)
        # On its own it would run with the wrong `this`.
        self._note_call(closure)
        return self._offer(Closure(closure.code, scope))

    def _offer(self, closure: Closure) -> Closure:
        frame = closure.frame
        if frame.is_followed and not frame.is_repeat and not self._run.http.is_intercepting:
            if frame.code is None and frame.props is None:
                self._run.agenda.add((closure.code, frame), partial(self._examine, closure))
            else:
                self._callbacks.append(closure)
        return closure

    def inner_scope(self, frame: Frame) -> Frame:
        return Frame(
            frame.path,
            parent=frame,
            caller=frame,
            code=frame.code,
            this=frame.this,
            of_class=frame.of_class,
            props=frame.props,
            depth=frame.depth,
            enclosing=frame.enclosing,
            is_repeat=frame.is_repeat,
            is_followed=frame.is_followed,
        )

    def run_callbacks(self) -> None:
        while self._callbacks:
            self._start(self._callbacks.popleft())

    def evaluate(self, node: ir.Call | ir.New, frame: Frame) -> Values:
        run = self._run
        if isinstance(node, ir.New):
            first, _, rest = node.type.name.partition(".")
            constructors = run.variable(frame, first)
            call = Invocation(frame, id(node), node.line, self._arguments(node, frame), node.type.arguments)
            return self.call(run.heap.path(constructors, rest) if rest else constructors, call)
        callee = node.callee
        if isinstance(callee, ir.Name) and _is_plain_tag(callee.name, node.arguments):
            for part in children(node.arguments[0]):
                if not isinstance(part, ir.Constant):
                    run.evaluate(cast(ir.Expression, part), frame)
            return UNKNOWN
        receivers = run.evaluate(callee.owner, frame) if isinstance(callee, ir.Member) else ()
        call = Invocation(frame, id(node), node.line, self._arguments(node, frame), node.type_arguments)
        if isinstance(callee, ir.Name) and _is_element(callee.name, node.arguments):
            return run.components.render(callee.name, call)
        if isinstance(callee, ir.Name) and callee.name == "super":
            return run.classes.construct_parent(call)
        if isinstance(callee, ir.Member):
            result = self._call_member(receivers, callee.name, call)
        else:
            callees = run.evaluate(callee, frame)
            # An action that is examined on its own has no context to take `commit` from.
            is_commit = callees == UNKNOWN and called_name(node) in knowledge().methods["vuex_commit"]
            result = run.stores.commit(call) if is_commit else self.call(callees, call)
        return run.types.annotate_call(result, call) if node.type_arguments else result

    def call(self, callees: Values, call: Invocation) -> Values:
        results = [self._call_one(callee, call) for callee in callees]
        return results[0] if len(results) == 1 else union(results)

    def call_back(self, callees: Values, call: Invocation, role: object, *arguments: Values) -> Values:
        """Calls what was passed as a callback, and ignores what cannot be called."""
        functions = tuple(callee for callee in callees if isinstance(callee, _CALLABLE))
        return self.call(functions, call.inner(role, *arguments))

    def _call_member(self, receivers: Values, name: str, call: Invocation) -> Values:
        run = self._run
        results = []
        others: list[Value] = []
        for receiver in receivers:
            is_holder = isinstance(receiver, Object | Module | Library | ClientMember | Frame)
            members = run.heap.member((receiver,), name) if is_holder else ()
            functions = [
                member
                for member in members
                if isinstance(member, _CALLABLE) or (isinstance(member, Object) and member.is_box)
            ]
            if functions:
                results.append(self.call(tuple(functions), call))
            else:
                others.append(receiver)
        # `(options.client ?? client).get(url)` is one request, not one more by an unknown client.
        if others and not (results and others == [Atom.UNKNOWN]):
            results.append(call_method(run, tuple(others), name, call))
        return union(results)

    def _call_one(self, callee: Value, call: Invocation) -> Values:
        run = self._run
        match callee:
            case Closure():
                if not run.http.is_intercepting and callee.code not in call.frame.enclosing:
                    self._note_call(callee)
                return self._call_closure(callee, call)
            case Library():
                return call_library(run, callee, call)
            case ClientMember():
                return run.http.call(callee, call)
            case Bound():
                return call_bound(run, callee, call)
            case Object() if callee.is_class:
                return (run.classes.construct(callee, call),)
            case Object() if callee.is_box:
                content = run.heap.content((callee,))
                functions = tuple(only(Closure, content))
                return self.call(functions, call) if functions else content
            case Object():
                return self.call(tuple(only(Bound, run.heap.own(callee, "()"))), call)
        return run.http.guess("", call) if callee is Atom.UNKNOWN else ()

    def _call_closure(self, closure: Closure, call: Invocation) -> Values:
        """Each handler of a page calls its `reload()`, which does the same for all of them."""
        home = closure.frame
        is_local = (home.props is not None or home.code is not None) and home.path == call.frame.path
        if not is_local or home.is_wrapper or self._active.get(closure.code):
            return self._enter(closure, call)
        key = (closure, tuple(call.arguments))
        if key not in self._repeated:
            self._repeated[key] = self._enter(closure, call)
        return self._repeated[key]

    def _arguments(self, node: ir.Call | ir.New, frame: Frame) -> list[Values]:
        run = self._run
        arguments = []
        for argument in node.arguments:
            if not (isinstance(argument, ir.Operation) and argument.operator == "..." and argument.operands):
                arguments.append(run.evaluate(argument, frame))
                continue
            spread = run.evaluate(argument.operands[0], frame)
            listed = next((each for each in only(Object, spread) if "0" in each.fields), None)
            if listed is None:
                arguments.append(run.heap.elements(spread))
            else:
                arguments += [run.heap.own(listed, key) for key in list(listed.fields) if key.isdigit()]
        return arguments

    def _note_call(self, closure: Closure) -> None:
        key = (closure.code, closure.frame)
        self._called.add(key)
        if starter := self._starters.pop(key, None):
            # What it saw without arguments is to be forgotten.
            starter.is_due |= bool(closure.code.parameters) or closure.frame.code is None

    def _examine(self, closure: Closure) -> None:
        self.begin(closure.frame.path)
        self._start(closure)
        self.run_callbacks()

    def _start(self, closure: Closure) -> None:
        key = (closure.code, closure.frame)
        if key not in self._called and key not in self._started:
            self._started.add(key)
            self._starters[key] = self._run.agenda.current
            unknowns = [UNKNOWN] * len(closure.code.parameters)
            self._enter(closure, Invocation(closure.frame, None, closure.code.line, unknowns))

    def _enter(self, closure: Closure, call: Invocation) -> Values:
        run, code = self._run, closure.code
        active = self._active.setdefault(code, [])
        if active:
            self._recursive.add(code)
        if len(active) >= _MAX_ACTIVATIONS:
            for parameter, values in zip(code.parameters, call.arguments, strict=False):
                run.heap.add(active[-1].captured.setdefault(parameter.name, Cell()), values)
            return self._results.get(code, ())
        if self._is_idle(closure, call):
            return self._results.get(code, UNKNOWN)
        frame = call.frame.once((call.key, closure), lambda: self._new_frame(closure, call))
        frame.arguments, frame.result = call.arguments, ()
        frame.is_wrapper = (
            closure.frame.is_wrapper or call.decides_conditions or run.http.is_wrapper(closure, call)
        )
        self._bind_parameters(code, frame, call)
        active.append(frame)
        run.run_body(code.body, frame)
        active.pop()
        if code in self._recursive:
            frame.result = _as_transformed(frame.result, call)
        returns = code.function.returns if code.function else None
        result = run.types.annotate(frame.result or NOTHING, returns, frame, code.line)
        self._results[code] = result
        return result

    def _is_idle(self, closure: Closure, call: Invocation) -> bool:
        """Whether a call can be left out. Limits keep the number of chains from exploding."""
        run = self._run
        self._counts[closure.code] += 1
        task = run.agenda.current
        task.steps += _STEPS_PER_CALL
        if task.is_exhausted:
            run.failures[self._path] = "has too many chains of calls to follow them all to the back end"
        count = self._counts[closure.code]
        if call.frame.depth >= _MAX_CALL_DEPTH or task.is_exhausted:
            return True
        if run.http.is_intercepting:
            return not run.heap.holds(union(call.arguments), (Wire, Response, Text), 1)
        is_top_level = closure.frame.code is None and call.key is not None
        return is_top_level and count > _PLAIN_CALLS and not run.heap.holds(union(call.arguments), _DATA, 2)

    def _new_frame(self, closure: Closure, call: Invocation) -> Frame:
        outer = closure.frame
        is_called = call.key is not None
        return Frame(
            outer.path,
            parent=outer,
            caller=call.frame if is_called else outer.caller,
            site=call.place if is_called else outer.site,
            code=closure.code,
            this=closure.receiver or outer.this,
            of_class=outer.of_class,
            props=outer.props,
            depth=call.frame.depth + 1,
            enclosing=call.frame.enclosing | {closure.code},
            is_repeat=(outer.is_repeat and outer.code is not None) or closure.code in call.frame.enclosing,
        )

    def _bind_parameters(self, code: Code, frame: Frame, call: Invocation) -> None:
        run = self._run
        for position, parameter in enumerate(code.parameters):
            values = call.argument(position)
            if parameter.name == code.rest:
                rest = frame.object("rest")
                for offset, each in enumerate(call.arguments[position:]):
                    run.heap.put(rest, str(offset), each)
                    run.heap.put(rest, ELEMENT, each)
                values = (rest,)
            elif parameter.value is not None and Atom.NOTHING in values:
                given = tuple(value for value in values if value is not Atom.NOTHING)
                values = union((given, run.evaluate(parameter.value, frame)))
            frame.variables[parameter.name] = run.types.annotate(
                values, parameter.type, frame, parameter.line
            )


def _as_transformed(result: Values, call: Invocation) -> Values:
    """A function that walks through JSON, to rename its keys say, gives back only the leaves as they were."""
    given = tuple(wire for wire in only(Wire, call.argument(0)) if wire in result)
    return union((tuple(value for value in result if value not in given), loosened(given)))


def _code_of(node: ir.Lambda | Function) -> Code:
    if isinstance(node, ir.Lambda):
        return Code(node.name, node.line, node.parameters, node.body, node.rest)
    parameters = tuple(ir.Declare(each.line, each.name, each.type, each.value) for each in node.parameters)
    rest = next((each.name for each in node.parameters if "variadic" in each.modifiers), "")
    return Code(node.name, node.line, parameters, node.body or (), rest, node)


def _is_element(name: str, arguments: tuple[ir.Expression, ...]) -> bool:
    """Whether this is how templates and JSX are lowered: a tag or capitalised name, and one record."""
    has_props = len(arguments) == 1 and isinstance(arguments[0], ir.Record)
    return has_props and (name.startswith("<") or name[:1].isupper())


def _is_plain_tag(name: str, arguments: tuple[ir.Expression, ...]) -> bool:
    return name in _PLAIN_TAGS and len(arguments) == 1

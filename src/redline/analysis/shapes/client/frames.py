"""Which calls of a function share a summary, and the fixpoint over all summaries.

A call that hands over no data shares one frame with all such calls. Any other gets a private frame, which
is what sees through wrappers. Recursion, and more private frames than ordinary code needs, merge.
"""

import re
from collections.abc import Callable, Collection, Hashable

from redline.analysis.shapes.client.cells import as_merged
from redline.analysis.shapes.client.focus import Focus
from redline.analysis.shapes.client.heap import Heap
from redline.analysis.shapes.client.texts import is_url
from redline.analysis.shapes.client.values import (
    UNFOLLOWED,
    UNKNOWN,
    Atom,
    Bound,
    Cell,
    ClientMember,
    Closure,
    Code,
    Frame,
    Input,
    Invocation,
    Object,
    Payload,
    Response,
    Text,
    Value,
    Values,
    join,
    only,
    union,
)
from redline.program.summaries import OpenSummaries

_PRIVATE_FRAMES = 3
"""For one call of the source, with the same texts, responses and callbacks, below one page."""
_USUAL_RUNS = 2
_MAX_REPEATS = 60
"""Once the frames of a function have run this often beyond the usual, only responses tell its calls apart."""
_COSTLY_RUNS = 600
"""A function whose call has taken so many runs keeps that frame for all calls with the same subject."""
# A wrapper may call itself once, to retry or to refresh a token, without mixing up the two calls.
_RECURSIVE_FRAMES = 2
_KEY_OF_A_MESSAGE = re.compile(r"[\w-]+(?:[.:][\w-]+)+(?<!\.do)(?<!\.json)(?<!\.action)")
_URL_OPTIONS = ("url", "path")


class Frames:
    def __init__(
        self, focus: Focus, evaluate: Callable[[Frame], Values], named: Callable[[Value, str], Values]
    ) -> None:
        self.root = Frame(path="", code=Code(), is_module=True)
        self._summaries = OpenSummaries[Frame, Values](self._compute, (), join)
        self.heap = Heap(focus, self.root, self._summaries.invalidate, named)
        self.runs = 0
        self.called: set[Closure] = set()
        """By any frame at any time, which may not be in use any more."""
        self.started_alone: set[Closure] = set()
        """Those of `called` that had to be examined on their own all the same."""
        self._evaluate = evaluate
        self._alike: dict[Hashable, list[Frame]] = {}
        self._costly: dict[Closure, dict[frozenset[Hashable], Frame]] = {}

    def refresh(self, frame: Frame) -> None:
        """Runs it if it is new, or if something that it read has grown."""
        self._summaries.get(frame)

    def settle(self, in_use: Collection[Frame]) -> None:
        """Runs a batch of outdated frames. The caller repeats it, without those that are no longer in use."""
        last = self.runs + _MAX_REPEATS + len(in_use) // 20
        self._summaries.settle(lambda frame: self.runs < last and (frame in in_use or not frame.runs))

    def invalidate(self, frame: Frame) -> None:
        self._summaries.invalidate(frame)

    def run(self, frame: Frame, line: int = 0) -> Values:
        """Its summary, on which the running frame then depends."""
        current = self.heap.current
        current.calls.append((frame, line))
        result = self._summaries.get(frame)
        if frame.code.makes_requests and not frame.is_module:
            current.code.makes_requests = True
        return result

    def call(self, closure: Closure, call: Invocation) -> Values:
        code, current = closure.code, self.heap.current
        arguments = call.arguments if code.rest or code.model else call.arguments[: len(code.parameters)]
        self.called.add(closure)
        current.covered.append(closure)
        has_data = any(self._is_data(value) for values in arguments for value in values)
        if not has_data:
            arguments = [_plain(values) for values in arguments]
            if not code.allocates or is_nested(closure):
                frame = self._shared(closure, arguments, call)
                result = self.run(frame, call.line)
                if is_nested(closure) or not self._keeps_state(frame, result):
                    return result
                code.allocates = True
                current.calls.pop()
        if (
            code.repeats > max(_MAX_REPEATS, code.frames // 2)
            and has_data
            and not any(map(is_url, self.texts(arguments)))
        ):
            frame = self._coarse(closure, call, arguments)
        else:
            frame = call.frame.made.get((call.key, closure)) or self._private(closure, call, arguments)
        if not has_data and code.first_copy is None:
            code.first_copy = frame
        frame.is_copy = not has_data and code.first_copy is not frame
        self._give(frame, arguments)
        if has_data and not frame.decides_conditions and frame.props is None and not call.is_mount:
            frame.decides_conditions = any(map(is_url, self.texts(arguments)))
        runs = self.runs
        result = self.run(frame, call.line)
        if self.runs - runs > _COSTLY_RUNS:
            self._costly.setdefault(closure, {}).setdefault(self._subject(arguments), frame)
        if frame.is_merged and not call.frame.is_merged:
            return as_merged(result)
        return result

    def alone(self, closure: Closure, takes_input: bool, given: Values = ()) -> Frame:
        """The frame of a function whose callers are not known."""
        code = closure.code
        table = closure.frame.table
        count = 1 if code.model else len(code.parameters)
        key = (code, closure.receiver, table, ("alone",) if count else ())
        frame: Frame | None = closure.frame.made.get(key)
        if frame is None:
            frame = closure.frame.made[key] = self._new(closure, closure.frame, table)
        inputs = (
            (Input(frame.unit.path, frame.exported_name),)
            if takes_input and self.heap.focus.new_words
            else ()
        )
        self._give(frame, [UNKNOWN + inputs + given] * count)
        return frame

    def texts(self, arguments: list[Values]) -> list[Text]:
        """The strings among arguments, and those that they hold as a URL."""
        heap = self.heap
        given = heap.content(union(arguments))
        options = [each for each in only(Object, heap.sources(given)) if each.of_class is None]
        held = [heap.own(each, name) for each in options for name in _URL_OPTIONS if name in each.fields]
        return only(Text, union((given, *held)))

    def _compute(self, frame: Frame) -> Values:
        heap = self.heap
        outer, heap.current = heap.current, frame
        self.runs += 1
        frame.runs += 1
        frame.code.frames += frame.runs == 1
        scope: Frame | None = frame if frame.runs > _USUAL_RUNS else None
        while scope is not None and not scope.is_module:
            # A callback has as many frames as the function around it.
            scope.code.repeats += 1
            scope = scope.parent
        frame.calls, frame.offers, frame.callbacks, frame.covered, frame.notes = [], [], [], [], []
        result = self._evaluate(frame)
        frame.result = heap.widened(frame.result, result)
        heap.current = outer
        return frame.result

    def _keeps_state(self, frame: Frame, result: Values) -> bool:
        """Whether a call gets something of its own that can come to hold data, and not just functions."""
        if not any(_maker(value) is frame for value in result):
            return False
        made: list[Value] = [each for each in frame.made.values() if type(each) is Object]
        made += [
            each
            for each in self.heap.reachable(result)
            if type(each) is not Closure and _maker(each) is frame
        ]
        return (
            any(each.keyword in ("let", "var") for each in frame.code.declarations.values())
            or not all(map(_has_only_functions, made))
            or any(callee.is_private for callee, _ in frame.calls)
        )

    def _is_data(self, value: Value) -> bool:
        if type(value) is Atom:
            return False
        if type(value) is Payload:
            return self.heap.focus.is_change or self.heap.focus.matters(value)
        return type(value) is not Text or not _KEY_OF_A_MESSAGE.fullmatch(value.text)

    def _give(self, frame: Frame, arguments: list[Values]) -> None:
        known = frame.arguments
        if known != arguments:
            grown = [
                *map(self.heap.widened, known, arguments),
                *known[len(arguments) :],
                *arguments[len(known) :],
            ]
            if grown != known:
                frame.arguments = grown
                self._summaries.invalidate(frame)

    def _shared(self, closure: Closure, arguments: list[Values], call: Invocation) -> Frame:
        table = (call.table or call.frame.table or closure.frame.table) if is_nested(closure) else None
        key = (closure.code, closure.receiver, table, tuple(arguments))
        frame: Frame | None = closure.frame.made.get(key)
        if frame is None:
            frame = closure.frame.made[key] = self._new(closure, call.frame, table)
            frame.arguments = arguments
        return frame

    def _private(self, closure: Closure, call: Invocation, arguments: list[Values]) -> Frame:
        caller = call.frame
        frame = self._recurring(closure, caller)
        if frame is None and closure in self._costly:
            frame = self._costly[closure].get(self._subject(arguments))
            if frame is not None:
                frame.is_merged = True
        if frame is None:
            subject = self._subject(arguments) or caller.subject
            alike = self._alike.setdefault((closure, caller.home, call.key, subject), [])
            if len(alike) < _PRIVATE_FRAMES:
                frame = self._new(closure, caller, call.table or caller.table)
                frame.is_private, frame.site, frame.is_mounted = True, call.place, call.is_mount
                frame.subject = subject
                frame.is_merged |= caller.is_merged
                frame.is_interceptor |= call.is_interceptor or caller.is_interceptor
                frame.decides_conditions |= call.decides_conditions
                alike.append(frame)
            else:
                frame = alike[-1]
                frame.is_merged = True
        caller.made[call.key, closure] = frame
        return frame

    def _coarse(self, closure: Closure, call: Invocation, arguments: list[Values]) -> Frame:
        sites = {payload.request.site for payload in self.heap.payloads_in(union(arguments), 1)}
        callbacks = frozenset(each.code for each in only(Closure, union(arguments)))
        key = (closure, sites.pop() if len(sites) == 1 else None, callbacks)
        if key not in self._alike:
            frame = self._new(closure, call.frame, call.table or call.frame.table)
            frame.is_merged, frame.is_mounted = True, call.is_mount
            self._alike[key] = [frame]
        return self._alike[key][0]

    def _recurring(self, closure: Closure, caller: Frame | None) -> Frame | None:
        found = []
        while caller is not None:
            if caller.code is closure.code and caller.parent is closure.frame and caller.is_private:
                this = caller.this.values if caller.this else ()
                found += [caller] if closure.receiver is None or closure.receiver in this else []
            caller = caller.caller
        closure.code.is_recursive |= bool(found)
        return (
            found[0]
            if len(found) >= (_RECURSIVE_FRAMES if found and found[0].decides_conditions else 1)
            else None
        )

    def _subject(self, arguments: list[Values]) -> frozenset[Hashable]:
        """What tells calls apart that must not be merged. A program has only so many of each."""
        given = self.heap.content(union(arguments))
        subject: list[Hashable] = [text.origin for text in self.texts(arguments)]
        subject += [each.request.site for each in given if type(each) is Payload or type(each) is Response]
        return frozenset(subject + [each.code for each in only(Closure, given)])

    def _new(self, closure: Closure, caller: Frame, table: Object | None) -> Frame:
        scope, receiver = closure.frame, closure.receiver
        frame = Frame(path=scope.path, code=closure.code, parent=scope, caller=caller, table=table)
        frame.this = Cell((receiver,)) if receiver else scope.this
        frame.props = (receiver and receiver.props) or scope.props
        frame.subject = scope.subject
        frame.is_merged, frame.is_interceptor = scope.is_merged, scope.is_interceptor
        frame.decides_conditions = scope.decides_conditions
        if is_nested(closure):
            frame.outer = receiver.frame.unit if receiver and receiver.props else scope.unit
        return frame


def is_nested(closure: Closure) -> bool:
    """Whether it belongs to one call or one component, and not to a module."""
    scope, receiver = closure.frame, closure.receiver
    return (
        not scope.is_module
        or scope.props is not None
        or (receiver is not None and receiver.props is not None)
    )


def _plain(values: Values) -> Values:
    if values == (Atom.NOTHING,):
        return values
    return UNFOLLOWED if any(type(each) is Payload or each is Atom.UNFOLLOWED for each in values) else UNKNOWN


def _maker(value: Value) -> Frame | None:
    """The `home` of the frame that made it."""
    made = value.target if type(value) is Bound else value.settings if type(value) is ClientMember else value
    return made.frame.home if type(made) is Object or type(made) is Closure else None


def _has_only_functions(value: Value) -> bool:
    if type(value) is not Object or value.is_box:
        return False
    held = [each for cell in value.fields.values() for each in cell.values]
    return bool(held or value.spreads) and all(type(each) is Closure for each in held)

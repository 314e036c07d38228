"""The calls that a function makes once for each element of some data."""

import operator
import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from redline.analysis.origins import derivation, inputs_of
from redline.data_files import read_beside
from redline.program import ir
from redline.program.conditions import Condition, repeating_steps, returning_steps
from redline.program.constants import Collection, Table
from redline.program.control_flow import Step
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.states import tests_before
from redline.program.summaries import Summaries
from redline.program.symbols import DeclaredFunction
from redline.program.walking import (
    called_name,
    dotted_name,
    is_function,
    is_spread,
    last_name,
    receiver_of,
    referenced_call,
    spelling,
    walk,
)
from redline.regexes import lazy_regex


class _Knowledge(Struct, frozen=True, forbid_unknown_fields=True):
    element_methods: frozenset[str]
    collector_methods: frozenset[str]
    container_types: tuple[str, ...]
    stream_sources: frozenset[str]
    single_value_steps: frozenset[str]
    running_methods: frozenset[str]
    deferring_method: str
    executor_name: str
    batching_call: str
    batch_name: str
    listing_calls: frozenset[str]
    copying_calls: frozenset[str]
    limiting_calls: frozenset[str]
    handful: int
    size_names: frozenset[str]
    cursor_methods: frozenset[str]


_KNOWN = read_beside(__file__, _Knowledge, "loops.toml")
_FUNCTION_TAKERS = _KNOWN.element_methods | _KNOWN.collector_methods
# Each branch starts with a literal, which is searched for many times sooner than `\b`.
CUE = lazy_regex(
    rf"for\b(?<!\wfor)|while\b(?<!\wwhile)|=>|->|::|func(?<!\wfunc)|\.(?:{'|'.join(_FUNCTION_TAKERS)})\("
)
"""Stands in the text of every function that has a loop."""


class Loop(Struct, frozen=True, eq=False):
    node: ir.ForEach | ir.While | ir.Call
    function: ir.Expression | None = None
    """What a call such as `map` runs for each element: a lambda, a method reference or a name."""
    source: ir.Expression | None = None
    """The collection, or the test of a counting loop."""


class Loops:
    def __init__(self, index: Index) -> None:
        self._resolver = index.resolver
        self._repeating = Summaries(self._repeats_parameter, False, operator.or_)

    def all_in(self, scope: Scope) -> Iterator[Loop]:
        """The outer ones first."""
        for node in walk(scope.function.function.body):
            if type(node) is ir.ForEach:
                yield Loop(node, None, node.iterable)
            elif type(node) is ir.While:
                yield Loop(node, None, node.test)
            elif type(node) is ir.Call:
                for position, argument in enumerate(node.arguments):
                    is_named = type(argument) is ir.Name and called_name(node) in _FUNCTION_TAKERS
                    if (is_named or is_function(argument)) and (
                        loop := self._of_argument(scope, node, position)
                    ):
                        yield loop

    def _of_argument(self, scope: Scope, call: ir.Call, position: int) -> Loop | None:
        function, name = call.arguments[position], called_name(call)
        receiver = receiver_of(call)
        if name in _KNOWN.collector_methods and not scope.declared_targets(call):
            return Loop(call, function)
        if name in _KNOWN.element_methods and receiver and _has_elements(scope, receiver, name):
            return Loop(call, function, receiver)
        first = call.arguments[0]
        is_helper = is_function(function) and position and not isinstance(first, ir.Constant)
        for helper in scope.declared_targets(call) if is_helper else ():
            if self._repeating.get((helper, position)):
                return Loop(call, function, first)
        return None

    def _repeats_parameter(self, key: tuple[DeclaredFunction, int]) -> bool:
        helper, position = key
        scope = self._resolver.scope(helper)
        for parameter in helper.function.parameters[position : position + 1]:
            for loop in self.all_in(scope):
                for call in repeated_calls(scope, loop) if follows_data(scope, loop) else ():
                    used = receiver_of(call) or call.callee
                    if isinstance(used, ir.Name) and scope.local(used) is parameter:
                        return True
        return False


def follows_data(scope: Scope, loop: Loop) -> bool:
    """Whether the number of its turns does."""
    if isinstance(loop.node, ir.While):
        return _counts_data(scope, loop.node)
    variables = (
        (loop.node.variable,)
        if isinstance(loop.node, ir.ForEach)
        else getattr(loop.function, "parameters", ())
    )
    return not any(map(_is_batch, variables)) and (loop.source is None or _is_data(scope, loop.source))


def repeated_calls(scope: Scope, loop: Loop) -> list[ir.Call]:
    """Not those on the way out of the loop, nor those that handle an exception or an event."""
    if not isinstance(loop.node, ir.Call):
        steps = repeating_steps(scope.graph(scope.lambda_around(loop.node)), loop.node)
        return _calls_among(scope, steps, loop.node)
    if isinstance(loop.function, ir.Name):
        return [ir.Call(loop.function.line, loop.function)]
    return _calls_among(scope, [loop.function] if loop.function else [], loop.node)


def usual_calls(scope: Scope) -> list[ir.Call]:
    """Those of a function that may run when it is called and nothing fails."""
    return _calls_among(scope, returning_steps(scope.graph()), None)


def tests_inside(scope: Scope, call: ir.Call, loop: Loop | None) -> list[Condition]:
    """Those that a call lies behind, in the body of a loop or else in its function."""
    found = [each for each in tests_before(scope, call) if not isinstance(each.test, ir.ForEach)]
    if loop is None or not found:
        return found
    body = set(walk(loop.function if isinstance(loop.node, ir.Call) else loop.node.body))
    # The comparison of a `case` is no node of the body, but its subject is.
    return [each for each in found if not body.isdisjoint(walk(each.test))]


def is_for_one_kind(scope: Scope, call: ir.Call, loop: Loop | None = None) -> bool:
    """Whether it lies behind a comparison that singles out a kind or a state."""
    for each in tests_inside(scope, call, loop):
        match each.test:
            case ir.Operation(operator="==" | "!=" | "instanceof" as sign, operands=operands):
                is_null_test = any(isinstance(one, ir.Constant) and one.value is None for one in operands)
                if not is_null_test and each.outcome == (sign != "!="):
                    return True
            case ir.Call() as test if each.outcome and called_name(test).startswith("equals"):
                return True
    return False


def collection_name(loop: Loop) -> str:
    """As it is written; empty if it has none."""
    link = None if isinstance(loop.node, ir.While) else loop.source
    while isinstance(link, ir.Call) and called_name(link) in _KNOWN.element_methods | _KNOWN.stream_sources:
        link = receiver_of(link)
    name = dotted_name(link) or ""
    return "" if "<" in name else name


def _calls_among(scope: Scope, steps: Iterable[Step], outermost: ir.Node | None) -> list[ir.Call]:
    calls: dict[ir.Node, ir.Call] = {}
    pending = list(steps)[::-1]
    while pending:
        step = pending.pop()
        if isinstance(step, ir.Lambda) and _is_run_at_once(scope, step):
            pending += returning_steps(scope.graph(step))[::-1]
        elif isinstance(step, ir.Call | ir.Operation):
            call = step if isinstance(step, ir.Call) else referenced_call(step)
            if call and not _is_exceptional(scope, step, outermost):
                calls[step] = call
    return list(calls.values())


def _is_exceptional(scope: Scope, node: ir.Node, outermost: ir.Node | None) -> bool:
    for parent, _ in scope.ancestors(node):
        if parent is outermost or isinstance(parent, ir.Catch):
            return parent is not outermost
    return False


def _is_run_at_once(scope: Scope, function: ir.Lambda) -> bool:
    taker = scope.parents.get(function)
    if not isinstance(taker, ir.Call):
        return False
    name = called_name(taker)
    if taker.callee is function or name in _FUNCTION_TAKERS or name in _KNOWN.running_methods:
        return True
    return scope.semantics.has_functional_interfaces and not (
        re.fullmatch(_KNOWN.deferring_method, name)
        or re.fullmatch(_KNOWN.executor_name, spelling(receiver_of(taker)))
    )


def _is_batch(variable: ir.Declare | ir.Name) -> bool:
    return re.fullmatch(_KNOWN.batch_name, variable.name) is not None


def _has_elements(scope: Scope, receiver: ir.Expression, method: str) -> bool:
    """`map` and `filter` are also methods of single values, such as an Optional."""
    if method == "forEach" or not scope.semantics.has_static_types:
        return True
    if known := scope.type_of(receiver):
        return scope.resolver.is_subtype(known, *_KNOWN.container_types)
    names = {called_name(link) for link in derivation(scope, receiver) if isinstance(link, ir.Call)}
    return bool(names & _KNOWN.stream_sources and not names & _KNOWN.single_value_steps)


def _is_data(scope: Scope, iterable: ir.Expression) -> bool:
    """Not a batch for each turn, nor a handful of things that the code itself lists."""
    links, seen = [iterable], set()
    while links[-1] not in seen:
        seen.add(links[-1])
        links = derivation(scope, links[-1])
        if any(_is_bounded(scope, link) for link in links):
            return False
        copies = (link for link in links if isinstance(link, ir.Call) and link.arguments)
        copied = next(
            (each.arguments[0] for each in copies if called_name(each) in _KNOWN.copying_calls), None
        )
        links += [copied] if copied else []
    root = links[-1]
    while isinstance(root, ir.Subscript):
        root = root.owner
    name = last_name(dotted_name(root) or "")
    return not (name.isupper() and len(name) > 1) and not _holds_beans(scope, root)


def _is_bounded(scope: Scope, link: ir.Expression) -> bool:
    match link:
        case ir.Items(items=items):
            return bool(items) and not any(map(is_spread, items))
        case ir.Record(pairs=pairs):
            return bool(pairs) and all(pair.key for pair in pairs)
        case ir.Name() | ir.Member():
            known = scope.value(link)
            return isinstance(known, Collection | Table)
        case ir.Operation(operator="slice", operands=(_, *_, last)):
            # In `[:3]` and not in `[3:]`, the bracket follows the number.
            return last.end + 1 == link.end and _is_handful(scope, last)
        case ir.Call(arguments=arguments):
            name = called_name(link)
            if name == "range":
                return len(arguments) == 3 or all(scope.constant(each) is not None for each in arguments)
            if name == "values" and not arguments:
                return (dotted_name(receiver_of(link)) or "")[:1].isupper()
            if name in _KNOWN.limiting_calls:
                return len(arguments) > (name == "slice") and _is_handful(scope, arguments[-1])
            is_listed = name in _KNOWN.listing_calls and (len(arguments) > 1 or name.startswith("single"))
            return is_listed or re.fullmatch(_KNOWN.batching_call, name) is not None
    return False


def _is_handful(scope: Scope, count: ir.Expression) -> bool:
    known = scope.constant(count)
    return isinstance(known, int) and 0 < known <= _KNOWN.handful


def _holds_beans(scope: Scope, root: ir.Expression) -> bool:
    """A field that lists the implementations of an interface is as long as the code makes it."""
    if not scope.semantics.has_implicit_this or not isinstance(root, ir.Name) or scope.local(root):
        return False
    element = scope.element_type(scope.type_of(root))
    return bool(element and element.declared and element.declared.declaration.kind == "interface")


def _counts_data(scope: Scope, loop: ir.While) -> bool:
    """A loop that retries, polls or turns pages is not driven by the size of a collection."""
    match loop.step:
        case (ir.Evaluate(value=ir.Assign(value=ir.Operation(operands=(_, stride)))),):
            if scope.constant(stride) != 1:
                return False
    if any(isinstance(node, ir.Name) and _is_batch(node) for node in walk(loop.test)):
        return False
    bounds = inputs_of(scope, loop.test) if loop.step else walk(loop.test)
    names = _KNOWN.cursor_methods | _KNOWN.size_names if loop.step else _KNOWN.cursor_methods
    return any(isinstance(node, ir.Member | ir.Name) and node.name in names for node in bounds)

"""The calls that a function makes once for each element of some data."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from redline.checks.loop_queries.knowledge import KNOWLEDGE
from redline.program import ir
from redline.program.java.scope import JavaScope
from redline.program.resolver import Resolver
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction
from redline.program.walking import (
    called_name,
    children,
    dotted_name,
    is_function,
    last_name,
    receiver_of,
    referenced_call,
    walk,
)
from redline.text import split_lines

_FUNCTION_TAKERS = KNOWLEDGE.element_methods | KNOWLEDGE.collector_methods
_JAVA_FUNCTION_CUES = ("->", "::", ".map(", ".forEach(", ".filter(")
_CUES = ("for ", "for(", "while", "=>", "function", *_JAVA_FUNCTION_CUES)
_STATEMENTS = (ir.If, ir.Switch, ir.Try, ir.Nested, ir.Catch)


class Loop(Struct, frozen=True):
    line: int
    description: str
    is_function: bool = False
    """The body is a lambda, so that `return` ends one turn and not the loop."""


class Repeated(Struct, frozen=True):
    loop: Loop
    node: ir.Call | ir.Name
    """A call, or the name of a function that is given each element."""


class Loops:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._lines: dict[str, list[str]] = {}
        self._repeated: dict[DeclaredFunction, list[Repeated]] = {}

    def repeated_in(self, function: DeclaredFunction) -> list[Repeated]:
        if function not in self._repeated:
            self._repeated[function] = []
            # Searching text is far cheaper than walking code.
            text = self._text_of(function)
            if any(cue in text for cue in _CUES):
                scope = self._resolver.scope(function)
                in_expressions = not isinstance(scope, JavaScope) or any(
                    cue in text for cue in _JAVA_FUNCTION_CUES
                )
                loops = _outermost_loops(function.function.body or (), in_expressions)
                self._repeated[function] = [
                    each for node in loops for each in self._in_node(scope, node, None)
                ]
        return self._repeated[function]

    def _text_of(self, function: DeclaredFunction) -> str:
        if function.path not in self._lines:
            self._lines[function.path] = split_lines(self._resolver.index.text(function.path))
        lines = self._lines[function.path]
        return " ".join(lines[function.function.start_line - 1 : function.function.end_line])

    def _in_block(
        self, scope: Scope, block: Sequence[ir.Node], loop: Loop | None, in_switch: bool = False
    ) -> Iterator[Repeated]:
        """A block that ends by leaving its loop runs at most once."""
        last = block[-1] if block else None
        exits = {"throw"}
        if not (loop and loop.is_function):
            exits |= {"return"} if in_switch else {"return", "break"}
        leaves = isinstance(last, ir.Jump) and last.kind in exits
        if leaves and not any(isinstance(node, ir.Jump) and node.kind == "continue" for node in walk(block)):
            loop = None
        for node in block:
            yield from self._in_node(scope, node, loop, in_switch)

    def _in_node(
        self, scope: Scope, node: ir.Node, loop: Loop | None, in_switch: bool = False
    ) -> Iterator[Repeated]:
        match node:
            case ir.Name() | ir.Constant():
                return
            case ir.ForEach():
                yield from self._in_node(scope, node.iterable, loop)
                is_batch = re.fullmatch(KNOWLEDGE.batch_name, node.variable.name)
                is_data = _is_data(scope, node.iterable) and not is_batch and not _tries_alternatives(node)
                own = _loop_over(node.line, node.iterable) if is_data else loop
                yield from self._in_block(scope, node.body, own)
            case ir.While():
                own = Loop(node.line, "each turn of this loop") if _counts_data(scope, node) else loop
                yield from self._in_block(scope, node.body, own)
            case ir.If():
                yield from self._in_node(scope, node.test, loop)
                for branch in (node.then, node.otherwise):
                    yield from self._in_block(scope, branch, loop, in_switch)
            case ir.Switch():
                yield from self._in_node(scope, node.subject, loop)
                for case in node.cases:
                    yield from self._in_block(scope, case.body, loop, in_switch=True)
            case ir.Catch():
                yield from self._in_block(scope, node.body, None)
            case ir.Lambda():
                # In Java the call that takes it nearly always runs it; elsewhere it is often a handler.
                is_run = isinstance(scope, JavaScope) or node.name == ir.INLINE_BLOCK
                yield from self._in_block(
                    scope, node.body, replace(loop, is_function=True) if loop and is_run else None
                )
            case ir.Call():
                yield from self._in_call(scope, node, loop)
            case _:
                for child in children(node):
                    yield from self._in_node(scope, child, loop, in_switch)

    def _in_call(self, scope: Scope, call: ir.Call, loop: Loop | None) -> Iterator[Repeated]:
        if loop:
            yield Repeated(loop, call)
        for child in children(call):
            position = next((at for at, argument in enumerate(call.arguments) if argument is child), None)
            own = self._loop_of_argument(scope, call, position) if position is not None else None
            if own is None:
                yield from self._in_node(scope, child, loop)
            elif isinstance(child, ir.Lambda):
                yield from self._in_block(scope, child.body, replace(own, is_function=True))
            elif isinstance(child, ir.Name):
                yield Repeated(own, child)
            elif reference := referenced_call(child):
                yield Repeated(own, reference)

    def _loop_of_argument(self, scope: Scope, call: ir.Call, position: int) -> Loop | None:
        argument = call.arguments[position]
        name = called_name(call)
        if not is_function(argument) and not (isinstance(argument, ir.Name) and name in _FUNCTION_TAKERS):
            return None
        if isinstance(argument, ir.Lambda) and any(
            re.fullmatch(KNOWLEDGE.batch_name, each.name) for each in argument.parameters
        ):
            return None
        receiver = receiver_of(call)
        if name in KNOWLEDGE.collector_methods and not scope.declared_targets(call):
            return Loop(call.line, "each element of the stream")
        if name in KNOWLEDGE.element_methods and receiver and _has_elements(scope, receiver, name):
            return _loop_over(call.line, receiver) if _is_data(scope, receiver) else None
        for helper in scope.declared_targets(call) if is_function(argument) and position else ():
            if self._repeats_parameter(helper, position) and _is_data(scope, call.arguments[0]):
                return _loop_over(call.line, call.arguments[0])
        return None

    def _repeats_parameter(self, helper: DeclaredFunction, position: int) -> bool:
        parameters = helper.function.parameters
        for repeated in self.repeated_in(helper) if position < len(parameters) else ():
            node = repeated.node
            used = node if isinstance(node, ir.Name) else receiver_of(node) or node.callee
            if isinstance(used, ir.Name) and used.name == parameters[position].name:
                return True
        return False


def _outermost_loops(body: ir.Block, in_expressions: bool) -> Iterator[ir.Node]:
    """Loops, and calls that take a function."""
    pending: list[ir.Node] = list(reversed(body))
    while pending:
        node = pending.pop()
        if isinstance(node, ir.ForEach | ir.While) or (isinstance(node, ir.Call) and _takes_function(node)):
            yield node
        elif in_expressions or isinstance(node, _STATEMENTS):
            pending += reversed(children(node))


def _tries_alternatives(loop: ir.ForEach) -> bool:
    """Its only statement is an attempt that returns on success, as with a list of mirrors."""
    match loop.body:
        case (ir.ForEach() as inner,):
            return _tries_alternatives(inner)
        case (ir.Try(body=body, catches=catches),) if catches:
            return any(
                isinstance(node, ir.Jump) and node.kind == "return" and node.value for node in walk(body)
            )
    return False


def _takes_function(call: ir.Call) -> bool:
    return called_name(call) in _FUNCTION_TAKERS or any(map(is_function, call.arguments))


def _chain(expression: ir.Expression | None) -> list[ir.Expression]:
    """`a.b().c()`, `a.b()` and `a`."""
    links = []
    while expression is not None:
        links.append(expression)
        expression = receiver_of(expression) if isinstance(expression, ir.Call) else None
    return links


def _loop_over(line: int, iterable: ir.Expression) -> Loop:
    links = [link for link in _chain(iterable) if not (isinstance(link, ir.Call) and _is_stream_step(link))]
    name = dotted_name(links[0]) if links else None
    return Loop(line, f"each element of `{name}`" if name and "<" not in name else "each element")


def _is_stream_step(call: ir.Call) -> bool:
    return called_name(call) in KNOWLEDGE.element_methods | KNOWLEDGE.stream_sources


def _has_elements(scope: Scope, receiver: ir.Expression, method: str) -> bool:
    """`map` and `filter` are also methods of single values, such as an Optional."""
    if not isinstance(scope, JavaScope):
        return True
    if known := scope.type_of(receiver):
        return method == "forEach" or scope.resolver.is_subtype(known, *KNOWLEDGE.container_types)
    names = {called_name(link) for link in _chain(receiver) if isinstance(link, ir.Call)}
    return method == "forEach" or bool(
        names & KNOWLEDGE.stream_sources and not names & KNOWLEDGE.single_value_steps
    )


def _is_data(scope: Scope, iterable: ir.Expression) -> bool:
    """Not a batch for each turn, nor a handful of things that the code itself lists."""
    links = _chain(iterable)
    links += _chain(scope.only_value(links[-1]))
    if any(_is_batched_or_listed(scope, link) for link in links):
        return False
    name = last_name(dotted_name(links[-1]) or "")
    is_constant = name.isupper() and len(name) > 1
    return not is_constant and not _holds_beans(scope, links[-1])


def _is_batched_or_listed(scope: Scope, link: ir.Expression) -> bool:
    match link:
        case ir.Cast(value=ir.Items(items=items)) | ir.Items(items=items):
            return bool(items) and not _is_spread(items)
        case ir.Call():
            return bool(re.fullmatch(KNOWLEDGE.batching_call, called_name(link))) or _is_listed(scope, link)
    return False


def _holds_beans(scope: Scope, root: ir.Expression) -> bool:
    """A field that lists the implementations of an interface is as long as the code makes it."""
    if not isinstance(scope, JavaScope) or not isinstance(root, ir.Name) or scope.local(root):
        return False
    element = scope.element_type(scope.type_of(root))
    return bool(element and element.declared and element.declared.declaration.kind == "interface")


def _is_spread(items: Sequence[ir.Expression]) -> bool:
    return any(isinstance(item, ir.Operation) and item.operator == "..." for item in items)


def _is_listed(scope: Scope, call: ir.Call) -> bool:
    name = called_name(call)
    if name == "range":
        return len(call.arguments) == 3 or all(scope.constant(each) is not None for each in call.arguments)
    if name == "values":
        return (dotted_name(receiver_of(call)) or "")[:1].isupper()
    if name == "stream" and call.arguments:
        return not _is_data(scope, call.arguments[0])
    return name in ("of", "asList", "newArrayList") and len(call.arguments) > 1


def _counts_data(scope: Scope, loop: ir.While) -> bool:
    """A loop that retries, polls or turns pages is not driven by the size of a collection."""
    match loop.step:
        case (ir.Evaluate(value=ir.Assign(value=ir.Operation(operands=(_, stride)))),):
            if scope.constant(stride) != 1:
                return False
    names = [node for node in walk(loop.test) if isinstance(node, ir.Name)]
    if any(re.fullmatch(KNOWLEDGE.batch_name, name.name) for name in names):
        return False
    if not loop.step:
        return _reads_any([loop.test], KNOWLEDGE.cursor_methods)
    locals_read = filter(None, map(scope.local, names))
    bounds = [loop.test, *[value for local in locals_read for value in scope.values_of(local)[:1]]]
    return _reads_any(bounds, KNOWLEDGE.size_names | KNOWLEDGE.cursor_methods)


def _reads_any(expressions: list[ir.Expression], names: frozenset[str]) -> bool:
    return any(isinstance(node, ir.Member | ir.Name) and node.name in names for node in walk(expressions))

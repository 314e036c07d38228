"""Going through the intermediate form, and reading its common shapes.

Nodes have a metaclass, which makes `isinstance` and class patterns slow. So what runs for every node
compares types.
"""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cache
from operator import attrgetter
from typing import Any

from msgspec import Struct

from redline.program import ir
from redline.program.facts import Annotation
from redline.regexes import lazy_regex

TESTS = frozenset({"==", "!=", "<", ">", "<=", ">=", "!", "in", "instanceof"})
"""The operators that give a truth value in every language."""

_POSITION = lazy_regex(r"=(?:(?<=[\W_]line=)|(?<=[\W_]start=)|(?<=[\W_]end=))\d+")
_POSITIONS = frozenset({"line", "start_line", "end_line", "start", "end"})


def _parts_of_record(record: ir.Record) -> list[ir.Node]:
    parts: list[ir.Node] = []
    for pair in record.pairs:
        parts += (pair.key, pair.value) if pair.key else (pair.value,)
    return parts


_CHILDREN: dict[type, Callable[[Any], Sequence[ir.Node]]] = {
    ir.Member: lambda node: (node.owner,),
    ir.Subscript: lambda node: (node.owner, node.key),
    ir.Call: lambda node: (
        (node.callee, *node.arguments, *[keyword.value for keyword in node.keywords])
        if node.keywords
        else (node.callee, *node.arguments)
    ),
    ir.New: lambda node: node.arguments + node.methods,
    ir.Operation: lambda node: node.operands,
    ir.Conditional: lambda node: (node.test, node.then, node.otherwise),
    ir.Cast: lambda node: (node.value,),
    ir.Items: lambda node: node.items,
    ir.Record: _parts_of_record,
    ir.Lambda: lambda node: node.parameters + node.body,
    ir.Assign: lambda node: (node.target, node.value),
    ir.Declare: lambda node: (node.value,) if node.value else (),
    ir.Evaluate: lambda node: (node.value,),
    ir.If: lambda node: (node.test, *node.then, *node.otherwise),
    ir.While: lambda node: (node.test, *node.body, *node.step, *node.otherwise),
    ir.ForEach: lambda node: (node.iterable, node.variable, *node.body, *node.otherwise),
    ir.Switch: lambda node: (
        node.subject,
        *[part for case in node.cases for part in case.labels + case.body],
    ),
    ir.Catch: lambda node: (node.variable, *node.body),
    ir.Try: lambda node: node.resources + node.body + node.otherwise + node.catches + node.final,
    ir.Nested: lambda node: node.body,
    ir.Jump: lambda node: tuple(filter(None, (node.value, node.cause))),
}
_WITH_STATEMENTS = frozenset({ir.If, ir.Switch, ir.Try, ir.Catch, ir.Nested, ir.While, ir.ForEach})


def children(node: ir.Node) -> Sequence[ir.Node]:
    """The statements and expressions directly inside `node`."""
    get_children = _CHILDREN.get(type(node))
    return get_children(node) if get_children else ()


def walk(start: ir.Node | Sequence[ir.Node] | None) -> Iterator[ir.Node]:
    """Every node at and below `start`, parents first, lambdas' bodies included."""
    pending = [start] if isinstance(start, ir.Node) else list(reversed(start or ()))
    while pending:
        node = pending.pop()
        yield node
        if get_children := _CHILDREN.get(type(node)):
            pending += get_children(node)[::-1]


def parents_in(body: ir.Block | None) -> dict[ir.Node, ir.Node]:
    """The node around each node, but for the outermost. Of two parents, the later one."""
    parents = {}
    pending: list[ir.Node] = list(reversed(body or ()))
    while pending:
        node = pending.pop()
        if get_children := _CHILDREN.get(type(node)):
            inner = get_children(node)
            for child in inner:
                parents[child] = node
            pending += inner[::-1]
    return parents


def walk_here(start: ir.Node | Sequence[ir.Node] | None) -> Iterator[ir.Node]:
    """As `walk`, without what is inside lambdas."""
    pending = [start] if isinstance(start, ir.Node) else list(reversed(start or ()))
    while pending:
        yield (node := pending.pop())
        if type(node) is not ir.Lambda:
            pending += reversed(children(node))


def returned_values(body: ir.Block | None) -> Iterator[ir.Expression]:
    """What a function returns, in the order of its source; not what its lambdas return."""
    pending: list[ir.Node] = list(reversed(body or ()))
    while pending:
        node = pending.pop()
        if type(node) is ir.Jump and node.kind == "return" and node.value:
            yield node.value
        elif type(node) in _WITH_STATEMENTS:
            pending += reversed(children(node))


def without_positions(fact: object) -> str:
    """A form of a node or a declaration that is equal wherever in its file it stands."""
    return _POSITION.sub("", repr(fact))


def is_same_code(first: object, second: object) -> bool:
    """As comparing both `without_positions`, but it stops at the first difference."""
    if type(first) is not type(second):
        return False
    if first is None or type(first) is str:
        return first == second
    if isinstance(first, Struct):
        read = _all_but_positions(type(first))
        first, second = read(first), read(second)
    if isinstance(first, tuple) and isinstance(second, tuple):
        return len(first) == len(second) and all(map(is_same_code, first, second))
    if isinstance(first, dict) and isinstance(second, dict):
        return is_same_code(tuple(first.items()), tuple(second.items()))
    return first == second


@cache
def _all_but_positions(kind: type[Struct]) -> Callable[[object], object]:
    return attrgetter(*(name for name in kind.__struct_fields__ if name not in _POSITIONS), "__class__")


def calls_in(start: ir.Node | Sequence[ir.Node] | None) -> list[ir.Call]:
    return [node for node in walk(start) if type(node) is ir.Call]


def called_name(call: ir.Call) -> str:
    """`find` for both `find(x)` and `orders.find(x)`; empty when the callee has no name."""
    callee = call.callee
    return callee.name if type(callee) is ir.Member or type(callee) is ir.Name else ""


def receiver_of(call: ir.Call) -> ir.Expression | None:
    return call.callee.owner if type(call.callee) is ir.Member else None


def referenced_call(node: ir.Node) -> ir.Call | None:
    """The call, without arguments, that a method reference stands for."""
    if type(node) is ir.Operation and node.operator == "::":
        return ir.Call(node.line, node.operands[0], start=node.start, end=node.end)
    return None


def is_function(expression: ir.Expression) -> bool:
    """A lambda or a method reference."""
    return type(expression) is ir.Lambda or (type(expression) is ir.Operation and expression.operator == "::")


def is_spread(node: ir.Node) -> bool:
    """`...items` or `*items`."""
    return type(node) is ir.Operation and node.operator == "..."


def is_literal(node: ir.Node | None, value: bool | None) -> bool:
    """Whether it is written as `true`, `false` or null."""
    return type(node) is ir.Constant and node.value is value


def uncast(value: ir.Expression) -> ir.Expression:
    while type(value) is ir.Cast:
        value = value.value
    return value


def dotted_name(expression: ir.Node | None) -> str | None:
    """`a.b.c`, when the expression is nothing more."""
    names = []
    while type(expression) is ir.Member:
        names.append(expression.name)
        expression = expression.owner
    return ".".join([expression.name, *reversed(names)]) if type(expression) is ir.Name else None


def spelling(expression: ir.Node | None) -> str:
    """A short form of an expression, equal for equal code wherever it stands."""
    if type(expression) is ir.Name:
        return expression.name
    if type(expression) is ir.Member:
        owner = expression.owner
        is_own = type(owner) is ir.Name and owner.name == "this"
        return expression.name if is_own else f"{spelling(owner)}.{expression.name}"
    if type(expression) is ir.Call:
        return f"{spelling(expression.callee)}({', '.join(map(spelling, expression.arguments))})"
    if type(expression) is ir.Constant:
        return repr(expression.value)
    if type(expression) is ir.Subscript:
        return f"{spelling(expression.owner)}[{spelling(expression.key)}]"
    return spelling(expression.value) if type(expression) is ir.Cast else "…"


def last_name(dotted: str) -> str:
    return dotted.rpartition(".")[2]


def annotation_named(annotations: Iterable[Annotation], *names: str) -> Annotation | None:
    """The first with one of these simple names, however much of its package is written."""
    for annotation in annotations:
        if annotation.name.rpartition(".")[2] in names:
            return annotation
    return None


def names_any(written: ir.TypeName | None, names: Container[str]) -> bool:
    """Whether a type or one of its arguments has one of these simple names."""
    if written is None:
        return False
    return last_name(written.name) in names or any(names_any(each, names) for each in written.arguments)


def names_in(code: ir.Node | Sequence[ir.Node] | None, *types: ir.TypeName | None) -> set[str]:
    """Those of the variables, members and types that code mentions, and those in `types`."""
    names: set[str] = set()
    written = list(types)
    for node in walk(code):
        names.add(getattr(node, "name", ""))
        written += (getattr(node, "type", None), *getattr(node, "type_arguments", ()))
    for each in written:
        if each:
            names.add(last_name(each.name))
            written += each.arguments
    return names


def chain_of(call: ir.Call) -> tuple[list[ir.Call], ir.Expression]:
    """The calls of `start.first().second()` in that order, and `start`."""
    chain = []
    link: ir.Expression = call
    while type(link) is ir.Call and type(link.callee) is ir.Member:
        chain.append(link)
        link = link.callee.owner
    return chain[::-1], link


def items_of(expression: ir.Expression | None) -> tuple[ir.Expression, ...]:
    """The values of an argument that may be absent, one value or a list."""
    if expression is None:
        return ()
    return expression.items if isinstance(expression, ir.Items) else (expression,)


def strings_of(expression: ir.Expression | None) -> list[str]:
    """The text of a string literal, or of those in a literal list."""
    literals = [item.value for item in items_of(expression) if isinstance(item, ir.Constant)]
    return [literal for literal in literals if isinstance(literal, str)]

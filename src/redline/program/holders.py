"""Under which names code keeps a value, so that a function's calls are found by those names too."""

from collections.abc import Iterable, Iterator
from functools import partial

from msgspec import Struct

from redline.program import ir
from redline.program.facts import FIELDS, MODULE_CODE
from redline.program.symbols import DeclaredFunction
from redline.program.walking import children, returned_values

_CONTENTS = frozenset({"value", "current", "get", "items", "values"})
"""Members that give what their owner holds."""


def value_names(value: ir.Expression) -> list[str]:
    """The last names of what `value` may be or pass on: `a`, `wrap` and `c` in `x ? m.a : wrap(c)`."""
    if type(value) is ir.Name:
        return [value.name]
    if type(value) is ir.Member:
        return [value.name, *value_names(value.owner)] if value.name in _CONTENTS else [value.name]
    if type(value) is ir.Subscript:
        key = value.key
        named = [key.value] if type(key) is ir.Constant and isinstance(key.value, str) else []
        return [*named, *value_names(value.owner)]
    return [name for part in _passed_on(value) for name in value_names(part)]


def _passed_on(value: ir.Expression) -> tuple[ir.Expression, ...]:
    if type(value) is ir.Call:
        if type(value.callee) is ir.Member and value.callee.name == "bind":
            return (value.callee.owner,)
        return (value.callee, *value.arguments[:1])
    if type(value) is ir.Operation:
        return value.operands if value.operator in ("||", "??", "&&", "await") else ()
    if type(value) is ir.Conditional:
        return (value.then, value.otherwise)
    if type(value) is ir.Items:
        return value.items
    return (value.value,) if type(value) is ir.Cast else ()


class HeldValue(Struct, frozen=True):
    function: DeclaredFunction
    names: tuple[str, ...]
    """What holds it, and for a key also the variable around."""
    value: ir.Expression
    is_local: bool = False
    """No other file can use the names."""


HOLDING = frozenset({ir.Declare, ir.Assign, ir.ForEach, ir.Record})


def held_by(declared: DeclaredFunction, nodes: Iterable[ir.Node]) -> Iterator[HeldValue]:
    """Each value that a function puts under a name or returns. `nodes` are its `HOLDING` ones, in order."""
    function, held = declared.function, partial(HeldValue, declared)
    yield from (held((function.name,), value) for value in returned_values(function.body))
    fields = declared.owner.declaration.fields if declared.owner and function.name == FIELDS else ()
    yield from (held((each.name,), each.value) for each in fields if each.value)
    around: dict[ir.Node, tuple[str, ...]] = {}
    for node in nodes:
        if type(node) is ir.Record:
            for pair in node.pairs:
                key = (str(pair.key.value),) if type(pair.key) is ir.Constant else ()
                yield held((*key, *around.get(node, ())), pair.value)
        elif type(node) is ir.ForEach:
            yield held((node.variable.name,), node.iterable, True)
        elif (type(node) is ir.Declare or type(node) is ir.Assign) and node.value:
            target = node.target if type(node) is ir.Assign else node
            if type(target) is ir.Declare or type(target) is ir.Name:
                around[node.value] = (target.name,)
                yield held((target.name,), node.value, function.name != MODULE_CODE)
            elif type(target) is ir.Member or type(target) is ir.Subscript:
                around[node.value] = tuple(value_names(target))
                yield held(around[node.value], node.value)


def named_lambdas(body: ir.Block | None, with_nested: bool) -> dict[ir.Lambda, tuple[str | None, str]]:
    """For each lambda that a key or a variable names: the variable around the key, and the name."""
    found: dict[ir.Lambda, tuple[str | None, str]] = {}
    pending: list[tuple[ir.Node, str | None, str]] = [(node, None, "") for node in body or ()]
    while pending:
        node, holder, name = pending.pop()
        if type(node) is ir.Lambda:
            if name and not node.name.startswith("<"):
                found[node] = (holder, name)
            pending += [(each, None, name) for each in node.body] if with_nested else ()
        elif type(node) is ir.Record:
            for pair in node.pairs:
                key = str(pair.key.value) if type(pair.key) is ir.Constant else ""
                pending.append((pair.value, holder or name or None, key))
        elif type(node) is ir.Assign and isinstance(node.target, ir.Name):
            pending.append((node.value, None, node.target.name))
        elif type(node) is ir.Declare:
            pending += [(node.value, None, node.name)] if node.value else ()
        elif parts := children(node):
            # Nothing says that `a` holds the lambda in `a = b.map(() => c)`, but no other name is nearer.
            passes_name = with_nested or type(node) is ir.Cast
            pending += [
                (each, holder, name if passes_name or type(each) is ir.Record else "") for each in parts
            ]
    return found

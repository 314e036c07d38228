"""Under which names code keeps a value, so that a function's calls are found by those names too."""

from collections.abc import Iterator

from redline.program import ir
from redline.program.facts import Function
from redline.program.symbols import DeclaredType
from redline.program.walking import children, returned_values, walk


def value_names(value: ir.Expression) -> list[str]:
    """The last names of what `value` may be or pass on: `a`, `wrap` and `c` in `x ? m.a : wrap(c)`."""
    match value:
        case ir.Name() | ir.Member():
            return [value.name]
        case ir.Call(callee=ir.Member(name="bind", owner=bound)):
            parts: tuple[ir.Expression, ...] = (bound,)
        case ir.Call():
            parts = (value.callee, *value.arguments[:1])
        case ir.Subscript(owner=owner, key=key):
            named = [key.value] if isinstance(key, ir.Constant) and isinstance(key.value, str) else []
            return [*named, *value_names(owner)]
        case ir.Conditional():
            parts = (value.then, value.otherwise)
        case ir.Operation(operator="||" | "??" | "&&" | "await", operands=parts) | ir.Items(items=parts):
            pass
        case ir.Cast():
            parts = (value.value,)
        case _:
            return []
    return [name for part in parts for name in value_names(part)]


def holdings(
    function: Function, owner: DeclaredType | None
) -> Iterator[tuple[tuple[str, ...], ir.Expression]]:
    """Each value that a function puts under a name or returns, with the names that then lead to it."""
    yield from (((function.name,), value) for value in returned_values(function.body))
    fields = owner.declaration.fields if owner and function.name.startswith("<") else ()
    yield from (((each.name,), each.value) for each in fields if each.value)
    around: dict[ir.Node, tuple[str, ...]] = {}
    for node in walk(function.body):
        match node:
            case (
                ir.Declare(name=name, value=value)
                | ir.Assign(target=ir.Name(name=name) | ir.Member(name=name), value=value)
            ) if value:
                around[value] = (name,)
                yield (name,), value
            case ir.ForEach():
                yield (node.variable.name,), node.iterable
            case ir.Record():
                for pair in node.pairs:
                    key = (str(pair.key.value),) if isinstance(pair.key, ir.Constant) else ()
                    yield (*key, *around.get(node, ())), pair.value


def named_lambdas(body: ir.Block | None, with_nested: bool) -> dict[ir.Lambda, tuple[str | None, str]]:
    """For each lambda that a key or a variable names: the variable around the key, and the name."""
    found: dict[ir.Lambda, tuple[str | None, str]] = {}
    pending: list[tuple[ir.Node, str | None, str]] = [(node, None, "") for node in body or ()]
    while pending:
        node, holder, name = pending.pop()
        if type(node) is ir.Lambda:
            if name and not node.name.startswith("<"):
                found[node] = (holder, name)
            pending += [(each, None, "") for each in node.body] if with_nested else ()
        elif type(node) is ir.Record:
            for pair in node.pairs:
                key = str(pair.key.value) if isinstance(pair.key, ir.Constant) else ""
                pending.append((pair.value, holder or name or None, key))
        elif type(node) is ir.Declare:
            pending += [(node.value, None, node.name)] if node.value else ()
        else:
            # A lambda that is given to a call is named only as a member of an object that is given to it.
            parts = children(node)
            passes_name = type(node) is ir.Cast
            pending += [
                (each, holder, name if passes_name or type(each) is ir.Record else "") for each in parts
            ]
    return found

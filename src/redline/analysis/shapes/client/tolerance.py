"""The ways in which code shows that it expects a field to be absent."""

from collections.abc import Iterable

from msgspec import Struct

from redline.program import ir
from redline.program.walking import dotted_name, walk

_PRESENCE_TESTS = ("hasOwnProperty", "hasOwn", "has")


class Tolerance(Struct):
    """Of one file. A read is its line and its name."""

    alternatives: dict[tuple[int, str], set[str]] = {}
    """The other names in `a.this || a.that`."""
    optional: set[tuple[int, str]] = set()
    tested: set[str] = set()
    """The names whose presence is tested, as by `'name' in value`."""


def tolerance_of(bodies: Iterable[ir.Node | ir.Block]) -> Tolerance:
    found = Tolerance()
    for node in (node for body in bodies for node in walk(body)):
        match node:
            case ir.Operation(operator="||" | "??"):
                members = [operand for operand in node.operands if type(operand) is ir.Member]
                wholes = set(map(dotted_name, node.operands)) - {None}
                for member in members:
                    others = {each.name for each in members} - {member.name}
                    found.alternatives.setdefault((member.line, member.name), set()).update(others)
                    # `body.data || body` serves responses with and without an envelope.
                    if dotted_name(member.owner) in wholes:
                        found.optional.add((member.line, member.name))
            # `meta.visible !== false` is how an optional flag is read.
            case ir.Operation(operator="!=", operands=(ir.Member() as flag, ir.Constant(value=False))):
                found.optional.add((flag.line, flag.name))
            case ir.Operation(operator="in", operands=(ir.Constant() as key, *_)):
                found.tested.add(str(key.value))
            case ir.Call(arguments=(*_, ir.Constant() as key)) if _tests_presence(node.callee):
                found.tested.add(str(key.value))
    return found


def _tests_presence(callee: ir.Expression) -> bool:
    if type(callee) is ir.Member and callee.name == "call":
        callee = callee.owner
    return type(callee) is ir.Member and callee.name in _PRESENCE_TESTS

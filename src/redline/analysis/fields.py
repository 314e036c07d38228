"""The fields and top-level variables that a function reads and changes."""

import re

from redline.program import ir
from redline.program.scope import Scope
from redline.program.symbols import DeclaredVariable
from redline.program.walking import called_name

_CHANGING = re.compile(
    r"(add|put|remove|compute|offer|poll|replace)\w*|merge|clear|set|push|pop\w*|sort|retainAll"
    r"|append|extend|insert|update|discard|setdefault"
)


def is_own_object(scope: Scope, node: ir.Node | None) -> bool:
    """`this`, or the parameter that stands for it."""
    if not isinstance(node, ir.Name) or not scope.semantics.receiver_is_parameter:
        return isinstance(node, ir.Name) and node.name == "this"
    parameters = scope.function.function.parameters
    return bool(scope.function.owner and parameters) and scope.local(node) is parameters[0]


def field_name(scope: Scope, node: ir.Node | None) -> str:
    """That of a field of the own object, or a name that is not local; else empty."""
    match node:
        case ir.Name() if scope.local(node) is None:
            return node.name
        case ir.Member() if is_own_object(scope, node.owner):
            return node.name
    return ""


def field_of(scope: Scope, node: ir.Node | None) -> DeclaredVariable | None:
    if not (name := field_name(scope, node)):
        return None
    owner = scope.function.owner
    if isinstance(node, ir.Member):
        return scope.resolver.field_named(owner, name) if owner else None
    return scope.resolver.variable_named(name, scope.path, owner)


def is_assigned(scope: Scope, node: ir.Node) -> bool:
    parent = scope.parents.get(node)
    # The target of `a += b` is also the first operand of its value.
    if isinstance(parent, ir.Operation):
        parent = scope.parents.get(parent)
    return isinstance(parent, ir.Assign) and parent.target is node


def changes_contents(scope: Scope, collection: ir.Node) -> bool:
    match parent := scope.parents.get(collection):
        case ir.Subscript():
            return parent.owner is collection and is_assigned(scope, parent)
        case ir.Member():
            call = scope.parents.get(parent)
            return (
                isinstance(call, ir.Call) and call.callee is parent and bool(_CHANGING.fullmatch(parent.name))
            )
        case ir.Call():
            return called_name(parent) == "delete" and parent.arguments[:1] == (collection,)
    return False

"""`==` between Java objects that are meant as values. Options: `types` names them."""

from collections.abc import Iterator

from redline.checks.bodies import Body, bodies_with, spelling
from redline.checks.program import Program
from redline.findings import Hit
from redline.program import ir
from redline.program.walking import called_name, calls_in, receiver_of, walk
from redline.rules.rule import Rule

_CUE = r"=(?<=[=!]=)\s*+(?!null\b|true\b|false\b|[\d'-])"


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    for body in bodies_with(program, rule, _CUE):
        for node in walk(body.block):
            if not isinstance(node, ir.Operation) or node.operator not in ("==", "!="):
                continue
            if len(node.operands) == 2 and (kind := _value_type(body, rule, *node.operands)):
                message = (
                    f"`{node.operator}` compares the identity of two `{kind}` objects, not their values."
                )
                yield Hit(path=body.path, line=node.line, message=message)


def _value_type(body: Body, rule: Rule, left: ir.Expression, right: ir.Expression) -> str | None:
    if any(isinstance(side, ir.Constant) and not isinstance(side.value, str) for side in (left, right)):
        return None
    # A character is lowered as a string of one letter, and arithmetic unboxes its operands.
    kinds = [_type_name(body, side) for side in (left, right)]
    has_text = any(isinstance(side, ir.Constant) and len(str(side.value)) != 1 for side in (left, right))
    if all(isinstance(side, ir.Constant) for side in (left, right)) and not has_text:
        return None
    kind = "String" if has_text else kinds[0] if kinds[0] == kinds[1] else None
    if kind not in rule.options["types"] or _falls_back_to_equals(body, left, right):
        return None
    return kind


def _type_name(body: Body, expression: ir.Expression) -> str | None:
    found = body.scope.type_of(expression)
    if found is None or found.declared:
        return None
    local = body.scope.local(expression) if isinstance(expression, ir.Name) else None
    # An inferred type does not tell `int` from `Integer`.
    is_inferred = isinstance(expression, ir.Operation | ir.Conditional) or (local and local.type is None)
    return None if is_inferred and found.simple_name != "String" else found.simple_name


def _falls_back_to_equals(body: Body, left: ir.Expression, right: ir.Expression) -> bool:
    """`a == b || a.equals(b)` uses identity as a short cut."""
    pair = {spelling(left), spelling(right)}
    return any(
        {spelling(receiver_of(call)), *map(spelling, call.arguments)} >= pair
        for call in calls_in(body.block)
        if called_name(call) in ("equals", "compareTo", "equalsIgnoreCase")
    )

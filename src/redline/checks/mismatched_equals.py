"""`equals` between types whose values are never equal. Options: `types` names such final types."""

from collections.abc import Iterator

from redline.checks.bodies import Body, bodies_with
from redline.checks.program import Program
from redline.findings import Hit
from redline.program import ir
from redline.program.java.calls import boxed_name
from redline.program.walking import called_name, calls_in, dotted_name, receiver_of
from redline.rules.rule import Rule


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    for body in bodies_with(program, rule, with_tests=False):
        for call in calls_in(body.block):
            if called_name(call) != "equals":
                continue
            receiver = receiver_of(call)
            sides = call.arguments if dotted_name(receiver) == "Objects" else (receiver, *call.arguments)
            first = _type_name(body, rule, sides[0]) if len(sides) == 2 else None
            second = _type_name(body, rule, sides[1]) if first else None
            if second and first != second:
                message = f"`{first}` never equals `{second}`, so this is always false."
                yield Hit(path=body.path, line=call.line, message=message)


def _type_name(body: Body, rule: Rule, expression: ir.Expression | None) -> str | None:
    found = body.scope.type_of(expression)
    if found is None or isinstance(expression, ir.Operation | ir.Conditional):
        return None
    if found.declared:
        return found.simple_name if found.declared.declaration.kind == "enum" else None
    if isinstance(expression, ir.Constant) and not _is_plain(body, expression):
        return None
    return boxed_name(found) if boxed_name(found) in rule.options["types"] else None


def _is_plain(body: Body, literal: ir.Constant) -> bool:
    """The intermediate form does not tell `1` from `1L`, or `"a"` from `'a'`, but the line does."""
    cue = body.cues.get(literal.line)
    if cue is None or isinstance(literal.value, float):
        return False
    text = cue.string
    line = text[text.rfind("\n", 0, cue.start()) + 1 : text.find("\n", cue.end())]
    if isinstance(literal.value, str):
        return len(literal.value) != 1 or "'" not in line
    return f"({literal.value})" in line or f" {literal.value})" in line or f"({literal.value}," in line

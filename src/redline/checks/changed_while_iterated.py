"""A collection that grows or shrinks inside the loop over it.

Options: `changing` names the methods that do so, `views` those whose result is the same collection, and
`tolerant` is a regex for the types that allow it.
"""

import re
from collections.abc import Iterator, Sequence

from redline.checks.bodies import Body, bodies_with
from redline.checks.program import Program
from redline.findings import Evidence, Hit
from redline.program import ir
from redline.program.walking import called_name, children, dotted_name, receiver_of, spelling, walk
from redline.rules.rule import Rule


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    changing = rule.options["changing"]
    for body in bodies_with(program, rule, rf"\.(?:{'|'.join(changing)})\("):
        for loop in walk(body.block):
            if not isinstance(loop, ir.ForEach):
                continue
            collection = loop.iterable
            if isinstance(collection, ir.Call) and called_name(collection) in rule.options["views"]:
                collection = receiver_of(collection) or collection
            name = spelling(collection)
            for call in _calls_before_next_round(loop.body, can_break=True):
                is_change = called_name(call) in changing and spelling(receiver_of(call)) == name
                if is_change and "…" not in name and not _is_tolerant(body, collection, rule):
                    yield Hit(
                        path=body.path,
                        line=call.line,
                        message=f"`{called_name(call)}` changes `{name}` while a loop runs over it.",
                        evidence=(Evidence(body.path, loop.line, "the loop"),),
                    )


def _calls_before_next_round(nodes: Sequence[ir.Node], can_break: bool) -> Iterator[ir.Call]:
    """A change is harmless where the loop ends right after it."""
    last = nodes[-1] if nodes else None
    if isinstance(last, ir.Jump) and (
        last.kind in ("return", "throw") or (can_break and last.kind == "break")
    ):
        return
    for node in nodes:
        if isinstance(node, ir.If):
            yield from _calls_before_next_round(node.then, can_break)
            yield from _calls_before_next_round(node.otherwise, can_break)
        elif isinstance(node, ir.Try | ir.Nested | ir.Catch):
            yield from _calls_before_next_round(node.body, can_break)
        elif not isinstance(node, ir.Lambda):
            if isinstance(node, ir.Call):
                yield node
            yield from _calls_before_next_round(children(node), can_break=False)


def _is_tolerant(body: Body, collection: ir.Expression, rule: Rule) -> bool:
    if "tolerant" not in rule.options:
        return False
    scope = body.scope
    value: ir.Expression | None = scope.only_value(collection)
    if field := scope.resolver.variable_named(dotted_name(value) or "", body.path, body.declared.owner):
        value = field.variable.value
    names = [
        str(scope.type_of(collection)),
        value.type.name if isinstance(value, ir.New) else spelling(value),
    ]
    return any(re.search(rule.options["tolerant"], name) for name in names)

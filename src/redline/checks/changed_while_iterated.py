"""A collection that grows or shrinks inside the loop over it.

Options: `changing` names the methods that do so, `views` those whose result is the same collection, and
`tolerant` is a regex for the types that allow it.
"""

import re
from collections.abc import Iterator

from redline.checks.bodies import Body, bodies_with
from redline.checks.program import Program
from redline.findings import Hit, Message, Note
from redline.program import ir
from redline.program.conditions import repeating_steps
from redline.program.walking import called_name, calls_in, dotted_name, receiver_of, spelling, walk
from redline.rules.rule import Rule


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    changing = rule.options["changing"]
    for body in bodies_with(program, rule, rf"\.(?:{'|'.join(changing)})\(|\bdel \w"):
        for loop in walk(body.block):
            match loop:
                case ir.ForEach(iterable=collection, body=block):
                    pass
                case ir.Call(
                    callee=ir.Member(name="forEach", owner=collection), arguments=(ir.Lambda(body=block),)
                ):
                    pass
                case _:
                    continue
            if isinstance(collection, ir.Call) and called_name(collection) in rule.options["views"]:
                collection = receiver_of(collection) or collection
            name = spelling(collection)
            changes: list[ir.Call | ir.Operation] = [
                call
                for call in calls_in(block)
                if called_name(call) in changing and spelling(receiver_of(call)) == name
            ]
            changes += [
                each
                for each in walk(block)
                if type(each) is ir.Operation
                and each.operator == "delete"
                and "del" in changing
                and any(type(part) is ir.Subscript and spelling(part.owner) == name for part in each.operands)
            ]
            if not changes or "…" in name or _is_tolerant(body, collection, rule):
                continue
            # A change is harmless where the loop ends right after it.
            graph = body.scope.graph(body.scope.lambda_around(loop))
            repeating = set(repeating_steps(graph, loop) if isinstance(loop, ir.ForEach) else changes)
            for call in filter(repeating.__contains__, changes):
                yield Hit(
                    path=body.path,
                    line=call.line,
                    message=Message.of(
                        method=called_name(call) if isinstance(call, ir.Call) else "del", collection=name
                    ),
                    evidence=(Note(body.path, loop.line, Message.of("loop")),),
                )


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

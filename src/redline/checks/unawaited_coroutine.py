"""A Python coroutine that is made and never run. Options: `coroutines` names those of libraries."""

from collections.abc import Iterator

from redline.checks.bodies import Body, bodies_with
from redline.checks.program import Program
from redline.findings import Hit
from redline.program import ir
from redline.program.walking import called_name, walk
from redline.rules.rule import Rule


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    for body in bodies_with(program, rule):
        for node in walk(body.block):
            if isinstance(node, ir.Evaluate) and isinstance(node.value, ir.Call):
                is_known = body.scope.qualified_name(node.value.callee) in rule.options["coroutines"]
                if is_known or _calls_coroutine(body, node.value):
                    message = f"`{called_name(node.value)}` is a coroutine and never runs without `await`."
                    yield Hit(path=body.path, line=node.value.line, message=message)


def _calls_coroutine(body: Body, call: ir.Call) -> bool:
    """A decorator may turn a coroutine into anything."""
    functions = [target.function for target in body.scope.declared_targets(call)]
    return bool(functions) and all(
        "async" in function.modifiers
        and all(each.name in ("staticmethod", "classmethod") for each in function.annotations)
        for function in functions
    )

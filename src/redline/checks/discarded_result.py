"""A call whose only effect is its result, made as a statement.

Options: `methods` gives, for each immutable type, the methods that return a changed copy.
"""

from collections.abc import Iterator

from redline.checks.bodies import bodies_with
from redline.checks.program import Program
from redline.findings import Hit
from redline.program import ir
from redline.program.walking import called_name, receiver_of, walk
from redline.rules.rule import Rule


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    methods = {
        name: listed.split() for types, listed in rule.options["methods"].items() for name in types.split()
    }
    names = "|".join({name for listed in methods.values() for name in listed})
    for body in bodies_with(program, rule, rf"\n[ \t]*+[\w.()]{{1,200}}\.(?:{names})\(", with_tests=False):
        for node in walk(body.block):
            if not isinstance(node, ir.Evaluate) or not isinstance(call := node.value, ir.Call):
                continue
            receiver = body.scope.type_of(receiver_of(call)) if call.line in body.cues else None
            if (
                receiver
                and not receiver.declared
                and called_name(call) in methods.get(receiver.simple_name, ())
            ):
                message = (
                    f"`{receiver.simple_name}` is immutable, so the result of `{called_name(call)}` is lost."
                )
                yield Hit(path=body.path, line=call.line, message=message)

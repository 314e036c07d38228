"""An exception that is made and then neither thrown nor kept."""

import re
from collections.abc import Iterator

from redline.checks.bodies import bodies_with
from redline.checks.program import Program
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import called_name, last_name, walk
from redline.rules.rule import Rule

_CONSTRUCTED = r"new (?<!throw new )[\w.]{0,200}(?:Exception|Error)\b"
_CALLED = r"(?:\n|:)[ \t]*+[\w.]{0,200}(?:Exception|Error)\("
_EXCEPTION = re.compile(r"([A-Z]\w*)?(Exception|Error)")


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    is_python = "python" in rule.languages
    for body in bodies_with(program, rule, _CALLED if is_python else _CONSTRUCTED, with_tests=False):
        for node in walk(body.block):
            match node:
                case ir.Evaluate(value=ir.New(type=made)):
                    name = last_name(made.name)
                case ir.Evaluate(value=ir.Call() as call) if is_python and not _is_function(body.scope, call):
                    name = called_name(call)
                case _:
                    continue
            if _EXCEPTION.fullmatch(name):
                message = f"`{name}` is created but never {'raised' if is_python else 'thrown'}."
                yield Hit(path=body.path, line=node.line, message=message)


def _is_function(scope: Scope, call: ir.Call) -> bool:
    """Such as `self.ReportError(...)`, in code that capitalises its functions."""
    is_named_type = scope.qualified_name(call.callee) is not None
    return not is_named_type or any(each.name == called_name(call) for each in scope.declared_targets(call))

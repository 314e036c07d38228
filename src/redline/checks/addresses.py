"""Addresses and paths that are put together, or taken apart, wrongly."""

import re
from collections.abc import Iterator

from redline.checks.inspection import Inspection
from redline.checks.program import Program
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import called_name, receiver_of, spelling, walk
from redline.rules.rule import Rule


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    inspection = Inspection(program, rule)
    for scope in inspection.scopes():
        if rule.options.get("kind") == "prefix":
            tests = (each for each in scope.nodes(ir.Call) if called_name(each) in rule.options["words"])
            yield from (hit for each in tests for hit in _prefix(inspection, scope, each))
        else:
            joins = (each for each in scope.nodes(ir.Operation) if each.operator in ("+", "template"))
            yield from (hit for each in joins for hit in _query(inspection, scope, each))


def _query(inspection: Inspection, scope: Scope, joined: ir.Operation) -> Iterator[Hit]:
    parts = [
        each.value if type(each) is ir.Constant and isinstance(each.value, str) else "\0"
        for each in joined.operands
    ]
    text = "".join(parts)
    if not re.fullmatch(r"[\0\w:.-]*/[^\s#]*", text):
        return
    if name := re.search(r"[?&]([A-Za-z]{2,})\0(?:&|$)", text):
        yield inspection.hit(scope, joined, "equals", parameter=name[1])
    elif name := re.search(r"\?\w+=\0\?(\w+)=", text):
        yield inspection.hit(scope, joined, "mark", parameter=name[1])


def _prefix(inspection: Inspection, scope: Scope, call: ir.Call) -> Iterator[Hit]:
    """`/srv/app-old` starts with `/srv/app`."""
    given = call.arguments if called_name(call) == "HasPrefix" else (receiver_of(call), *call.arguments)
    if len(given) != 2 or given[0] is None or given[1] is None:
        return
    path, prefix = scope.only_value(given[0]), scope.only_value(given[1])
    if type(path) is ir.Operation and path.operator == "result":
        path = scope.only_value(path.operands[0])
    is_path = type(path) is ir.Call and inspection.fits("normalisers", spelling(path.callee))
    texts = [each for each in walk(prefix) if type(each) is ir.Constant and isinstance(each.value, str)]
    is_bare = type(prefix) is not ir.Operation or prefix.operator == "result"
    if not (is_path and is_bare):
        return
    has_separator = re.search(r"(?i)\.(sep|\w*separator\w*)\b", scope.resolver.index.text(scope.path))
    if not has_separator and not any(str(each.value)[-1:] in "/.\\" for each in texts):
        yield inspection.hit(scope, call, directory=spelling(given[1]))

"""Personal data in the metadata of a Spring AI document. Options: `names` is a regex for such data."""

import re
from collections.abc import Iterator

from msgspec import Struct

from redline.checks.bodies import Body, bodies_with
from redline.checks.program import Program
from redline.findings import Hit, Message
from redline.program import ir
from redline.program.walking import called_name, calls_in, dotted_name, last_name, receiver_of, spelling, walk
from redline.rules.rule import Rule
from redline.text import snake_case

_TAKES_ENTRIES = ("of", "entry", "singletonMap", "put", "putIfAbsent")


class _Entry(Struct, frozen=True):
    key: ir.Expression
    value: ir.Expression


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    for body in bodies_with(program, rule, with_tests=False):
        for entry in {id(each.key): each for each in _entries(body)}.values():
            key = body.scope.constant(entry.key)
            names = [key if isinstance(key, str) else "", _name_of(entry.value)]
            personal = [name for name in names if re.fullmatch(rule.options["names"], _normalised(name))]
            if personal:
                yield Hit(
                    path=body.path,
                    line=entry.key.line,
                    message=Message.of(name=personal[0]),
                    key=f"{body.declared.label} {personal[0]}",
                )


def _entries(body: Body) -> Iterator[_Entry]:
    maps: list[ir.Expression] = []
    for node in walk(body.block):
        if isinstance(node, ir.New) and last_name(node.type.name) == "Document":
            maps += node.arguments[1:][-1:]
        elif isinstance(node, ir.Call) and called_name(node) == "metadata":
            yield from _pairs(node)
            maps += node.arguments if len(node.arguments) == 1 else ()
    variables = {dotted_name(each) for each in maps} - {None}
    for call in calls_in(body.block):
        receiver = receiver_of(call)
        is_metadata = dotted_name(receiver) in variables or re.search(
            r"(?i)meta\w*(\(\))?$", spelling(receiver)
        )
        if is_metadata and called_name(call).startswith("put"):
            maps.append(call)
    for call in calls_in([body.scope.only_value(each) for each in maps]):
        if called_name(call) in _TAKES_ENTRIES:
            yield from _pairs(call)


def _pairs(call: ir.Call) -> Iterator[_Entry]:
    return map(_Entry, call.arguments[::2], call.arguments[1::2])


def _name_of(value: ir.Expression) -> str:
    """Of the variable or the getter that gives it."""
    if isinstance(value, ir.Call):
        return "" if value.arguments else called_name(value)
    return last_name(dotted_name(value) or "")


def _normalised(name: str) -> str:
    return re.sub("[-.]", "_", snake_case(name))

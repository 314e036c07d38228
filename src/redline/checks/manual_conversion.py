"""Properties that are copied by reflection or one by one.

Options: `copiers` is a regex for the calls that copy by reflection, and `min_properties` is how many
properties of the same name make a conversion by hand.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from redline.checks.bodies import Body, bodies_with
from redline.checks.program import Program
from redline.findings import Hit, Message
from redline.program import ir
from redline.program.walking import called_name, calls_in, chain_of, dotted_name, receiver_of, spelling
from redline.rules.rule import Rule

_ACCESSOR_PREFIX = re.compile(r"^(get|is|set|with)(?=[A-Z])")


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    for body in bodies_with(program, rule, with_tests=False):
        for call in calls_in(body.block):
            if _copies_by_reflection(body, call, rule.options["copiers"]):
                message = Message.of("by_reflection", name=called_name(call))
                key = f"{body.declared.label} {spelling(call)}"
                yield Hit(path=body.path, line=call.line, message=message, key=key)
        yield from _copies_by_hand(body, rule.options["min_properties"])


def _copies_by_reflection(body: Body, call: ir.Call, copiers: str) -> bool:
    name, receiver = called_name(call), receiver_of(call)
    if len(call.arguments) < 2:
        return False
    owner = body.scope.type_of(receiver)
    spellings = [spelling(call.callee), f"{owner.simple_name}.{name}" if owner else ""]
    is_known = any(re.fullmatch(copiers, each) for each in spellings)
    # ModelMapper, Dozer and Orika, under whatever name.
    return is_known or (name == "map" and spelling(call.arguments[1]).endswith(".class"))


def _copies_by_hand(body: Body, min_properties: int) -> Iterator[Hit]:
    lines: dict[tuple[str, str], list[int]] = defaultdict(list)
    for call in calls_in(body.block):
        if source := _source_of(call):
            _, target = chain_of(call)
            filled = body.scope.type_of(target)
            # MapStruct is not meant for setting up a library's object.
            if filled is None or filled.declared:
                lines[source, spelling(target)].append(target.line)
    for (source, target_name), found in lines.items():
        if len(found) >= min_properties:
            message = Message.of("by_hand", count=len(found), source=source)
            key = f"{body.declared.label} {source} {target_name}"
            yield Hit(path=body.path, line=min(found), message=message, key=key)


def _source_of(call: ir.Call) -> str | None:
    """`order` in `view.setTotal(order.getTotal())` and in `builder.total(order.total())`."""
    match call:
        case ir.Call(callee=ir.Member() as setter, arguments=(ir.Call(callee=ir.Member() as getter),)):
            if _property(setter.name) == _property(getter.name):
                return dotted_name(getter.owner)
    return None


def _property(accessor: str) -> str:
    return _ACCESSOR_PREFIX.sub("", accessor).lower()

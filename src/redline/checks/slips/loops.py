"""Loops that do not do for each element what they were written for."""

from collections.abc import Iterator

from msgspec.structs import replace

from redline.checks.code import Code, edited_code
from redline.checks.program import Program
from redline.checks.slips.questions import question_of
from redline.findings import Hit
from redline.program import ir
from redline.program.walking import called_name, calls_in, receiver_of, spelling, walk

Loop = ir.While | ir.ForEach


def find(program: Program) -> Iterator[Hit]:
    for code in program.shared(edited_code):
        for loop in code.nodes(ir.While):
            yield from _counting(code, loop)
        for each in code.nodes(ir.ForEach):
            yield from _iterating(code, each.variable, each.body)
        for call in code.nodes(ir.Call):
            match call.arguments:
                case (ir.Lambda(parameters=(element,), body=body),) if called_name(call) == "forEach":
                    yield from _iterating(code, element, body)


def _counter(loop: ir.Node) -> str:
    match loop:
        case ir.While(step=(ir.Evaluate(value=ir.Assign(target=ir.Name(name=name))),)):
            return name
    return ""


def _counting(code: Code, loop: ir.While) -> Iterator[Hit]:
    match loop.test:
        case ir.Operation(operator="<" | "<=" | ">" | ">=", operands=(ir.Name(name=tested), bound)) if (
            own := _counter(loop)
        ):
            outer = {_counter(each) for each, _ in code.scope.ancestors(loop)} - {""}
        case _:
            return
    changed = {spelling(each.target) for each in walk(loop.body) if isinstance(each, ir.Assign)}
    step = getattr(getattr(loop.step[0], "value", None), "operator", "")
    if (
        tested == own
        and own not in changed
        and step.strip("x") == ("--" if loop.test.operator[0] == "<" else "++")
    ):
        yield code.hit(loop.test.line, "direction", own=own)
    elif tested != own and outer & {tested, own} and not {tested, spelling(bound)} & changed:
        if own not in _mentioned(bound):
            yield code.hit(loop.test.line, "counter", tested=tested, own=own)
    elif tested == own and own not in _mentioned(loop.body):
        measured = {spelling(each) for each in walk(bound) if isinstance(each, ir.Name | ir.Member | ir.Call)}
        for node in walk(loop.body):
            owner, key = (node.owner, node.key) if isinstance(node, ir.Subscript) else (None, None)
            if isinstance(node, ir.Call) and called_name(node) in ("get", "charAt") and node.arguments:
                owner, key = receiver_of(node), node.arguments[0]
            is_fixed = (
                isinstance(key, ir.Constant)
                and key.value == 0
                and len(calls_in(loop.body)) > 0
                and not any(
                    called_name(each).startswith(("remove", "shift", "pop", "splice", "append"))
                    for each in calls_in(loop.body)
                )
            )
            if (is_fixed or spelling(key) in outer - _mentioned(bound)) and spelling(owner) in measured:
                yield code.hit(node.line, used=spelling(key), own=own)


def _iterating(code: Code, element: ir.Declare, body: ir.Block) -> Iterator[Hit]:
    """Each turn works with another variable of the element's type, and never with the element."""
    own = element.name
    mentions = [each for each in walk(body) if isinstance(each, ir.Name) and each.name == own]
    match body, mentions:
        case (ir.If(test=test, then=(ir.Evaluate(value=ir.Call() as call),), otherwise=()),), [mention]:
            asked = question_of(code, test)
            if (
                asked
                and asked.kind == "present"
                and asked.answer
                and asked.subject is mention
                and call.arguments
            ):
                yield replace(code.hit(test.line, "tested", own=own), end_line=call.line)
    if mentions or own.startswith(("_", "<", "ignore", "unused")):
        return
    kind = code.scope.type_of_local(element)
    for each in walk(body) if kind and kind.name != "int" else ():
        local = code.scope.local(each) if isinstance(each, ir.Name) else None
        if local and local.line <= element.line and code.scope.type_of_local(local) == kind:
            yield code.hit(each.line, used=local.name, own=own)
            return


def _mentioned(start: ir.Node | ir.Block) -> set[str]:
    return {each.name for each in walk(start) if isinstance(each, ir.Name)}

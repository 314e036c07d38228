"""An inner loop that uses the outer loop's variable where it means its own."""

from collections.abc import Iterator

from redline.checks.code import Code, edited_code
from redline.checks.program import Program
from redline.findings import Hit
from redline.program import ir
from redline.program.walking import called_name, receiver_of, spelling, walk


def find(program: Program) -> Iterator[Hit]:
    for code in program.shared(edited_code):
        loops: list[ir.While | ir.ForEach] = [*code.nodes(ir.While), *code.nodes(ir.ForEach)]
        for loop in loops if len(loops) > 1 else ():
            around = [
                each for each, _ in code.scope.ancestors(loop) if isinstance(each, ir.While | ir.ForEach)
            ]
            if around and isinstance(loop, ir.While):
                yield from _counting(code, loop, {_counter(each) for each in around} - {""})
            elif around and isinstance(loop, ir.ForEach):
                yield from _iterating(code, loop, around)


def _counter(loop: ir.While | ir.ForEach) -> str:
    match loop:
        case ir.While(step=(ir.Evaluate(value=ir.Assign(target=ir.Name(name=name))),)):
            return name
    return ""


def _counting(code: Code, loop: ir.While, outer: set[str]) -> Iterator[Hit]:
    match loop.test:
        case ir.Operation(operator="<" | "<=" | ">" | ">=", operands=(ir.Name(name=tested), bound)) if (
            _counter(loop)
        ):
            own = _counter(loop)
        case _:
            return
    if tested == own and own not in _mentioned(loop.body):
        measured = {spelling(each) for each in walk(bound) if isinstance(each, ir.Name | ir.Member | ir.Call)}
        for node in walk(loop.body):
            owner, key = (node.owner, node.key) if isinstance(node, ir.Subscript) else (None, None)
            if isinstance(node, ir.Call) and called_name(node) in ("get", "charAt") and node.arguments:
                owner, key = receiver_of(node), node.arguments[0]
            if spelling(key) in outer - _mentioned(bound) and spelling(owner) in measured:
                yield code.hit(node.line, used=spelling(key), own=own)


def _iterating(code: Code, loop: ir.ForEach, around: list[ir.While | ir.ForEach]) -> Iterator[Hit]:
    own = loop.variable.name
    if own.startswith(("_", "<", "ignore", "unused")) or own in _mentioned(loop.body):
        return
    kind = code.scope.type_of_local(loop.variable)
    for outer in around if kind and kind.name != "int" else ():
        if isinstance(outer, ir.ForEach) and code.scope.type_of_local(outer.variable) == kind:
            used = (
                each
                for each in walk(loop.body)
                if isinstance(each, ir.Name) and each.name == outer.variable.name
            )
            if first := next(used, None):
                yield code.hit(first.line, used=first.name, own=own)


def _mentioned(start: ir.Node | ir.Block) -> set[str]:
    return {each.name for each in walk(start) if isinstance(each, ir.Name)}

"""A test that one value is there, before code that only uses another."""

from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from redline.analysis.naming import Named, named
from redline.checks.code import Code
from redline.checks.slips.questions import is_only_tested, question_of
from redline.findings import Hit
from redline.program import ir
from redline.program.walking import spelling, walk


def guarded_siblings(code: Code) -> Iterator[Hit]:
    guards: list[tuple[ir.Expression, tuple[ir.Node, ...]]] = [
        (each.test, each.then) for each in code.nodes(ir.If) if each.then and not each.otherwise
    ]
    guards += [(each.test, (each.then, each.otherwise)) for each in code.nodes(ir.Conditional)]
    guards += [
        (each.arguments[0], each.arguments[1:]) for each in code.nodes(ir.Call) if len(each.arguments) == 3
    ]
    for block in code.blocks if code.nodes(ir.If) else ():
        for made, branch in pairwise(block):
            if isinstance(made, ir.Declare) and isinstance(made.value, ir.Call) and isinstance(branch, ir.If):
                yield from _tests_the_old(code, made, branch)
    for test, body in guards:
        if not isinstance(test, ir.Operation | ir.Call) or isinstance(body[0], ir.Jump | ir.If | ir.ForEach):
            continue
        asked = question_of(code, test)
        tested = named(asked.subject) if asked and asked.kind == "present" else None
        if not (asked and tested) or any(spelling(each) == spelling(tested.node) for each in walk(body)):
            continue
        match body:
            case (_, _, *_) if isinstance(body[0], ir.Statement) and not asked.answer:
                continue
            case (ir.Evaluate(value=ir.Assign(target=target)),) if not asked.answer:
                others = [target]
            case (ir.Evaluate(),) if not asked.answer:
                continue
            case _:
                others = [each for each in walk(body) if isinstance(each, ir.Name | ir.Call | ir.Member)]
        siblings = {
            spelling(each.node): each
            for each in map(named, others)
            if each and _are_siblings(code, tested, each)
        }
        if len(siblings) == 1:
            ((shown, other),) = siblings.items()
            is_short = len(body) == 1 or not isinstance(body[0], ir.Statement)
            if other.words != ("id",) and _is_meant(code, tested, other, is_short):
                hit = code.hit(test.line, "guard", tested=spelling(tested.node), value=shown)
                yield replace(hit, end_line=max(test.line, other.node.line))


def _is_meant(code: Code, tested: Named, used: Named, is_short: bool) -> bool:
    """Whether the test is there for `used`: it is a copy of another, or has no other purpose."""
    own, others = (
        [each for each in code.nodes(type(value.node)) if spelling(each) == spelling(value.node)]
        for value in (tested, used)
    )
    tests = [each for each in own if is_only_tested(code, each)]
    if len(own) > len(tests) > 1 and not any(is_only_tested(code, each) for each in others):
        return True
    return is_short and (len(own) == 1 or bool(set(used.words) & set(tested.words) - {"id"}))


def _tests_the_old(code: Code, made: ir.Declare, branch: ir.If) -> Iterator[Hit]:
    """Right after a value is fetched, an older one of its type is tested in its place."""
    asked = question_of(code, branch.test)
    old = code.scope.local(asked.subject) if asked and isinstance(asked.subject, ir.Name) else None
    if (
        not (asked and asked.kind == "present" and isinstance(old, ir.Declare))
        or old is made
        or old.type is None
        or old.type != made.type
    ):
        return
    tests = [each for each in code.scope.mentions(old) if is_only_tested(code, each)]
    inside = {each.name for each in walk(branch.then) if isinstance(each, ir.Name)}
    is_untested = not any(is_only_tested(code, each) for each in code.scope.mentions(made))
    if (
        is_untested
        and len(tests) > 1
        and tests[0] is not asked.subject
        and len(code.scope.values_of(old)) == 1
        and old.name not in inside
    ):
        yield code.hit(branch.line, "guard", tested=old.name, value=made.name)


def _are_siblings(code: Code, first: Named, second: Named) -> bool:
    """Two properties of one object, or two parameters, of one type."""
    if first.source != second.source or _is_callee(code, second.node):
        return False
    variables = [
        code.scope.local(each.node) if isinstance(each.node, ir.Name) else None for each in (first, second)
    ]
    if not first.owner and not all(each in code.function.parameters for each in variables):
        return False
    kind = code.scope.type_of(first.node)
    return kind is not None and kind == code.scope.type_of(second.node)


def _is_callee(code: Code, node: ir.Node) -> bool:
    parent = code.scope.parents.get(node)
    return isinstance(parent, ir.Call) and parent.callee is node

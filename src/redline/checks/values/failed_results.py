"""Go's `value, err :=` and `value, ok :=`, where the test after it is the wrong way round."""

from collections.abc import Iterator

from redline.analysis.blocks import block_around, statements_after
from redline.analysis.values.library import is_named
from redline.checks.values.reporting import ends_in_jump, fault
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import names_in, walk


def failed_results(scope: Scope) -> Iterator[Hit]:
    for branch in (each for each in scope.nodes(ir.If) if not each.otherwise and ends_in_jump(each.then)):
        match branch.test:
            case ir.Operation(operator="==", operands=(ir.Name(name=flag), ir.Constant(value=None))):
                source, values = _results_before(scope, branch, flag)
                # The branch reports or returns the error, which is nil there.
                is_refusal = is_named("errors", flag) and flag in names_in(branch.then)
            case ir.Name(name=flag):
                source, values = _results_before(scope, branch, flag)
                is_refusal = type(source) is not ir.Call
            case _:
                continue
        rest = statements_after(scope, branch) if is_refusal and values else ()
        is_dropped = values.isdisjoint(names_in(branch.then)) and flag not in names_in(rest[:1])
        use = _first_use(rest, values) if is_dropped else None
        # `null-dereference` reports a member of a failed call's result.
        if use and not (type(source) is ir.Call and type(scope.parents.get(use)) is ir.Member):
            yield fault(scope, branch.test, "leaves_on_success", value=use.name)


def _results_before(scope: Scope, branch: ir.If, flag: str) -> tuple[ir.Expression | None, set[str]]:
    """What has just given the flag as its last result, and the variables of its other results."""
    block = block_around(scope, branch)
    taken: list[tuple[str, ir.Expression]] = []
    for statement in block[: block.index(branch)] if block else ():
        match statement:
            case (
                ir.Declare(name=name, value=value)
                | ir.Evaluate(value=ir.Assign(target=ir.Name(name=name), value=value))
            ) if value:
                taken.append((name, value))
            case _:
                taken = []
    if len(taken) < 2 or taken[-1][0] != flag:
        return None, set()
    last = taken[-1][1]
    if type(last) is not ir.Operation or (last.operator != "result" and last.end):
        return None, set()
    # A look-up and a type assertion are lowered to their value and a test.
    source = scope.only_value(last.operands[0]) if last.operator == "result" else taken[-2][1]
    return source, {name for name, value in taken[:-1] if value.line == last.line and name[0] != "<"}


def _first_use(rest: ir.Block, values: set[str]) -> ir.Name | None:
    """Unless the code first tests or replaces the value."""
    for statement in rest:
        nodes = list(walk(statement))
        if uses := [each for each in nodes if type(each) is ir.Name and each.name in values]:
            asked = [each.target for each in nodes if type(each) is ir.Assign]
            asked += [
                each.operands[0]
                for each in nodes
                if type(each) is ir.Operation and each.operator in ("==", "!=")
            ]
            return None if any(each in asked for each in uses) else uses[0]
    return None

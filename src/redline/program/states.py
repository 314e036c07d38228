"""What holds at any node of a function, also inside its lambdas."""

from collections.abc import Iterator
from typing import Generic

from redline.program import ir
from redline.program.conditions import Condition
from redline.program.control_flow import Step, Test
from redline.program.scope import Scope
from redline.program.solver import Analysis, State, solve


class States(Generic[State]):
    """A lambda starts in the state in which it is made. Only the graphs that are asked about are solved."""

    def __init__(self, scope: Scope, analysis: Analysis[State], start: State) -> None:
        self._scope = scope
        self._analysis = analysis
        self._start = start
        self._solved: dict[ir.Lambda | None, dict[Step | ir.Node, State]] = {}

    def before(self, node: ir.Node) -> State | None:
        """None where it cannot be reached."""
        inner = self._scope.lambda_around(node)
        if inner not in self._solved:
            start = self.before(inner) if inner else self._start
            states = self._solved[inner] = {}
            steps = () if start is None else solve(self._scope.graph(inner), self._analysis, start).steps()
            for step, state in steps:
                states[step] = self._analysis.join(states[step], state) if step in states else state
        states = self._solved[inner]
        return next((states[each] for each in _nearest(self._scope, node) if each in states), None)


def tests_before(scope: Scope, node: ir.Node) -> list[Condition]:
    """Those on every path to a node, and to the lambdas around it; as `implied` takes them apart."""
    found: list[Condition] = []
    place: ir.Node | None = node
    while place is not None:
        inner = scope.lambda_around(place)
        conditions = scope.conditions(inner)
        step = next(filter(conditions.is_reachable, _nearest(scope, place)), None)
        for each in conditions.before(step) if step else ():
            found += implied(scope, each.test, each.outcome)
        place = inner
    return found


def tested_before(scope: Scope, node: ir.Node) -> list[ir.Expression]:
    """The expressions of `tests_before`, whatever their outcomes."""
    return [each.test for each in tests_before(scope, node) if not isinstance(each.test, ir.ForEach)]


def deciding_tests(scope: Scope, node: ir.Node) -> list[ir.Node]:
    """Those before a node, also the ones around it whose variables have been assigned since."""
    around = [parent.test for parent, _ in scope.ancestors(node) if isinstance(parent, ir.If)]
    return [*around, *(each.test for each in tests_before(scope, node))]


def implied(scope: Scope, test: Test, outcome: bool) -> Iterator[Condition]:
    """The single tests that came out so, through `!`, `&&`, `||`, `== false` and variables that hold one."""
    pending, seen = [Condition(test, outcome)], set()
    while pending:
        condition = pending.pop()
        test, outcome = condition.test, condition.outcome
        if test in seen:
            continue
        seen.add(test)
        match test:
            case ir.Operation(operator="!", operands=(operand,)):
                pending.append(Condition(operand, not outcome))
            case ir.Operation(operator="&&" | "||") if (test.operator == "&&") == outcome:
                pending += [Condition(operand, outcome) for operand in test.operands]
            case ir.Operation(operator="==" | "!=", operands=(operand, ir.Constant(value=bool(value)))):
                if (test.operator == "==") == outcome:
                    pending.append(Condition(operand, value))
                elif scope.semantics.has_static_types:
                    pending.append(Condition(operand, not value))
            case ir.Name():
                yield condition
                pending.append(Condition(scope.only_value(test), outcome))
            case _:
                yield condition


def _nearest(scope: Scope, node: ir.Node) -> Iterator[ir.Expression | ir.Declare | ir.Jump]:
    """A called name or an assignment's target is no step, but its parent is."""
    if isinstance(node, ir.Expression | ir.Declare | ir.Jump):
        yield node
    for parent, _ in scope.ancestors(node):
        if isinstance(parent, ir.Expression | ir.Declare | ir.Jump):
            yield parent

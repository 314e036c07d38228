"""Conditions that are tested twice: the second test tells which way the first one went."""

from collections.abc import Hashable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from redline.checks.data_flow.state import State
from redline.checks.data_flow.values import Value
from redline.program import ir
from redline.program.walking import called_name, children

_PURE_OPERATORS = frozenset({"!", "&&", "||", "==", "!=", "<", "<=", ">", ">="})
_PURE_METHODS = ("equals", "equalsIgnoreCase")
_MAX_FORKS = 16


class _Claim(Struct, frozen=True):
    """That an expression is true, or that it equals a constant; with `holds` false, the opposite."""

    subject: Hashable
    equals: ir.Constant | None
    holds: bool

    def decides(self, other: "_Claim") -> bool | None:
        """Whether `other` is right, given that this is."""
        if self.subject != other.subject or (self.equals is None) != (other.equals is None):
            return None
        if self.equals is None or other.equals is None or self.equals.value == other.equals.value:
            return self.holds == other.holds
        is_comparable = type(self.equals.value) is type(other.equals.value)
        return not other.holds if self.holds and is_comparable else None


class _Alternatives(Struct, frozen=True):
    joined: Value
    if_true: Value
    if_false: Value


class _Fork(Struct, frozen=True):
    claim: _Claim
    names: set[str]
    """The variables that the condition reads."""
    variables: dict[str, _Alternatives]


class Forks:
    """The `if`s of one function that left a variable more tainted one way than the other."""

    def __init__(self) -> None:
        self._forks: list[_Fork] = []
        self._assignments = 0
        self._last_assigned: dict[str, int] = {}

    @property
    def moment(self) -> int:
        return self._assignments

    def note_assignment(self, name: str) -> None:
        self._assignments += 1
        self._last_assigned[name] = self._assignments
        if self._forks:
            self._forks = [fork for fork in self._forks if name not in fork.names]

    def join(self, test: ir.Expression, tested_at: int, taken: State, otherwise: State) -> None:
        """Makes `taken` the state after both branches, and remembers what each of them gave."""
        differing = {
            name: (value, other)
            for name, value in (() if taken.is_dead or otherwise.is_dead else taken.variables.items())
            if (other := otherwise.variables.get(name, value)) is not value and (value.taints or other.taints)
        }
        taken.absorb(otherwise)
        names = _names_read(test, taken) if differing else None
        if names and all(self._last_assigned.get(name, 0) <= tested_at for name in names):
            variables = {
                name: _Alternatives(taken.variables[name], *both) for name, both in differing.items()
            }
            self._forks = [*self._forks[-_MAX_FORKS:], _Fork(_claim(test, True), names, variables)]

    def narrow(self, state: State, test: ir.Expression, outcome: bool) -> None:
        """Takes from each variable the value that it cannot have when `test` has this outcome."""
        for claim in _implied(test, outcome, state) if self._forks else ():
            for fork in reversed(self._forks):
                went = claim.decides(fork.claim)
                for name, values in () if went is None else fork.variables.items():
                    if state.variables.get(name) is values.joined:
                        state.variables[name] = values.if_true if went else values.if_false


def as_branches(node: ir.Declare | ir.Evaluate, state: State) -> ir.If | None:
    """`name = test ? a : b` as an `if`, where the test may come again."""
    change = node.value if isinstance(node, ir.Evaluate) else node
    if not isinstance(change, ir.Declare | ir.Assign) or not isinstance(
        choice := change.value, ir.Conditional
    ):
        return None
    if (isinstance(change, ir.Assign) and not isinstance(change.target, ir.Name)) or not _names_read(
        choice.test, state
    ):
        return None
    changes = (replace(change, value=value) for value in (choice.then, choice.otherwise))
    then, otherwise = (
        ir.Evaluate(node.line, each) if isinstance(each, ir.Assign) else each for each in changes
    )
    return ir.If(node.line, choice.test, (then,), (otherwise,))


def _implied(test: ir.Expression, outcome: bool, state: State) -> Iterator[_Claim]:
    if _names_read(test, state):
        yield _claim(test, outcome)
    if isinstance(test, ir.Operation) and test.operator in ("!", "&&" if outcome else "||"):
        for operand in test.operands:
            yield from _implied(operand, outcome != (test.operator == "!"), state)


def _claim(test: ir.Expression, outcome: bool) -> _Claim:
    match test:
        case ir.Operation(operator="!", operands=(negated,)):
            return _claim(negated, not outcome)
        case ir.Operation(operator="==" | "!=" as sign, operands=(subject, ir.Constant() as other)):
            return _Claim(_shape(subject), other, outcome == (sign == "=="))
        case ir.Operation(operator="<=" | ">=" as sign):
            return _claim(replace(test, operator=">" if sign == "<=" else "<"), not outcome)
    return _Claim(_shape(test), None, outcome)


def _shape(node: ir.Node) -> Hashable:
    """Equal for expressions that differ only in their lines."""
    if isinstance(node, ir.Constant):
        return repr(node.value)
    own = node.name if isinstance(node, ir.Name | ir.Member) else getattr(node, "operator", "")
    return own, *map(_shape, children(node))


def _names_read(node: ir.Node, state: State) -> set[str] | None:
    """None unless the expression keeps its value for as long as those variables are not assigned."""
    if isinstance(node, ir.Constant):
        return set()
    if isinstance(node, ir.Name):
        value = state.variables.get(node.name)
        # A list is false until something is added to it.
        return None if value is None or any(map(state.fields, value.objects)) else {node.name}
    if (
        isinstance(node, ir.Call)
        and isinstance(node.callee, ir.Member)
        and called_name(node) in _PURE_METHODS
    ):
        operands = (node.callee.owner, *node.arguments)
    elif isinstance(node, ir.Operation) and node.operator in _PURE_OPERATORS:
        operands = node.operands
    else:
        return None
    read = [_names_read(operand, state) for operand in operands]
    return None if None in read else {name for names in read for name in names or ()}

"""Whether a value has been tested, on every path to a place, for being there."""

import operator
import re
from collections.abc import Iterator

from msgspec import Struct

from redline.analysis.exits import Exits
from redline.program import ir
from redline.program.conditions import assigned_name
from redline.program.control_flow import Step, Test
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.solver import Analysis
from redline.program.states import States, implied
from redline.program.summaries import Summaries
from redline.program.symbols import DeclaredFunction
from redline.program.walking import called_name, receiver_of, referenced_call, spelling, walk

_ASSERTION = re.compile(
    r"(.*\.)?(assert|check|require|validate|verify|ensure)\w*|(Assert|Validate|Preconditions).*"
)
_HAS_VALUE = re.compile(r"isPresent|(is)?(Not|Non|not|non)(Null|Empty|Blank)|has(Text|Length)")
_LACKS_VALUE = re.compile(r"is(Empty|Null|Blank|NullOrEmpty)")


class Absence(Struct, frozen=True):
    """A way in which a value can be missing."""

    is_null: bool
    proving_methods: frozenset[str] = frozenset()
    """They return only if it is there."""
    narrowing_methods: frozenset[str] = frozenset()
    """Their result is there only if their receiver is."""
    full_call: str = ""
    """Ends the name of a call whose result is always there."""


NULL = Absence(is_null=True)
EMPTY_OPTIONAL = Absence(
    is_null=False,
    proving_methods=frozenset({"get", "getAsInt", "getAsLong", "getAsDouble", "orElseThrow"}),
    narrowing_methods=frozenset({"filter", "map", "flatMap"}),
    full_call="Optional.of",
)


class Presence:
    def __init__(self, index: Index) -> None:
        self.exits = index.shared(Exits)
        self._resolver = index.resolver
        self._states: dict[tuple[Scope, Absence, frozenset[str]], States[bool]] = {}
        self._answers: dict[tuple[Scope, Absence, ir.Expression], bool | None] = {}
        self._testing = Summaries(self._tests_parameter, False, operator.or_)

    def is_present(self, scope: Scope, value: ir.Expression, absence: Absence) -> bool:
        """Where `value` stands. True also where that place cannot be reached."""
        key = (scope, absence, value)
        return bool(self._resolver.recursion.answer(self._answers, key, self._is_present))

    def is_tested_by(self, scope: Scope, call: ir.Call, written: str, absence: Absence) -> bool:
        """Whether a helper is given the value that is spelt so, or an object that holds it, and tests it."""
        for position, argument in enumerate(call.arguments):
            start = spelling(argument)
            if written == start or written.startswith(f"{start}."):
                rest = written.removeprefix(start)
                if any(self._testing.get((each, position, rest, absence)) for each in scope.targets(call)):
                    return True
        return False

    def tests_argument(self, scope: Scope, function: ir.Expression, rest: str, absence: Absence) -> bool:
        """Whether a lambda or a method reference tests what `rest` spells after its first parameter."""
        if isinstance(function, ir.Lambda):
            names = [each.name for each in function.parameters[:1]]
            return any(self._is_tested_in(scope, function.body, name + rest, absence) for name in names)
        call = referenced_call(function)
        return any(
            self._testing.get((each, 0, rest, absence)) for each in (scope.targets(call) if call else ())
        )

    def _is_present(self, key: tuple[Scope, Absence, ir.Expression]) -> bool:
        scope, absence, value = key
        if (
            absence.full_call
            and isinstance(value, ir.Call)
            and spelling(value.callee).endswith(absence.full_call)
        ):
            return True
        spellings = _spellings(scope, value)
        if (scope, absence, spellings) not in self._states:
            analysis = _Tested(self, scope, absence, spellings)
            # Most values stand right behind their test, which one solution tells for all of them.
            if any(analysis.assume(*each, False) for each in _direct_tests(scope, value)):
                return True
            self._states[scope, absence, spellings] = States(scope, analysis, False)
        return self._states[scope, absence, spellings].before(value) is not False

    def _tests_parameter(self, key: tuple[DeclaredFunction, int, str, Absence]) -> bool:
        function, position, rest, absence = key
        scope, body = self._resolver.scope(function), function.function.body or ()
        position += scope.semantics.receiver_is_parameter and function.owner is not None
        names = [each.name for each in function.function.parameters[position : position + 1]]
        return any(self._is_tested_in(scope, body, name + rest, absence) for name in names)

    def _is_tested_in(self, scope: Scope, body: ir.Block, written: str, absence: Absence) -> bool:
        """Anywhere, and with whatever consequence."""
        for node in walk(body):
            if isinstance(node, ir.Operation) or (isinstance(node, ir.Call) and _is_known_test(node)):
                shown = (each for outcome in (True, False) for each in _shown(node, outcome, absence))
                if any(written in _spellings(scope, each) for each in shown):
                    return True
            elif isinstance(node, ir.Call) and self.is_tested_by(scope, node, written, absence):
                return True
        return False


class _Tested(Analysis[bool]):
    """Whether one value, however it is spelt, is known to be there."""

    def __init__(self, presence: Presence, scope: Scope, absence: Absence, spellings: frozenset[str]) -> None:
        self._presence = presence
        self._scope = scope
        self._absence = absence
        self._spellings = spellings
        self._names = {name for each in spellings for name in re.findall(r"(?<![\w.$])[\w$]+", each)}

    def join(self, known: bool, other: bool) -> bool:
        return known and other

    def transfer(self, step: Step, state: bool) -> bool | None:
        if isinstance(step, ir.Call):
            if state or self._proves(step):
                return True
            is_statement = isinstance(self._scope.parents.get(step), ir.Evaluate)
            return None if is_statement and self._presence.exits.never_returns(self._scope, step) else False
        name = (assigned_name(step) or "").removeprefix("this.")
        if name not in self._names:
            return state
        value = step.value if isinstance(step, ir.Declare | ir.Assign) else None
        if value is None or name not in self._spellings:
            return False
        if spelling(value) in self._spellings:
            return state
        is_copy = isinstance(value, ir.Name | ir.Call)
        return is_copy and self._presence.is_present(self._scope, value, self._absence)

    def assume(self, test: Test, outcome: bool, state: bool) -> bool | None:
        if super().assume(test, outcome, state) is None:
            return None
        return state or self._shows(test, outcome)

    def _shows(self, test: Test, outcome: bool) -> bool:
        for each in implied(self._scope, test, outcome):
            if any(map(self._is_it, _shown(each.test, each.outcome, self._absence))):
                return True
            # Which outcome of an unknown predicate is the good one cannot be told.
            call = each.test
            if (
                isinstance(call, ir.Call)
                and not _is_known_test(call)
                and any(map(self._is_it, call.arguments))
            ):
                return True
        return False

    def _proves(self, call: ir.Call) -> bool:
        receiver = receiver_of(call)
        if receiver and called_name(call) in self._absence.proving_methods and self._is_it(receiver):
            return True
        for asserted in call.arguments if _ASSERTION.fullmatch(spelling(call.callee)) else ():
            if self._is_it(asserted) or self._shows(asserted, True) or self._shows(asserted, False):
                return True
        tests = self._presence.is_tested_by
        return any(tests(self._scope, call, written, self._absence) for written in self._spellings)

    def _is_it(self, value: ir.Expression) -> bool:
        return not self._spellings.isdisjoint(_spellings(self._scope, value))


def _direct_tests(scope: Scope, value: ir.Expression) -> list[tuple[Test, bool]]:
    held = scope.conditions(scope.lambda_around(value)).before(value)
    return [(each.test, each.outcome) for each in held]


def _spellings(scope: Scope, value: ir.Expression) -> frozenset[str]:
    """As written, and as the variable's one value is."""
    value = value.target if isinstance(value, ir.Assign) else value
    return frozenset({spelling(value), spelling(scope.only_value(value))} - {"…"})


def _is_known_test(call: ir.Call) -> bool:
    return bool(_HAS_VALUE.fullmatch(called_name(call)) or _LACKS_VALUE.fullmatch(called_name(call)))


def _shown(test: Test, outcome: bool, absence: Absence) -> Iterator[ir.Expression]:
    """The values that are there if a single test comes out so."""
    match test:
        case ir.Call() if _is_known_test(test):
            tested = test.arguments[0] if test.arguments else receiver_of(test)
            if tested and outcome == bool(_HAS_VALUE.fullmatch(called_name(test))):
                yield tested
                while isinstance(tested, ir.Call) and called_name(tested) in absence.narrowing_methods:
                    yield (tested := receiver_of(tested) or tested.callee)
        case ir.Operation(operator="==" | "!=", operands=(left, right)) if absence.is_null:
            for one, other in ((left, right), (right, left)):
                if (
                    isinstance(other, ir.Constant)
                    and other.value is None
                    and outcome == (test.operator == "!=")
                ):
                    yield one
        case ir.Operation(operator="instanceof") if absence.is_null and outcome:
            yield test.operands[0]
        case ir.Name() | ir.Member() | ir.Call() if absence.is_null and outcome:
            yield test

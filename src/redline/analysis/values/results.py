"""What a call may give and what it needs, for any caller."""

import operator
import re
from collections.abc import Iterator
from functools import reduce

from msgspec.structs import replace

from redline.analysis.exits import Exits
from redline.analysis.values.facts import State
from redline.analysis.values.flow import Flow
from redline.analysis.values.library import is_named, results_named
from redline.analysis.values.sources import (
    NEVER_NULL,
    UNKNOWN,
    Source,
    library_language,
    of_library,
    of_store,
    stronger,
)
from redline.analysis.values.terms import is_null
from redline.program import ir
from redline.program.conditions import can_return_without
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.states import tests_before
from redline.program.summaries import Summaries
from redline.program.symbols import DeclaredFunction
from redline.program.walking import (
    called_name,
    items_of,
    last_name,
    receiver_of,
    returned_values,
    spelling,
    uncast,
    walk,
)


class Values:
    def __init__(self, index: Index) -> None:
        self.index = index
        self.exits = index.shared(Exits)
        self._flows: dict[Scope, Flow] = {}
        self._sources = Summaries(self._returned, UNKNOWN, stronger)
        self._needs = Summaries(self._needs_parameter, 0, lambda known, new: known or new)
        self._tests = Summaries(self._tests_parameter, False, operator.or_)

    def flow(self, scope: Scope) -> Flow:
        if scope not in self._flows:
            self._flows[scope] = Flow(scope, self.exits)
        return self._flows[scope]

    def of_function(self, function: DeclaredFunction) -> Source:
        return self._sources.get(function)

    def source(self, scope: Scope, origin: ir.Expression | None) -> Source:
        """For a call, or for the first of its several results."""
        if type(origin) is ir.Operation and origin.operator == "result":
            is_first = spelling(origin.operands[1]) == "0"
            origin = scope.only_value(origin.operands[0]) if is_first else None
        if type(origin) is not ir.Call or not (name := called_name(origin)):
            return UNKNOWN
        if name in ("orElse", "next") and origin.arguments and is_null(origin.arguments[-1]):
            return Source("search")
        if not (targets := [each for each in scope.targets(origin) if not each.is_library]):
            return of_library(scope, origin, name)
        is_awaited = getattr(scope.parents.get(origin), "operator", "") == "await"
        if not is_awaited and "async" in targets[0].function.modifiers:
            return UNKNOWN
        weakest = None
        for target in targets:
            found = self._sources.get(target)
            if not found.kind:
                return UNKNOWN
            weakest = found if weakest is None or stronger(found, weakest) is weakest else weakest
        return weakest or UNKNOWN

    def may_give_null(self, scope: Scope, call: ir.Call) -> bool:
        """Spares resolving getters and builders, whose null would be no finding."""
        name = called_name(call)
        is_plain = not (call.arguments or call.keywords) or is_named("builds", name)
        is_listed = any(each.kind not in NEVER_NULL for each in results_named(name, library_language(scope)))
        return (is_listed or not is_plain) and self.source(scope, call).may_be_null

    def needed_at(self, function: DeclaredFunction, position: int) -> int:
        """The line on which a function uses a parameter on every path and with no test; else 0."""
        return self._needs.get((function, position))

    def is_tested_by(self, scope: Scope, call: ir.Call, written: str) -> bool:
        """Whether a helper is given the value that is spelt so, or an object that holds it, and tests it."""
        for position, argument in enumerate(call.arguments):
            start = spelling(argument)
            if written == start or written.startswith(f"{start}."):
                rest = written.removeprefix(start)
                if any(self._tests.get((each, position, rest)) for each in scope.targets(call)):
                    return True
        return False

    def tests(self, function: DeclaredFunction, position: int, rest: str = "") -> bool:
        """Whether it tests an argument, or what `rest` spells after that, anywhere and to whatever end."""
        return self._tests.get((function, position, rest))

    def _tests_parameter(self, key: tuple[DeclaredFunction, int, str]) -> bool:
        function, position, rest = key
        scope = self.index.resolver.scope(function)
        position += scope.semantics.receiver_is_parameter and function.owner is not None
        if not function.function.body or position >= len(function.function.parameters):
            return False
        written = function.function.parameters[position].name + rest
        return is_tested(self.flow(scope), written) or any(
            self.is_tested_by(scope, call, written) for call in scope.nodes(ir.Call)
        )

    def _needs_parameter(self, key: tuple[DeclaredFunction, int]) -> int:
        function, position = key
        parameters = function.function.parameters[position : position + 1]
        if not parameters or not function.function.body or "variadic" in parameters[0].modifiers:
            return 0
        scope = self.index.resolver.scope(function)
        flow = self.flow(scope)
        term = flow.terms.variable(parameters[0])
        if (
            term in flow.tests
            or term in flow.terms.reassigned
            or (parameters[0].value and not scope.assignment_declares)
        ):
            return 0
        uses = {
            step: step.line
            for step, owner in flow.uses.items()
            if flow.terms.of(owner) == term and self.fails_for_null(scope, step)
        }
        for call in scope.nodes(ir.Call):
            for place, argument in enumerate(call.arguments):
                if (
                    type(argument) is ir.Name
                    and flow.terms.of(argument) == term
                    and self.needing(scope, call, place)
                ):
                    uses[call] = call.line
        return 0 if not uses or can_return_without(scope.graph(), uses.__contains__) else min(uses.values())

    def needing(self, scope: Scope, call: ir.Call, position: int) -> tuple[DeclaredFunction, int] | None:
        """The function that fails if this argument is null, and the line on which it does."""
        targets = scope.targets(call)
        is_bound = scope.semantics.receiver_is_parameter
        lines = [
            self.needed_at(each, position + (is_bound and each.owner is not None and not _is_static(each)))
            for each in targets
        ]
        return (targets[0], lines[0]) if lines and all(lines) else None

    def fails_for_null(self, scope: Scope, use: ir.Node) -> bool:
        """Where a method is a function of its receiver, it may accept a null one."""
        if type(use) is not ir.Call or not scope.semantics.has_pointers:
            return True
        declared = scope.declared_targets(use)
        if not declared:
            return not is_named("accepts_nil", called_name(use))
        receiver = scope.type_of(receiver_of(use))
        if declared[0].function.body is None or (receiver and receiver.declared is not declared[0].owner):
            return True
        return bool(self.needed_at(declared[0], 0))

    def _returned(self, function: DeclaredFunction) -> Source:
        found, facts = self._given(function), function.function
        is_declared = any(is_named("allows_null", last_name(each.name)) for each in facts.annotations)
        return (
            Source("declared", function.path, facts.line) if is_declared and not found.may_be_null else found
        )

    def _given(self, function: DeclaredFunction) -> Source:
        facts = function.function
        if facts.body is None:
            return Source("input") if self._is_bare_aggregate(function) else of_store(function)
        if "generator" in facts.modifiers or (facts.returns and is_named("primitives", facts.returns.name)):
            return UNKNOWN
        scope = self.index.resolver.scope(function)
        values = [_first(scope, each) for each in returned_values(facts.body)]
        # A function that gives nothing else is a stub, or a hook for subclasses.
        if all(map(is_null, values)):
            return UNKNOWN
        if len(values) == 1 and type(values[0]) is ir.Call and len(facts.body) == 1:
            return _passed_on(self.source(scope, values[0]), function, values[0])
        last = facts.body[-1]
        if type(last) is ir.ForEach and not scope.semantics.has_static_types and not last.otherwise:
            return Source("search", function.path, last.line)
        if type(last) is ir.If and not last.otherwise and not scope.semantics.has_static_types:
            return Source(
                self._why_null(scope, last.then[-1] if last.then else last), function.path, last.line
            )
        options = [each for value in values for each in options_of(scope, value, set())]
        if not any(is_null(each) or self.source(scope, each).kind for each in options):
            return UNKNOWN
        flow = self.flow(scope)
        jumps = [
            each
            for each in scope.nodes(ir.Jump)
            if each.kind == "return" and each.value and not scope.lambda_around(each)
        ]
        found = [self._returned_at(flow, jump, state) for jump in jumps if (state := flow.before(jump))]
        strongest = reduce(stronger, found, UNKNOWN)
        return strongest if strongest.may_be_null or all(each.kind for each in found) else UNKNOWN

    def _is_bare_aggregate(self, function: DeclaredFunction) -> bool:
        """The sum or the extreme of no rows is NULL."""
        returns = function.function.returns
        if not (returns and (is_named("boxes", returns.name) or returns.name == "BigDecimal")):
            return False
        words = {
            word for each in self.index.resolver.statements_of(function) for word in each.statement.words
        }
        return bool(words & {"sum", "max", "min", "avg"}) and not words & {
            "ifnull",
            "coalesce",
            "nvl",
            "isnull",
            "count",
            "case",
        }

    def _returned_at(self, flow: Flow, jump: ir.Jump, state: State) -> Source:
        scope, function = flow.scope, flow.scope.function
        assert jump.value
        value = _first(scope, jump.value)
        has_error = type(jump.value) is ir.Items and value is not jump.value
        fact, doubt = flow.fact(value, state), state.doubts.get(flow.terms.of(value) or "")
        is_shown = is_null(value) or (doubt is not None and doubt.cause in ("assigned", "tested"))
        if not is_shown:
            is_open = fact.is_null is None and not has_error and not (type(value) is ir.Call and fact.by)
            return _passed_on(self.source(scope, fact.origin), function, jump) if is_open else UNKNOWN
        place = doubt.node if doubt and not doubt.is_certain else jump
        if (
            (has_error and not is_null(items_of(jump.value)[-1]))
            or any(type(each) is ir.Catch for each, _ in scope.ancestors(jump))
            or _follows_try(scope, place)
        ):
            kind = "failure"
        elif doubt and doubt.cause == "tested" and self.source(scope, fact.origin).may_be_null:
            kind = self.source(scope, fact.origin).kind
        else:
            kind = self._why_null(scope, place)
        return Source(kind, function.path, jump.line)

    def _why_null(self, scope: Scope, place: ir.Node) -> str:
        """By what the test right in front of the null reads."""
        parameters = scope.function.function.parameters
        given = parameters[scope.semantics.receiver_is_parameter and scope.function.owner is not None :]
        if not given:
            return "state"
        nodes = list(walk(_tests_in_front(scope, place)))
        called = {each.callee for each in nodes if type(each) is ir.Call}
        names = [
            each
            for each in nodes
            if type(each) is ir.Name and each not in called and not each.name[0].isupper()
        ]
        if variables := [each for each in names if type(scope.local(each)) is ir.Declare]:
            # A missing entry stays one when a function converts it.
            kinds = {self.source(scope, uncast(scope.only_value(each))).kind for each in variables}
            return kinds.pop() if len(kinds) == 1 and kinds <= {"entry", "argument", "state"} else "returned"
        is_given = [any(scope.local(each) is parameter for parameter in given) for each in names]
        return (
            "returned"
            if not names or (any(is_given) and not all(is_given))
            else "argument"
            if all(is_given)
            else "state"
        )


def _tests_in_front(scope: Scope, place: ir.Node) -> list[ir.Node]:
    if isinstance(place, ir.Conditional | ir.Operation | ir.Call):
        return [place.test if type(place) is ir.Conditional else place]
    if type(parent := scope.parents.get(place)) is ir.If:
        return [parent.test]
    if type(place) is not ir.Jump or any(scope.nodes(kind) for kind in (ir.ForEach, ir.While, ir.Switch)):
        return []
    return [each.test for each in tests_before(scope, place)] or [each.test for each in scope.nodes(ir.If)]


def is_tested(flow: Flow, written: str) -> bool:
    """Whether some test of the function is about a value's being there."""
    terms = (written, f"len({written})")
    return any(re.sub(r"#\d+", "", term) in terms for term, tests in flow.tests.items() if tests)


def _follows_try(scope: Scope, place: ir.Node) -> bool:
    """Null is what is left when a `try` fails."""
    body = scope.function.function.body or ()
    return place in body and any(type(each) is ir.Try and each.catches for each in body)


def _passed_on(source: Source, function: DeclaredFunction, place: ir.Node) -> Source:
    if source.kind in ("entry", "input") and not function.function.parameters:
        source = replace(source, kind="state")
    return replace(source, path=function.path, line=place.line) if source.kind and not source.path else source


def _is_static(function: DeclaredFunction) -> bool:
    return any(each.name == "staticmethod" for each in function.function.annotations)


def _first(scope: Scope, value: ir.Expression) -> ir.Expression:
    is_several = type(value) is ir.Items and value.type is None and scope.semantics.error_type
    return value.items[0] if is_several and isinstance(value, ir.Items) and value.items else value


def options_of(scope: Scope, value: ir.Expression, seen: set[int]) -> Iterator[ir.Expression]:
    """What a returned value may be, whatever the paths."""
    inner: list[ir.Expression] = []
    if type(value) is ir.Conditional:
        inner = [value.then, value.otherwise]
    elif type(value) is ir.Cast:
        inner = [value.value]
    elif type(value) is ir.Operation and value.operator in ("await", "||", "??"):
        inner = list(value.operands[-1:])
    elif type(value) is ir.Name and (local := scope.local(value)) and id(local) not in seen:
        seen.add(id(local))
        inner = scope.values_of(local)
    else:
        yield value
    for each in inner:
        yield from options_of(scope, each, seen)

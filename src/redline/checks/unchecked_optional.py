"""`Optional.get()` on a path where nothing has shown that there is a value."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from redline.checks.bodies import Body, bodies_with
from redline.checks.program import Program
from redline.findings import Hit
from redline.program import ir
from redline.program.walking import called_name, calls_in, children, dotted_name, receiver_of, spelling, walk
from redline.rules.rule import Rule

Present = frozenset[str]
"""The spellings of the optionals that are known to hold a value."""

_GETTERS = ("get", "getAsInt", "getAsLong", "getAsDouble")
_TYPES = ("Optional", "OptionalInt", "OptionalLong", "OptionalDouble")
_OF_STREAM = ("findFirst", "findAny", "max", "min", "reduce", "average")


class _Outcomes(Struct, frozen=True):
    """What a condition shows when it holds, and when it does not."""

    if_true: Present = frozenset()
    if_false: Present = frozenset()


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    for body in bodies_with(program, rule, r"\.get(?:As(?:Int|Long|Double))?\(\)", with_tests=False):
        reader = _Reader(body)
        reader.run(body.block, frozenset())
        for call in reader.unchecked:
            message = f"`{called_name(call)}()` throws NoSuchElementException when this Optional is empty."
            yield Hit(path=body.path, line=call.line, message=message)


class _Reader:
    def __init__(self, body: Body) -> None:
        self.unchecked: list[ir.Call] = []
        self._scope = body.scope
        self._examined: set[str] = set()
        """What the conditions so far have looked at."""
        self._flags: dict[str, _Outcomes] = {}

    def run(self, nodes: Sequence[ir.Node], present: Present) -> Present | None:
        """What is known after these nodes; None if control never gets there."""
        for node in nodes:
            after = self._step(node, present)
            if after is None:
                return None
            present = after
        return present

    def _step(self, node: ir.Node, present: Present) -> Present | None:
        match node:
            case ir.If():
                return self._branch(node.test, node.then, node.otherwise, present)
            case ir.Conditional():
                return self._branch(node.test, (node.then,), (node.otherwise,), present)
            case ir.Operation(operator="&&" | "||" as operator):
                known = present
                for operand in node.operands:
                    self.run((operand,), known)
                    outcomes = self._outcomes(operand)
                    known |= outcomes.if_true if operator == "&&" else outcomes.if_false
                return present
            case ir.While():
                outcomes = self._outcomes(node.test)
                self.run((node.test,), present)
                self.run(node.body + node.step, present | outcomes.if_true)
                return present | outcomes.if_false
            case ir.Try() if any("NoSuchElement" in str(catch.variable.type) for catch in node.catches):
                return present
            case ir.Switch():
                for case in node.cases:
                    self.run((node.subject, *case.body), present)
                return present
            case ir.Lambda() | ir.ForEach() | ir.Catch():
                self.run(children(node), present)
                return present
            case ir.Declare(name=name, value=value) | ir.Assign(target=ir.Name(name=name), value=value) if (
                value
            ):
                return self._assign(name, value, present)
        after = self.run(children(node), present)
        if isinstance(node, ir.Try) and after is None:
            return present if node.catches else None
        if after is None or isinstance(node, ir.Jump):
            return None
        return self._call(node, after) if isinstance(node, ir.Call) else after

    def _branch(
        self, test: ir.Expression, then: Sequence[ir.Node], otherwise: Sequence[ir.Node], present: Present
    ) -> Present | None:
        present = self.run((test,), present) or present
        outcomes = self._outcomes(test)
        ends = [self.run(then, present | outcomes.if_true), self.run(otherwise, present | outcomes.if_false)]
        reached = [end for end in ends if end is not None]
        # A helper such as `Asserts.fail("...")` may be what ends the branch for the empty case.
        if (
            then
            and not otherwise
            and isinstance(then[-1], ir.Evaluate)
            and self._never_returns(then[-1].value)
        ):
            return ends[1]
        return frozenset.intersection(*reached) if reached else None

    def _never_returns(self, expression: ir.Expression) -> bool:
        if not isinstance(expression, ir.Call):
            return False
        ends = [each.function.body[-1] for each in self._scope.targets(expression) if each.function.body]
        throws = any(isinstance(end, ir.Jump) and end.kind == "throw" for end in ends)
        return throws or called_name(expression).startswith(("fail", "throw", "exit"))

    def _assign(self, name: str, value: ir.Expression, present: Present) -> Present:
        present = self.run((value,), present) or present
        self._flags[name] = self._outcomes(value, examines=False)
        is_full = isinstance(value, ir.Call) and (dotted_name(value.callee) or "").endswith("Optional.of")
        return present | {name} if is_full or spelling(value) in present else present - {name}

    def _call(self, call: ir.Call, present: Present) -> Present:
        receiver, name = receiver_of(call), called_name(call)
        if name in _GETTERS and not call.arguments and receiver:
            if spelling(receiver) not in present and self._may_be_empty(receiver):
                self.unchecked.append(call)
            return present | {spelling(receiver)}
        if name == "orElseThrow":
            return present | {spelling(receiver)}
        if name.startswith(("assert", "check", "require", "validate", "verify", "ensure")) or spelling(
            receiver
        ).startswith(("Assert", "Validate", "Preconditions")):
            for argument in call.arguments:
                outcomes = self._outcomes(argument)
                present |= outcomes.if_true | outcomes.if_false | {spelling(argument)}
        return present

    def _outcomes(self, test: ir.Expression, examines: bool = True) -> _Outcomes:
        if examines:
            self._examined.update(
                spelling(node) for node in walk(test) if isinstance(node, ir.Name | ir.Call)
            )
        match test:
            case ir.Name():
                return self._flags.get(test.name, _Outcomes())
            case ir.Call(callee=ir.Member(name="isPresent" | "isEmpty" as name, owner=owner), arguments=()):
                if name == "isEmpty":
                    return _Outcomes(if_false=frozenset({spelling(owner)}))
                known = {spelling(owner)}
                while isinstance(owner, ir.Call) and called_name(owner) in ("filter", "map"):
                    owner = receiver_of(owner) or owner.callee
                    known.add(spelling(owner))
                return _Outcomes(if_true=frozenset(known))
            case ir.Call() if examines:
                # A predicate of the project's own may be the check, either way round.
                passed = frozenset(map(spelling, test.arguments))
                return _Outcomes(passed, passed)
            case ir.Operation(operator="!" | "&&" | "||" | "==" | "!=" as operator):
                parts = [self._outcomes(operand, examines) for operand in test.operands]
                if_true = frozenset().union(*(part.if_true for part in parts))
                if_false = frozenset().union(*(part.if_false for part in parts))
                if operator == "!":
                    return _Outcomes(if_false, if_true)
                if operator == "&&":
                    return _Outcomes(if_true, frozenset.intersection(*(part.if_false for part in parts)))
                if operator == "||":
                    return _Outcomes(frozenset.intersection(*(part.if_true for part in parts)), if_false)
                return _Outcomes(if_true | if_false, if_true | if_false)
        return _Outcomes()

    def _may_be_empty(self, optional: ir.Expression) -> bool:
        if isinstance(optional, ir.Name | ir.Member):
            local = self._scope.local(optional) if isinstance(optional, ir.Name) else None
            # A field may be checked by another method, and a lambda's parameter by an earlier `filter`.
            if local is None or id(local) in self._scope.locals.lambda_parameters:
                return False
        source = self._scope.only_value(optional)
        found = self._scope.type_of(optional)
        if not isinstance(source, ir.Call):
            return found is not None and found.simple_name in _TYPES
        chain = [called_name(call) for call in calls_in(source.callee)]
        is_of_stream = called_name(source) in _OF_STREAM and not {"stream", "parallelStream"}.isdisjoint(
            chain
        )
        if is_of_stream and "filter" not in chain:
            return not any(
                spelling(node) in self._examined for node in walk(source) if isinstance(node, ir.Name)
            )
        is_known_to_exist = any(
            spelling(source).replace("findBy", "existsBy") == seen != spelling(source)
            for seen in self._examined
        )
        if is_known_to_exist or spelling(source.callee).endswith("Optional.of"):
            return False
        if found is not None:
            return found.simple_name in _TYPES
        return is_of_stream or called_name(source) in ("findById", "ofNullable")

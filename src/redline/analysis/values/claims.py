"""What the outcome of a single test says about terms."""

from collections.abc import Iterator
from math import ceil, floor, inf

from msgspec import Struct
from msgspec.structs import replace

from redline.analysis.values.facts import NOT_NULL, NULL, Cause, Fact
from redline.analysis.values.library import is_named
from redline.analysis.values.terms import Terms, is_null, measured, number_of
from redline.program import ir
from redline.program.control_flow import Test
from redline.program.walking import called_name, receiver_of

EMPTY = Fact(low=0, high=0)
NOT_EMPTY = Fact(low=1)
# Stands for "just below" and "just above", since the numbers compared need not be whole.
_LITTLE = 2**-20
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


class Claim(Struct, frozen=True):
    term: str
    fact: Fact
    cause: Cause | None = None
    """The test shows that the author expects this troublesome value."""
    is_sure: bool = True
    """Otherwise the term only may have such a value."""


class Claims:
    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self._scope = terms.scope
        self._semantics = terms.scope.semantics
        self._known: dict[tuple[Test, bool], list[Claim]] = {}

    def of(self, test: Test, outcome: bool) -> list[Claim]:
        if (test, outcome) not in self._known:
            volatile = self._terms.volatile
            self._known[test, outcome] = [
                replace(
                    each,
                    fact=replace(each.fact, by=test, is_stale=each.fact.is_stale or each.term in volatile),
                )
                for each in self._claims(test, outcome)
            ]
        return self._known[test, outcome]

    def _claims(self, test: Test, outcome: bool) -> Iterator[Claim]:
        if type(test) is ir.ForEach:
            if outcome and (term := self._terms.of(test.iterable)):
                yield Claim(self._terms.length(term), replace(NOT_EMPTY, is_stale=True))
        elif type(test) is ir.Operation and len(test.operands) == 2 and test.operator in ("==", "!="):
            # Java's `==` asks for the same object, and so does not settle `equals`.
            is_strict = test.is_strict or self._semantics.has_overloads
            yield from self._equality(*test.operands, outcome == (test.operator == "=="), is_strict)
        elif type(test) is ir.Operation and len(test.operands) == 2 and test.operator in _OPPOSITE:
            yield from self._order(*test.operands, test.operator if outcome else _OPPOSITE[test.operator])
        elif type(test) is ir.Operation and test.operator == "!" and test.operands:
            yield from self._claims(test.operands[0], not outcome)
        elif type(test) is ir.Operation and test.operator in ("&&", "||"):
            for operand in test.operands if outcome == (test.operator == "&&") else ():
                yield from self._claims(operand, outcome)
        elif type(test) is ir.Operation and test.operator == "in" and len(test.operands) == 2:
            yield from self._membership(test, *test.operands, outcome)
        elif type(test) is ir.Call and not measured(test):
            yield from self._call(test, outcome)
        elif type(test) is not ir.Constant and not isinstance(test, ir.ForEach):
            yield from self._truth(test, outcome)

    def _present(self, value: ir.Expression, fact: Fact = NOT_NULL) -> Iterator[Claim]:
        """With all that `?.` went through on the way to it."""
        if term := self._terms.of(value):
            yield Claim(term, fact)
        if type(value) is ir.Name and type(read := self._scope.only_value(value)) in (
            ir.Call,
            ir.Member,
            ir.Subscript,
        ):
            if term := self._terms.of(read):
                yield Claim(term, replace(NOT_NULL, is_stale=True))
            value = read
        yield from self._owners(value)

    def _owners(self, value: ir.Expression) -> Iterator[Claim]:
        while not self._semantics.has_static_types and isinstance(value, ir.Member | ir.Subscript | ir.Call):
            is_optional = value.access == "?"
            value = value.callee if isinstance(value, ir.Call) else value.owner
            if is_optional and (term := self._terms.of(value)):
                yield Claim(term, replace(NOT_NULL, is_stale=True))

    def _truth(self, test: ir.Expression, outcome: bool) -> Iterator[Claim]:
        value = self._scope.only_value(test)
        if value is not test and isinstance(value, ir.Operation | ir.Call | ir.Member):
            # The variable remembers a test, whose terms may have changed since.
            sure = (each for each in self._claims(value, outcome) if each.is_sure)
            yield from (Claim(each.term, replace(each.fact, is_stale=True)) for each in sure)
        if type(test) is ir.Operation and test.operator == "instanceof" and outcome:
            yield from self._present(test.operands[0])
        if outcome:
            yield from self._owners(test)
        if (term := self._terms.of(test)) is None:
            return
        if measured(test):
            yield Claim(term, NOT_EMPTY) if outcome else Claim(term, EMPTY, "tested")
            return
        is_operation = type(test) is ir.Operation
        cause: Cause | None = "tested" if " in " in term and not outcome else None
        yield Claim(term, Fact(is_null=False if outcome else None, truth=outcome), cause)
        if not self._semantics.has_static_types and not is_operation and not cause:
            if not outcome:
                yield Claim(term, NULL, "falsy", is_sure=False)
            if self._semantics.empty_is_false:
                length = self._terms.length(term)
                yield Claim(length, NOT_EMPTY) if outcome else Claim(length, EMPTY, "falsy", is_sure=False)

    def _equality(
        self, left: ir.Expression, right: ir.Expression, is_equal: bool, is_strict: bool
    ) -> Iterator[Claim]:
        terms = self._terms
        if is_null(left) or (
            type(right) is not ir.Constant and terms.constant(left) and not terms.constant(right)
        ):
            left, right = right, left
        term, constant = terms.of(left), terms.constant(right)
        if is_equal and type(left) is ir.Call and called_name(left) == "type" and len(left.arguments) == 1:
            yield from self._present(left.arguments[0], replace(NOT_NULL, is_stale=True))
        if type(right) is ir.Constant and right.value is None:
            yield from self._null(left, is_equal, right.kind or "null" if is_strict else "")
        elif (
            type(right) is ir.Constant
            and type(right.value) is bool
            and (is_equal or self._semantics.has_static_types)
        ):
            yield from (each for each in self._claims(left, right.value == is_equal) if each.cause != "falsy")
        elif type(left) is ir.Operation and left.operator == "typeof" and constant:
            if is_equal == (constant != "'undefined'"):
                yield from self._present(left.operands[0], replace(NOT_NULL, is_stale=True))
            yield from self._among(left, [constant], is_equal)
        elif constant and term:
            if constant == "''" and not is_equal and self._semantics.has_pointers:
                yield Claim(self._terms.length(term), NOT_EMPTY)
            number = number_of(right)
            if number is not None and is_equal:
                fact = Fact(False, None, frozenset({constant}), low=number, high=number)
                yield Claim(term, fact, "tested" if number == 0 else None)
                yield from self._owners(left)
            elif number == 0 and measured(left):
                yield Claim(term, NOT_EMPTY)
            else:
                yield from self._among(left, [constant], is_equal)
        elif term and (other := terms.of(right)):
            first, second = sorted((term, other))
            sign = "===" if is_strict else "=="
            yield Claim(terms.made(f"{first} {sign} {second}", term, other), Fact(truth=is_equal))
            for side in (left, right) if is_equal else ():
                yield from self._owners(side)

    def _null(self, value: ir.Expression, is_equal: bool, exactly: str) -> Iterator[Claim]:
        exactly = exactly if self._semantics.has_undefined else ""
        if is_equal and (term := self._terms.of(value)):
            yield Claim(term, replace(NULL, one_of=frozenset({exactly})) if exactly else NULL, "tested")
        elif not is_equal:
            yield from self._present(value, replace(NOT_NULL, is_stale=bool(exactly)))

    def _among(self, value: ir.Expression, constants: list[str], holds: bool) -> Iterator[Claim]:
        if holds:
            yield from self._present(value, Fact(is_null=False, one_of=frozenset(constants)))
        elif term := self._terms.of(value):
            yield Claim(term, Fact(excluded=frozenset(constants)))

    def _membership(
        self, test: ir.Expression, item: ir.Expression, holder: ir.Expression, outcome: bool
    ) -> Iterator[Claim]:
        if type(holder) is not ir.Items:
            yield from self._truth(test, outcome)
            if outcome and (term := self._terms.of(holder)):
                yield Claim(self._terms.length(term), replace(NOT_EMPTY, is_stale=True))
            return
        constants = [constant for each in holder.items if (constant := self._terms.constant(each))]
        numbers = [number for each in holder.items if (number := number_of(each)) is not None]
        if outcome and numbers and len(numbers) == len(holder.items) and (term := self._terms.of(item)):
            yield Claim(term, Fact(low=min(numbers), high=max(numbers)))
        if constants and (len(constants) == len(holder.items) or not outcome):
            yield from self._among(item, constants, outcome)
        if not outcome and any(map(is_null, holder.items)):
            yield from self._present(item, replace(NOT_NULL, is_stale=True))

    def _order(self, left: ir.Expression, right: ir.Expression, sign: str) -> Iterator[Claim]:
        if sign[0] == ">":
            left, right = right, left
        (smaller, added), (larger, limit) = self._terms.linear(left), self._terms.linear(right)
        if smaller is None or larger is None or smaller == larger:
            return
        if len(sign) == 1:
            yield from (*self._owners(left), *self._owners(right))
        bound = limit - added - (_LITTLE if len(sign) == 1 else 0)
        if smaller and larger:
            term, direction = self._terms.difference(smaller, larger)
        else:
            term, direction = smaller or larger, 1 if smaller else -1
        low, high = (-inf, bound) if direction > 0 else (-bound, inf)
        is_length = not (smaller and larger) and measured(left if smaller else right) is not None
        if is_length:
            low, high = (0, floor(high)) if direction > 0 else (ceil(low), inf)
        yield Claim(
            term,
            Fact(low=low, high=high),
            "tested" if (is_length and high < inf) or (high == 0 and not larger) else None,
        )

    def _call(self, call: ir.Call, outcome: bool) -> Iterator[Claim]:
        name, receiver, arguments = called_name(call), receiver_of(call), call.arguments
        subject = arguments[0] if len(arguments) == 1 else None if arguments else receiver
        if subject and arguments and (is_named("is_null", name) or is_named("is_not_null", name)):
            yield from self._null(subject, outcome == is_named("is_null", name), "")
            return
        compared = arguments if len(arguments) == 2 or receiver is None else (receiver, *arguments)
        if len(compared) == 2 and (is_named("equals", name) or is_named("differs", name)):
            yield from self._equality(compared[0], compared[1], outcome == is_named("equals", name), False)
            return
        if subject and receiver and arguments and is_named("has_item", name):
            yield from self._membership(call, subject, receiver, outcome)
            return
        if name == "isinstance" and arguments and outcome:
            yield from self._present(arguments[0], replace(NOT_NULL, is_stale=True))
        for group in ("empty", "blank") if subject else ():
            if subject and (is_named(f"is_{group}", name) or is_named(f"is_not_{group}", name)):
                yield from self._emptiness(call, subject, outcome == is_named(f"is_{group}", name), group)
                return
        yield from self._truth(call, outcome)

    def _emptiness(self, call: ir.Call, value: ir.Expression, is_empty: bool, group: str) -> Iterator[Claim]:
        if (term := self._terms.of(value)) is None:
            return
        length = self._terms.length(term)
        if group == "blank" or call.arguments:
            yield Claim(self._terms.made(f"{group}({term})", term), Fact(truth=is_empty))
        if not is_empty:
            yield from self._present(value)
            yield Claim(length, NOT_EMPTY)
            # What is left of an Optional shows that it had a value before.
            while type(value) is ir.Call and is_named("narrows", called_name(value)):
                value = receiver_of(value) or value.callee
                if inner := self._terms.of(value):
                    yield Claim(self._terms.length(inner), NOT_EMPTY)
            return
        if call.arguments:
            yield Claim(term, NULL, "blank", is_sure=False)
        if group == "empty":
            yield Claim(length, EMPTY, "tested")

"""The values of constant expressions, across files."""

from __future__ import annotations

from collections.abc import Callable
from math import prod

from redline.program import ir
from redline.program.hierarchy import Hierarchy
from redline.program.symbols import DeclaredType, DeclaredVariable
from redline.program.walking import dotted_name

Value = str | int | float | bool | None
"""None stands for a value that is not known."""

# Constants that double each other would otherwise fill the memory.
_MAX_LENGTH = 100_000
_MAX_NUMBER = 2**64
_MAX_REFERENCES = 100


def evaluate(expression: ir.Expression | None, value_of: Callable[[ir.Name | ir.Member], Value]) -> Value:
    match expression:
        case ir.Constant(value=value):
            return value
        case ir.Name() | ir.Member():
            return value_of(expression)
        case ir.Cast(value=inner):
            return evaluate(inner, value_of)
        case ir.Operation(operator="+" | "*" | "template" as operator, operands=operands):
            return _combine(operator, [evaluate(operand, value_of) for operand in operands])
    return None


def _combine(operator: str, values: list[Value]) -> Value:
    if None in values:
        return None
    numbers = []
    for value in values:
        if operator == "template" or not isinstance(value, int | float) or isinstance(value, bool):
            break
        numbers.append(value)
    total = prod(numbers) if operator == "*" else sum(numbers)
    if abs(total) > _MAX_NUMBER:
        return None
    if len(numbers) == len(values) and numbers:
        return total
    rest = [str(value).lower() if isinstance(value, bool) else str(value) for value in values[len(numbers) :]]
    if operator == "*" or sum(map(len, rest)) > _MAX_LENGTH:
        return None
    return (str(total) if numbers else "") + "".join(rest)


class Constants:
    def __init__(self, resolver: Hierarchy) -> None:
        self._resolver = resolver
        self._values: dict[int, Value] = {}
        self._depth = 0

    def of(self, expression: ir.Expression | None, path: str, inside: DeclaredType | None) -> Value:
        def value_of(reference: ir.Name | ir.Member) -> Value:
            variable = self._resolver.variable_named(dotted_name(reference) or "", path, inside)
            return self._of_variable(variable) if variable else None

        return evaluate(expression, value_of)

    def _of_variable(self, declared: DeclaredVariable) -> Value:
        key = id(declared.variable)
        if key not in self._values and self._depth < _MAX_REFERENCES:
            self._values[key] = None
            if self._resolver.names(declared.path).is_fixed(declared):
                self._depth += 1
                self._values[key] = self.of(declared.variable.value, declared.path, declared.owner)
                self._depth -= 1
        return self._values.get(key)

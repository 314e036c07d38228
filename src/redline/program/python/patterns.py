"""What the patterns of a `match` statement bind."""

from collections.abc import Iterator, Sequence

from tree_sitter import Node

from redline.program import ir
from redline.program.lowering import MAX_LINKS, component, parts, too_deep
from redline.program.python.expressions import PythonExpressions
from redline.syntax.parsing import MAX_NESTING, line_of

_LITERALS = ("string", "concatenated_string", "integer", "float", "true", "false", "none")
# `str(name)` binds the whole subject.
_SELF_MATCHING = frozenset(
    {"bool", "bytearray", "bytes", "dict", "float", "frozenset", "int", "list", "set", "str", "tuple"}
)

Captures = Iterator[tuple[Node, ir.Expression]]


class PythonPatterns(PythonExpressions):
    def case_labels(self, pattern: Node) -> tuple[ir.Expression, ...] | None:
        """The values that a pattern equals, none if it takes anything, or None if it is more than that."""
        if self.text(pattern).isidentifier() and self.text(pattern) not in ("True", "False", "None"):
            return ()
        options = parts(pattern)
        if len(options) == 1 and options[0].type == "union_pattern":
            options = parts(options[0])
        is_negative = any(option.prev_sibling and option.prev_sibling.type == "-" for option in options)
        if is_negative or not all(option.type in _LITERALS for option in options):
            return None
        return tuple([self.expression(option) for option in options])

    def refuses_none(self, pattern: Node) -> bool:
        inner = parts(pattern)
        if pattern.type == "as_pattern":
            return bool(inner) and self.refuses_none(inner[0])
        if pattern.type in ("case_pattern", "union_pattern"):
            return bool(inner) and all(map(self.refuses_none, inner))
        if pattern.type == "class_pattern":
            return not self.text(pattern).partition("(")[0].endswith(("object", "NoneType"))
        return pattern.type in ("list_pattern", "dict_pattern")

    def case_bindings(self, clause: Node, subject: ir.Expression) -> list[ir.Statement]:
        """An assignment for each name that a `case` captures."""
        patterns = [part for part in parts(clause) if part.type == "case_pattern"]
        is_sequence = any(child.type == "," for child in clause.children)
        captures = self._sequence(patterns, subject) if is_sequence else self._all(patterns, subject)
        values: dict[str, list[ir.Expression]] = {}
        names = {}
        for name, value in captures:
            names[self.text(name)] = name
            values.setdefault(self.text(name), []).append(value)
        line = line_of(clause)
        return [
            ir.Evaluate(line, ir.Assign(line, self.expression(names[name]), _one_of(options)))
            for name, options in values.items()
        ]

    def _all(self, patterns: Sequence[Node], value: ir.Expression) -> Captures:
        for pattern in patterns:
            self.depth += 1
            if self.depth > MAX_NESTING:
                raise too_deep(pattern)
            yield from self._captures(pattern, value)
            self.depth -= 1

    def _captures(self, pattern: Node, value: ir.Expression) -> Captures:
        inner = parts(pattern)
        line = line_of(pattern)
        match pattern.type:
            case "identifier":
                yield pattern, value
            case "dotted_name" if len(inner) == 1:
                yield inner[0], value
            case "as_pattern" if inner:
                yield from self._all(inner[:-1], value)
                yield inner[-1], self._named_part(inner[0], value)
            case "keyword_pattern" if inner:
                yield from self._all(inner[1:], ir.Member(line, value, self.text(inner[0])))
            case "tuple_pattern" if all(child.type != "," for child in pattern.children):
                yield from self._all(inner, value)
            case "list_pattern" | "tuple_pattern":
                yield from self._sequence(inner, value)
            case "dict_pattern":
                yield from self._mapping(pattern, value)
            case "class_pattern" if inner:
                name = self.text(inner[0])
                for position, argument in enumerate(inner[1:]):
                    is_whole = name in _SELF_MATCHING or self._keyword_of(argument) is not None
                    yield from self._all([argument], value if is_whole else component(value, name, position))
            case "case_pattern" | "union_pattern" | "splat_pattern":
                yield from self._all(inner, value)

    def _keyword_of(self, pattern: Node) -> str | None:
        """The grammar reads `a=b as c` as `(a=b) as c`."""
        while pattern.type in ("case_pattern", "as_pattern", "union_pattern") and (inner := parts(pattern)):
            pattern = inner[0]
        return self.text(pattern.child(0)) if pattern.type == "keyword_pattern" else None

    def _named_part(self, pattern: Node, value: ir.Expression) -> ir.Expression:
        """What `pattern as name` binds."""
        if keyword := self._keyword_of(pattern):
            return ir.Member(line_of(pattern), value, keyword)
        labels = self.case_labels(pattern)
        return _one_of(labels) if labels else value

    def _sequence(self, items: list[Node], value: ir.Expression) -> Captures:
        position = 0
        for item in items:
            line = line_of(item)
            if self.source.startswith(b"*", item.start_byte):
                yield from self._all([item], ir.Operation(line, "slice", (value,)))
                # What follows the starred name is counted from the end.
                position += 1 - len(items)
            else:
                yield from self._all([item], ir.Subscript(line, value, ir.Constant(line, position)))
                position += 1

    def _mapping(self, pattern: Node, value: ir.Expression) -> Captures:
        line = line_of(pattern)
        key: ir.Expression = ir.Operation(line, "?", ())
        for part in parts(pattern):
            if part.type == "splat_pattern":
                yield from self._all([part], ir.Record(line, (ir.Pair(None, value),)))
            elif part.type == "case_pattern":
                yield from self._all([part], ir.Subscript(line, value, key))
            else:
                is_plain = part.type in _LITERALS and self.text(part.prev_sibling) != "-"
                key = self.expression(part) if is_plain else ir.Operation(line, "?", ())


def _one_of(options: Sequence[ir.Expression]) -> ir.Expression:
    *others, value = options
    if len(others) > MAX_LINKS:
        return ir.Operation(value.line, "?", tuple(options))
    for other in others:
        value = ir.Conditional(value.line, ir.Operation(value.line, "?", ()), other, value)
    return value

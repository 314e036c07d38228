"""Go's declarations and assignments, as one Declare or Assign for each name."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace
from tree_sitter import Node

from redline.program import ir
from redline.program.go.expressions import GoExpressions
from redline.program.go.types import spelling, zero_value
from redline.program.lowering import assignment, parts, spanning
from redline.program.walking import dotted_name, walk
from redline.syntax.parsing import line_of

Statements = Sequence[ir.Statement]


class GoBindings(GoExpressions):
    temporaries = 0
    """Counted in each function, so that its form does not depend on its place."""

    def temporary(self, purpose: str) -> str:
        self.temporaries += 1
        return f"<{purpose} {self.temporaries}>"

    def held(self, value: ir.Expression, before: list[ir.Statement], is_copy: bool = False) -> ir.Expression:
        """What can be read several times in place of `value`. A copy also outlasts assignments."""
        if type(value) is ir.Constant or (not is_copy and dotted_name(value)):
            return value
        name = self.temporary("value")
        before.append(ir.Declare(value.line, name, None, value))
        return ir.Name(value.line, name)

    def declare(
        self, name: ir.Name, written: ir.TypeName | None, value: ir.Expression | None, keyword: str = ""
    ) -> ir.Declare:
        self.blocks[-1].add(name.name)
        return ir.Declare(name.line, name.name, written, value, keyword, start=name.start, end=name.end)

    def bind(self, target: ir.Expression, value: ir.Expression, declares: bool) -> ir.Statement:
        """`:=` assigns to a name that its own block has. Each `_` is a variable of its own."""
        if type(target) is ir.Name and (
            target.name == "_" or (declares and target.name not in self.blocks[-1])
        ):
            return self.declare(target, None, value)
        return ir.Evaluate(target.line, ir.Assign(target.line, target, value))

    def targets(self, node: Node | None) -> list[ir.Expression]:
        """On the left, `nil` and the like are names."""
        return [
            self._variable(each) if each.type in ("true", "false", "nil", "iota") else self.expression(each)
            for each in parts(node)
        ]

    def assignment(self, node: Node, line: int) -> Statements:
        targets = self.targets(node.child_by_field_name("left"))
        right = node.child_by_field_name("right")
        values = (
            self.expressions(right)
            if right and right.type == "expression_list"
            else (self.expression(right),)
        )
        operator = self.text(node.child_by_field_name("operator")) or operator_of(node)
        if not targets or not values:
            return [ir.Evaluate(line, value) for value in values]
        if operator not in ("=", ":="):
            return (ir.Evaluate(line, spanning(assignment(line, targets[0], operator, values[0]), node)),)
        lowered: list[ir.Statement] = []
        for target, value in self._paired(targets, values, lowered):
            lowered.append(self.bind(target, value, operator == ":="))
        if len(targets) == 1:
            whole = lowered[-1].value if type(lowered[-1]) is ir.Evaluate else lowered[-1]
            whole.start, whole.end = node.start_byte, node.end_byte
        return lowered

    def variables(self, node: Node, line: int) -> Statements:
        """A `var` or `const` declaration. A constant without a value repeats the last that had one."""
        keyword = node.type.partition("_")[0]
        lowered: list[ir.Statement] = []
        model = node
        for position, spec in enumerate(specs_of(node)):
            self.iota = position
            model = spec if keyword == "var" or spec.child_by_field_name("value") else model
            typed = model.child_by_field_name("type")
            written = self.type_name(typed) if typed else None
            names: list[ir.Expression] = [self._variable(name) for name in self.names(spec)]
            values = self.expressions(model.child_by_field_name("value"))
            values = values or tuple([zero_value(line_of(spec), written) for _ in names if written])
            for name, value in self._paired(names, values, lowered):
                lowered += [self.declare(name, written, value, keyword)] if type(name) is ir.Name else []
            if len(names) == 1 and lowered:
                lowered[-1].start, lowered[-1].end = spec.start_byte, spec.end_byte
        return lowered

    def _variable(self, name: Node) -> ir.Name:
        return ir.Name(line_of(name), self.text(name), start=name.start_byte, end=name.end_byte)

    def _paired(
        self, targets: list[ir.Expression], values: Sequence[ir.Expression], before: list[ir.Statement]
    ) -> list[tuple[ir.Expression, ir.Expression]]:
        """Each target with its value, in an order in which they can be assigned one by one."""
        if len(targets) == 1 == len(values):
            return [(targets[0], values[0])]
        if len(values) == 1:
            values = self._results(values[0], len(targets), before)
        if len(values) != len(targets):
            before += [ir.Evaluate(value.line, value) for value in values]
            return [(target, ir.Operation(target.line, "?", ())) for target in targets]
        if not _depends_on_order(targets, values):
            return list(zip(targets, values, strict=True))
        copies = [self.held(value, before, is_copy=True) for value in values]
        return sorted(zip(targets, copies, strict=True), key=lambda pair: type(pair[0]) is ir.Name)

    def _results(self, value: ir.Expression, count: int, before: list[ir.Statement]) -> list[ir.Expression]:
        line = value.line
        if count == 2 and type(value) is ir.Subscript:
            owner, key = self.held(value.owner, before), self.held(value.key, before)
            is_present = ir.Operation(line, "in", (again(key), again(owner)))
            return [replace(value, owner=owner, key=key), is_present]
        if count == 2 and type(value) is ir.Cast:
            tested = self.held(value.value, before)
            return [replace(value, value=tested, is_assertion=False), has_type(again(tested), value.type)]
        name = self.temporary("results")
        before.append(ir.Declare(line, name, None, value))
        return [
            ir.Operation(line, "result", (ir.Name(line, name), ir.Constant(line, at))) for at in range(count)
        ]


def again(value: ir.Expression) -> ir.Expression:
    """Another reading of what `held` gave. No source spells it."""
    if type(value) is ir.Member:
        return ir.Member(value.line, again(value.owner), value.name)
    return replace(value, start=0, end=0)


def has_type(value: ir.Expression, written: ir.TypeName) -> ir.Expression:
    if written.name == "nil":
        return ir.Operation(value.line, "==", (value, ir.Constant(value.line, None)))
    return ir.Operation(value.line, "instanceof", (value, ir.Name(value.line, spelling(written))))


def operator_of(node: Node) -> str:
    """For the statements in which the grammar gives it no field."""
    return ":=" if any(child.type == ":=" for child in node.children) else "="


def specs_of(declaration: Node) -> Iterator[Node]:
    for child in parts(declaration):
        yield from parts(child) if child.type.endswith("_list") else (child,)


def _depends_on_order(targets: list[ir.Expression], values: Sequence[ir.Expression]) -> bool:
    """Whether a pair reads what an earlier one assigns, as in `a, b = b, a`."""
    assigned: set[str] = set()
    for target, value in zip(targets, values, strict=True):
        read = walk([value] if type(target) is ir.Name else [value, target]) if assigned else ()
        if any(type(node) is ir.Name and node.name in assigned for node in read):
            return True
        assigned.update(node.name for node in walk(target) if type(node) is ir.Name)
    return False

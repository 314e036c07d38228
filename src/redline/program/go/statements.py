"""Go's statements in the intermediate form."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import Literal

from msgspec import Struct
from tree_sitter import Node

from redline.program import ir
from redline.program.facts import Variable
from redline.program.go.bindings import GoBindings, Statements, again, has_type, operator_of
from redline.program.go.types import zero_value
from redline.program.lowering import increment, ladder, parts, spanning, too_deep
from redline.syntax.parsing import MAX_NESTING, line_of

_BREAKABLE = ("for_statement", "expression_switch_statement", "type_switch_statement", "select_statement")


class _Exit(Struct):
    """Where a plain `break` goes. A switch that became `if`s is left by a label."""

    label: str = ""
    is_used: bool = False


class GoStatements(GoBindings):
    _results_named: tuple[str, ...] = ()
    _exit = _Exit()
    _label = ""
    """Of the loop that is read next."""

    @abstractmethod
    def declare_types(self, node: Node) -> None: ...

    def body(self, function: Node, parameters: list[Variable], results: list[Variable]) -> ir.Block:
        """Named results are its first variables."""
        outer = self._results_named, self._exit, dict(self.local_types)
        self.blocks.append({each.name for each in parameters})
        is_named = any(each.name != "_" for each in results)
        named = [
            self.declare(ir.Name(each.line, each.name), each.type, zero_value(each.line, each.type), "result")
            for each in results
            if is_named and each.type
        ]
        self._results_named, self._exit = tuple([each.name for each in named]), _Exit()
        lowered = self._statements(parts(function.child_by_field_name("body")))
        self.blocks.pop()
        self._results_named, self._exit, self.local_types = outer
        return (*named, *lowered)

    def _statements(self, nodes: Iterable[Node | None]) -> list[ir.Statement]:
        lowered: list[ir.Statement] = []
        self.depth += 1
        for node in nodes:
            if node is not None and (lower := _LOWERINGS.get(node.type)):
                if self.depth > MAX_NESTING:
                    raise too_deep(node)
                statements = lower(self, node, node.start_point[0] + 1)
                if statements:
                    spanning(statements[-1], node)
                lowered += statements
        self.depth -= 1
        return lowered

    def _block(self, node: Node | None) -> ir.Block:
        self.blocks.append(set())
        lowered = self._statements(parts(node))
        self.blocks.pop()
        return tuple(lowered)

    def _open(self, node: Node) -> list[ir.Statement]:
        """Opens the block around an `if`, a `for` or a `switch`, and reads the statement that starts it."""
        self.blocks.append(set())
        return self._statements([node.child_by_field_name("initializer")])

    def _close(self, line: int, statements: Statements) -> Statements:
        self.blocks.pop()
        return _scoped(line, statements)

    def _inner(self, node: Node, line: int) -> Statements:
        self.depth -= 1
        lowered = self._statements(node.named_children)
        self.depth += 1
        return lowered

    def _braces(self, node: Node, line: int) -> Statements:
        return (ir.Nested(line, self._block(node)),)

    def _evaluate(self, node: Node, line: int) -> Statements:
        match value := self._first(node, line):
            case ir.Call(callee=ir.Name(name="panic"), arguments=(thrown,)) if not self.is_declared("panic"):
                return (ir.Jump(line, "throw", thrown),)
        return (ir.Evaluate(line, value),)

    def _send(self, node: Node, line: int) -> Statements:
        return (ir.Evaluate(line, spanning(ir.Operation(line, "send", self.expressions(node)), node)),)

    def _later(self, node: Node, line: int) -> Statements:
        operation = ir.Operation(line, node.type.partition("_")[0], self.expressions(node))
        return (ir.Evaluate(line, spanning(operation, node)),)

    def _step(self, node: Node, line: int) -> Statements:
        sign = "+" if node.type == "inc_statement" else "-"
        return (ir.Evaluate(line, spanning(increment(line, self._first(node, line), sign, False), node)),)

    def _return(self, node: Node, line: int) -> Statements:
        values = [value for each in parts(node) for value in self.expressions(each)]
        values = values or [ir.Name(line, name) for name in self._results_named]
        return (
            ir.Jump(
                line, "return", ir.Items(line, tuple(values)) if values[1:] else next(iter(values), None)
            ),
        )

    def _if(self, node: Node, line: int) -> Statements:
        start = self._open(node)
        rungs: list[ir.If] = []
        rest: Node | None = node
        while (
            rest and rest.type == "if_statement" and not (rungs and rest.child_by_field_name("initializer"))
        ):
            test = self.expression(rest.child_by_field_name("condition"))
            then = self._block(rest.child_by_field_name("consequence"))
            rungs.append(spanning(ir.If(line_of(rest), test, then), rest))
            rest = rest.child_by_field_name("alternative")
        otherwise = tuple(self._statements([rest])) if rest and rest.type != "block" else self._block(rest)
        return self._close(line, [*start, *ladder(rungs, otherwise)])

    def _for(self, node: Node, line: int) -> Statements:
        label, self._label = self._label, ""
        outer, self._exit = self._exit, _Exit()
        body = node.child_by_field_name("body")
        head = next((part for part in parts(node) if part != body), None)
        start = self._open(head or node)
        loop: ir.While | ir.ForEach
        first: Statements = ()
        if head and head.type == "range_clause":
            loop, first = self._range(head, line, start)
        else:
            is_counting = head is not None and head.type == "for_clause"
            test = head.child_by_field_name("condition") if head and is_counting else head
            loop = ir.While(line, self.expression(test) if test else ir.Constant(line, True), ())
            loop.step = tuple(self._statements([head and head.child_by_field_name("update")]))
        inside = self._block(body)
        hides = any(type(each) is ir.Declare and each.name in self.blocks[-1] for each in inside)
        if label or hides:
            inside = (ir.Nested(line, inside, label and f"continue {label}"),)
        loop.body = (*first, *inside)
        self._exit = outer
        return self._close(line, [*start, spanning(loop, node)])

    def _range(self, head: Node, line: int, before: list[ir.Statement]) -> tuple[ir.ForEach, Statements]:
        """A loop over what the last variable takes, and the statements that start each round."""
        source = self.expression(head.child_by_field_name("right"))
        *keys, last = self.targets(head.child_by_field_name("left")) or [ir.Name(line, "_")]
        declares = operator_of(head) == ":="
        first = []
        if not keys:
            source = ir.Operation(line, "keys", (source,))
        elif not (type(keys[0]) is ir.Name and keys[0].name == "_"):
            # The key is read after the loop's variable is declared, which may hide a name in `source`.
            source = self.held(source, before, is_copy=True)
            some_key = ir.Subscript(
                line, ir.Operation(line, "keys", (again(source),)), ir.Operation(line, "?", ())
            )
            first.append(self.bind(keys[0], some_key, declares))
        if type(last) is ir.Name and (declares or last.name == "_"):
            return ir.ForEach(line, self.declare(last, None, None), source, ()), first
        item = ir.Declare(line, self.temporary("item"))
        return ir.ForEach(line, item, source, ()), [*first, self.bind(last, ir.Name(line, item.name), False)]

    def _switch(self, node: Node, line: int) -> Statements:
        start = self._open(node)
        value, clauses = node.child_by_field_name("value"), _clauses(node)
        if value is None and not any(map(_falls_through, clauses)):
            return self._close(line, [*start, *self._choice(clauses, line, self._tests)])
        subject = self.expression(value) if value else ir.Constant(line, True)
        cases = [self._case(each, self.expressions(each.child_by_field_name("value"))) for each in clauses]
        return self._close(line, [*start, spanning(ir.Switch(line, subject, tuple(cases)), node)])

    def _select(self, node: Node, line: int) -> Statements:
        """Each case starts with its send or receive. In a `select` that waits, the last has no label."""
        clauses = _clauses(node)
        if not clauses:
            return (ir.While(line, ir.Constant(line, True), ()),)
        default = next((each for each in clauses if each.type == "default_case"), None)
        last = default or clauses[-1]
        cases = [
            self._case(each, () if each == last else (ir.Operation(line_of(each), "?", ()),))
            for each in clauses
        ]
        return (
            ir.Switch(
                line, ir.Operation(line, "select", (ir.Constant(line, default is None),)), tuple(cases)
            ),
        )

    def _case(self, clause: Node, labels: tuple[ir.Expression, ...]) -> ir.Case:
        outer, self._exit = self._exit, _Exit()
        body = self._block(clause)
        self._exit = outer
        line = line_of(clause)
        if not _falls_through(clause) and not (body and type(body[-1]) is ir.Jump):
            return ir.Case(labels, (*_scoped(line, body), ir.Jump(line, "break")))
        return ir.Case(labels, tuple(_scoped(line, body)))

    def _type_switch(self, node: Node, line: int) -> Statements:
        start = self._open(node)
        aliases = [each for each in self.targets(node.child_by_field_name("alias")) if type(each) is ir.Name]
        subject = self.held(self.expression(node.child_by_field_name("value")), start)
        start.append(ir.Evaluate(line, subject))

        def head(clause: Node) -> tuple[list[ir.Expression], Statements]:
            types = [self.type_name(each) for each in clause.children_by_field_name("type") if each.is_named]
            at = line_of(clause)
            tests = [has_type(again(subject), each) for each in types]
            for test in tests:
                test.line = at
            only = types[0] if len(types) == 1 and types[0].name != "nil" else None
            value = ir.Cast(at, only, again(subject)) if only else again(subject)
            return tests, [self.declare(ir.Name(at, alias.name), only, value) for alias in aliases]

        return self._close(line, [*start, *self._choice(_clauses(node), line, head)])

    def _tests(self, clause: Node) -> tuple[list[ir.Expression], Statements]:
        return list(self.expressions(clause.child_by_field_name("value"))), ()

    def _choice(
        self, clauses: list[Node], line: int, head: Callable[[Node], tuple[list[ir.Expression], Statements]]
    ) -> Statements:
        """Cases that have tests of their own, as `if`s. `head` gives a case's tests and first statements."""
        outer, self._exit = self._exit, _Exit(self.temporary("switch"))
        rungs = []
        otherwise: ir.Block = ()
        for clause in clauses:
            self.blocks.append(set())
            tests, first = head(clause)
            body = (*first, *self._statements(parts(clause)))
            self.blocks.pop()
            if tests:
                test = ir.Operation(tests[0].line, "||", tuple(tests)) if tests[1:] else tests[0]
                rungs.append(spanning(ir.If(line_of(clause), test, body), clause))
            else:
                otherwise = body
        own, self._exit = self._exit, outer
        lowered = ladder(rungs, otherwise)
        return (ir.Nested(line, tuple(lowered), own.label),) if own.is_used else lowered

    def _labelled(self, node: Node, line: int) -> Statements:
        label = self.text(node.child_by_field_name("label"))
        inner = parts(node)[1:]
        mark = [ir.Nested(line, (), f"goto {label}")] if b"goto" in self.source else []
        if not inner or inner[0].type not in _BREAKABLE:
            return (*mark, *self._statements(inner))
        self._label = label if inner[0].type == "for_statement" else ""
        return (*mark, ir.Nested(line, tuple(self._statements(inner)), f"break {label}"))

    def _jump(self, node: Node, line: int) -> Statements:
        kind = _JUMPS[node.type]
        label = "".join(f"{kind} {self.text(each)}" for each in parts(node))
        if kind == "break" and not label:
            label, self._exit.is_used = self._exit.label, True
        return (ir.Jump(line, kind, label=label),)

    def _local_types(self, node: Node, line: int) -> Statements:
        self.declare_types(node)
        return ()


def _scoped(line: int, statements: Statements) -> Statements:
    if any(type(each) is ir.Declare for each in statements):
        return (ir.Nested(line, tuple(statements)),)
    return statements


def _clauses(node: Node) -> list[Node]:
    return [each for each in node.named_children if each.type.endswith("_case")]


def _falls_through(clause: Node) -> bool:
    node = clause
    while inner := [each for each in parts(node) if each.type != "empty_statement"]:
        node = inner[-1]
        if node.type not in ("statement_list", "labeled_statement"):
            break
    return node.type == "fallthrough_statement"


_JUMPS: dict[str, Literal["break", "continue", "goto"]] = {
    "break_statement": "break",
    "continue_statement": "continue",
    "goto_statement": "goto",
}
_LOWERINGS: dict[str, Callable[[GoStatements, Node, int], Statements]] = {
    "expression_statement": GoStatements._evaluate,
    **dict.fromkeys(
        ("assignment_statement", "short_var_declaration", "receive_statement"), GoStatements.assignment
    ),
    **dict.fromkeys(("var_declaration", "const_declaration"), GoStatements.variables),
    **dict.fromkeys(("inc_statement", "dec_statement"), GoStatements._step),
    **dict.fromkeys(("defer_statement", "go_statement"), GoStatements._later),
    **dict.fromkeys(("statement_list", "ERROR"), GoStatements._inner),
    **dict.fromkeys(_JUMPS, GoStatements._jump),
    "send_statement": GoStatements._send,
    "return_statement": GoStatements._return,
    "if_statement": GoStatements._if,
    "for_statement": GoStatements._for,
    "expression_switch_statement": GoStatements._switch,
    "type_switch_statement": GoStatements._type_switch,
    "select_statement": GoStatements._select,
    "labeled_statement": GoStatements._labelled,
    "block": GoStatements._braces,
    "type_declaration": GoStatements._local_types,
}

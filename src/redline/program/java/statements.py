"""Java's statements in the intermediate form."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from tree_sitter import Node

from redline.program import ir
from redline.program.facts import CONSTRUCTOR
from redline.program.java.expressions import JavaExpressions
from redline.program.lowering import assertion, inline_block, labelled, ladder, parts, spanning, too_deep
from redline.program.walking import dotted_name
from redline.syntax.parsing import MAX_NESTING

TYPE_KINDS = {
    f"{written}_declaration": written.removesuffix("_type")
    for written in ("class", "interface", "enum", "record", "annotation_type")
}
Statements = Sequence[ir.Statement]


class JavaStatements(JavaExpressions):
    @abstractmethod
    def declare_type(self, node: Node) -> None: ...

    @abstractmethod
    def marked(self, declared: ir.Declare, node: Node) -> ir.Declare:
        """Gives a local variable the annotations and the `final` that `node` starts with."""

    def block(self, node: Node | None) -> ir.Block:
        if node is None:
            return ()
        is_block = node.type in ("block", "constructor_body")
        return self._statements(node.named_children if is_block else [node])

    def switch_value(self, node: Node) -> ir.Expression:
        line = node.start_point[0] + 1
        return inline_block(line, self._switch(node, line, has_value=True))

    def _statements(self, nodes: Iterable[Node]) -> ir.Block:
        lowered: list[ir.Statement] = []
        outer, self.pattern_variables = self.pattern_variables, []
        self.depth += 1
        for node in nodes:
            if self.depth > MAX_NESTING:
                raise too_deep(node)
            if lower := _LOWERINGS.get(node.type):
                statements = lower(self, node, node.start_point[0] + 1)
                if self.pattern_variables:
                    lowered += self.pattern_variables
                    self.pattern_variables = []
                if statements:
                    spanning(statements[-1], node)
                lowered += statements
        self.depth -= 1
        self.pattern_variables = outer
        return tuple(lowered)

    def _evaluate(self, node: Node, line: int) -> Statements:
        inner = node.named_child(0)
        if inner is not None and inner.type == "switch_expression":
            return self._switch(inner, line)
        return (ir.Evaluate(line, self.expression(inner)),)

    def _variables(self, node: Node, line: int) -> Statements:
        written = node.child_by_field_name("type")
        return [
            self.marked(self._variable(declarator, written), node)
            for declarator in node.children_by_field_name("declarator")
        ]

    def _variable(self, node: Node, written: Node | None, has_value: bool = True) -> ir.Declare:
        declared = self.type_name(written)
        if (dimensions := node.child_by_field_name("dimensions")) is not None:
            declared = self.array_of(declared, dimensions)
        value = node.child_by_field_name("value") if has_value else None
        return ir.Declare(
            node.start_point[0] + 1,
            self.text(node.child_by_field_name("name")),
            None if declared.name in ("var", "val") else declared,
            None if value is None else self.expression(value),
            start=node.start_byte,
            end=node.end_byte,
        )

    def _if(self, node: Node, line: int) -> Statements:
        rungs = []
        rest: Node | None = node
        while rest is not None and rest.type == "if_statement":
            test = self.expression(rest.child_by_field_name("condition"))
            then = self.block(rest.child_by_field_name("consequence"))
            rungs.append(spanning(ir.If(rest.start_point[0] + 1, test, then), rest))
            rest = rest.child_by_field_name("alternative")
        return ladder(rungs, self.block(rest))

    def _while(self, node: Node, line: int) -> Statements:
        test = self.expression(node.child_by_field_name("condition"))
        body = self.block(node.child_by_field_name("body"))
        return (ir.While(line, test, body, (), node.type == "do_statement"),)

    def _for(self, node: Node, line: int) -> Statements:
        start: list[ir.Statement] = []
        for part in node.children_by_field_name("init"):
            if part.type == "local_variable_declaration":
                start += self._variables(part, line)
            elif part.is_named:
                start.append(ir.Evaluate(line, self.expression(part)))
        condition = node.child_by_field_name("condition")
        test = ir.Constant(line, True) if condition is None else self.expression(condition)
        updates = [part for part in node.children_by_field_name("update") if part.is_named]
        step = tuple([ir.Evaluate(line, self.expression(update)) for update in updates])
        return [*start, ir.While(line, test, self.block(node.child_by_field_name("body")), step)]

    def _for_each(self, node: Node, line: int) -> Statements:
        variable = self._variable(node, node.child_by_field_name("type"), has_value=False)
        iterable = self.expression(node.child_by_field_name("value"))
        return (ir.ForEach(line, variable, iterable, self.block(node.child_by_field_name("body"))),)

    def _switch(self, node: Node, line: int, has_value: bool = False) -> Statements:
        subject = self.expression(node.child_by_field_name("condition"))
        groups = parts(node.child_by_field_name("body"))
        start = []
        labels = [label for group in groups for label in group.named_children if label.type == "switch_label"]
        if not dotted_name(subject) and any(
            part.type == "pattern" for label in labels for part in parts(label)
        ):
            start.append(ir.Declare(line, f"<matched {node.start_byte}>", None, subject))
            subject = ir.Name(line, start[0].name)
        cases = tuple([self._case(group, subject, has_value) for group in groups])
        return (*start, ir.Switch(line, subject, cases))

    def _case(self, group: Node, subject: ir.Expression, has_value: bool) -> ir.Case:
        line = group.start_point[0] + 1
        inner = parts(group)
        labels: list[ir.Expression] = []
        start: list[ir.Statement] = []
        is_default = False
        for label in (part for part in inner if part.type == "switch_label"):
            is_default |= not parts(label)
            for value in parts(label):
                if value.type == "pattern":
                    start += self.pattern_bindings(value, subject)
                    labels.append(ir.Operation(line, "?", ()))
                elif value.type == "guard":
                    start.append(ir.Evaluate(line, self._first(value, line)))
                elif self.text(value) == "default":
                    is_default = True
                else:
                    labels.append(self.expression(value))
        nodes = [part for part in inner if part.type != "switch_label"]
        is_arrow = group.type == "switch_rule"
        if is_arrow and has_value and nodes and nodes[0].type == "expression_statement":
            body = self.returning(nodes[0].named_child(0))
        else:
            body = self._statements(nodes)
        if is_arrow and not (body and isinstance(body[-1], ir.Jump)):
            body += (ir.Jump(line, "break"),)
        return ir.Case(() if is_default else tuple(labels), (*start, *body))

    def _try(self, node: Node, line: int) -> Statements:
        resources = [
            self.marked(self._variable(resource, resource.child_by_field_name("type")), resource)
            if resource.child_by_field_name("value")
            else spanning(ir.Declare(line, "", None, self._first(resource, line)), resource)
            for resource in parts(node.child_by_field_name("resources"))
        ]
        body = self.block(node.child_by_field_name("body"))
        clauses = parts(node)
        catches = tuple([self._catch(clause) for clause in clauses if clause.type == "catch_clause"])
        final = self._statements(parts(clauses[-1])) if clauses[-1].type == "finally_clause" else ()
        return (ir.Try(line, body, catches, final, tuple(resources)),)

    def _catch(self, clause: Node) -> ir.Catch:
        line = clause.start_point[0] + 1
        parameter = parts(clause)[0]
        written = next((part for part in parts(parameter) if part.type == "catch_type"), None)
        caught = tuple(map(self.type_name, parts(written)))
        name = self.text(parameter.child_by_field_name("name"))
        variable = ir.Declare(line, name, caught[0] if len(caught) == 1 else ir.TypeName("|", caught))
        return spanning(ir.Catch(line, variable, self.block(clause.child_by_field_name("body"))), clause)

    def _synchronized(self, node: Node, line: int) -> Statements:
        lock = ir.Declare(line, ir.LOCK, None, self._first(node, line))
        return (ir.Try(line, self.block(node.child_by_field_name("body")), resources=(lock,)),)

    def _return(self, node: Node, line: int) -> Statements:
        values = self.expressions(node)
        return (ir.Jump(line, "return", values[0] if values else None),)

    def _throw(self, node: Node, line: int) -> Statements:
        return (ir.Jump(line, "throw", self._first(node, line)),)

    def _assert(self, node: Node, line: int) -> Statements:
        return (assertion(line, self.expressions(node)),)

    def _constructor_call(self, node: Node, line: int) -> Statements:
        callee = ir.Member(line, self.expression(node.child_by_field_name("constructor")), CONSTRUCTOR)
        arguments = self.expressions(node.child_by_field_name("arguments"))
        return (ir.Evaluate(line, ir.Call(line, callee, arguments)),)

    def _nested(self, node: Node, line: int) -> Statements:
        return self._statements(node.named_children)

    def _labelled(self, node: Node, line: int) -> Statements:
        return (labelled(line, self.text(node.named_child(0)), self._nested(node, line)),)

    def _leave(self, node: Node, line: int) -> Statements:
        kind: Literal["break", "continue"] = "break" if node.type == "break_statement" else "continue"
        labels = [f"{kind} {self.text(label)}" for label in parts(node)]
        return (ir.Jump(line, kind, label="".join(labels)),)

    def _local_type(self, node: Node, line: int) -> Statements:
        self.declare_type(node)
        return ()


_LOWERINGS: dict[str, Callable[[JavaStatements, Node, int], Statements]] = {
    "expression_statement": JavaStatements._evaluate,
    "local_variable_declaration": JavaStatements._variables,
    "if_statement": JavaStatements._if,
    "while_statement": JavaStatements._while,
    "do_statement": JavaStatements._while,
    "for_statement": JavaStatements._for,
    "enhanced_for_statement": JavaStatements._for_each,
    "switch_expression": JavaStatements._switch,
    "try_statement": JavaStatements._try,
    "try_with_resources_statement": JavaStatements._try,
    "synchronized_statement": JavaStatements._synchronized,
    "return_statement": JavaStatements._return,
    "yield_statement": JavaStatements._return,
    "throw_statement": JavaStatements._throw,
    "break_statement": JavaStatements._leave,
    "continue_statement": JavaStatements._leave,
    "labeled_statement": JavaStatements._labelled,
    "assert_statement": JavaStatements._assert,
    "explicit_constructor_invocation": JavaStatements._constructor_call,
    **dict.fromkeys(("block", "ERROR"), JavaStatements._nested),
    **dict.fromkeys(TYPE_KINDS, JavaStatements._local_type),
}

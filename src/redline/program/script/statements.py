"""JavaScript and TypeScript statements, functions and patterns in the intermediate form."""

import re

from tree_sitter import Node

from redline.program import ir
from redline.program.lowering import labelled, ladder, parts
from redline.program.script.expressions import FUNCTION_KINDS, ExpressionReader
from redline.program.script.types import declared_type, type_parameters
from redline.syntax.parsing import text_of

PATTERN_KINDS = frozenset({"object_pattern", "array_pattern"})

_WITHOUT_EFFECT = frozenset(
    {"comment", "empty_statement", "debugger_statement", "statement_identifier", "hash_bang_line"}
    | {"interface_declaration", "type_alias_declaration", "enum_declaration", "function_signature"}
    | {"import_statement", "ambient_declaration"}
)
_CONTAINERS = frozenset({"statement_block", "else_clause", "with_statement", "ERROR"})
_MODIFIERS = {"async": "async", "*": "generator", "=>": "arrow", "get": "get", "set": "set"}
_DEFAULTED = frozenset({"assignment_pattern", "object_assignment_pattern"})


class CodeReader(ExpressionReader):
    def declare(
        self, line: int, name: str, type: ir.TypeName | None = None, value: ir.Expression | None = None
    ) -> ir.Declare:
        return ir.Declare(line, name, type, value)

    def block(self, node: Node | None) -> ir.Block:
        return tuple(self.statement(node)) if node else ()

    def statement(self, node: Node) -> list[ir.Statement]:
        if node.type in _WITHOUT_EFFECT:
            return []
        self.descend()
        statements = self._statement(node, node.type, self.line(node))
        self.ascend()
        if statements:
            self.spanning(statements[-1], node)
        return statements

    def function(self, node: Node) -> ir.Lambda:
        parameters = []
        rest = ""
        statements: list[ir.Statement] = []
        for parameter in parameter_nodes(node):
            declared, unpacked = self._parameter(parameter)
            if (parameter.child_by_field_name("pattern") or parameter).type == "rest_pattern":
                rest = declared.name
            parameters.append(declared)
            statements += unpacked
        body = node.child_by_field_name("body")
        if body is not None and body.type == "statement_block":
            statements += self.statement(body)
        elif body is not None:
            statements.append(ir.Jump(self.line(body), "return", self.expression(body)))
        name = text_of(node.child_by_field_name("name"))
        modifiers = tuple([_MODIFIERS[child.type] for child in node.children if child.type in _MODIFIERS])
        function = ir.Lambda(self.line(node), tuple(parameters), tuple(statements), name, rest, "", modifiers)
        function.returns, function.type_parameters = declared_type(node, "return_type"), type_parameters(node)
        return self.spanning(function, node)

    def declarator(self, node: Node, keyword: str) -> list[ir.Declare]:
        target = node.child_by_field_name("name") or node.child_by_field_name("left")
        given = node.child_by_field_name("value") or node.child_by_field_name("right")
        value = self.expression(given) if given else None
        if target is None:
            return []
        declared, unpacked = self.bind(target, declared_type(node), value)
        for each in (declared, *unpacked):
            each.keyword = keyword if keyword in ("const", "let", "var") else "using"
        return [self.spanning(declared, node), *unpacked]

    def bind(
        self, target: Node, type: ir.TypeName | None = None, value: ir.Expression | None = None
    ) -> tuple[ir.Declare, list[ir.Declare]]:
        """The variable that takes the whole value and, for a pattern, one more for each of its names."""
        line = self.line(target)
        if target.type not in PATTERN_KINDS:
            return self.declare(line, text_of(target), type, value), []
        whole = self.temporary(line)
        unpacked = [
            self.declare(self.line(leaf), text_of(leaf), None, part)
            for leaf, part in self._leaves(target, whole)
        ]
        return ir.Declare(line, whole.name, type, value), unpacked

    def destructure(self, pattern: Node, value: ir.Expression) -> list[ir.Assign]:
        whole = self.temporary(self.line(pattern))
        leaves = self._leaves(pattern, whole)
        unpacked = [ir.Assign(self.line(leaf), self.expression(leaf), part) for leaf, part in leaves]
        return [ir.Assign(whole.line, whole, value), *unpacked]

    def _leaves(self, pattern: Node, value: ir.Expression) -> list[tuple[Node, ir.Expression]]:
        """Each target in a pattern, with the part of `value` that it takes."""
        line = self.line(pattern)
        leaves = []
        self.descend()
        if pattern.type == "object_pattern":
            for part in parts(pattern):
                leaves += [] if _only_omits(part, pattern) else self._property_leaves(part, value)
        elif pattern.type == "array_pattern":
            position = 0
            for part in pattern.children:
                position += part.type == ","
                if part.type == "rest_pattern":
                    leaves += self._leaves(part, ir.Items(line, (ir.Operation(line, "...", (value,)),)))
                elif part.is_named and part.type != "comment":
                    leaves += self._leaves(part, ir.Subscript(line, value, ir.Constant(line, position)))
        elif pattern.type in _DEFAULTED and (left := pattern.child_by_field_name("left")):
            leaves = self._leaves(left, ir.Operation(line, "??", (value, self.field(pattern, "right"))))
        elif pattern.type == "rest_pattern" and (named_parts := parts(pattern)):
            leaves = self._leaves(named_parts[0], value)
        else:
            leaves = [(pattern, value)]
        self.ascend()
        return leaves

    def _property_leaves(self, part: Node, owner: ir.Expression) -> list[tuple[Node, ir.Expression]]:
        line = self.line(part)
        if part.type == "rest_pattern":
            return self._leaves(part, ir.Record(line, (ir.Pair(None, owner),)))
        key = self.key(part.child_by_field_name("key") or part.child_by_field_name("left") or part)
        value: ir.Expression = ir.Subscript(line, owner, key)
        if isinstance(key, ir.Constant):
            value = ir.Member(line, owner, str(key.value))
        return self._leaves(part.child_by_field_name("value") or part, value)

    def _parameter(self, node: Node) -> tuple[ir.Declare, list[ir.Declare]]:
        target = node.child_by_field_name("pattern") or node.child_by_field_name("left") or node
        if target.type == "rest_pattern":
            target = next(iter(parts(target)), target)
        default = node.child_by_field_name("value") or node.child_by_field_name("right")
        bound = self.bind(target, declared_type(node), self.expression(default) if default else None)
        bound[0].keyword = "optional" if node.type == "optional_parameter" else ""
        return bound

    def _statement(self, node: Node, kind: str, line: int) -> list[ir.Statement]:
        if kind in _CONTAINERS:
            return [statement for part in node.named_children for statement in self._scoped(part, kind)]
        named_parts = parts(node)
        if kind in FUNCTION_KINDS or kind in ("class_declaration", "abstract_class_declaration"):
            name = text_of(node.child_by_field_name("name"))
            declared = self.declare(line, name, None, self.expression(node))
            declared.keyword = "function" if kind in FUNCTION_KINDS else "class"
            return [declared]
        match kind:
            case "expression_statement" if resources := _resources(named_parts):
                return [declared for part in resources for declared in self.declarator(part, "using")]
            case "expression_statement":
                return [ir.Evaluate(line, value) for value in map(self.expression, named_parts)]
            case "lexical_declaration" | "variable_declaration" | "using_declaration":
                keyword = text_of(node.child(0))
                return [declared for part in named_parts for declared in self.declarator(part, keyword)]
            case "return_statement" | "throw_statement":
                value = self.expression(named_parts[0]) if named_parts else None
                return [ir.Jump(line, "return" if kind == "return_statement" else "throw", value)]
            case "break_statement" | "continue_statement":
                jump = ir.Jump(line, "break" if kind == "break_statement" else "continue")
                jump.label = f"{jump.kind} {text_of(named_parts[0])}" if named_parts else ""
                return [jump]
            case "labeled_statement":
                return [labelled(line, text_of(named_parts[0]), self.block(node.child_by_field_name("body")))]
            case "if_statement":
                return self._branches(node)
            case "for_in_statement":
                return [self._for_each(node, line)]
            case "for_statement" | "while_statement" | "do_statement":
                return self._loop(node, line)
            case "switch_statement":
                cases = [self._case(case) for case in parts(node.child_by_field_name("body"))]
                return [ir.Switch(line, self.field(node, "value"), tuple(cases))]
            case "try_statement":
                return [self._try(node, line)]
        return [ir.Evaluate(line, self.expression(node))]

    def _scoped(self, node: Node, inside: str) -> list[ir.Statement]:
        """A block that stands by itself keeps its names apart."""
        if node.type == inside == "statement_block":
            return [self.spanning(ir.Nested(self.line(node), self.block(node)), node)]
        return self.statement(node)

    def _branches(self, node: Node) -> list[ir.Statement]:
        arms = []
        rest: Node | None = node
        while rest is not None and rest.type == "if_statement":
            test = self.field(rest, "condition")
            arm = ir.If(self.line(rest), test, self.block(rest.child_by_field_name("consequence")))
            arms.append(self.spanning(arm, rest))
            rest = next(iter(parts(rest.child_by_field_name("alternative"))), None)
        return ladder(arms, self.block(rest))

    def _for_each(self, node: Node, line: int) -> ir.Statement:
        iterable = self.field(node, "right")
        if text_of(node.child_by_field_name("operator")) == "in":
            iterable = ir.Call(line, ir.Member(line, ir.Name(line, "Object"), "keys"), (iterable,))
        variable, unpacked = self.bind(node.child_by_field_name("left") or node)
        body = self.block(node.child_by_field_name("body"))
        return ir.ForEach(line, variable, iterable, (*unpacked, *body))

    def _loop(self, node: Node, line: int) -> list[ir.Statement]:
        start = self.block(node.child_by_field_name("initializer"))
        condition = node.child_by_field_name("condition")
        test: ir.Expression = ir.Constant(line, True)
        if condition is not None and condition.type != "empty_statement":
            test = self.expression(condition)
        body = self.block(node.child_by_field_name("body"))
        step = self.block(node.child_by_field_name("increment"))
        return [*start, ir.While(line, test, body, step, node.type == "do_statement")]

    def _case(self, node: Node) -> ir.Case:
        labels = (self.field(node, "value"),) if node.type == "switch_case" else ()
        body = node.children_by_field_name("body")
        return ir.Case(labels, tuple([statement for part in body for statement in self.statement(part)]))

    def _try(self, node: Node, line: int) -> ir.Statement:
        body = self.block(node.child_by_field_name("body"))
        catches = []
        if handler := node.child_by_field_name("handler"):
            caught = handler.child_by_field_name("parameter")
            variable, unpacked = self.bind(caught) if caught else (ir.Declare(self.line(handler), ""), [])
            recovery = self.block(handler.child_by_field_name("body"))
            catch = ir.Catch(self.line(handler), variable, (*unpacked, *recovery))
            catches.append(self.spanning(catch, handler))
        finalizer = node.child_by_field_name("finalizer")
        final = self.block(finalizer.child_by_field_name("body") if finalizer else None)
        return ir.Try(line, body, tuple(catches), final)


def _resources(expressions: list[Node]) -> list[Node]:
    """TypeScript's grammar reads the declarations after `using` as assignments."""
    if not expressions:
        return []
    first = whole = expressions[0]
    while first.type in ("sequence_expression", "await_expression") and (inner := parts(first)):
        first = inner[0]
    if first.type != "assignment_expression" or first.children[0].type != "using":
        return []
    return [first, *parts(whole)[1:]] if whole.type == "sequence_expression" else [first]


def parameter_nodes(function: Node) -> list[Node]:
    if only := function.child_by_field_name("parameter"):
        return [only]
    listed = parts(function.child_by_field_name("parameters"))
    # TypeScript's `this: T` only states a type.
    return [node for node in listed if text_of(node.child_by_field_name("pattern")) != "this"]


def _only_omits(part: Node, pattern: Node) -> bool:
    """The `password` of `const { password, ...rest } = user`, when nothing uses it."""
    target = part.child_by_field_name("value") or part
    if not target.type.endswith(("identifier", "identifier_pattern")):
        return False
    if all(sibling.type != "rest_pattern" for sibling in pattern.named_children):
        return False
    name, scope = text_of(target), pattern.parent
    while scope is not None and scope.type not in FUNCTION_KINDS:
        scope = scope.parent
    # A name at the top of a file may be exported, or used by a template.
    if scope is None:
        return name.startswith("_")
    return len(re.findall(rf"(?<![\w$]){re.escape(name)}(?![\w$])", text_of(scope))) == 1

"""Java's types and expressions in the intermediate form."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace
from tree_sitter import Node

from redline.program import ir
from redline.program.facts import CONSTRUCTOR
from redline.program.java.literals import float_value, integer_value, string_value
from redline.program.lowering import (
    MAX_LINKS,
    ExpressionReader,
    assignment,
    choices,
    component,
    increment,
    long_chain,
    parts,
    spanning,
    too_deep,
)
from redline.syntax.parsing import MAX_NESTING

_ANNOTATIONS = ("annotation", "marker_annotation")
# Splitting such a name is several times quicker than visiting its nodes.
_DOTTED_NAME = re.compile(rb"(?:\w+\.){0,20}\w+")


class JavaExpressions(ExpressionReader, ABC):
    def __init__(self, source: bytes) -> None:
        super().__init__(source, _LOWERINGS)
        self.pattern_variables: list[ir.Statement] = []
        """Declared inside an expression, and waiting to be put before its statement."""
        self._types: dict[bytes, ir.TypeName] = {}

    @abstractmethod
    def block(self, node: Node | None) -> ir.Block: ...

    @abstractmethod
    def switch_value(self, node: Node) -> ir.Expression: ...

    @abstractmethod
    def anonymous_methods(self, body: Node) -> tuple[ir.Lambda, ...]: ...

    @abstractmethod
    def lambda_parameters(self, node: Node) -> tuple[ir.Declare, ...]: ...

    def type_name(self, node: Node | None) -> ir.TypeName:
        if node is None:
            return ir.TypeName("?")
        written = self.source[node.start_byte : node.end_byte]
        found = self._types.get(written)
        if found is None and _DOTTED_NAME.fullmatch(written):
            found = self._types[written] = ir.TypeName(written.decode())
        elif found is None:
            self.depth += 1
            if self.depth > MAX_NESTING:
                raise too_deep(node)
            found = self._types[written] = self._read_type(node)
            self.depth -= 1
        return found

    def array_of(self, element: ir.TypeName, dimensions: Node | None) -> ir.TypeName:
        for _ in range(min(self.text(dimensions).count("["), MAX_LINKS)):
            element = ir.TypeName("[]", (element,))
        return element

    def _read_type(self, node: Node) -> ir.TypeName:
        inner = [part for part in parts(node) if part.type not in _ANNOTATIONS]
        match node.type:
            case "generic_type":
                arguments = tuple([self.type_name(argument) for argument in parts(inner[-1])])
                return ir.TypeName(self.type_name(inner[0]).name, arguments)
            case "scoped_type_identifier":
                return ir.TypeName(".".join([self.type_name(part).name for part in inner]))
            case "array_type":
                return self.array_of(self.type_name(inner[0]), node.child_by_field_name("dimensions"))
            case "wildcard" | "annotated_type":
                return self.type_name(inner[-1] if inner else None)
        return ir.TypeName(self.text(node))

    def returning(self, node: Node | None) -> ir.Block:
        """A block whose result is the expression at `node`."""
        outer, self.pattern_variables = self.pattern_variables, []
        value = self.expression(node)
        inner, self.pattern_variables = self.pattern_variables, outer
        return (*inner, ir.Jump(value.line, "return", value))

    def pattern_bindings(self, pattern: Node, value: ir.Expression) -> list[ir.Declare]:
        """The variables that a type or record pattern declares, each with its part of `value`."""
        bindings = []
        pending = [(pattern, value, self.depth)]
        while pending:
            node, part, depth = pending.pop()
            if depth > MAX_NESTING:
                raise too_deep(node)
            inner = parts(node)
            if node.type == "record_pattern" and inner:
                record = self.type_name(inner[0]).name
                for position, each in reversed(list(enumerate(parts(inner[-1])))):
                    pending.append((each, component(part, record, position), depth + 1))
            elif node.type not in ("type_pattern", "record_pattern_component"):
                pending += [(each, part, depth) for each in reversed(inner)]
            elif len(inner) > 1:
                declared = self.type_name(inner[-2])
                line, name = node.start_point[0] + 1, self.text(inner[-1])
                binding = ir.Declare(line, name, None if declared.name == "var" else declared, part)
                bindings.append(spanning(binding, node))
        return bindings

    def _field_access(self, node: Node, line: int) -> ir.Expression:
        if not (dotted := _DOTTED_NAME.fullmatch(self.source, node.start_byte, node.end_byte)):
            return self._chain(node, line)
        first, *names = dotted[0].decode().split(".")
        start = node.start_byte
        value: ir.Expression = ir.Name(line, first, start=start, end=start + len(first))
        for name in names:
            value = ir.Member(line, value, name, start=start, end=value.end + 1 + len(name))
        return value

    def _chain(self, node: Node, line: int) -> ir.Expression:
        links = [node]
        owner = node.child_by_field_name("object")
        while owner is not None and self._is_link(owner):
            links.append(owner)
            owner = owner.child_by_field_name("object")
        value = self._link(links.pop(), None) if owner is None else self.expression(owner)
        if len(links) > MAX_LINKS:
            return long_chain(value, [partial(self._link, link) for link in reversed(links)])
        for link in reversed(links):
            value = self._link(link, value)
        return value

    def _is_link(self, node: Node) -> bool:
        kind = node.type
        if kind == "field_access":
            return not _DOTTED_NAME.fullmatch(self.source, node.start_byte, node.end_byte)
        return kind == "method_invocation"

    def _link(self, node: Node, owner: ir.Expression | None) -> ir.Expression:
        method = node.child_by_field_name("name")
        named = method or node.child_by_field_name("field") or node
        line = named.start_point[0] + 1
        start, end = node.start_byte, named.end_byte
        name = self.source[named.start_byte : end].decode()
        target = ir.Name(line, name) if owner is None else ir.Member(line, owner, name)
        if method is not None and name in ("this", "super"):
            # After other statements, a constructor's call is parsed like a method's.
            target = ir.Member(line, ir.Name(line, name), CONSTRUCTOR)
        target.start, target.end = start, end
        if method is None:
            return target
        arguments = self.expressions(node.child_by_field_name("arguments"))
        written_types = node.child_by_field_name("type_arguments")
        types = () if written_types is None else tuple(map(self.type_name, parts(written_types)))
        return ir.Call(line, target, arguments, (), types, start=start, end=node.end_byte)

    def _binary(self, node: Node, line: int) -> ir.Expression:
        return self.binary(node, line, {})

    def _unary(self, node: Node, line: int) -> ir.Expression:
        operator = self.text(node.child_by_field_name("operator"))
        operand = self.expression(node.child_by_field_name("operand"))
        if operator == "-" and isinstance(operand, ir.Constant) and isinstance(operand.value, int | float):
            value = -operand.value if operand.value <= 2**63 else -float(operand.value)
            return ir.Constant(line, value, operand.kind)
        return ir.Operation(line, operator, (operand,))

    def _update(self, node: Node, line: int) -> ir.Expression:
        target = self._first(node, line)
        operator = "+" if any(child.type == "++" for child in node.children) else "-"
        return increment(line, target, operator, is_prefix=not node.children[0].is_named)

    def _assignment(self, node: Node, line: int) -> ir.Expression:
        target = self.expression(node.child_by_field_name("left"))
        value = self.expression(node.child_by_field_name("right"))
        return assignment(line, target, self.text(node.child_by_field_name("operator")), value)

    def _ternary(self, node: Node, line: int) -> ir.Expression:
        options = []
        rest: Node | None = node
        while rest is not None and rest.type == "ternary_expression":
            test = self.expression(rest.child_by_field_name("condition"))
            options.append((test, self.expression(rest.child_by_field_name("consequence"))))
            rest = rest.child_by_field_name("alternative")
        return choices(options, self.expression(rest))

    def _cast(self, node: Node, line: int) -> ir.Expression:
        written = self.type_name(node.child_by_field_name("type"))
        return ir.Cast(line, written, self.expression(node.child_by_field_name("value")))

    def _instance_of(self, node: Node, line: int) -> ir.Expression:
        value = self.expression(node.child_by_field_name("left"))
        pattern = node.child_by_field_name("pattern")
        tested = self.type_name(node.child_by_field_name("right") or next(iter(parts(pattern)), None))
        if name := self.text(node.child_by_field_name("name")):
            self.pattern_variables.append(ir.Declare(line, name, tested))
            value = ir.Assign(line, ir.Name(line, name), ir.Cast(line, tested, value))
        elif pattern is not None:
            whole = ir.Name(line, f"<matched {node.start_byte}>")
            bindings = [ir.Declare(line, whole.name, None, value), *self.pattern_bindings(pattern, whole)]
            self.pattern_variables += [replace(binding, value=None) for binding in bindings]
            steps = [ir.Assign(line, ir.Name(line, each.name), each.value or whole) for each in bindings]
            value = ir.Operation(line, ",", (*steps, whole))
        return ir.Operation(line, "instanceof", (value, ir.Name(line, tested.name)))

    def _new(self, node: Node, line: int) -> ir.Expression:
        created = self.type_name(node.child_by_field_name("type"))
        arguments = self.expressions(node.child_by_field_name("arguments"))
        last = node.children[-1]
        methods = self.anonymous_methods(last) if last.type == "class_body" else ()
        return ir.New(line, created, arguments, methods)

    def _new_array(self, node: Node, line: int) -> ir.Expression:
        created = self.type_name(node.child_by_field_name("type"))
        sizes: list[ir.Expression] = []
        for dimension in node.children_by_field_name("dimensions")[:MAX_LINKS]:
            if dimension.type == "dimensions_expr":
                created = ir.TypeName("[]", (created,))
                sizes += self.expressions(dimension)
            else:
                created = self.array_of(created, dimension)
        if (items := node.child_by_field_name("value")) is not None:
            return ir.Cast(line, created, self.expression(items))
        return ir.New(line, created, tuple(sizes))

    def _subscript(self, node: Node, line: int) -> ir.Expression:
        owner = self.expression(node.child_by_field_name("array"))
        return ir.Subscript(line, owner, self.expression(node.child_by_field_name("index")))

    def _lambda(self, node: Node, line: int) -> ir.Expression:
        parameters = self.lambda_parameters(node.child_by_field_name("parameters") or node)
        body = node.child_by_field_name("body")
        is_block = body is not None and body.type == "block"
        return ir.Lambda(line, parameters, self.block(body) if is_block else self.returning(body))

    def _method_reference(self, node: Node, line: int) -> ir.Expression:
        name = self.text(node.children[-1])
        member = ir.Member(line, self._first(node, line), CONSTRUCTOR if name == "new" else name)
        return ir.Operation(line, "::", (member,))

    def _class_literal(self, node: Node, line: int) -> ir.Expression:
        return ir.Member(line, self._type_as_name(parts(node)[0], line), "class")

    def _type_as_name(self, node: Node, line: int) -> ir.Expression:
        return ir.Name(line, self.type_name(node).name)

    def _nested_annotation(self, node: Node, line: int) -> ir.Expression:
        keywords = [ir.Keyword(name, value) for name, value in self.annotation_arguments(node).items()]
        return ir.Call(line, ir.Name(line, self.text(node.child_by_field_name("name"))), (), tuple(keywords))

    def annotation_arguments(self, node: Node) -> dict[str, ir.Expression]:
        arguments = {}
        for argument in parts(node.child_by_field_name("arguments")):
            if argument.type == "element_value_pair":
                name = self.text(argument.child_by_field_name("key"))
                arguments[name] = self.expression(argument.child_by_field_name("value"))
            else:
                arguments["value"] = self.expression(argument)
        return arguments

    def _string(self, node: Node, line: int) -> ir.Expression:
        return ir.Constant(line, string_value(self.source[node.start_byte : node.end_byte].decode()))

    def _integer(self, node: Node, line: int) -> ir.Expression:
        text = self.text(node)
        return ir.Constant(line, integer_value(text), "long" if text[-1:] in ("l", "L") else "")

    def _float(self, node: Node, line: int) -> ir.Expression:
        text = self.text(node)
        return ir.Constant(line, float_value(text), "float" if text[-1:] in ("f", "F") else "")

    def _character(self, node: Node, line: int) -> ir.Expression:
        return ir.Constant(line, string_value(self.text(node)), "char")


_LOWERINGS: dict[str, Callable[[JavaExpressions, Node, int], ir.Expression]] = {
    "method_invocation": JavaExpressions._chain,
    "field_access": JavaExpressions._field_access,
    "binary_expression": JavaExpressions._binary,
    "unary_expression": JavaExpressions._unary,
    "update_expression": JavaExpressions._update,
    "assignment_expression": JavaExpressions._assignment,
    "ternary_expression": JavaExpressions._ternary,
    "parenthesized_expression": JavaExpressions._first,
    "cast_expression": JavaExpressions._cast,
    "instanceof_expression": JavaExpressions._instance_of,
    "object_creation_expression": JavaExpressions._new,
    "array_creation_expression": JavaExpressions._new_array,
    "array_initializer": JavaExpressions._items,
    "element_value_array_initializer": JavaExpressions._items,
    "array_access": JavaExpressions._subscript,
    "lambda_expression": JavaExpressions._lambda,
    "method_reference": JavaExpressions._method_reference,
    "class_literal": JavaExpressions._class_literal,
    "string_literal": JavaExpressions._string,
    "character_literal": JavaExpressions._character,
    "switch_expression": lambda reader, node, _: reader.switch_value(node),
    "this": lambda _, __, line: ir.Name(line, "this"),
    "super": lambda _, __, line: ir.Name(line, "super"),
    "true": lambda _, __, line: ir.Constant(line, True),
    "false": lambda _, __, line: ir.Constant(line, False),
    "null_literal": lambda _, __, line: ir.Constant(line, None),
    **dict.fromkeys(_ANNOTATIONS, JavaExpressions._nested_annotation),
    **dict.fromkeys(
        ("type_identifier", "scoped_type_identifier", "generic_type", "array_type"),
        JavaExpressions._type_as_name,
    ),
    **{f"{base}_integer_literal": JavaExpressions._integer for base in ("decimal", "hex", "octal", "binary")},
    **{f"{base}_floating_point_literal": JavaExpressions._float for base in ("decimal", "hex")},
}

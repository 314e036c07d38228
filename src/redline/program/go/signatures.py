"""Reads Go's types, parameters and fields."""

from tree_sitter import Node

from redline.program import ir
from redline.program.facts import Annotation, Variable
from redline.program.go.literals import string_value, tag_values
from redline.program.go.types import POINTER, RESULTS, UNKNOWN, function_type, pointed_to
from redline.program.lowering import ExpressionReader, parts, too_deep
from redline.program.walking import last_name
from redline.syntax.parsing import MAX_NESTING, line_of

_SIGNS = {
    "pointer_type": POINTER,
    "unary_expression": POINTER,
    "negated_type": "~",
    "slice_type": "[]",
    "array_type": "[n]",
    "implicit_length_array_type": "[n]",
}


class GoSignatures(ExpressionReader):
    local_types: dict[str, str]
    """The name in the file's facts of each type that the current function declares."""

    def type_name(self, node: Node | None) -> ir.TypeName:
        if node is None:
            return UNKNOWN
        if node.type in ("type_identifier", "identifier"):
            name = self.text(node)
            return ir.TypeName(self.local_types.get(name, name))
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise too_deep(node)
        written = self._composed_type(node, parts(node))
        self.depth -= 1
        return written

    def type_arguments(self, node: Node | None) -> tuple[ir.TypeName, ...]:
        return tuple(map(self.type_name, parts(node)))

    def parameters(self, node: Node | None) -> list[Variable]:
        """One without a name is `_`."""
        found = []
        for group in parts(node):
            written = self.type_name(group.child_by_field_name("type"))
            modifiers: tuple[str, ...] = ()
            if group.type == "variadic_parameter_declaration":
                written, modifiers = ir.TypeName("[]", (written,)), ("variadic",)
            for name in self.names(group) or (None,):
                line = line_of(name or group)
                found.append(
                    Variable(name=self.text(name) or "_", line=line, type=written, modifiers=modifiers)
                )
        return found

    def results(self, function: Node) -> list[Variable]:
        node = function.child_by_field_name("result")
        if node is None or node.type == "parameter_list":
            return self.parameters(node)
        return [Variable(name="_", line=line_of(node), type=self.type_name(node))]

    def fields(self, struct: Node) -> list[Variable]:
        """An embedded field has the name of its type. Each key of a tag is an annotation."""
        found = []
        for member in self._members(struct):
            written, line = self.type_name(member.child_by_field_name("type")), line_of(member)
            tags = tuple(
                Annotation(key, line, {"value": ir.Constant(line, value)})
                for key, value in tag_values(self.text(member.child_by_field_name("tag")))
            )
            names = self.names(member)
            found += [
                Variable(name=self.text(name), line=line_of(name), type=written, annotations=tags)
                for name in names
            ]
            if not names:
                name = last_name(written.name)
                if self.text(member.child(0)) == "*":
                    written = ir.TypeName(POINTER, (written,))
                found.append(
                    Variable(name=name, line=line, type=written, annotations=tags, modifiers=("embedded",))
                )
        return found

    def names(self, node: Node) -> list[Node]:
        return [name for name in node.children_by_field_name("name") if name.is_named]

    def _members(self, struct: Node) -> list[Node]:
        return [each for body in parts(struct) for each in parts(body) if each.type == "field_declaration"]

    def _composed_type(self, node: Node, inner: list[Node]) -> ir.TypeName:
        """The grammar reads some types as expressions, as in `(*T)(p)`."""
        if not inner:
            return ir.TypeName("any") if node.type == "interface_type" else UNKNOWN
        if sign := _SIGNS.get(node.type):
            return ir.TypeName(sign, (self.type_name(inner[-1]),))
        match node.type:
            case "qualified_type" | "selector_expression":
                return ir.TypeName(f"{self.text(inner[0])}.{self.text(inner[-1])}")
            case "generic_type":
                return ir.TypeName(self.type_name(inner[0]).name, self.type_arguments(inner[-1]))
            case "map_type":
                return ir.TypeName("map", (self.type_name(inner[0]), self.type_name(inner[-1])))
            case "channel_type":
                sign = "".join(child.type for child in node.children if not child.is_named)
                return ir.TypeName(sign, (self.type_name(inner[-1]),))
            case "function_type":
                parameters = self.parameters(node.child_by_field_name("parameters"))
                return function_type([each.type for each in parameters], result_type(self.results(node)))
            case "struct_type":
                return ir.TypeName("struct", tuple(self._field_types(node)))
            case "interface_type":
                return ir.TypeName("interface", self.type_arguments(node))
            case "method_elem":
                return ir.TypeName(f".{self.text(inner[0])}")
            case "type_elem" | "type_constraint" | "parenthesized_type" | "parenthesized_expression":
                return ir.TypeName("|", self.type_arguments(node)) if inner[1:] else self.type_name(inner[0])
        return UNKNOWN

    def _field_types(self, struct: Node) -> list[ir.TypeName]:
        found = []
        for member in self._members(struct):
            written = self.type_name(member.child_by_field_name("type"))
            tag = member.child_by_field_name("tag")
            arguments = (written, ir.TypeName(f"`{string_value(self.text(tag))}`")) if tag else (written,)
            names = [self.text(name) for name in self.names(member)] or [last_name(pointed_to(written).name)]
            found += [ir.TypeName(f".{name}", arguments) for name in names]
            found += [] if self.names(member) else [written]
        return found


def result_type(results: list[Variable]) -> ir.TypeName | None:
    if len(results) > 1:
        return ir.TypeName(RESULTS, tuple([each.type or UNKNOWN for each in results]))
    return results[0].type if results else None

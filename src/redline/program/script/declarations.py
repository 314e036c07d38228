"""The functions, classes, interfaces, enums and aliases of a script."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace
from tree_sitter import Node

from redline.program import ir
from redline.program.facts import Annotation, Function, TypeDeclaration, Variable
from redline.program.lowering import parts
from redline.program.script.expressions import FUNCTION_KINDS
from redline.program.script.statements import CodeReader, parameter_nodes
from redline.program.script.types import (
    declared_type,
    is_optional,
    property_name,
    read_type,
    type_arguments,
    type_parameters,
)
from redline.program.walking import calls_in, dotted_name
from redline.syntax.parsing import end_line_of, line_of, text_of

CLASS_KINDS = frozenset({"class", "class_declaration", "abstract_class_declaration"})
TYPE_KINDS = CLASS_KINDS | {"interface_declaration", "enum_declaration", "type_alias_declaration"}

_TYPE_KINDS: dict[str, Literal["class", "interface", "enum", "alias"]] = {
    "interface_declaration": "interface",
    "enum_declaration": "enum",
    "type_alias_declaration": "alias",
}
_KEYWORDS = frozenset({"static", "async", "get", "set", "readonly", "abstract", "accessibility_modifier"})
_METHODS = frozenset({"method_definition", "abstract_method_signature"})
_FIELDS = frozenset({"public_field_definition", "field_definition", "property_signature"})
_PARAMETER_PROPERTY = frozenset({"public", "private", "protected", "readonly"})


class Header(Struct, frozen=True):
    """What surrounds a declaration: `export`, decorators, the variable that names it."""

    name: str
    line: int
    start_line: int
    modifiers: tuple[str, ...] = ()
    annotations: tuple[Annotation, ...] = ()
    owner: str | None = None


class Declarations:
    def __init__(self, code: CodeReader) -> None:
        self.code = code
        self.functions: list[Function] = []
        self.types: list[TypeDeclaration] = []
        self.base_calls: list[ir.Statement] = []
        """The calls after `extends`, which run where their class stands."""

    def add_function(self, node: Node, header: Header) -> Function:
        lowered = self.code.function(node)
        parameters = zip(parameter_nodes(node), lowered.parameters, strict=True)
        function = Function(
            name=header.name,
            owner=header.owner,
            line=header.line,
            start_line=header.start_line,
            end_line=end_line_of(node),
            parameters=tuple(self._parameter(written, declared) for written, declared in parameters),
            returns=lowered.returns,
            type_parameters=lowered.type_parameters,
            annotations=header.annotations,
            modifiers=header.modifiers + _modifiers(node),
            body=lowered.body if node.child_by_field_name("body") else None,
        )
        self.functions.append(function)
        return function

    def add_type(self, node: Node, header: Header) -> None:
        body = node.child_by_field_name("body")
        declaration = TypeDeclaration(
            name=header.name,
            kind=_TYPE_KINDS.get(node.type, "class"),
            line=header.line,
            start_line=header.start_line,
            end_line=end_line_of(node),
            type_parameters=type_parameters(node),
            supertypes=self._supertypes(node),
            annotations=header.annotations + self.decorators(node),
            modifiers=header.modifiers + _modifiers(node),
            fields=self._members(body or _object_type(node), header.name),
        )
        self.types.append(declaration)

    def decorators(self, node: Node) -> tuple[Annotation, ...]:
        return tuple(self._annotation(decorator) for decorator in node.children_by_field_name("decorator"))

    def _supertypes(self, node: Node) -> tuple[ir.TypeName, ...]:
        if node.type == "type_alias_declaration":
            return () if _object_type(node) else (read_type(node.child_by_field_name("value")),)
        supertypes: list[ir.TypeName] = []
        for heritage in parts(node):
            if heritage.type == "extends_type_clause":
                supertypes += [read_type(part) for part in parts(heritage)]
            for clause in parts(heritage) if heritage.type == "class_heritage" else []:
                if clause.type == "implements_clause":
                    supertypes += [read_type(part) for part in parts(clause)]
                else:
                    parent = clause.child_by_field_name("value") or clause
                    supertypes += self._bases(parent, type_arguments(clause))
        return tuple(supertypes)

    def _bases(self, parent: Node, arguments: tuple[ir.TypeName, ...]) -> list[ir.TypeName]:
        """After `extends mixin(Base)`, a class has the members of `Base` and of what `mixin` returns."""
        if parent.type != "call_expression":
            return [ir.TypeName(text_of(parent), arguments)]
        call = self.code.expression(parent)
        self.base_calls.append(ir.Evaluate(call.line, call))
        calls = calls_in(call)
        given = [dotted_name(each) for inner in calls for each in inner.arguments]
        maker = ir.TypeName("typeof", (ir.TypeName(text_of(parent.child_by_field_name("function"))),))
        return [*(ir.TypeName(name) for name in given if name), ir.TypeName("ReturnType", (maker,))]

    def _annotation(self, decorator: Node) -> Annotation:
        applied = next(iter(parts(decorator)), decorator)
        values = self.code.each(applied.child_by_field_name("arguments"))
        arguments = {str(position or "value"): value for position, value in enumerate(values)}
        name = text_of(applied.child_by_field_name("function") or applied)
        return Annotation(name, line_of(decorator), arguments)

    def _parameter(self, node: Node, declared: ir.Declare) -> Variable:
        is_variadic = (node.child_by_field_name("pattern") or node).type == "rest_pattern"
        return Variable(
            name=declared.name,
            line=declared.line,
            type=declared.type,
            annotations=self.decorators(node),
            modifiers=_modifiers(node) + (("variadic",) if is_variadic else ()),
            value=declared.value,
        )

    def _members(self, body: Node | None, owner: str) -> tuple[Variable, ...]:
        """The fields in a type's body. Its methods are added to `functions`."""
        fields = []
        pending: list[Annotation] = []
        for member in parts(body):
            if member.type == "decorator":
                pending.append(self._annotation(member))
                continue
            named = member.child_by_field_name("name") or member.child_by_field_name("property") or member
            name = "<init>" if text_of(named) == "constructor" else property_name(named)
            start_line = pending[0].line if pending else line_of(member)
            header = Header(name, line_of(named), start_line, (), (*pending, *self.decorators(member)), owner)
            fields += self._member(member, header)
            pending = []
        return tuple(fields)

    def _member(self, member: Node, header: Header) -> list[Variable]:
        value = member.child_by_field_name("value")
        if member.type in _METHODS or (member.type == "method_signature" and _is_in_interface(member)):
            parameters = self.add_function(member, header).parameters
            return [each for each in parameters if _PARAMETER_PROPERTY.intersection(each.modifiers)]
        if member.type == "class_static_block":
            self.add_function(member, Header("<static>", header.line, header.line, owner=header.owner))
        elif value is not None and value.type in FUNCTION_KINDS:
            self.add_function(value, replace(header, modifiers=_modifiers(member)))
        elif member.type in _FIELDS or member.type in ("enum_assignment", "property_identifier", "string"):
            field = Variable(
                name=header.name,
                line=header.line,
                type=declared_type(member),
                annotations=header.annotations,
                modifiers=_modifiers(member),
                value=self.code.expression(value) if value else None,
            )
            return [field]
        return []


def _modifiers(node: Node) -> tuple[str, ...]:
    written = tuple(text_of(child) for child in node.children if child.type in _KEYWORDS)
    if any(child.type == "*" for child in node.children):
        written = (*written, "generator")
    return (*written, "optional") if is_optional(node) else written


def _is_in_interface(member: Node) -> bool:
    """In a class, a signature is only an overload of the method that follows."""
    return member.parent is not None and member.parent.type != "class_body"


def _object_type(alias: Node) -> Node | None:
    value = alias.child_by_field_name("value")
    return value if value is not None and value.type == "object_type" else None

"""TypeScript's type syntax as TypeName.

Beyond the spellings of program/types.py: `[.]` is `T[K]`, `typeof` and `keyof` take one argument, a literal
is named by its source (strings in double quotes), and an optional property of `{}` is `name?`.
"""

from tree_sitter import Node

from redline.errors import AnalysisError
from redline.i18n import tr
from redline.program.ir import TypeName
from redline.program.lowering import parts
from redline.syntax.parsing import MAX_NESTING, text_of

UNKNOWN_TYPE = TypeName("unknown")

_WRAPPERS = frozenset(
    {"type_annotation", "parenthesized_type", "readonly_type", "optional_type", "rest_type", "default_type"}
)
_JOINERS = {"union_type": "|", "intersection_type": "&"}
_CONSTRUCTORS = {"array_type": "[]", "tuple_type": "[,]", "lookup_type": "[.]", "index_type_query": "keyof"}


def property_name(node: Node | None) -> str:
    return text_of(node).strip("'\"")


def is_optional(member: Node) -> bool:
    return any(child.type == "?" for child in member.children)


def declared_type(node: Node, field: str = "type") -> TypeName | None:
    annotation = node.child_by_field_name(field)
    return read_type(annotation) if annotation else None


def type_arguments(node: Node, depth: int = 0) -> tuple[TypeName, ...]:
    return tuple(read_type(part, depth + 1) for part in parts(node.child_by_field_name("type_arguments")))


def type_parameters(node: Node) -> tuple[str, ...]:
    parameters = parts(node.child_by_field_name("type_parameters"))
    return tuple(text_of(parameter.child_by_field_name("name")) for parameter in parameters)


def read_type(node: Node | None, depth: int = 0) -> TypeName:
    if node is None:
        return UNKNOWN_TYPE
    if depth > MAX_NESTING:
        raise nested_too_deep()
    kind = node.type
    if kind in ("type_identifier", "predefined_type", "nested_type_identifier", "this_type"):
        return TypeName(text_of(node))
    if kind == "generic_type":
        return TypeName(text_of(node.child_by_field_name("name")), type_arguments(node, depth))
    named_parts = parts(node)
    if kind in _WRAPPERS and named_parts:
        return read_type(named_parts[-1], depth + 1)
    if kind in _JOINERS:
        return TypeName(_JOINERS[kind], tuple(read_type(member, depth + 1) for member in _joined(node)))
    if kind in _CONSTRUCTORS:
        return TypeName(_CONSTRUCTORS[kind], tuple(read_type(part, depth + 1) for part in named_parts))
    if kind == "object_type":
        if [part.type for part in named_parts] == ["index_signature"]:
            values = read_type(named_parts[0].child_by_field_name("type"), depth + 1)
            return TypeName("Record", (TypeName("string"), values))
        properties = [part for part in named_parts if part.type in ("property_signature", "method_signature")]
        listed = TypeName("{}", tuple(_property(member, depth + 1) for member in properties))
        is_open = any(part.type == "index_signature" for part in named_parts)
        return TypeName("&", (listed, TypeName("Record"))) if is_open else listed
    if kind == "literal_type":
        return TypeName(text_of(node).replace("'", '"'))
    if kind == "function_type":
        return _signature(node, depth + 1)
    if kind in ("type_predicate_annotation", "type_predicate"):
        return TypeName("boolean")
    if kind == "template_literal_type":
        return TypeName("string")
    if kind == "type_query" and named_parts:
        return TypeName("typeof", (TypeName(text_of(named_parts[0])),))
    return UNKNOWN_TYPE


def _property(member: Node, depth: int) -> TypeName:
    name = property_name(member.child_by_field_name("name")) + ("?" if is_optional(member) else "")
    if member.type == "method_signature":
        return TypeName(name, (_signature(member, depth),))
    return TypeName(name, (read_type(member.child_by_field_name("type"), depth),))


def _signature(node: Node, depth: int) -> TypeName:
    parameters = [each.child_by_field_name("type") for each in parts(node.child_by_field_name("parameters"))]
    written = (node.child_by_field_name("return_type"), *parameters)
    return TypeName("=>", tuple([read_type(each, depth) for each in written]))


def _joined(node: Node) -> list[Node]:
    """The members of a union or intersection, which may be thousands."""
    members = []
    pending = [node]
    while pending:
        part = pending.pop()
        if part.type == node.type:
            pending.extend(reversed(parts(part)))
        else:
            members.append(part)
    return members


def nested_too_deep() -> AnalysisError:
    return AnalysisError(tr("nested more than {limit} levels deep", limit=MAX_NESTING))

"""The outline of a Go file: its imports, types, functions and variables, without their code."""

from collections.abc import Iterator

from tree_sitter import Node

from redline.program.facts import FileFacts, Function, Import, TypeDeclaration, Variable
from redline.program.ir import TypeName
from redline.program.lowering import parts
from redline.syntax.parsing import damaged_lines, end_line_of, line_of, parse, text_of


def read_go(text: str) -> FileFacts:
    root = parse("go", text)
    package = ""
    imports = []
    types = []
    functions = []
    variables = []
    for node in _declarations(root):
        match node.type:
            case "package_clause":
                package = text_of(node.named_child(0))
            case "import_spec":
                module = text_of(node.child_by_field_name("path")).strip('"`')
                alias = text_of(node.child_by_field_name("name")) or module.rpartition("/")[2]
                imports.append(Import(module, "", alias, line_of(node)))
            case "type_definition" | "alias_declaration":
                declared = _type(node)
                types.append(declared)
                members = parts(node.child_by_field_name("type"))
                functions += [
                    _function(each, declared.name) for each in members if each.type == "method_elem"
                ]
            case "function_declaration" | "method_declaration":
                receivers = _parameters(node.child_by_field_name("receiver"))
                functions.append(
                    _function(node, receivers[0].type.name if receivers and receivers[0].type else None)
                )
            case "var_spec" | "const_spec":
                variables += _variables(node)
    return FileFacts(
        language="go",
        package=package,
        imports=tuple(imports),
        types=tuple(types),
        functions=tuple(functions),
        variables=tuple(variables),
        damaged_lines=tuple(damaged_lines(root)),
    )


def _declarations(root: Node) -> Iterator[Node]:
    groups = ("import_declaration", "type_declaration", "var_declaration", "const_declaration", "ERROR")
    pending = root.named_children[::-1]
    while pending:
        node = pending.pop()
        if node.type in groups:
            pending += reversed(node.named_children)
        else:
            yield node


def _type(node: Node) -> TypeDeclaration:
    body = node.child_by_field_name("type") or node
    members = [member for member in parts(body) if member.type == "field_declaration"]
    embedded = [
        member.child_by_field_name("type") for member in members if not member.child_by_field_name("name")
    ]
    is_alias = body.type not in ("struct_type", "interface_type")
    return TypeDeclaration(
        name=text_of(node.child_by_field_name("name")),
        kind="alias" if is_alias else "class" if body.type == "struct_type" else "interface",
        line=line_of(node),
        start_line=line_of(node),
        end_line=end_line_of(node),
        supertypes=tuple(_type_name(written) for written in ([body] if is_alias else embedded) if written),
        fields=tuple(field for member in members for field in _variables(member)),
    )


def _function(node: Node, owner: str | None) -> Function:
    named = node.child_by_field_name("name") or node
    result = node.child_by_field_name("result")
    return Function(
        name=text_of(named),
        owner=owner,
        line=line_of(named),
        start_line=line_of(node),
        end_line=end_line_of(node),
        parameters=_parameters(node.child_by_field_name("parameters")),
        returns=None if result is None else _type_name(result),
        body=None if node.child_by_field_name("body") is None else (),
    )


def _parameters(node: Node | None) -> tuple[Variable, ...]:
    found = []
    for group in parts(node):
        unnamed = Variable(name="_", line=line_of(group), type=_type_name(group))
        found += _variables(group) or [unnamed]
    return tuple(found)


def _variables(node: Node) -> list[Variable]:
    written = node.child_by_field_name("type")
    declared = None if written is None else _type_name(written)
    names = [name for name in node.children_by_field_name("name") if name.is_named]
    return [Variable(name=text_of(name), line=line_of(name), type=declared) for name in names]


def _type_name(node: Node) -> TypeName:
    """A pointer or an instance of a generic type counts as the type itself."""
    written = " ".join(text_of(node).split()).lstrip("*")
    return TypeName(written if written.startswith(("[", "map[", "(", "func")) else written.partition("[")[0])

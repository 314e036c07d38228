"""The facts of a TypeScript, TSX or JavaScript file.

What a file exports carries the modifier `export`, or is an Import that `is_exported`; one with an empty
module exports a name of the file itself. An unnamed default export is called `default`.
"""

from msgspec.structs import replace
from tree_sitter import Node

from redline.program import ir
from redline.program.facts import MODULE_CODE, FileFacts, Function, Import, Variable
from redline.program.lowering import parts
from redline.program.script.declarations import CLASS_KINDS, TYPE_KINDS, Declarations, Header
from redline.program.script.expressions import FUNCTION_KINDS, TRANSPARENT_KINDS
from redline.program.script.statements import CodeReader
from redline.program.script.types import property_name
from redline.syntax.parsing import damaged_lines, end_line_of, line_of, parse, text_of

_EXPORTED = ("export",)


def read_script(text: str, language: str) -> FileFacts:
    return ModuleReader().read(text, language)


class ModuleReader:
    def __init__(self) -> None:
        self.code = CodeReader()
        self.declarations = Declarations(self.code)
        self.imports: list[Import] = []
        self.variables: list[Variable] = []
        self.body: list[ir.Statement] = []

    def read(self, text: str, language: str) -> FileFacts:
        root = parse(language, text)
        for node in root.named_children:
            self._statement(node, "")
        functions = self.declarations.functions
        if self.body:
            end = end_line_of(root)
            functions.append(
                Function(name=MODULE_CODE, line=1, start_line=1, end_line=end, body=tuple(self.body))
            )
        return FileFacts(
            language=language,
            imports=tuple(self.imports),
            types=tuple(self.declarations.types),
            functions=tuple(functions),
            variables=tuple(self.variables),
            damaged_lines=tuple(damaged_lines(root)),
        )

    def export_value(self, name: str, value: Node, statement: Node) -> None:
        """`export default value`, or its CommonJS likeness for any name."""
        line = line_of(statement)
        if value.type == "identifier":
            self.imports.append(Import("", text_of(value), name, line, is_exported=True))
        elif not self._declare_value(value, Header(name, line, line, _EXPORTED)):
            self._add_variable(ir.Declare(line, name, None, self.code.expression(value)), _EXPORTED)

    def _statement(self, node: Node, namespace: str, export: Node | None = None) -> None:
        kind = node.type
        modifiers = _EXPORTED if export else ()
        self.code.descend()
        if kind == "import_statement":
            self._import(node)
        elif kind == "export_statement":
            self._export(node, namespace)
        elif kind in ("lexical_declaration", "variable_declaration"):
            for declarator in parts(node):
                self._variable(declarator, modifiers, node)
        elif kind in FUNCTION_KINDS or kind in TYPE_KINDS:
            self._declaration(node, namespace, export)
        elif kind in ("internal_module", "module"):
            inner = f"{namespace}{property_name(node.child_by_field_name('name'))}."
            for part in parts(node.child_by_field_name("body")):
                self._statement(part, inner)
        elif kind in ("ambient_declaration", "ERROR") or _holds_declarations(node):
            for part in node.named_children:
                self._statement(part, namespace, export)
        elif not self._common_export(node):
            self.body += self.code.statement(node)
        self.body += self.declarations.base_calls
        self.declarations.base_calls = []
        self.code.ascend()

    def _declaration(self, node: Node, namespace: str, export: Node | None) -> None:
        named = node.child_by_field_name("name")
        name = text_of(named) or "default"
        header = Header(
            name if node.type in FUNCTION_KINDS else namespace + name,
            line_of(named or node),
            line_of(export or node),
            _EXPORTED if export else (),
            self.declarations.decorators(export) if export else (),
        )
        if node.type in FUNCTION_KINDS:
            self.declarations.add_function(node, header)
        else:
            self.declarations.add_type(node, header)
        if export and named and any(child.type == "default" for child in export.children):
            self.imports.append(Import("", name, "default", header.line, is_exported=True))

    def _variable(self, node: Node, modifiers: tuple[str, ...], statement: Node) -> None:
        named, value = node.child_by_field_name("name"), node.child_by_field_name("value")
        if named is not None and value is not None:
            if self._require(named, value):
                return
            header = Header(text_of(named), line_of(named), line_of(statement), modifiers)
            if named.type == "identifier" and self._declare_value(value, header):
                return
        constant = ("const",) if text_of(statement.child_by_field_name("kind")) == "const" else ()
        for declared in self.code.declarator(node, text_of(statement.child(0))):
            self._add_variable(declared, modifiers + constant)

    def _declare_value(self, value: Node, header: Header) -> bool:
        """Declares a function or class that is written as a value."""
        value = unwrapped(value)
        if value.type in FUNCTION_KINDS:
            self.declarations.add_function(value, header)
        elif value.type in CLASS_KINDS:
            self.declarations.add_type(value, header)
        return value.type in FUNCTION_KINDS or value.type in CLASS_KINDS

    def _add_variable(self, declared: ir.Declare, modifiers: tuple[str, ...]) -> None:
        self.body.append(declared)
        self.variables.append(
            Variable(
                name=declared.name,
                line=declared.line,
                type=declared.type,
                modifiers=modifiers,
                value=declared.value,
            )
        )

    def _import(self, node: Node) -> None:
        line = line_of(node)
        clause = next((part for part in parts(node) if part.type.startswith("import_")), None)
        source = node.child_by_field_name("source") or (clause and clause.child_by_field_name("source"))
        module = property_name(source)
        if clause is None:
            self.imports.append(Import(module, "", "", line))
            return
        first = len(self.imports)
        for part in parts(clause):
            if part.type == "identifier":
                name = "default" if clause.type == "import_clause" else ""
                self.imports.append(Import(module, name, text_of(part), line))
            elif part.type == "namespace_import":
                self.imports += [Import(module, "", text_of(alias), line) for alias in parts(part)]
            elif part.type == "named_imports":
                self.imports += [_specifier(module, each, is_exported=False) for each in parts(part)]
        self._mark_types(node, first)

    def _mark_types(self, statement: Node, first: int) -> None:
        if _is_for_types(statement):
            self.imports[first:] = [replace(each, is_for_types=True) for each in self.imports[first:]]

    def _export(self, node: Node, namespace: str) -> None:
        if declaration := node.child_by_field_name("declaration"):
            self._statement(declaration, namespace, node)
            return
        line = line_of(node)
        source = node.child_by_field_name("source")
        module = property_name(source)
        named_parts = [part for part in parts(node) if part != source and part.type != "decorator"]
        first = len(self.imports)
        if not named_parts:
            self.imports.append(Import(module, "*", "", line, is_exported=True))
        elif named_parts[0].type == "export_clause":
            self.imports += [_specifier(module, each, is_exported=True) for each in parts(named_parts[0])]
        elif named_parts[0].type == "namespace_export":
            alias = text_of(named_parts[0]).split()[-1]
            self.imports.append(Import(module, "", alias, line, is_exported=True))
        else:
            self.export_value("default", named_parts[0], node)
        self._mark_types(node, first)

    def _require(self, target: Node, value: Node) -> bool:
        """Reads `target = require(module)` and `target = require(module).name` as imports."""
        name = ""
        if value.type == "member_expression":
            name = text_of(value.child_by_field_name("property"))
            value = value.child_by_field_name("object") or value
        if value.type != "call_expression" or text_of(value.child_by_field_name("function")) != "require":
            return False
        arguments = parts(value.child_by_field_name("arguments"))
        if len(arguments) != 1 or arguments[0].type != "string":
            return False
        module = property_name(arguments[0])
        if target.type == "identifier":
            self.imports.append(Import(module, name, text_of(target), line_of(target)))
            return True
        if target.type != "object_pattern" or name:
            return False
        for part in parts(target):
            written = part.child_by_field_name("left") or part
            name = property_name(part.child_by_field_name("key") or written)
            alias = text_of(part.child_by_field_name("value") or written)
            self.imports.append(Import(module, name, alias, line_of(part)))
        return True

    def _common_export(self, node: Node) -> bool:
        """Reads `module.exports = value` and `exports.name = value` as exports."""
        assignment = next(iter(parts(node)), node)
        value = assignment.child_by_field_name("right")
        if node.type != "expression_statement" or assignment.type != "assignment_expression" or not value:
            return False
        target = text_of(assignment.child_by_field_name("left")).removeprefix("module.")
        name = target.removeprefix("exports.")
        if target == "exports":
            self._export_object(value, node)
        elif name != target and name.isidentifier():
            self.export_value(name, value, node)
        else:
            return False
        return True

    def _export_object(self, value: Node, statement: Node) -> None:
        members = parts(value)
        if value.type != "object" or any(member.type == "spread_element" for member in members):
            self.export_value("default", value, statement)
            return
        for member in members:
            name = property_name(member.child_by_field_name("key") or member.child_by_field_name("name"))
            if name:
                self.export_value(name, member.child_by_field_name("value") or member, member)
            else:
                name = text_of(member)
                self.imports.append(Import("", name, name, line_of(member), is_exported=True))


def unwrapped(node: Node) -> Node:
    """`node` without the parentheses and type assertions around it."""
    while (node.type in TRANSPARENT_KINDS or node.type == "as_expression") and (named_parts := parts(node)):
        node = named_parts[0]
    return node


def _holds_declarations(node: Node) -> bool:
    if node.type == "statement_block":
        return node.parent is not None and node.parent.type == "ambient_declaration"
    inner = node.named_child(0) if node.named_child_count else None
    return node.type == "expression_statement" and inner is not None and inner.type == "internal_module"


def _specifier(module: str, node: Node, is_exported: bool) -> Import:
    name = property_name(node.child_by_field_name("name"))
    alias = property_name(node.child_by_field_name("alias")) or name
    return Import(
        module, name, alias, line_of(node), is_exported=is_exported, is_for_types=_is_for_types(node)
    )


def _is_for_types(node: Node) -> bool:
    return any(child.type == "type" for child in node.children[:2])

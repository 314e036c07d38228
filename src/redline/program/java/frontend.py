"""What a Java file declares."""

import re
from typing import Any, NamedTuple, cast

from tree_sitter import Node

from redline.program import ir
from redline.program.facts import (
    ALL_PACKAGES,
    CONSTRUCTOR,
    MODULE_CODE,
    Annotation,
    FileFacts,
    Function,
    Import,
    TypeDeclaration,
    Variable,
)
from redline.program.java.statements import TYPE_KINDS, JavaStatements
from redline.program.lowering import parts, too_deep
from redline.syntax.parsing import MAX_NESTING, damaged_lines, end_line_of, line_of, parse
from redline.text import line_at

_METHODS = ("method_declaration", "annotation_type_element_declaration")
_CONSTRUCTORS = ("constructor_declaration", "compact_constructor_declaration")
_INITIALISERS = {"static_initializer": "<static>", "block": "<instance>"}
_FIELDS = ("field_declaration", "constant_declaration", "local_variable_declaration")
_IMPLICIT_CLASS = "<main>"
_MODULE_IMPORT = re.compile(r"import\s+module\s+\w")
_HEADER = re.compile(
    r"(?:\s++|//.*+|(?s:/\*.*?\*/)|package [\w.]++;)*+"
    r"(?P<imports>(?:import (?:static )?(?:\w++\.)++(?:\w++|\*);\n++)++)"
)


class _Modifiers(NamedTuple):
    words: tuple[str, ...] = ()
    annotations: tuple[Annotation, ...] = ()


def read_java(text: str) -> FileFacts:
    imports, rest = _without_plain_imports(text)
    return _JavaFile(rest.encode()).read(parse("java", rest), imports)


def _without_plain_imports(text: str) -> tuple[list[Import], str]:
    """The imports at the top, and the text with their lines blank. They hold a third of a file's tokens."""
    header = _HEADER.match(text)
    if header is None:
        return [], text
    start, end = header.span("imports")
    lines = header["imports"].split("\n")
    imports = []
    for number, line in enumerate(lines, line_at(text, start)):
        if words := line.removesuffix(";").split():
            module, _, name = words[-1].rpartition(".")
            imports.append(Import(module, name, name, number, is_static=words[1] == "static"))
    return imports, text[:start] + "\n".join([" " * len(line.encode()) for line in lines]) + text[end:]


class _JavaFile(JavaStatements):
    def __init__(self, source: bytes) -> None:
        super().__init__(source)
        self._declared: list[TypeDeclaration] = []
        self._functions: list[Function] = []
        self._owner: str | None = None
        self._plain_modifiers: dict[bytes, _Modifiers] = {}

    def read(self, root: Node, imports: list[Import]) -> FileFacts:
        package = ""
        loose = []
        pending = parts(root)[::-1]
        if any(
            node.type in _METHODS and self.text(node.child_by_field_name("name")) == "main"
            for node in pending
        ):
            self._declare_implicit_class(root)
            imports.append(Import("java.base", ALL_PACKAGES, ALL_PACKAGES, 1))
            pending = [node for node in pending if not _is_member(node)]
        while pending:
            node = pending.pop()
            if node.type == "package_declaration":
                package = self._dotted(parts(node)[-1])
            elif node.type == "import_declaration":
                imports.append(self._import(node))
            elif node.type in TYPE_KINDS:
                self.declare_type(node)
            elif node.type in _METHODS:
                self._functions.append(self._function(node))
            elif node.is_error:
                pending += reversed(node.named_children)
            else:
                loose.append(node)
        # A snippet has statements outside any class.
        if body := self._statements(loose):
            self._functions.append(
                Function(name=MODULE_CODE, line=1, start_line=1, end_line=end_line_of(root), body=body)
            )
        return FileFacts(
            language="java",
            package=package,
            imports=tuple(imports),
            types=tuple(sorted(self._declared, key=lambda declared: (declared.line, len(declared.name)))),
            functions=tuple(sorted(self._functions, key=lambda function: function.line)),
            damaged_lines=tuple(damaged_lines(root)),
        )

    def declare_type(self, node: Node) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise too_deep(node)
        named = node.child_by_field_name("name") or node
        outer = self._owner
        self._owner = name = f"{outer}.{self.text(named)}" if outer else self.text(named)
        components = self._parameters(node.child_by_field_name("parameters"), "component")
        fields, functions = self._members(node.child_by_field_name("body"), components)
        self._functions += functions
        modifiers = self._modifiers(node)
        self._declared.append(
            TypeDeclaration(
                name=name,
                kind=cast(Any, TYPE_KINDS[node.type]),
                line=line_of(named),
                start_line=line_of(node),
                end_line=end_line_of(node),
                type_parameters=self._type_parameters(node),
                supertypes=self._supertypes(node),
                has_superclass=node.child_by_field_name("superclass") is not None,
                annotations=modifiers.annotations,
                modifiers=modifiers.words,
                fields=(*components, *fields),
            )
        )
        self._owner = outer
        self.depth -= 1

    def _declare_implicit_class(self, root: Node) -> None:
        """What a compact source file declares at its top are the members of a class without a name."""
        self._owner = _IMPLICIT_CLASS
        fields, functions = self._members(root)
        self._owner = None
        self._functions += functions
        end = end_line_of(root)
        self._declared.append(
            TypeDeclaration(
                name=_IMPLICIT_CLASS, kind="class", line=1, start_line=1, end_line=end, fields=tuple(fields)
            )
        )

    def anonymous_methods(self, body: Node) -> tuple[ir.Lambda, ...]:
        fields, functions = self._members(body)
        methods = [
            ir.Lambda(function.line, _declarations(function.parameters), function.body or (), function.name)
            for function in functions
        ]
        if fields:
            methods.insert(0, ir.Lambda(fields[0].line, (), _declarations(tuple(fields)), "<instance>"))
        return tuple(methods)

    def lambda_parameters(self, node: Node) -> tuple[ir.Declare, ...]:
        if node.type == "formal_parameters":
            return _declarations(self._parameters(node))
        names = parts(node) if node.type == "inferred_parameters" else [node]
        return tuple([ir.Declare(line_of(name), self.text(name)) for name in names])

    def _dotted(self, node: Node) -> str:
        return "".join(self.text(node).split())

    def _import(self, node: Node) -> Import:
        kinds = [child.type for child in node.children]
        written = self._dotted(parts(node)[0])
        if _MODULE_IMPORT.match(self.text(node)):
            return Import(written, ALL_PACKAGES, ALL_PACKAGES, line_of(node))
        module, _, name = (written, "", "*") if "asterisk" in kinds else written.rpartition(".")
        return Import(module, name, name, line_of(node), is_static="static" in kinds)

    def _supertypes(self, node: Node) -> tuple[ir.TypeName, ...]:
        written: list[Node] = []
        for part in node.named_children:
            if part.type == "superclass":
                written += parts(part)
            elif part.type in ("super_interfaces", "extends_interfaces"):
                written += parts(parts(part)[-1])
        return tuple(map(self.type_name, written))

    def _type_parameters(self, node: Node) -> tuple[str, ...]:
        declared = node.child_by_field_name("type_parameters")
        if declared is None:
            return ()
        names = [part for parameter in parts(declared) for part in parts(parameter)]
        return tuple([self.text(name) for name in names if name.type == "type_identifier"])

    def _members(
        self, body: Node | None, components: tuple[Variable, ...] = ()
    ) -> tuple[list[Variable], list[Function]]:
        fields: list[Variable] = []
        functions: list[Function] = []
        pending = parts(body)[::-1]
        while pending:
            node = pending.pop()
            kind = node.type
            if kind in _METHODS or kind in _CONSTRUCTORS:
                functions.append(self._function(node, components))
            elif kind in _FIELDS:
                fields += self._fields(node)
            elif kind == "enum_constant":
                fields.append(self._enum_constant(node))
            elif kind in _INITIALISERS:
                functions.append(self._initialiser(node))
            elif kind in TYPE_KINDS:
                self.declare_type(node)
            elif kind in ("enum_body_declarations", "ERROR"):
                pending += reversed(node.named_children)
        return fields, functions

    def _modifiers(self, declaration: Node) -> _Modifiers:
        node = declaration.child(0)
        if node is None or node.type != "modifiers":
            return _Modifiers()
        written = self.source[node.start_byte : node.end_byte]
        if found := self._plain_modifiers.get(written):
            return found
        words = []
        annotations = []
        for child in node.children:
            if not child.is_named:
                words.append(child.type)
            elif not child.is_extra:
                name = self.text(child.child_by_field_name("name"))
                annotations.append(Annotation(name, line_of(child), self.annotation_arguments(child)))
        found = _Modifiers(tuple(words), tuple(annotations))
        if not annotations:
            self._plain_modifiers[written] = found
        return found

    def _function(self, node: Node, components: tuple[Variable, ...] = ()) -> Function:
        named = node.child_by_field_name("name") or node
        returns = node.child_by_field_name("type")
        parameters = node.child_by_field_name("parameters")
        body = node.child_by_field_name("body")
        modifiers = self._modifiers(node)
        return Function(
            name=CONSTRUCTOR if returns is None else self.text(named),
            owner=self._owner,
            line=named.start_point[0] + 1,
            start_line=node.start_point[0] + 1,
            end_line=node.end_point[0] + 1,
            parameters=components if parameters is None else self._parameters(parameters),
            returns=None if returns is None else self.type_name(returns),
            type_parameters=self._type_parameters(node),
            annotations=modifiers.annotations,
            modifiers=modifiers.words,
            body=None if body is None else self.block(body),
            throws=self._thrown(parameters),
        )

    def _thrown(self, parameters: Node | None) -> tuple[ir.TypeName, ...]:
        clause = parameters.next_named_sibling if parameters else None
        while clause is not None and (clause.is_extra or clause.type == "dimensions"):
            clause = clause.next_named_sibling
        return tuple(map(self.type_name, parts(clause))) if clause and clause.type == "throws" else ()

    def marked(self, declared: ir.Declare, node: Node) -> ir.Declare:
        modifiers = self._modifiers(node)
        declared.annotations, declared.keyword = modifiers.annotations, "".join(modifiers.words[:1])
        return declared

    def _initialiser(self, node: Node) -> Function:
        return Function(
            name=_INITIALISERS[node.type],
            owner=self._owner,
            line=line_of(node),
            start_line=line_of(node),
            end_line=end_line_of(node),
            modifiers=() if node.type == "block" else ("static",),
            body=self._statements(node.named_children),
        )

    def _parameters(self, node: Node | None, *implied: str) -> tuple[Variable, ...]:
        parameters = []
        for parameter in node.named_children if node else ():
            if parameter.type == "formal_parameter":
                declared = self.type_name(parameter.child_by_field_name("type"))
                parameters.append(self._member(parameter, parameter, declared, implied))
            elif parameter.type == "spread_parameter":
                inner = [part for part in parts(parameter) if part.type != "modifiers"]
                declared = ir.TypeName("[]", (self.type_name(inner[0]),))
                parameters.append(self._member(parameter, inner[-1], declared, (*implied, "variadic")))
        return tuple(parameters)

    def _fields(self, node: Node) -> list[Variable]:
        declared = self.type_name(node.child_by_field_name("type"))
        implied = ("static", "final") if node.type == "constant_declaration" else ()
        return [
            self._member(node, part, declared, implied) for part in node.children_by_field_name("declarator")
        ]

    def _member(
        self, node: Node, declarator: Node, declared: ir.TypeName, implied: tuple[str, ...]
    ) -> Variable:
        named = declarator.child_by_field_name("name") or declarator
        dimensions = declarator.child_by_field_name("dimensions")
        value = declarator.child_by_field_name("value")
        modifiers = self._modifiers(node)
        return Variable(
            name=self.text(named),
            line=named.start_point[0] + 1,
            type=declared if dimensions is None else self.array_of(declared, dimensions),
            annotations=modifiers.annotations,
            modifiers=modifiers.words + implied,
            value=None if value is None else self.expression(value),
        )

    def _enum_constant(self, node: Node) -> Variable:
        named = node.child_by_field_name("name") or node
        body = node.child_by_field_name("body")
        enumeration = ir.TypeName((self._owner or "").rpartition(".")[2])
        arguments = self.expressions(node.child_by_field_name("arguments"))
        return Variable(
            name=self.text(named),
            line=line_of(named),
            type=enumeration,
            annotations=self._modifiers(node).annotations,
            modifiers=("constant", "static", "final"),
            value=ir.New(
                line_of(named), enumeration, arguments, self.anonymous_methods(body) if body else ()
            ),
        )


def _is_member(node: Node) -> bool:
    return node.is_error or node.type in (*_METHODS, *_FIELDS, *_INITIALISERS, *TYPE_KINDS)


def _declarations(variables: tuple[Variable, ...]) -> tuple[ir.Declare, ...]:
    return tuple(
        [ir.Declare(each.line, each.name, each.type, each.value, "", each.annotations) for each in variables]
    )

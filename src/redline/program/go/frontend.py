"""The facts of a Go file."""

from collections.abc import Iterator

from msgspec.structs import replace
from tree_sitter import Node

from redline.program import ir
from redline.program.facts import MODULE_CODE, FileFacts, Function, Import, TypeDeclaration, Variable
from redline.program.go.bindings import specs_of
from redline.program.go.literals import string_value
from redline.program.go.packages import usual_name
from redline.program.go.signatures import result_type
from redline.program.go.statements import GoStatements
from redline.program.go.types import pointed_to
from redline.program.lowering import parts
from redline.syntax.parsing import damaged_lines, end_line_of, line_of, parse

_VALUES = ("var_declaration", "const_declaration")
_FUNCTIONS = ("function_declaration", "method_declaration")


def read_go(text: str) -> FileFacts:
    return _Reader(text.encode()).read(parse("go", text))


class _Reader(GoStatements):
    def __init__(self, source: bytes) -> None:
        super().__init__(source)
        self._types: list[TypeDeclaration] = []
        self._functions: list[Function] = []
        self._inside = ""
        """The function that is being read, with its receiver's type."""

    def read(self, root: Node) -> FileFacts:
        nodes = list(_declarations(root))
        for node in nodes:
            named = specs_of(node) if node.type in _VALUES else [node] if node.type == _FUNCTIONS[0] else []
            self.blocks[0].update(self.text(name) for each in named for name in self.names(each))
        package = ""
        imports: list[Import] = []
        for node in nodes:
            if node.type == "package_clause":
                package = self.text(next(iter(parts(node)), None))
            elif node.type == "import_declaration":
                imports += map(self._import, specs_of(node))
            elif node.type == "type_declaration":
                self.declare_types(node)
            elif node.type in _FUNCTIONS:
                self._function_of(node)
        variables, code = self._package_values([node for node in nodes if node.type in _VALUES])
        module = Function(
            name=MODULE_CODE,
            line=1,
            start_line=1,
            end_line=end_line_of(root),
            modifiers=("implicit",),
            body=code,
        )
        return FileFacts(
            language="go",
            package=package,
            imports=tuple(imports),
            types=tuple(self._types),
            functions=(
                *([module] if variables else []),
                *sorted(self._functions, key=lambda each: each.line),
            ),
            variables=variables,
            damaged_lines=tuple(damaged_lines(root)),
        )

    def declare_types(self, node: Node) -> None:
        """A function's own type is named after it, as a nested type is: `Server.login.request`."""
        for spec in specs_of(node):
            name, body = self.text(spec.child_by_field_name("name")), spec.child_by_field_name("type")
            if body is None:
                continue
            if self._inside:
                self.local_types[name] = name = f"{self._inside}.{name}"
            declared = TypeDeclaration(
                name=name,
                kind="alias",
                line=line_of(spec),
                start_line=line_of(spec),
                end_line=end_line_of(spec),
                type_parameters=tuple(bounds := self._bounds(spec)),
                bounds=bounds,
            )
            self._types.append(self._described(declared, body, is_defined=spec.type == "type_spec"))

    def _described(self, declared: TypeDeclaration, body: Node, is_defined: bool) -> TypeDeclaration:
        if body.type == "struct_type":
            fields = tuple(self.fields(body))
            embedded = [pointed_to(each.type) for each in fields if each.type and each.modifiers]
            return replace(declared, kind="class", fields=fields, supertypes=tuple(embedded))
        if body.type == "interface_type":
            members = parts(body)
            for method in (each for each in members if each.type == "method_elem"):
                receiver = Variable(name="_", line=line_of(method), type=ir.TypeName(declared.name))
                self._functions.append(self._signature(method, receiver))
            embedded = [self.type_name(each) for each in members if each.type == "type_elem"]
            return replace(declared, kind="interface", supertypes=tuple(embedded))
        # `type A B` has the fields of `B`, but unlike `type A = B` not its methods.
        return replace(
            declared, supertypes=(self.type_name(body),), modifiers=("defined",) if is_defined else ()
        )

    def _import(self, spec: Node) -> Import:
        module = string_value(self.text(spec.child_by_field_name("path")))
        alias = self.text(spec.child_by_field_name("name"))
        return Import(module, "*" if alias == "." else "", alias or usual_name(module), line_of(spec))

    def _function_of(self, node: Node) -> None:
        receivers = self.parameters(node.child_by_field_name("receiver"))
        function = self._signature(node, receivers[0] if receivers else None)
        if node.child_by_field_name("body") is not None:
            self.temporaries = 0
            self._inside = ".".join(filter(None, (function.owner, function.name)))
            function = replace(function, body=self.body(node, list(function.parameters), self.results(node)))
            self._inside = ""
        self._functions.append(function)

    def _signature(self, node: Node, receiver: Variable | None) -> Function:
        """The receiver is the first parameter, and the names for its type's parameters come first too."""
        named = node.child_by_field_name("name") or node
        owner = pointed_to(receiver.type) if receiver and receiver.type else None
        inherited = [each.name for each in owner.arguments] if owner else []
        receivers = [replace(receiver, modifiers=("receiver",))] if receiver else []
        return Function(
            name=self.text(named),
            owner=owner.name if owner else None,
            line=line_of(named),
            start_line=line_of(node),
            end_line=end_line_of(node),
            parameters=(*receivers, *self.parameters(node.child_by_field_name("parameters"))),
            returns=result_type(self.results(node)),
            type_parameters=(*inherited, *(bounds := self._bounds(node))),
            bounds=bounds,
            # Embedding is no inheritance: nothing runs in the place of a concrete method.
            modifiers=("final",) if node.type == "method_declaration" else (),
        )

    def _bounds(self, node: Node) -> dict[str, ir.TypeName]:
        groups = parts(node.child_by_field_name("type_parameters"))
        return {
            self.text(name): self.type_name(group.child_by_field_name("type"))
            for group in groups
            for name in self.names(group)
        }

    def _package_values(self, nodes: list[Node]) -> tuple[tuple[Variable, ...], ir.Block]:
        """The variables and constants, and the code that gives the variables their first values."""
        self.temporaries = 0
        variables = []
        code: list[ir.Statement] = []
        for each in (statement for node in nodes for statement in self.variables(node, line_of(node))):
            if type(each) is not ir.Declare or not each.keyword or each.value is None:
                code.append(each)
                continue
            variables.append(
                Variable(
                    name=each.name,
                    line=each.line,
                    type=each.type,
                    modifiers=(each.keyword,),
                    value=each.value,
                )
            )
            if each.keyword == "var":
                assigned = ir.Assign(each.line, ir.Name(each.line, each.name), each.value)
                code.append(ir.Evaluate(each.line, assigned, start=each.start, end=each.end))
        return tuple(variables), tuple(code)


def _declarations(root: Node) -> Iterator[Node]:
    pending = root.named_children[::-1]
    while pending:
        node = pending.pop()
        if node.type == "ERROR":
            pending += reversed(node.named_children)
        else:
            yield node

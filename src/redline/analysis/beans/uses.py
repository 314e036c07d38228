"""Where one file makes objects of the project's classes, and where it lets something else fill them."""

import re

from msgspec import Struct

from redline.analysis.beans.copiers import takes_any_object
from redline.analysis.beans.copies import Copy
from redline.analysis.beans.knowledge import KNOWLEDGE
from redline.analysis.beans.mapstruct import is_mapstruct_mapper, mappings_of
from redline.analysis.beans.properties import declared_in
from redline.findings import Message, Note, Span
from redline.program import ir
from redline.program.facts import CONSTRUCTOR, MapperStatement, Variable
from redline.program.resolver import Resolver
from redline.program.scope import Scope
from redline.program.shapes import span_of
from redline.program.symbols import DeclaredFunction, DeclaredType
from redline.program.walking import annotation_named, called_name, last_name, strings_of, walk

ANY_COLUMN = "*"


class Origin(Struct, frozen=True):
    """A place where objects of a class come into being."""

    step: Note
    span: Span
    """The code in which an edit could stop a field from being filled."""
    copy: Copy | None = None


def column_of(name: str) -> str:
    """A property's name as `MapperStatement.words` would have its column."""
    return name.lower().replace("_", "")


class Uses:
    def __init__(self, resolver: Resolver, path: str, copies: list[Copy]) -> None:
        self.origins: dict[DeclaredType, list[Origin]] = {}
        self.opaque: set[DeclaredType] = set()
        """Filled from outside, with all that they hold: by a request, a parser or reflection."""
        self.complete: set[DeclaredType] = set()
        """Given every field at once."""
        self.columns: dict[DeclaredType, set[str]] = {}
        """What queries may fill."""
        self.named: set[str] = set()
        """Properties that an annotation names, for a framework to fill."""
        self._resolver = resolver
        self._path = path
        self._copying = {id(copy.call) for copy in copies}
        self._copied = {id(argument) for copy in copies if copy.call for argument in copy.call.arguments}
        for copy in copies:
            sources = tuple(str(source) for source in copy.sources if source)
            note = Message.of("copied" if sources else "made", tool=copy.tool, sources=sources)
            self._add_origin(copy.target.declared, copy.function, copy.line, note, copy)
        self._read_queries()
        for declared in resolver.types_in(path):
            self._read_class(declared)
        for function in resolver.functions_in(path):
            self._read_signature(function)
            for node in walk(function.function.body):
                self._read_node(resolver.scope(function), node)

    def _add_origin(
        self,
        made: DeclaredType | None,
        maker: DeclaredFunction,
        line: int,
        note: Message,
        copy: Copy | None = None,
    ) -> None:
        if made is not None:
            origin = Origin(Note(maker.path, line, note), span_of(maker.path, maker.function), copy)
            self.origins.setdefault(made, []).append(origin)

    def _classes_in(
        self, written: ir.TypeName | None, inside: DeclaredType | DeclaredFunction
    ) -> set[DeclaredType]:
        if written is None or re.fullmatch(KNOWLEDGE.generated_parameter, written.name):
            return set()
        return set(declared_in(self._resolver.resolve_type(written, self._path, inside)))

    def _read_class(self, declared: DeclaredType) -> None:
        if not is_mapstruct_mapper(self._resolver, declared):
            for argument in (each for parent in declared.declaration.supertypes for each in parent.arguments):
                self.opaque |= self._classes_in(argument, declared)
        for field in declared.declaration.fields:
            self._read_field(field, declared)

    def _read_field(self, field: Variable, owner: DeclaredType) -> None:
        for node in walk(field.value):
            match node:
                case ir.Member(owner=ir.Name(name=name)) if node.name in ("class", CONSTRUCTOR):
                    self.opaque |= self._classes_in(ir.TypeName(name), owner)
                case ir.New() if node.arguments or _is_type_token(node):
                    self.opaque |= self._classes_in(node.type, owner)
        if not KNOWLEDGE.only_describe(field.annotations):
            arguments = [value for each in field.annotations for value in each.arguments.values()]
            self.named.update(text for argument in arguments for text in strings_of(argument))

    def _read_signature(self, method: DeclaredFunction) -> None:
        resolver, function = self._resolver, method.function
        if method.owner and is_mapstruct_mapper(resolver, method.owner):
            self.named.update(
                last_name(each.target) for each in mappings_of(resolver, method) if "." in each.target
            )
            return
        for parameter in function.parameters:
            # A framework calls an annotated method, with objects that it has filled itself.
            if not KNOWLEDGE.only_describe(function.annotations + parameter.annotations):
                self.opaque |= self._classes_in(parameter.type, method)
        returned = self._classes_in(function.returns, method) if function.body is None else set()
        if returned and (
            annotation_named(function.annotations, "Results", "ResultMap", "ConstructorArgs")
            or not (resolver.statements_of(method) or resolver.implementations(method))
        ):
            self.opaque |= returned

    def _read_node(self, scope: Scope, node: ir.Node) -> None:
        match node:
            case ir.Name() | ir.Constant():
                pass
            case ir.Call(callee=ir.Member(name="builder", owner=owner)) if built := scope.type_of(owner):
                note = Message.of("built", function=scope.function.label)
                self._add_origin(built.declared, scope.function, node.line, note)
            case ir.Call(callee=ir.Name(name="builder")):
                note = Message.of("built", function=scope.function.label)
                self._add_origin(scope.function.owner, scope.function, node.line, note)
            case ir.Call() if id(node) not in self._copying and _may_fill_arguments(scope, node):
                self.opaque.update(
                    each for argument in node.arguments for each in declared_in(scope.type_of(argument))
                )
            case ir.New():
                self._read_creation(scope, node)
            case ir.Member(name="class") | ir.Cast() if id(node) not in self._copied:
                self.opaque.update(declared_in(scope.type_of(node)))
            case ir.Operation(operands=(ir.Member(name="<init>", owner=owner),)) if (
                id(node) not in self._copied
            ):
                self.opaque.update(declared_in(scope.type_of(owner)))

    def _read_creation(self, scope: Scope, creation: ir.New) -> None:
        if _is_type_token(creation):
            self.opaque |= self._classes_in(creation.type, scope.function)
            return
        for created in self._classes_in(ir.TypeName(creation.type.name), scope.function):
            counts = {
                len(each.function.parameters) for each in self._resolver.methods_named(created, CONSTRUCTOR)
            }
            # Lombok or the compiler writes a constructor that the class does not show.
            if creation.methods or (creation.arguments and len(creation.arguments) not in counts):
                self.complete.add(created)
            if created.declaration.kind == "record":
                self.complete.add(created)
            note = Message.of("created", function=scope.function.label)
            self._add_origin(created, scope.function, creation.line, note)

    def _read_queries(self) -> None:
        resolver, path = self._resolver, self._path
        queries = [each for each in resolver.statements_in(path) if each.statement.kind == "select"]
        for declared in queries:
            query = declared.statement
            results = {resolver.mappers.type_named(query.result_type or "", path)}
            for method in resolver.mapper_methods(declared) if path.endswith(".java") else ():
                results |= self._classes_in(method.function.returns, method)
            step = Note(path, query.line, Message.of("unselected", query=query.id))
            for result in filter(None, results):
                self.columns.setdefault(result, set()).update(query.words)
                self.origins.setdefault(result, []).append(Origin(step, Span(path, 1, query.end_line)))
        self._read_result_maps([each.statement for each in queries])

    def _read_result_maps(self, queries: list[MapperStatement]) -> None:
        resolver, path = self._resolver, self._path
        mappings = resolver.file(path).facts.result_mappings
        mapped = {mapping: resolver.mappers.type_named(mapping.type, path) for mapping in mappings}
        for mapping, result in mapped.items():
            if result is None:
                continue
            columns = self.columns.setdefault(result, set())
            if mapping.property:
                columns.update(map(column_of, mapping.property.split(".")))
                held = resolver.properties(result.as_type()).get(mapping.property.partition(".")[0])
                self.opaque |= set(declared_in(held.type if held else None)) - set(mapped.values())
                continue
            # A result map also fills what a column is named after.
            users = [each for each in queries if last_name(each.result_map or "") == mapping.result_map]
            columns.update([word for query in users for word in query.words] if users else [ANY_COLUMN])
            step = Note(path, mapping.line, Message.of("unmapped", map=mapping.result_map))
            last_line = max([mapping.line, *[each.end_line for each in users]])
            self.origins.setdefault(result, []).append(Origin(step, Span(path, 1, last_line)))


def _is_type_token(creation: ir.New) -> bool:
    """`new TypeReference<List<Order>>() {}` tells a parser what to make."""
    return creation.type.name.endswith(("Reference", "Token"))


def _may_fill_arguments(scope: Scope, call: ir.Call) -> bool:
    if not call.arguments or not re.fullmatch(KNOWLEDGE.opaque_filler, called_name(call)):
        return False
    return all(map(takes_any_object, scope.declared_targets(call)))

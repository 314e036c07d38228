"""MyBatis: which statement runs for which method of a mapper."""

from __future__ import annotations

import re

from msgspec.structs import replace

from redline.program import ir
from redline.program.facts import Inclusion, MapperStatement, Placeholder
from redline.program.java.mybatis import read_annotated_sql, root_of, traced
from redline.program.java.names import JavaNames
from redline.program.limits import MAX_INCLUSIONS, too_many_inclusions
from redline.program.scope import Scopes
from redline.program.symbols import (
    DeclaredFunction,
    DeclaredStatement,
    DeclaredType,
    nearest,
)
from redline.program.walking import annotation_named, items_of, last_name, walk

_ANNOTATIONS = ("Select", "Insert", "Update", "Delete")
_BUILT_IN_ALIASES = ("map", "hashmap", "list", "string", "object", "date", "collection")


class Mappers:
    def __init__(self, resolver: Scopes, names: JavaNames) -> None:
        self._names = names
        self._resolver = resolver
        self._by_file: dict[str, list[DeclaredStatement]] = {}
        self._by_mapper: dict[DeclaredType, list[DeclaredStatement]] = {}

    def statements_in(self, path: str) -> list[DeclaredStatement]:
        if path not in self._by_file:
            file = self._resolver.file(path)
            statements = [self._with_inclusions(statement, path) for statement in file.facts.statements]
            if file.facts.language == "java":
                statements += filter(None, map(self._annotated, file.functions))
            self._by_file[path] = [DeclaredStatement(path, statement) for statement in statements]
        return self._by_file[path]

    def statements_of_mapper(self, mapper: DeclaredType) -> list[DeclaredStatement]:
        """Every statement in the namespace that `mapper` names."""
        if mapper not in self._by_mapper:
            paths = self.files_of(mapper.qualified_name)
            paths = [path for path in paths if self._names.find_type(mapper.qualified_name, path) is mapper]
            found = [each for path in (mapper.path, *paths) for each in self.statements_in(path)]
            self._by_mapper[mapper] = [
                each for each in found if each.statement.namespace.replace("$", ".") == mapper.qualified_name
            ]
        return self._by_mapper[mapper]

    def statements_of(self, method: DeclaredFunction) -> list[DeclaredStatement]:
        owner = method.owner
        if owner is None or owner.declaration.kind != "interface" or method.function.body is not None:
            return []
        found = [each for each in self.statements_of_mapper(owner) if each.statement.id == method.name]
        if found or not self._resolver.index.mentioning(
            method.name, "mapper", "namespace", languages=("xml",)
        ):
            return found
        # A shared base interface has its statements in the namespace of each mapper that extends it.
        mappers = [each for each in self._resolver.subtypes(owner) if each.declaration.kind == "interface"]
        return [
            each
            for mapper in mappers
            for each in self.statements_of_mapper(mapper)
            if each.statement.id == method.name
        ]

    def methods_of(self, declared: DeclaredStatement) -> list[DeclaredFunction]:
        mapper = self._names.find_type(declared.statement.namespace, declared.path)
        methods = self._resolver.methods_named(mapper, declared.statement.id) if mapper else []
        return [method for method in methods if method.function.body is None]

    def type_named(self, name: str, path: str) -> DeclaredType | None:
        """The class that a mapper's XML names: in full, or by an alias that only one class can have."""
        name = name.strip()
        if "." in name or not name:
            return self._names.find_type(name, path) if name else None
        if name.lower() in _BUILT_IN_ALIASES:
            return None
        simple = name[0].upper() + name[1:]
        paths = self._resolver.index.declaring(simple, ("java",))
        found = [
            each
            for other in paths
            for each in self._resolver.types_in(other)
            if each.declaration.name == simple
        ]
        return nearest(found, path) if len({each.qualified_name for each in found}) == 1 else None

    def files_of(self, namespace: str) -> list[str]:
        """The XML files of a namespace."""
        paths = self._resolver.index.mentioning(namespace, "mapper", languages=("xml",))
        return [
            path for path in paths if self._resolver.file(path).facts.package.replace("$", ".") == namespace
        ]

    def _annotated(self, method: DeclaredFunction) -> MapperStatement | None:
        annotation = annotation_named(method.function.annotations, *_ANNOTATIONS)
        if annotation is None or method.owner is None or method.function.body is not None:
            return None
        written = items_of(annotation.arguments.get("value"))
        if not written:
            return None
        sql = " ".join(
            str(self._resolver.constant(part, method.path, method.owner) or "") for part in written
        )
        kind = last_name(annotation.name).lower()
        statement = read_annotated_sql(sql, kind, method.owner.qualified_name, method.name, annotation.line)
        literals = [node for node in walk(written) if isinstance(node, ir.Constant)]

        def placed(placeholder: Placeholder) -> Placeholder:
            sign = "$" if placeholder.is_spliced else "#"
            pattern = re.compile(rf"[{sign}]\{{\s*{root_of(placeholder.expression)}\b")
            for literal in literals:
                if isinstance(literal.value, str) and (found := pattern.search(literal.value)):
                    line = literal.line + literal.value.count("\n", 0, found.start())
                    # A text block starts on the line after its quotes; an escaped `\n` starts no line.
                    following = [other.line for other in literals if other.line > literal.line]
                    is_block = line + 1 < min(following, default=method.function.line)
                    return replace(
                        placeholder, line=line + 1 if is_block and "\n" in literal.value else literal.line
                    )
            return replace(placeholder, line=annotation.line)

        return replace(
            statement,
            end_line=method.function.end_line,
            placeholders=tuple(map(placed, statement.placeholders)),
            conditions=tuple(map(placed, statement.conditions)),
        )

    def _with_inclusions(self, statement: MapperStatement, path: str) -> MapperStatement:
        """`statement` with what the fragments of other files read; those not found stay in `inclusions`."""
        if not statement.inclusions:
            return statement
        placeholders, conditions = list(statement.placeholders), list(statement.conditions)
        missing = []
        pending = list(statement.inclusions)
        seen = set()
        for inclusion in pending:
            key = (
                inclusion.fragment,
                *map(frozenset, (inclusion.properties.items(), inclusion.variables.items())),
            )
            if key in seen:
                continue
            seen.add(key)
            if len(seen) > MAX_INCLUSIONS:
                self._resolver.index.failures[path] = too_many_inclusions(statement.line).message
                break
            if (found := self.fragment(inclusion.fragment, path)) is None:
                missing.append(inclusion)
                continue
            placeholders += _included(found.statement.placeholders, inclusion, found.path)
            conditions += _included(found.statement.conditions, inclusion, found.path)
            pending += [
                replace(
                    inner,
                    properties=inclusion.properties | inner.properties,
                    variables=inclusion.variables | inner.variables,
                )
                for inner in found.statement.inclusions
            ]
        return replace(
            statement,
            placeholders=tuple(dict.fromkeys(placeholders)),
            conditions=tuple(dict.fromkeys(conditions)),
            inclusions=tuple(missing),
        )

    def fragment(self, qualified_id: str, near: str) -> DeclaredStatement | None:
        candidates = [
            DeclaredStatement(path, fragment)
            for path in self.files_of(qualified_id.rpartition(".")[0])
            for fragment in self._resolver.file(path).facts.fragments
            if fragment.id == last_name(qualified_id)
        ]
        return nearest(candidates, near)


def _included(placeholders: tuple[Placeholder, ...], inclusion: Inclusion, path: str) -> list[Placeholder]:
    found = []
    for placeholder in placeholders:
        meant = [placeholder]
        if placeholder.is_spliced and placeholder.expression in inclusion.properties:
            value = inclusion.properties[placeholder.expression]
            meant = list(read_annotated_sql(value, "sql", "", "", placeholder.line).placeholders)
        found += [
            Placeholder(source, placeholder.line, each.is_spliced, path, each.is_listed)
            for each in meant
            for source in traced(each.expression, inclusion.variables)
        ]
    return found

"""The endpoints of a program, and the classes that those of Spring take and send."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from redline.checks.bodies import files_for
from redline.checks.program import Program
from redline.program.facts import Variable
from redline.program.ir import TypeName
from redline.program.resolver import Resolver
from redline.program.symbols import DeclaredFunction, DeclaredType, ResolvedType
from redline.program.walking import annotation_named
from redline.rules.rule import Rule

ENTITY_ANNOTATIONS = ("Entity", "Table", "TableName", "Document")
_ENTITY_NAME = re.compile(r"\w*[a-z](Entity|DO|PO)")


def endpoints(program: Program, rule: Rule) -> Iterator[DeclaredFunction]:
    """The methods under review whose result is the body of a response."""
    for path, text in files_for(program, rule, with_tests=False):
        routes = program.index.routes.in_file(path) if "Controller" in text else []
        handlers = [route.function for route in routes if route.controller and route.sends_result]
        yield from dict.fromkeys(each for each in handlers if each and each.path == path)


def parameters_of(resolver: Resolver, endpoint: DeclaredFunction) -> list[Variable]:
    """Each with the annotations that it inherits."""
    versions = [each.function.parameters for each in (endpoint, *resolver.overridden(endpoint))]
    return [
        replace(same[0], annotations=tuple(mark for each in same for mark in each.annotations))
        for same in zip(*versions, strict=False)
    ]


def payloads(resolver: Resolver, written: TypeName | None, endpoint: DeclaredFunction) -> list[DeclaredType]:
    """The project's classes that a type carries: the `Order` of `Result<List<Order>>`."""
    pending: list[ResolvedType] = [resolver.resolve_type(written, endpoint.path, endpoint)] if written else []
    found = []
    while pending:
        resolved = pending.pop()
        pending += resolved.arguments
        declaration = resolved.declared.declaration if resolved.declared else None
        if (
            resolved.declared
            and declaration
            and declaration.kind in ("class", "record")
            and not declaration.type_parameters
        ):
            found.append(resolved.declared)
    return found


def is_envelope(resolver: Resolver, declared: DeclaredType) -> bool:
    """By what it holds: a payload with a status, a status alone, or anything, as a map does."""
    names = resolver.properties(declared.as_type()).keys()
    has_status = not names.isdisjoint(("code", "success"))
    is_map = any(each.name.endswith("Map") for each in declared.declaration.supertypes)
    return is_map or (has_status and not names.isdisjoint(("data", "result", "message", "msg")))


def is_entity(resolver: Resolver, declared: DeclaredType) -> bool:
    """By its annotation or name, or as a model of MyBatis Generator, with an `Example` beside it."""
    return bool(
        annotation_named(declared.declaration.annotations, *ENTITY_ANNOTATIONS)
        or _ENTITY_NAME.fullmatch(declared.name)
        or re.search(r"\.(entity|entities)\.", declared.qualified_name)
        or declared.path.removesuffix(".java") + "Example.java" in resolver.index.snapshot
    )

"""What a MapStruct mapper declares."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from redline.program import ir
from redline.program.facts import Variable
from redline.program.resolver import Resolver
from redline.program.symbols import DeclaredFunction, DeclaredType, ResolvedType
from redline.program.walking import annotation_named, items_of, last_name

_PACKAGE = "org.mapstruct"


class Mapping(Struct, frozen=True):
    """One `@Mapping`."""

    line: int
    target: str
    source: str
    is_plain: bool
    """It only names a source and a target."""


class Conversion(Struct, frozen=True):
    """A method that MapStruct implements."""

    method: DeclaredFunction
    sources: dict[str, ResolvedType]
    """By the name of the parameter."""
    target: ResolvedType
    mappings: list[Mapping]
    inherits: bool
    """It takes more mappings from elsewhere."""


def is_mapstruct_mapper(resolver: Resolver, declared: DeclaredType) -> bool:
    annotation = annotation_named(declared.declaration.annotations, "Mapper")
    if annotation is None:
        return False
    written = resolver.resolve_type(annotation.name, declared.path).name
    if written != "Mapper":
        return written.startswith(_PACKAGE)
    imports = resolver.file(declared.path).facts.imports
    return bool(annotation.arguments) or any(each.module.startswith(_PACKAGE) for each in imports)


def conversions_in(resolver: Resolver, path: str) -> Iterator[Conversion]:
    for mapper in resolver.types_in(path):
        if is_mapstruct_mapper(resolver, mapper):
            for ancestor in (mapper.as_type(), *resolver.supertypes(mapper.as_type())):
                for method in resolver.methods(ancestor.declared) if ancestor.declared else ():
                    if conversion := _conversion(resolver, method, resolver.bindings(ancestor)):
                        yield conversion


def mappings_of(resolver: Resolver, method: DeclaredFunction) -> list[Mapping]:
    written: list[tuple[int, dict[str, ir.Expression]]] = []
    for annotation in method.function.annotations:
        if last_name(annotation.name) == "Mapping":
            written.append((annotation.line, annotation.arguments))
        elif last_name(annotation.name) == "Mappings":
            nested = [
                each for each in items_of(annotation.arguments.get("value")) if isinstance(each, ir.Call)
            ]
            written += [(each.line, {pair.name: pair.value for pair in each.keywords}) for each in nested]
    return [
        Mapping(
            line,
            str(resolver.constant(arguments.get("target"), method.path, method) or ""),
            str(resolver.constant(arguments.get("source"), method.path, method) or ""),
            arguments.keys() <= {"source", "target"},
        )
        for line, arguments in written
    ]


def _conversion(
    resolver: Resolver, method: DeclaredFunction, bindings: dict[str, ResolvedType]
) -> Conversion | None:
    function = method.function
    if function.body is not None or function.returns is None:
        return None

    def type_of(parameter: Variable) -> ResolvedType:
        return resolver.resolve_type(parameter.type or "?", method.path, method, bindings)

    updated = [each for each in function.parameters if annotation_named(each.annotations, "MappingTarget")]
    sources = [
        each
        for each in function.parameters
        if not annotation_named(each.annotations, "MappingTarget", "Context")
    ]
    returned = resolver.resolve_type(function.returns, method.path, method, bindings)
    # A target may start with the name of the parameter that is updated.
    prefix = f"{updated[0].name}." if updated else ""
    mappings = [
        replace(each, target=each.target.removeprefix(prefix)) for each in mappings_of(resolver, method)
    ]
    plain = ("Mapping", "Mappings", "Named", "Override", "BeanMapping", "IterableMapping")
    return Conversion(
        method,
        {each.name: type_of(each) for each in sources},
        type_of(updated[0]) if updated else returned,
        mappings,
        any(last_name(each.name) not in plain for each in function.annotations),
    )

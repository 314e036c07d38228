"""The properties of a Java class: its fields and accessors, written or made by Lombok."""

from collections.abc import Mapping

from msgspec.structs import replace

from redline.program.facts import Variable
from redline.program.hierarchy import Hierarchy
from redline.program.properties import accessed_name, property_named
from redline.program.symbols import DeclaredFunction, DeclaredType, Property, ResolvedType
from redline.program.walking import annotation_named, dotted_name

LOGGER_TYPES = {
    "Slf4j": "org.slf4j.Logger",
    "XSlf4j": "org.slf4j.ext.XLogger",
    "Log4j": "org.apache.log4j.Logger",
    "Log4j2": "org.apache.logging.log4j.Logger",
    "CommonsLog": "org.apache.commons.logging.Log",
    "Log": "java.util.logging.Logger",
}
"""The type of the field `log` that each Lombok annotation adds."""


def own_properties(
    resolver: Hierarchy, owner: DeclaredType, bindings: Mapping[str, ResolvedType]
) -> list[Property]:
    found: dict[str, Property] = {}
    for field in owner.declaration.fields:
        if "static" in field.modifiers:
            continue
        is_open = "public" in field.modifiers
        found[field.name] = Property(
            name=field.name,
            type=resolver.resolve_type(field.type, owner.path, owner, bindings) if field.type else None,
            owner=owner,
            line=field.line,
            field=field,
            is_readable=is_open
            or "component" in field.modifiers
            or _has_lombok(owner, field, "Getter", "Value"),
            is_writable="final" not in field.modifiers and (is_open or _has_lombok(owner, field, "Setter")),
        )
    for method in resolver.methods(owner):
        if name := _property_of(method):
            function = method.function
            written = function.parameters[0].type if function.parameters else function.returns
            known = property_named(found, name) or Property(
                name=name,
                type=resolver.resolve_type(written, owner.path, method, bindings) if written else None,
                owner=owner,
                line=function.line,
            )
            if function.parameters:
                found[known.name] = replace(known, setter=method, is_writable=True)
            else:
                found[known.name] = replace(known, getter=method, is_readable=True)
    return list(found.values())


def _property_of(method: DeclaredFunction) -> str | None:
    function = method.function
    if "static" in function.modifiers or "private" in function.modifiers or function.returns is None:
        return None
    if len(function.parameters) == 1:
        return accessed_name(function.name, "set")
    if function.parameters or function.returns.name == "void":
        return None
    return accessed_name(
        function.name, *(("get", "is") if function.returns.name.lower() == "boolean" else ("get",))
    )


def _has_lombok(owner: DeclaredType, field: Variable, *names: str) -> bool:
    annotation = annotation_named(field.annotations, names[0]) or annotation_named(
        owner.declaration.annotations, "Data", *names
    )
    level = dotted_name(annotation.arguments.get("value")) if annotation else None
    return annotation is not None and not (level or "").endswith(("NONE", "PRIVATE"))

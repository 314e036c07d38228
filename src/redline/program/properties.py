"""The properties of a class: its fields and accessors, written or made by Lombok."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from msgspec.structs import replace

from redline.program.facts import Variable
from redline.program.symbols import DeclaredFunction, DeclaredType, Property, ResolvedType
from redline.program.walking import annotation_named, dotted_name

if TYPE_CHECKING:
    from redline.program.resolver import Resolver

LOGGER_TYPES = {
    "Slf4j": "org.slf4j.Logger",
    "XSlf4j": "org.slf4j.ext.XLogger",
    "Log4j": "org.apache.log4j.Logger",
    "Log4j2": "org.apache.logging.log4j.Logger",
    "CommonsLog": "org.apache.commons.logging.Log",
    "Log": "java.util.logging.Logger",
}
"""The type of the field `log` that each Lombok annotation adds."""


def accessed_name(method: str, *prefixes: str) -> str | None:
    """`total` for `getTotal` and `URL` for `getURL`, as JavaBeans has it."""
    for prefix in prefixes:
        rest = method.removeprefix(prefix)
        if rest != method and rest and (not rest[0].islower() or rest[1:2].isupper()):
            return rest if rest[:2].isupper() and len(rest) > 1 else rest[0].lower() + rest[1:]
    return None


def property_named(properties: Mapping[str, Property], name: str) -> Property | None:
    """What an accessor for `name` reaches: `getXCoord` reads `xCoord`, and `isPaid` reads `isPaid`."""
    if name in properties:
        return properties[name]
    spellings = (name, name[:1].lower() + name[1:], name[:1].upper() + name[1:])
    if found := next((properties[spelling] for spelling in spellings if spelling in properties), None):
        return found
    flag = properties.get(f"is{spellings[2]}")
    return flag if flag and flag.type and flag.type.name == "boolean" else None


def own_properties(
    resolver: Resolver, owner: DeclaredType, bindings: Mapping[str, ResolvedType]
) -> list[Property]:
    is_java = resolver.file(owner.path).facts.language == "java"
    found: dict[str, Property] = {}
    for field in owner.declaration.fields:
        if "static" in field.modifiers:
            continue
        is_open = not is_java or "public" in field.modifiers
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
    for method in resolver.methods(owner) if is_java else ():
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


def overriding(own: Property, inherited: Property) -> Property:
    """One property of a subclass's and its superclass's, which may each have a part of it."""
    return replace(
        own if own.field or not inherited.field else inherited,
        getter=own.getter or inherited.getter,
        setter=own.setter or inherited.setter,
        is_readable=own.is_readable or inherited.is_readable,
        is_writable=own.is_writable or inherited.is_writable,
    )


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

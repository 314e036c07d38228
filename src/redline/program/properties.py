"""How the names of accessors and of properties correspond."""

from __future__ import annotations

from collections.abc import Mapping

from redline.program.symbols import Property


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

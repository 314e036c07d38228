"""Building and taking apart resolved types, in the spellings that the languages share.

`|` is a union, `&` an intersection, `[,]` a tuple, `=>` a function with its result and then its parameters,
and `{}` an object with one argument for each property: its name around its type.
"""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from redline.program.symbols import LibraryName, ResolvedType

UNKNOWN = ResolvedType("?")
NULLS = frozenset({"null", "undefined", "void", "never", "None"})

# Types that double each other would otherwise fill the memory.
_MAX_SIZE = 400


def union(members: Iterable[ResolvedType | None]) -> ResolvedType | None:
    """Of those that are known."""
    found = [each for member in members if member for each in alternatives(member) if each.name != "?"]
    if len(found) > 1:
        found = list(dict.fromkeys(found))
    return ResolvedType("|", tuple(found)) if len(found) > 1 else next(iter(found), None)


def alternatives(resolved: ResolvedType) -> tuple[ResolvedType, ...]:
    return resolved.arguments if resolved.name == "|" else (resolved,)


def generic(name: str, *arguments: ResolvedType | None) -> ResolvedType:
    return bounded(ResolvedType(name, tuple([each or UNKNOWN for each in arguments])))


def library_value(name: str) -> ResolvedType:
    """A value of which nothing is known but the way to it, such as `mysql.createPool().query`."""
    return ResolvedType(name, origin=LibraryName(name))


def substituted(
    resolved: ResolvedType, bindings: Mapping[str, ResolvedType], unbound: ResolvedType | None = None
) -> ResolvedType:
    if resolved.is_variable:
        return bindings.get(resolved.name, unbound or resolved)
    if not resolved.arguments:
        return resolved
    return replace(
        resolved, arguments=tuple([substituted(each, bindings, unbound) for each in resolved.arguments])
    )


def has_variables(resolved: ResolvedType) -> bool:
    return resolved.is_variable or any(map(has_variables, resolved.arguments))


def bounded(resolved: ResolvedType) -> ResolvedType:
    """A huge type keeps its name, and the names of its arguments."""
    if not resolved.arguments or _size(resolved) <= _MAX_SIZE:
        return resolved
    return replace(resolved, arguments=tuple([replace(each, arguments=()) for each in resolved.arguments]))


def _size(resolved: ResolvedType) -> int:
    return 1 + sum(map(_size, resolved.arguments))

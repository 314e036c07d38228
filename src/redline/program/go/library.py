"""What is known of the types in Go's libraries. library_types.toml explains its format."""

import re
from functools import cache

from msgspec import Struct

from redline.data_files import read_beside
from redline.program.go.types import PREDECLARED, RESULTS
from redline.program.symbols import ResolvedType

_MAP = re.compile(r"map\[(\w+)\](.+)")


class _File(Struct):
    standard: str
    supertypes: dict[str, str]
    members: dict[str, dict[str, str]]


@cache
def _file() -> _File:
    return read_beside(__file__, _File, "library_types.toml")


@cache
def _members(owner: str) -> dict[str, ResolvedType]:
    package = package_of(owner)
    rows = _file().members.get(owner, {}).items()
    return {name: _type(written, package) for written, names in rows for name in names.split()}


def package_of(name: str) -> str:
    """Of a package, or of a type in it."""
    package, _, last = name.rpartition(".")
    return package if last[:1].isupper() else name


def is_library(import_path: str) -> bool:
    is_standard = import_path.partition("/")[0] in _file().standard.split()
    return is_standard or any(package_of(owner) == import_path for owner in _file().members)


def library_lineage(name: str) -> list[ResolvedType]:
    """The type, what that embeds or is defined as, and so on."""
    lineage = [ResolvedType(name)]
    while parent := _file().supertypes.get(lineage[-1].name):
        lineage.append(_type(parent, package_of(lineage[-1].name)))
    return lineage


def library_member(owner: str, name: str) -> ResolvedType | None:
    """Of a package or a type: the type of a field or variable, or what a function or method returns."""
    return next(filter(None, (_members(each.name).get(name) for each in library_lineage(owner))), None)


def _type(written: str, package: str) -> ResolvedType:
    if ", " in written or not written:
        return ResolvedType(RESULTS, tuple([_type(each, package) for each in written.split(", ") if each]))
    if mapping := _MAP.fullmatch(written):
        return ResolvedType("map", (_type(mapping[1], package), _type(mapping[2], package)))
    for sign in ("[]", "<-chan "):
        if written.startswith(sign):
            return ResolvedType(sign.strip(), (_type(written.removeprefix(sign), package),))
    is_whole = "." in written or written in PREDECLARED or written == "func"
    return ResolvedType(written if is_whole else f"{package}.{written}")

"""The properties that a copier such as ModelMapper may fill from others of a different name."""

import re

from redline.analysis.beans.properties import declared_in, find_property
from redline.program.resolver import Resolver
from redline.program.symbols import ResolvedType

_WORD = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])")


def flattened_names(resolver: Resolver, source: ResolvedType, target: ResolvedType) -> frozenset[str]:
    """Those that the source lacks, but whose words it has, or whose parts it may have."""
    available = _words_within(resolver, source)
    return frozenset(
        name
        for name, member in resolver.properties(target).items()
        if not find_property(resolver, source, name)
        and (_words(name) <= available or any(declared_in(member.type)))
    )


def _words_within(resolver: Resolver, source: ResolvedType) -> set[str]:
    words: set[str] = set()
    classes = list(declared_in(source))
    for declared in classes:
        words |= _words(declared.name)
        for name, member in resolver.properties(declared.as_type()).items():
            words |= _words(name)
            classes += [each for each in declared_in(member.type) if each not in classes]
    return words


def _words(name: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(name)}

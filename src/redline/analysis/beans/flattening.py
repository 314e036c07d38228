"""The properties that a copier such as ModelMapper may fill from others of a different name."""

from redline.analysis.beans.properties import declared_in, find_property
from redline.program.resolver import Resolver
from redline.program.symbols import ResolvedType
from redline.text import words_in


def flattened_names(resolver: Resolver, source: ResolvedType, target: ResolvedType) -> frozenset[str]:
    """Those that the source lacks, but whose words it has, or whose parts it may have."""
    available = _words_within(resolver, source)
    return frozenset(
        name
        for name, member in resolver.properties(target).items()
        if not find_property(resolver, source, name)
        and (available.issuperset(words_in(name)) or any(declared_in(member.type)))
    )


def _words_within(resolver: Resolver, source: ResolvedType) -> set[str]:
    words: set[str] = set()
    classes = list(declared_in(source))
    for declared in classes:
        words.update(words_in(declared.name))
        for name, member in resolver.properties(declared.as_type()).items():
            words.update(words_in(name))
            classes += [each for each in declared_in(member.type) if each not in classes]
    return words

"""What is known about one language's libraries, looked up by name."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from redline.analysis.taint import formats
from redline.analysis.taint.loading import built_in_files
from redline.analysis.taint.patterns import PROJECT_MARK, PatternTable, expand

if TYPE_CHECKING:
    from redline.program.symbols import DeclaredType

EntryType = TypeVar("EntryType", bound=formats.Entry)

HINT_MARK = "?"
"""Starts a name that is only a variable's: all there is to go on when its type is unknown."""

_MAX_NAME_LENGTH = 300
_TEXT_TYPES = frozenset({"String", "str", "string", "char", "bytes"})


class Kinds:
    """The kinds of sink. A set of them is a mask with one bit for each."""

    def __init__(self, team: Sequence[formats.LibraryFile]) -> None:
        files = [*built_in_files("kinds"), *team]
        self.by_name = {name: kind for file in files for name, kind in file.kinds.items()}
        self.origins = {name: origin for file in files for name, origin in file.origins.items()}
        self.bits = {name: 1 << position for position, name in enumerate(self.by_name)}
        self.of_origin = {
            origin: self.mask(name for name, kind in self.by_name.items() if origin in kind.origins)
            for origin in self.origins
        }
        self.verbatim = self._of_origins(name for name, origin in self.origins.items() if origin.verbatim)
        self.any_type = self._of_origins(name for name, origin in self.origins.items() if origin.any_type)
        self.injections = self.mask(self.by_name) & ~self.verbatim & ~self.any_type
        """The kinds that checking a value's content can rule out."""
        self.lost_in_text = self.mask(name for name, kind in self.by_name.items() if kind.lost_in_text)

    def mask(self, names: Iterable[str]) -> int:
        return sum(self.bits[name] for name in set(names))

    def _of_origins(self, origins: Iterable[str]) -> int:
        mask = 0
        for origin in origins:
            mask |= self.of_origin[origin]
        return mask


class Behaviour:
    """What calling or reading one name does."""

    def __init__(self, entries: list[formats.Entry], operation: str | None) -> None:
        def of(shape: type[EntryType]) -> list[EntryType]:
            return [entry for entry in entries if isinstance(entry, shape)]

        self.operation = operation
        self.has_entries = bool(entries)
        self.sources = of(formats.Source)
        self.sinks = of(formats.Sink)
        self.sanitisers = of(formats.Sanitiser)
        self.validators = of(formats.Validator)
        self.propagators = of(formats.Propagator)
        self.marks = of(formats.Mark)
        self.misuses = of(formats.Misuse)
        self.pages = of(formats.Page)
        self.callbacks = of(formats.Callback)


_NO_BEHAVIOUR = Behaviour([], None)


class Symbol:
    """A type, or a library's function or what it returns. Interned, so compared by identity."""

    def __init__(
        self,
        library: Library,
        names: tuple[str, ...],
        declared: DeclaredType | None = None,
        arguments: tuple[Symbol, ...] = (),
    ) -> None:
        self.library = library
        self.declared = declared
        self.arguments = arguments
        self.written = names
        aliases = library.aliases_of(names)
        self.names = (names[0], *aliases) if aliases else names
        self.is_known = bool(aliases)
        """A library file says what it is, which counts for more than a variable's declared type."""
        self.simple_name = self.names[-1].rpartition(".")[2]
        is_enum = declared is not None and declared.declaration.kind == "enum"
        self.is_safe = is_enum or bool(library.safe_types.find(self.names))
        self.is_text = declared is None and self.simple_name in _TEXT_TYPES
        self.is_scalar = self.is_safe or self.is_text
        self.is_class = self.simple_name[:1].isupper() and not self.simple_name.isupper()
        """It is named like a class, and not like a function whose result it stands for."""
        self._members: dict[str, Symbol] = {}
        self._hinted: dict[str, Symbol] = {}

    def __repr__(self) -> str:
        return f"Symbol({', '.join(self.names)})"

    def member(self, name: str) -> Symbol:
        if name not in self._members:
            names = tuple(f"{owner[-_MAX_NAME_LENGTH:]}.{name}" for owner in self.names)
            self._members[name] = Symbol(self.library, names)
        return self._members[name]

    def hinted(self, variable: str) -> Symbol:
        """This symbol, for a value held in `variable`."""
        if variable not in self._hinted:
            if self is self.library.unknown:
                symbol = self.library.named(HINT_MARK + variable)
            else:
                symbol = Symbol(self.library, self.written)
                symbol.names += (HINT_MARK + variable,)
            self._hinted[variable] = symbol
        return self._hinted[variable]

    @cached_property
    def behaviour(self) -> Behaviour:
        entries = self.library.entries.find(self.written)
        operations = self.library.operations.find(self.written)
        return Behaviour(entries, next(iter(operations), None)) if entries or operations else _NO_BEHAVIOUR

    @cached_property
    def team_behaviour(self) -> Behaviour | None:
        """What the team says of it. That overrides the body of a function in the project."""
        entries = self.library.entries.find(PROJECT_MARK + name.lstrip(PROJECT_MARK) for name in self.written)
        return Behaviour(entries, None) if entries else None

    @cached_property
    def is_source(self) -> bool:
        """Whether request data can be read from it."""
        return self.simple_name in self.library.request_types

    @cached_property
    def assignment_sinks(self) -> list[formats.Sink]:
        return self.library.assignments.find(self.written)


class Library:
    def __init__(self, language: str, kinds: Kinds, team: Sequence[formats.LibraryFile]) -> None:
        self.kinds = kinds
        is_java = language == "java"
        self.entries: PatternTable[formats.Entry] = PatternTable(is_java)
        self.assignments: PatternTable[formats.Sink] = PatternTable(is_java)
        self.operations: PatternTable[str] = PatternTable(is_java)
        self.aliases: PatternTable[str] = PatternTable(is_java)
        self.safe_types: PatternTable[bool] = PatternTable(is_java)
        self.mappings: PatternTable[bool] = PatternTable(is_java)
        self.trusted_types: PatternTable[bool] = PatternTable(is_java)
        spellings = (None, language, "typescript" if language == "javascript" else None)
        own = [file for file in team if file.language in spellings]
        built_in = [*built_in_files("kinds"), *built_in_files(language)]
        self.has_team_files = bool(own)
        self.files = [*own, *built_in]
        for position, file in enumerate(self.files):
            self._add(file, is_team=position < len(own))
        self.handlers = [handler for file in self.files for handler in file.handler]
        self.records = [record for file in self.files for record in file.record]
        self.contexts = [entry for file in self.files for entry in file.sanitiser if entry.after]
        self.marks = sorted({f"#{mark.name}" for file in self.files for mark in file.mark})
        self._transformers = _any_of(file.transformers for file in self.files)
        self.programs = _any_of(file.programs for file in self.files)
        self._symbols: dict[tuple[object, ...], Symbol] = {}
        self._named_entries: dict[str, list[formats.Source | formats.Sink]] = {}
        self.unknown = self.named(HINT_MARK)
        self.text = self.named({"java": "String", "python": "str"}.get(language, "string"))
        self.number = self.named("number" if language == "javascript" else "int")
        self.character_code = self.named("<character code>")
        """A number that stands for a character of some text, and so carries its taint."""
        self.collection = self.named("[]")

    def named(
        self, *names: str, declared: DeclaredType | None = None, arguments: tuple[Symbol, ...] = ()
    ) -> Symbol:
        key = (names, declared, arguments)
        if key not in self._symbols:
            self._symbols[key] = Symbol(self, names, declared, arguments)
        return self._symbols[key]

    def aliases_of(self, names: Sequence[str]) -> list[str]:
        aliases = self.aliases.find(names)[:1]
        while aliases and (further := self.aliases.find(aliases[-1:])) and further[0] not in aliases:
            aliases.append(further[0])
        return aliases

    def transforms(self, method: str) -> bool:
        """Whether a method of this name makes its result out of its arguments."""
        return any(expression.search(method) for expression in self._transformers)

    def entries_named(self, variable: str) -> list[formats.Source | formats.Sink]:
        """The sources and sinks that a variable is by its name alone."""
        if variable not in self._named_entries:
            self._named_entries[variable] = [
                entry for entry in self._by_name if re.search(entry.named or "", variable[-80:])
            ]
        return self._named_entries[variable]

    @cached_property
    def parameters(self) -> formats.Parameters:
        keys = formats.Parameters.__struct_fields__
        return formats.Parameters(
            *(tuple(name for file in self.files for name in getattr(file.parameters, key)) for key in keys)
        )

    @cached_property
    def request_types(self) -> set[str]:
        sources = (source for file in self.files for source in file.source if source.origin == "request")
        names = (name for source in sources for pattern in source.calls for name in expand(pattern))
        return {name.rpartition(".")[0] for name in names}

    @cached_property
    def marking_calls(self) -> set[str]:
        marks = (mark for file in self.files for mark in file.mark if mark.on == "this")
        return {name for mark in marks for name in _called_names(mark)}

    @cached_property
    def source_words(self) -> set[str]:
        """A file without any of these words calls no source and misuses nothing."""
        return {word for entry in self._origins for word in entry.mentions or _called_names(entry)}

    @cached_property
    def starting_words(self) -> set[str] | None:
        """No flow starts in a file without any of these words. None if one may start anywhere."""
        by_name = [entry for entry in self._by_name if isinstance(entry, formats.Source)]
        if not all(source.mentions for source in by_name):
            return None
        return self.entry_words | {word for source in by_name for word in source.mentions}

    @cached_property
    def called_if_mentioned(self) -> dict[tuple[str, ...], set[str]]:
        """The called names of sources and misuses, by the words of which a file must have one."""
        called: dict[tuple[str, ...], set[str]] = {}
        for entry in self._origins:
            called.setdefault(tuple(entry.mentions), set()).update(_called_names(entry))
        return called

    @cached_property
    def entry_words(self) -> set[str]:
        """The words of sources, misuses, handlers and callbacks."""
        words = set(self.source_words)
        callbacks = (each for file in self.files for each in file.callback if each.origin)
        words.update(name for callback in callbacks for name in _called_names(callback))
        for handler in self.handlers:
            words.update(handler.annotations or handler.imports or handler.supertypes or handler.methods)
            words.update(filter(None, [handler.first_parameter, *handler.parameter_annotations]))
        return words

    @cached_property
    def _origins(self) -> list[formats.Source | formats.Misuse]:
        """The calls at which a finding can start."""
        entries = (entry for file in self.files for entry in file.entries if entry.calls)
        return [entry for entry in entries if isinstance(entry, formats.Source | formats.Misuse)]

    @cached_property
    def _by_name(self) -> list[formats.Source | formats.Sink]:
        entries = (entry for file in self.files for entry in file.entries)
        return [
            entry for entry in entries if isinstance(entry, formats.Source | formats.Sink) and entry.named
        ]

    def _add(self, file: formats.LibraryFile, is_team: bool) -> None:
        for entry in file.entries:
            self.entries.add(entry.calls, entry, is_team)
        for sink in file.sink:
            self.assignments.add(sink.assigns, sink, is_team)
        for operation, patterns in file.operations.items():
            self.operations.add(patterns, operation, is_team)
        for pattern, alias in file.types.items():
            self.aliases.add([pattern], alias, is_team)
        self.safe_types.add(file.safe_types, True, is_team)
        self.mappings.add(file.mappings, True, is_team)
        self.trusted_types.add(file.parameters.trusted_types, True, is_team)


def _any_of(expressions: Iterable[str | None]) -> list[re.Pattern[str]]:
    return [re.compile(expression) for expression in expressions if expression]


def _called_names(entry: formats.Entry) -> list[str]:
    return [name.removesuffix(".*").rpartition(".")[2] for pattern in entry.calls for name in expand(pattern)]

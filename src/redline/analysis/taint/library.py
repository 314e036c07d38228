"""What is known about one language's libraries, looked up by name."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TypeVar

from msgspec.structs import replace

from redline.analysis.taint import formats
from redline.analysis.taint.loading import built_in_files
from redline.analysis.taint.patterns import PROJECT_MARK, PatternTable, expand
from redline.analysis.taint.values import Type

EntryType = TypeVar("EntryType", bound=formats.Entry)

HINT_MARK = "?"
"""Starts a name that is only a variable's: all there is to go on when its type is unknown."""
UNVALIDATED = "unvalidated"
"""The kind that request data loses once a framework has checked the constraints on its fields."""
LEADING = "leading"
"""The kind that data loses once other text is put before it."""
_MAX_LINKS = 6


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
        self.grading = self.mask(
            filter(None, [LEADING, *(kind.doubtful_if_free_of for kind in self.by_name.values())])
        )
        """The kinds that only tell how grave a flow is."""

        halves: list[tuple[tuple[str, ...], str | None]] = []
        halves += [((name,), kind.confined_if_free_of) for name, kind in self.by_name.items()]
        halves += [(each.kinds, each.if_free_of) for file in files for each in file.sanitiser]
        self._halves = [(self.mask(whole), self.bits[half]) for whole, half in halves if half]
        self.restorable = 0
        """The kinds whose escaping a library call undoes. Each Library adds its own."""
        self._general: dict[int, int] = {}

    def mask(self, names: Iterable[str]) -> int:
        return sum(self.bits[name] for name in set(names))

    def general(self, kinds: int) -> int:
        """The kinds to make a summary for, so that it serves for most data like this.

        They lack only what later steps rely on: half of a defence, or escaping that may be undone.
        """
        if (found := self._general.get(kinds)) is None:
            found = sum(group for group in (self.injections, self.verbatim, self.any_type) if kinds & group)
            for whole, half in self._halves:
                found &= ~half if kinds & whole and not kinds & half else -1
            found &= ~(self.restorable & ~kinds) if self.is_encoded(kinds) else -1
            self._general[kinds] = found
        return found

    def is_encoded(self, kinds: int) -> bool:
        """Whether this is outside data that has at most been escaped, as opposed to checked."""
        return bool(kinds & self.bits["command"] and kinds & self.bits["nosql"])

    def of_source(self, source: formats.Source) -> int:
        kinds = self.of_origin[source.origin]
        kinds = self.mask(source.kinds) | (kinds & self.grading) if source.kinds else kinds
        return kinds & ~self.mask(source.except_kinds)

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


class Library:
    def __init__(self, language: str, kinds: Kinds, team: Sequence[formats.LibraryFile]) -> None:
        self.kinds = kinds
        built_in = built_in_files(language)
        self.conventions = next(filter(None, (file.conventions for file in built_in)), formats.Conventions())
        own = [file for file in team if file.language in (None, language, *self.conventions.also_called)]
        self.team_files = team
        self.has_team_files = bool(own)
        self.files = [*own, *built_in_files("kinds"), *built_in]
        simple_names = self.conventions.simple_names
        self._entries: PatternTable[formats.Entry] = PatternTable(simple_names)
        self._operations: PatternTable[str] = PatternTable(simple_names)
        self._aliases: PatternTable[str] = PatternTable(simple_names)
        self._safe_types: PatternTable[bool] = PatternTable(simple_names)
        self.assignments: PatternTable[formats.Sink] = PatternTable(simple_names)
        self.mappings: PatternTable[bool] = PatternTable(simple_names)
        self.trusted_types: PatternTable[bool] = PatternTable(simple_names)
        for position, file in enumerate(self.files):
            self._add(file, is_team=position < len(own))
        self.entries = [entry for file in self.files for entry in file.entries]
        kinds.restorable |= kinds.mask(
            name for file in self.files for each in file.propagator for name in each.restores
        )
        self.handlers = [handler for file in self.files for handler in file.handler]
        self.records = [record for file in self.files for record in file.record]
        self.contexts = [entry for file in self.files for entry in file.sanitiser if entry.after]
        self.marks = sorted({mark.name for file in self.files for mark in file.mark})
        self.programs = _any_of(file.programs for file in self.files)
        self._transformers = _any_of(file.transformers for file in self.files)
        self._types: dict[tuple[object, ...], Type] = {}
        self._members: dict[tuple[Type, str], Type] = {}
        self._behaviours: dict[Type, Behaviour] = {}
        self._named_entries: dict[str, list[formats.Source | formats.Sink]] = {}
        self.unknown = self.named(HINT_MARK)
        self.text = self.named(self.conventions.text_types[0])
        self.number = self.named(self.conventions.number_type)
        self.character_code = self.named("<character code>")
        """A number that stands for a character of some text, and so carries its taint."""
        self.collection = self.named("[]")
        self.record = self.named("{}")

    def named(
        self, *names: str, declared: str = "", arguments: tuple[Type, ...] = (), is_enum: bool = False
    ) -> Type:
        key = (names, declared, arguments, is_enum)
        if key not in self._types:
            aliases = self._aliases.find(names)[:1]
            while aliases and (further := self._aliases.find(aliases[-1:])) and further[0] not in aliases:
                aliases.append(further[0])
            known = (names[0], *aliases) if aliases else names
            simple_name = (known[0] if declared and not aliases else known[-1]).rpartition(".")[2]
            is_safe = is_enum or bool(self._safe_types.find(known))
            is_text = not declared and simple_name in self.conventions.text_types
            simple_name = simple_name.removeprefix(PROJECT_MARK)
            self._types[key] = Type(
                names, known, simple_name, bool(aliases), is_safe, is_text, declared, arguments
            )
        return self._types[key]

    def dotted(self, name: str) -> Type:
        first, *rest = name.split(".")
        found = self.named(first)
        for member in rest:
            found = self.member(found, member)
        return found

    def member(self, owner: Type | None, name: str) -> Type:
        key = (owner or self.unknown, name)
        if key not in self._members:
            # Patterns match from the end, and a name that grew without end would keep a loop from ending.
            owners = [each.split(".", max(0, each.count(".") - _MAX_LINKS))[-1] for each in key[0].names]
            self._members[key] = self.named(*dict.fromkeys([f"{each}.{name}" for each in owners]))
        return self._members[key]

    def hinted(self, found: Type | None, variable: str) -> Type:
        """`found`, for a value that is held in `variable`."""
        key = (found or self.unknown, HINT_MARK + variable)
        if key not in self._members:
            hint = self.named(key[1])
            self._members[key] = replace(found, names=(*found.names, key[1])) if found else hint
        return self._members[key]

    def behaviour(self, called: Type) -> Behaviour:
        if (found := self._behaviours.get(called)) is None:
            entries, operations = self._entries.find(called.written), self._operations.find(called.written)
            found = (
                Behaviour(entries, next(iter(operations), None)) if entries or operations else _NO_BEHAVIOUR
            )
            self._behaviours[called] = found
        return found

    def team_behaviour(self, called: Type) -> Behaviour | None:
        """What the team says of it. That overrides the body of a function in the project."""
        entries = self._entries.find(PROJECT_MARK + name.lstrip(PROJECT_MARK) for name in called.written)
        return Behaviour(entries, None) if entries else None

    def is_request(self, found: Type | None) -> bool:
        """Whether request data can be read from it."""
        return found is not None and found.simple_name in self._request_types

    def transforms(self, method: str) -> bool:
        """Whether a method of this name makes its result out of its arguments."""
        return any(expression.search(method) for expression in self._transformers)

    def entries_named(self, variable: str) -> list[formats.Source | formats.Sink]:
        """The sources and sinks that a variable is by its name alone."""
        if (found := self._named_entries.get(variable)) is None:
            found = [entry for expression, entry in self._by_name if expression.search(variable[-80:])]
            self._named_entries[variable] = found
        return found

    def may_be_misused(self, text: str) -> bool:
        """Whether a constant, such as `MD5`, can make a call a fault."""
        return len(text) < 60 and any(expression.search(text) for expression in self._misused)

    @cached_property
    def parameters(self) -> formats.Parameters:
        keys = formats.Parameters.__struct_fields__
        return formats.Parameters(
            *(tuple(name for file in self.files for name in getattr(file.parameters, key)) for key in keys)
        )

    @cached_property
    def beginnings(self) -> list[formats.Source | formats.Misuse]:
        """The entries at which a finding can start."""
        return [each for each in self.entries if isinstance(each, formats.Source | formats.Misuse)]

    @cached_property
    def source_names(self) -> set[str]:
        return {name for entry in self.beginnings for name in called_names(entry)}

    @cached_property
    def callback_names(self) -> set[str]:
        return {name for file in self.files for each in file.callback for name in called_names(each)}

    @cached_property
    def handler_words(self) -> set[str]:
        """Each function that a framework gives data from outside has one of these."""
        callbacks = (each for file in self.files for each in file.callback if each.origin)
        words = {name for callback in callbacks for name in called_names(callback)}
        for handler in self.handlers:
            words.update(
                handler.annotations or handler.methods, handler.parameter_annotations, handler.also_annotated
            )
            words.update(filter(None, [handler.first_parameter]))
        return words

    @cached_property
    def verbatim_sinks(self) -> set[str]:
        sinks = (each for file in self.files for each in file.sink)
        return {
            name
            for each in sinks
            if self.kinds.mask(each.kinds) & self.kinds.verbatim
            for name in called_names(each)
        }

    @cached_property
    def marking_calls(self) -> set[str]:
        marks = (mark for file in self.files for mark in file.mark if mark.on == "this")
        return {name for mark in marks for name in called_names(mark)}

    @cached_property
    def _request_types(self) -> set[str]:
        sources = (source for file in self.files for source in file.source if source.origin == "request")
        names = (name for source in sources for pattern in source.calls for name in expand(pattern))
        return {name.rpartition(".")[0] for name in names}

    @cached_property
    def _misused(self) -> list[re.Pattern[str]]:
        misuses = (each for file in self.files for each in file.misuse)
        return _any_of(
            {each for misuse in misuses for each in misuse.when.values() if not re.search(each, "false")}
        )

    @cached_property
    def _by_name(self) -> list[tuple[re.Pattern[str], formats.Source | formats.Sink]]:
        entries = (each for each in self.entries if isinstance(each, formats.Source | formats.Sink))
        return [(re.compile(entry.named), entry) for entry in entries if entry.named]

    def _add(self, file: formats.LibraryFile, is_team: bool) -> None:
        for entry in file.entries:
            self._entries.add(entry.calls, entry, is_team)
        for sink in file.sink:
            self.assignments.add(sink.assigns, sink, is_team)
        for operation, patterns in file.operations.items():
            self._operations.add(patterns, operation, is_team)
        for pattern, alias in file.types.items():
            self._aliases.add([pattern], alias, is_team)
        self._safe_types.add(file.safe_types, True, is_team)
        self.mappings.add(file.mappings, True, is_team)
        self.trusted_types.add(file.parameters.trusted_types, True, is_team)


def _any_of(expressions: Iterable[str | None]) -> list[re.Pattern[str]]:
    return [re.compile(expression) for expression in expressions if expression]


def called_names(entry: formats.Entry) -> list[str]:
    return [name.removesuffix(".*").rpartition(".")[2] for pattern in entry.calls for name in expand(pattern)]

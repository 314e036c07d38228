"""Reading the built-in library files and a team's own, and saying what is wrong with the latter."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from pathlib import Path

from msgspec import Struct

from redline.analysis.taint.formats import (
    Callback,
    Entry,
    LibraryFile,
    Propagator,
    Sanitiser,
    Selector,
    Sink,
    Source,
    Validator,
)
from redline.analysis.taint.patterns import expand
from redline.config.parsing import parse_settings
from redline.data_files import read_beside
from redline.errors import AnalysisError, RedlineError, did_you_mean
from redline.git.snapshot import Snapshot
from redline.regexes import lazy_regex
from redline.text import line_at

TEAM_DIRECTORY = ".redline/flow/"

_BUILT_IN = Path(__file__).parent / "libraries"
_SELECTOR = lazy_regex(r"\*|\d+\.\.|[\w$-]+(?:\.[\w$-]+)*")
_NAME = lazy_regex(r"[^\s().]+(?:\.[^\s().]+)*")


class TeamFile(Struct, frozen=True):
    path: str
    text: str
    content: LibraryFile

    def refuse(self, message: str, *mentions: str) -> RedlineError:
        """An error at the first line, comments aside, that holds the first of `mentions` to occur."""
        places = (re.search(rf"(?m)^[^#\n]*?{re.escape(mention)}", self.text) for mention in mentions)
        place = next(filter(None, places), None)
        return RedlineError(message, self.path, line_at(self.text, place.start()) if place else None)


@cache
def built_in_files(stem: str) -> tuple[LibraryFile, ...]:
    """The files named `stem` or `stem-something`."""
    files = sorted([*_BUILT_IN.glob(f"{stem}.toml"), *_BUILT_IN.glob(f"{stem}-*.toml")])
    return tuple(read_beside(str(file), LibraryFile, file.name) for file in files)


def has_library(language: str) -> bool:
    return (_BUILT_IN / f"{language}.toml").exists()


def team_files(policy: Snapshot, operations: Collection[str]) -> list[LibraryFile]:
    candidates = [path for path in policy.entries if path.startswith(TEAM_DIRECTORY)]
    files = [_read(policy, path) for path in sorted(filter(_is_team_file, candidates))]
    contents = [*built_in_files("kinds"), *(file.content for file in files)]
    known = _Known(
        kinds={name for content in contents for name in content.kinds},
        origins={name for content in contents for name in content.origins},
        operations=operations,
    )
    for file in files:
        _validate(file, known)
    return [file.content for file in files]


class _Known(Struct):
    kinds: Collection[str]
    origins: Collection[str]
    operations: Collection[str]


def _is_team_file(path: str) -> bool:
    return path.lower().endswith((".toml", ".yml", ".yaml", ".json"))


def _read(policy: Snapshot, path: str) -> TeamFile:
    if not path.lower().endswith(".toml"):
        raise RedlineError("data-flow files are written in TOML and end in .toml", path)
    try:
        text = policy.text(policy.resolve(path) or path)
    except AnalysisError as error:
        raise RedlineError(error.message, path) from error
    if text is None:
        raise RedlineError("is not a text file in the repository; save it as UTF-8", path)
    return TeamFile(path, text, parse_settings(text, path, LibraryFile))


def _validate(file: TeamFile, known: _Known) -> None:
    content = file.content
    _require_known(file, "kind", _kinds_named(content), known.kinds)
    _require_known(file, "origin", _origins_named(content), known.origins)
    _require_known(file, "operation", content.operations, known.operations)
    for pattern in _patterns(content):
        try:
            names = expand(pattern)
        except ValueError as error:
            raise file.refuse(f"`{pattern}` is not a pattern: {error}", pattern) from error
        if not all(map(_NAME.fullmatch, names)):
            advice = "write a dotted name without parentheses, such as `Dao.run`"
            raise file.refuse(f"`{pattern}` is not a pattern: {advice}", f'"{pattern}"', pattern)
    for expression in _expressions(content):
        try:
            re.compile(expression)
        except (re.error, OverflowError, RecursionError) as error:
            raise file.refuse(f"`{expression}` is not a regular expression: {error}", expression) from error
    for expression in (output.pattern for output in content.output):
        if not re.compile(expression).groups:
            raise file.refuse(f"`{expression}` needs a group around the variable's name", expression)
    for expression in content.page_loops:
        if not {"item", "list"} <= re.compile(expression).groupindex.keys():
            raise file.refuse(f"`{expression}` needs groups named `item` and `list`", expression)
    for entry in content.entries:
        _validate_entry(file, entry)
    for handler in content.handler:
        if not (
            handler.annotations or handler.parameter_annotations or handler.first_parameter or handler.methods
        ):
            raise file.refuse("a handler needs `annotations`, `methods` or `first_parameter`", "[[handler]]")


def _validate_entry(file: TeamFile, entry: Entry) -> None:
    table = type(entry).__name__.lower()
    if not any(getattr(entry, key, None) for key in ("calls", "assigns", "named", "after")):
        raise file.refuse(f"a {table} needs `calls`, or it matches nothing", f"[[{table}]]")
    selectors: tuple[Selector, ...] = ()
    if isinstance(entry, Sink | Sanitiser | Validator | Callback):
        selectors = entry.arguments
    elif isinstance(entry, Propagator):
        selectors = (*entry.inputs, entry.to)
    for selector in map(str, selectors):
        if selector.startswith("-") or not _SELECTOR.fullmatch(selector):
            advice = "use a position from 0, a keyword, `this` or `*`"
            raise file.refuse(f"`{selector}` does not name an argument: {advice}", selector)


def _require_known(file: TeamFile, noun: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            hint = did_you_mean(name.lower(), known) or f" Known: {', '.join(sorted(known))}."
            raise file.refuse(f"unknown {noun} `{name}`.{hint}", f'"{name}"', name)


def _kinds_named(content: LibraryFile) -> Iterator[str]:
    for entry in content.entries:
        for key in ("kinds", "except_kinds", "restores"):
            yield from getattr(entry, key, ())
    yield from (misuse.kind for misuse in content.misuse)
    yield from (record.kind for record in content.record)
    yield from filter(None, (sanitiser.if_free_of for sanitiser in content.sanitiser))
    yield from filter(None, (kind.reported_as for kind in content.kinds.values()))
    yield from filter(None, (kind.confined_if_free_of for kind in content.kinds.values()))


def _origins_named(content: LibraryFile) -> Iterator[str]:
    yield from (source.origin for source in content.source)
    yield from filter(None, (callback.origin for callback in content.callback))
    yield from (handler.origin for handler in content.handler)
    yield from (origin for sink in content.sink for origin in sink.origins)
    yield from (origin for kind in content.kinds.values() for origin in kind.origins)


def _patterns(content: LibraryFile) -> Iterator[str]:
    yield from (*content.types, *content.safe_types, *content.mappings, *content.parameters.trusted_types)
    yield from (pattern for entry in content.entries for pattern in entry.calls)
    yield from (pattern for sink in content.sink for pattern in sink.assigns)
    yield from (pattern for patterns in content.operations.values() for pattern in patterns)


def _expressions(content: LibraryFile) -> Iterator[str]:
    yield from filter(None, (content.transformers, content.programs, *content.page_loops))
    yield from filter(None, (each for output in content.output for each in (output.pattern, output.inside)))
    for kind in content.kinds.values():
        yield from filter(None, (kind.harmless_inside, kind.harmful_beside, kind.harmful_for))
        yield from filter(None, (kind.checked_by, kind.doubtful_from, kind.doubtful_in))
        yield from filter(None, (kind.doubtful_with_own, kind.segment_harms_with))
        yield from filter(None, (kind.harmless_from, kind.minor_from, kind.asked_for_as, kind.purpose_of))
        yield from kind.tool_operations
    yield from filter(None, (origin.doubtful_without for origin in content.origins.values()))
    yield from filter(None, (sanitiser.after for sanitiser in content.sanitiser))
    yield from (expression for record in content.record for expression in record.when.values())
    for entry in content.entries:
        yield from (*entry.when.values(), *entry.unless.values(), *filter(None, [entry.unless_function_has]))
        if isinstance(entry, Source | Sink) and entry.named:
            yield entry.named

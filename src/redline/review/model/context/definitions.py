"""The functions, types, constants and fields that changed lines use."""

import re
from collections.abc import Iterator

from redline.program import ir
from redline.program.symbols import DeclaredFunction, Location, ResolvedType
from redline.program.walking import called_name, receiver_of
from redline.review.model.excerpts import (
    FUNCTION_KINDS,
    Excerpt,
    declaration_rows,
    excerpt,
    outcome_rows,
    signature_rows,
)
from redline.review.model.listing import Row
from redline.review.model.names import Names
from redline.review.model.passages import Passage
from redline.review.model.sources import Sources
from redline.review.model.words import is_import, references_in

_MAX_MEANINGS = 2
_COMMON_FILES = 60
_MAY_FAIL = re.compile(r"\b(?:return (?:null|None|nil|undefined)|throw|raise|panic)\b")


def definitions(
    passage: Passage, function: DeclaredFunction | None, sources: Sources, names: Names, most: int
) -> Iterator[Excerpt]:
    """Of at most `most` names. One that the edit brings in or drops matters more than one that it keeps."""
    added, removed = (_references(passage, marks) for marks in ("+ ", "-"))
    resolved = _resolved_calls(passage, function, sources) if function else {}
    local = {each.name for each in function.function.parameters} if function else set()
    weights = dict.fromkeys(removed, 0.8) | {each: 0.6 if each in removed else 1 for each in added}
    for (qualifier, name), weight in sorted(weights.items(), key=lambda item: -item[1]):
        if most <= 0:
            return
        if qualifier is None and name in local:
            continue
        is_resolved = name in resolved and (qualifier, name) in added
        found = resolved[name] if is_resolved else names.declarations(name, qualifier, passage.listing)
        most -= bool(found)
        for location in found[:_MAX_MEANINGS]:
            # What half the project uses has few surprises left, and its name tells what it does.
            is_common = location.path != passage.path and sources.count_containing(name) > _COMMON_FILES
            yield from _excerpts(location, sources, weight * (0.4 if is_common else 1))


def _references(passage: Passage, marks: str) -> dict[tuple[str | None, str], None]:
    texts = (row.text for row in passage.focus if row.mark in marks and not is_import(row.text))
    return dict.fromkeys(reference for text in texts for reference in references_in(text))


def _resolved_calls(
    passage: Passage, function: DeclaredFunction, sources: Sources
) -> dict[str, list[Location]]:
    """By the called name. An empty list says that it is a library's."""
    scope = sources.index.resolver.scope(function)
    lines = {row.line for row in passage.focus if row.mark != "-"}
    found: dict[str, list[Location]] = {}
    for call in (site.call for site in sources.index.calls.sites_in(function) if site.call.line in lines):
        name = called_name(call) if isinstance(call, ir.Call) else ""
        if isinstance(call, ir.Call) and (held := scope.accessed_property(call)) and not held.getter:
            found[name] = [Location(held.path, held.line, held.line, held.name, "property")]
        elif targets := scope.targets(call):
            found.setdefault(name or targets[0].called_as, []).extend(_locations(targets, sources))
        elif isinstance(call, ir.Call) and _is_a_library_s(scope.type_of(receiver_of(call)), sources):
            found.setdefault(name, [])
    return {name: list(dict.fromkeys(locations)) for name, locations in found.items()}


def _is_a_library_s(owner: ResolvedType | None, sources: Sources) -> bool:
    return owner is not None and not owner.declared and not sources.index.declaring(owner.simple_name)


def _locations(targets: list[DeclaredFunction], sources: Sources) -> Iterator[Location]:
    for target in targets:
        function = target.function
        yield Location(target.path, function.start_line, function.end_line, target.called_as, "function")
        for each in sources.index.resolver.statements_of(target) if function.body is None else ():
            yield Location(each.path, each.statement.line, each.statement.end_line, target.name, "function")


def _has_a_value(rows: list[Row], location: Location) -> bool:
    return any(row.line == location.line and ("=" in row.text or "(" in row.text) for row in rows)


def _excerpts(location: Location, sources: Sources, weight: float) -> Iterator[Excerpt]:
    """Ever larger views of it, so that a long one is still shown in part."""
    listing = sources.listing(location.path)
    if listing is None:
        return
    if location.kind == "property":
        row = listing.row_at(location.line)
        yield excerpt(listing, [row], 1.8 * weight)
        return
    rows = declaration_rows(listing, location)
    if location.kind in FUNCTION_KINDS:
        yield excerpt(listing, rows, (14 if any(_MAY_FAIL.search(row.text) for row in rows) else 11) * weight)
        yield excerpt(listing, outcome_rows(listing, location), 6 * weight)
        yield excerpt(listing, signature_rows(listing, location), 3 * weight)
    elif location.kind in ("variable", "field"):
        yield excerpt(listing, rows, (3.5 if _has_a_value(rows, location) else 2) * weight)
    else:
        yield excerpt(listing, rows, (8 if location.kind in ("enum", "alias") else 4) * weight)

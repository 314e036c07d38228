"""Serving what a model asks to see."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, islice

from msgspec import Struct
from msgspec.structs import replace

from redline.llm.tokens import estimate_tokens
from redline.program.symbols import DeclaredFunction, Location
from redline.review.model.answers import LookUp
from redline.review.model.excerpts import (
    FUNCTION_KINDS,
    Excerpt,
    call_rows,
    declaration_rows,
    excerpt,
    mention_rows,
)
from redline.review.model.listing import Listing, Place, Row
from redline.review.model.names import Names
from redline.review.model.passages import in_order
from redline.review.model.rendering import (
    clipped,
    escape_control_tokens,
    file_heading,
    heading_tokens,
    paragraphs,
    reference,
    render_rows,
    tokens_of,
)
from redline.review.model.schemas import LOOK_UP_KINDS
from redline.review.model.sources import Sources, lines_matching
from redline.review.model.view import Shown
from redline.store.records import Outcome

_MAX_PLACES = 20
_MAX_DEFINITIONS = 4
_MAX_FILES_SEARCHED = 20_000
_LINES_AROUND_ONE = 15
_TITLE_TOKENS = 40
_NOTE_TOKENS = 20
_RANGE = re.compile(r"(.+?)(?:[:#, ]\s*L?(\d{1,9})(?:\s*(?:-|–|\.\.|:|,)\s*L?(\d{1,9}))?)?")
_QUALIFIED_NAME = re.compile(r"[\w$]+(?:(?:\.|#|::)[\w$]+)*")
_NOT_READABLE = "No such file can be read."


class Served(Struct, frozen=True):
    look_up: LookUp
    outcome: Outcome
    text: str
    has_code: bool
    """It shows lines that the model had not seen."""


class _Found(Struct, frozen=True):
    excerpts: Sequence[Excerpt] = ()
    note: str = ""
    outcome: Outcome = "ok"
    is_before: bool = False
    places: Sequence[Place] = ()
    """The lines that answer it, of which the excerpts are the surroundings."""


class LookUps:
    def __init__(self, sources: Sources, names: Names) -> None:
        self._sources = sources
        self._names = names

    def serve(self, wanted: Sequence[LookUp], near: str, shown: Shown, room: int) -> list[Served]:
        """In about `room` tokens, of which each gets an equal share and what the shorter ones leave."""
        found = {look_up: self._find(look_up, near) for look_up in wanted}
        served = {}
        by_size = sorted(wanted, key=lambda each: sum(tokens_of(one.rows) for one in found[each].excerpts))
        for done, look_up in enumerate(by_size):
            title = clipped(
                escape_control_tokens(f"# {look_up.kind} {' '.join(look_up.target.split())}"), _TITLE_TOKENS
            )
            share = room // (len(wanted) - done) - estimate_tokens(title) - _NOTE_TOKENS
            code, notes = self._render(found[look_up], shown, share)
            text = "\n".join(filter(None, [title, code, notes]))
            served[look_up] = Served(look_up, found[look_up].outcome, text, bool(code))
            room -= estimate_tokens(text) + 2
        return [served[look_up] for look_up in wanted]

    def _find(self, look_up: LookUp, near: str) -> _Found:
        target = look_up.target.strip("`")
        match look_up.kind:
            case "lines" | "before":
                return self._lines(target, is_before=look_up.kind == "before")
            case "search":
                return self._search(target, near)
            case "definition" | "callers" | "implementations":
                return self._about_name(look_up.kind, target, near)
        return _Found(note=f"The kinds are {', '.join(LOOK_UP_KINDS)}.", outcome="failed")

    def _lines(self, target: str, is_before: bool) -> _Found:
        parts = _RANGE.fullmatch(target)
        paths = self._sources.paths_named(parts[1]) if parts else []
        read = self._sources.listing_before if is_before else self._sources.listing
        listing = read(paths[0]) if paths else None
        if parts is None or listing is None:
            return _Found(note=_NOT_READABLE, outcome="refused")
        first, last = int(parts[2] or 1), int(parts[3] or len(listing.lines))
        if parts[2] and not parts[3]:
            first, last = first - _LINES_AROUND_ONE, first + _LINES_AROUND_ONE
        rows = listing.between(min(first, last), max(first, last))
        note = "" if rows else f"The file has {len(listing.lines)} lines."
        return _Found([excerpt(listing, rows)], note, is_before=is_before)

    def _search(self, target: str, near: str) -> _Found:
        """In the masked text, so that a search cannot test a guess at a secret."""
        sources = self._sources
        paths = sources.text_files(near)
        where, _, rest = target.partition(":")
        if rest.strip() and (narrowed := self._files_at(where, paths)):
            paths, target = narrowed, rest.strip()
        texts = [each.strip() for each in re.split(r"(?<![|\s])\\?\|(?![|\s])", target) if each.strip()]
        pattern = re.compile("|".join(map(re.escape, texts or [target])))
        holding = (path for path in paths[:_MAX_FILES_SEARCHED] if sources.may_hold(path, *texts))
        matches = (
            lines_matching(listing, pattern) for listing in filter(None, map(sources.listing, holding))
        )
        places = list(islice(chain.from_iterable(matches), _MAX_PLACES + 1))
        note = f"More than {_MAX_PLACES} lines match." if len(places) > _MAX_PLACES else ""
        if not note and len(paths) > _MAX_FILES_SEARCHED:
            note = f"Only the nearest {_MAX_FILES_SEARCHED:,} files were searched."
        rows = mention_rows if len(places) <= _MAX_PLACES // 4 else lambda place: [place.row]
        places = places[:_MAX_PLACES]
        return _Found([excerpt(place.listing, rows(place)) for place in places], note, places=places)

    def _files_at(self, where: str, paths: list[str]) -> list[str]:
        if "/" not in where and "." not in where:
            return []
        folder = f"/{where.strip('./')}/"
        return self._sources.paths_named(where) or [path for path in paths if folder in f"/{path}"]

    def _about_name(self, kind: str, target: str, near: str) -> _Found:
        where, _, rest = target.rpartition(":")
        if self._sources.paths_named(where if rest[:1].isdigit() else target):
            return self._lines(target, is_before=False)
        if paths := self._sources.paths_named(where) if where else []:
            near, target = paths[0], rest
        names = _QUALIFIED_NAME.findall(target.partition("(")[0] or target) or [target]
        locations = self._names.named(names[-1], near)
        own = [each for each in locations if paths and each.path == near]
        locations = (own or locations)[:_MAX_DEFINITIONS]
        if kind == "callers":
            places = [place for location in locations for place in self._users(location)]
            note = f"There are {len(places)} or more." if len(places) > _MAX_PLACES else ""
            places = places[:_MAX_PLACES]
            excerpts = [excerpt(place.listing, call_rows(place)) for place in places]
        else:
            wanted = locations if kind == "definition" else self._implementations(locations, near)
            excerpts, note = list(self._declarations(wanted)), ""
            places = list(filter(None, (self._sources.place(each.path, each.line) for each in wanted)))
        if excerpts:
            return _Found(excerpts, note, places=places)
        searched = self._search(re.split(r"[.#:]", names[-1])[-1], near)
        return replace(searched, note=f"The index knows none, so this is a search. {searched.note}".strip())

    def _users(self, location: Location) -> list[Place]:
        if function := self._function(location):
            return self._names.callers(function)
        owner, _, name = location.name.rpartition(".")
        return self._names.uses(name, location.path, owner)

    def _implementations(self, locations: list[Location], near: str) -> list[Location]:
        resolver = self._sources.index.resolver
        found = []
        for location in locations:
            if function := self._function(location):
                roots = (function, *resolver.overridden(function))
                methods = [each for root in roots for each in resolver.implementations(root)]
                found += [
                    each for method in methods for each in self._names.declared_in(method.path, method.name)
                ]
                found += [] if methods else self._names.named(function.name, near)
            elif declared := resolver.file(location.path).types.get(location.name):
                for subtype in resolver.subtypes(declared):
                    found += self._names.declared_in(subtype.path, subtype.name)
        return list(dict.fromkeys(found))[:_MAX_PLACES]

    def _function(self, location: Location) -> DeclaredFunction | None:
        is_function = location.kind in FUNCTION_KINDS
        return self._sources.index.resolver.function_at(location.path, location.line) if is_function else None

    def _declarations(self, locations: list[Location]) -> Iterator[Excerpt]:
        for location in locations:
            if listing := self._sources.listing(location.path):
                rows = declaration_rows(listing, location)
                methods = listing.facts.functions if listing.facts else ()
                lines = [each.line for each in methods if location.line < each.line <= location.end_line]
                yield excerpt(listing, [*rows, *map(listing.row_at, lines)])

    def _render(self, found: _Found, shown: Shown, room: int) -> tuple[str, str]:
        """The rows that are new to the model, as far as they fit, and what else there is to say."""
        files = []
        seen = ", ".join(reference(place) for place in found.places if place in shown)
        notes = [
            found.note,
            clipped(f"Shown before: {self._sources.mask(seen)}", 2 * _NOTE_TOKENS) if seen else "",
        ]
        room -= estimate_tokens(" ".join(notes))
        for listing, excerpts in groupby(found.excerpts, lambda each: each.listing):
            rows = in_order(row for each in excerpts for row in each.rows)
            new = [row for row in rows if row.text.strip() and Place(listing, row) not in shown]
            room -= heading_tokens(listing.path) if new else 0
            kept = _fitting(new, room)
            room -= tokens_of(kept)
            if kept:
                files.append(self._file(listing, kept, found.is_before))
                shown.add([] if found.is_before else [Excerpt(listing, tuple(kept))])
            if len(kept) < len(new):
                notes.append("The rest did not fit.")
                break
        if not found.excerpts and found.outcome == "ok":
            notes.append("Nothing found.")
        elif not files and not any(notes):
            notes.append("Shown before.")
        return paragraphs(*files), escape_control_tokens(" ".join(filter(None, notes)))

    def _file(self, listing: Listing, rows: list[Row], is_before: bool) -> str:
        heading = file_heading(self._sources.mask(listing.path), ["before the change"] if is_before else [])
        return f"{heading}\n{render_rows(listing, (replace(row, mark=' ') for row in rows))}"


def _fitting(rows: list[Row], room: int) -> list[Row]:
    return rows[: bisect_right(range(1, len(rows) + 1), room, key=lambda count: tokens_of(rows[:count]))]

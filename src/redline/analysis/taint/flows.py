"""All flows of a change or of a whole program, in every language that has a library file."""

from collections.abc import Callable, Sequence
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from redline.analysis.taint import pages
from redline.analysis.taint.binding import SPLICE
from redline.analysis.taint.engine import Engine
from redline.analysis.taint.library import Kinds, Library
from redline.analysis.taint.loading import built_in_files, has_library, team_files
from redline.analysis.taint.operations import OPERATIONS
from redline.analysis.taint.project import Project
from redline.analysis.taint.reporting import Found, gathered, worth_reporting
from redline.analysis.taint.review import Review
from redline.analysis.taint.search import Search
from redline.findings import Hit
from redline.git.snapshot import Snapshot
from redline.program.index import Index
from redline.program.reading import LANGUAGES
from redline.program.symbols import DeclaredFunction
from redline.syntax.languages import SCRIPT_LANGUAGES, language_of

_NEARLY_ALL = 0.5
_MANY_EDITS = 200


class Side(Struct):
    index: Index
    paths: Sequence[str]
    """The files under review, as they are named on this side."""
    hits: dict[str, list[Hit]] = {}
    """By kind. On the base side, only as many as show which of the head's are not new."""
    failures: dict[str, str] = {}


def find_flows(
    head: Side, base: Side | None, policy: Snapshot, edited: Callable[[str], list[DeclaredFunction]]
) -> set[str]:
    """Fills in the hits of both sides, and gives the names of all kinds. `edited` gives a file's edits."""
    team = team_files(policy, OPERATIONS)
    kinds = Kinds(team)
    found: tuple[list[Found], list[Found]] = ([], [])
    for name, languages in _families(head).items():
        library = Library(name, Kinds(team), team)
        sides = [side for side in (head, base) if side]
        engine = Engine(Project(head.index, library, languages))
        searches = [Search(engine)]
        searches += [Search(Engine(Project(base.index, library, languages), engine))] if base else []
        _search(head, base, searches, edited)
        # The head's summaries come last, since the next review will want those.
        for side, search, own in reversed(list(zip(sides, searches, found, strict=False))):
            own += search.found
            side.failures |= search.engine.failures
            search.engine.memo.save()
    reviewed = set(head.paths)
    for side, own in zip([head, base] if base else [head], found, strict=False):
        kept = [
            each
            for each in worth_reporting(side.index, own)
            if side is base or each.is_wanted or reviewed & each.paths
        ]
        # In a review each sink must stay apart, since only some may be new.
        for each in kept if base else gathered(kept):
            side.hits.setdefault(each.kind, []).append(each.hit)
    return {*kinds.by_name, SPLICE}


def _families(head: Side) -> dict[str, tuple[str, ...]]:
    """The languages of the change, by the library file that serves them."""
    families: dict[str, tuple[str, ...]] = {}
    for language in LANGUAGES:
        name = "javascript" if language in SCRIPT_LANGUAGES else language
        families[name] = (*families.get(name, ()), language)
    changed = set(map(language_of, head.paths))
    is_shared = "xml" in changed or any(path.endswith(pages.EXTENSIONS) for path in head.paths)
    return {
        name: languages
        for name, languages in families.items()
        if has_library(name)
        and (changed.intersection(languages) or (is_shared and _uses(head, name, languages, changed)))
    }


def _uses(head: Side, name: str, languages: tuple[str, ...], changed: set[str | None]) -> bool:
    has_pages = any(path.endswith(pages.EXTENSIONS) for path in head.paths)
    has_mappers = "xml" in changed and any(
        file.conventions and file.conventions.has_mappers for file in built_in_files(name)
    )
    return has_mappers or (has_pages and bool(head.index.paths_in(*languages)))


def _search(
    head: Side, base: Side | None, searches: list[Search], edited: Callable[[str], list[DeclaredFunction]]
) -> None:
    project, index = searches[0].project, head.index
    paths = [path for path in head.paths if not index.is_test(path)]
    sources = [path for path in paths if language_of(path) in project.languages]
    mappers = _mapper_files(searches[0], paths)
    is_most = _is_nearly_all(index, project.languages, len(sources))
    edits = [each for path in sources for each in edited(path)] if base or not is_most else []
    # A function that is looked at by itself costs as much as two to four files of a scan.
    weight = len(edits) if base else 2 * len(edits)
    is_sweeping = len(edits) >= _MANY_EDITS and _is_nearly_all(index, project.languages, weight)
    if not (is_sweeping or (is_most and not base)):
        others = [path for path in paths if path.endswith(pages.EXTENSIONS)]
        old_paths = (
            [path for path in base.paths if language_of(path) in (*project.languages, "xml")] if base else []
        )
        Review(searches[0], searches[1] if base else None, old_paths).run(edits, sources + others, mappers)
        return
    # Starting from every source is then cheaper than climbing from each edit.
    for search, side in zip(searches, (head, base), strict=False):
        if side and (side is head or searches[0].found):
            search.scan(set(side.paths))
            if base:
                # The base has most of these summaries too.
                search.engine.memo.save()
                # An edit that is not on a flow's way, such as that of a check, may still have opened it.
                search.found = [replace(each, is_wanted=not each.group) for each in search.found]
            search.trace_splices(
                dict.fromkeys(search.mappers_in(_mapper_files(search, side.paths), is_whole=True))
            )


def _mapper_files(search: Search, paths: Sequence[str]) -> list[str]:
    project = search.project
    if not project.library.conventions.has_mappers:
        return []
    annotated = project.index.mentioning("ibatis", languages=project.languages, among=paths)
    return [
        path
        for path in (*(each for each in paths if language_of(each) == "xml"), *annotated)
        if not project.index.is_test(path)
    ]


def _is_nearly_all(index: Index, languages: tuple[str, ...], count: int) -> bool:
    limit = int(count / _NEARLY_ALL)
    sources = (path for path in index.paths_in(*languages) if not index.is_test(path))
    return count > 0 and len(list(islice(sources, limit + 1))) <= limit

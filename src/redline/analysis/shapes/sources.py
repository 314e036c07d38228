"""Which scripts may call a route or read a field, told before any of them is parsed."""

import re
from collections.abc import Iterable, Iterator

from redline.analysis.shapes.client.files import ClientFiles
from redline.analysis.shapes.client.outlines import is_mount_point, segment_hash
from redline.analysis.shapes.matching import is_variable, route_segments
from redline.program.routes import Route
from redline.program.shapes import renamed

_NAMED_URL = re.compile(r"""\b(\w++)\s*+[:=][^'"`\n]{0,80}+['"`]([^'"`?\s]*/[^'"`?\s]*)""")
_OPTIONS = frozenset({"url", "path", "component", "redirect"})


def addressing(files: ClientFiles, routes: Iterable[Route]) -> Iterator[str]:
    """The scripts that spell the end of one of these routes, and those that complete or import such a URL."""
    endings = set(filter(None, map(_ending, routes)))
    words = {word for _, word in endings}
    whole = {segment_hash(before, word) for before, word in endings}
    for path, outline in files.outlines.of(files.mentioning_any(words)).items():
        started = {
            before for before, word in endings if before and segment_hash("", word) in outline.segments
        }
        if not started and whole.isdisjoint(outline.segments):
            continue
        yield path
        if path.endswith(".vue"):
            continue
        constants = _NAMED_URL.findall(files.index.text(path))
        for name in {name for name, url in constants if not words.isdisjoint(url.split("/"))} - _OPTIONS:
            yield from files.index.mentioning(name, among=files.users_of(path))
        if started and any(f"/{word}" in files.index.text(path) for word in words):
            # A base class or a factory has `/page`, and each of its users the resource.
            starts = {segment_hash(None, before) for before in started}
            users = files.outlines.of(files.users_of(path))
            yield from (user for user, each in users.items() if not starts.isdisjoint(each.segments))


def spelling_any_segment(
    files: ClientFiles, routes: Iterable[Route], among: set[str] | None = None
) -> list[str]:
    """As `addressing`, but with the calls that just miss a route."""
    words = {each for route in routes for each in route_segments(route) if not is_variable(each)}
    resources = {each for each in words if not is_mount_point(each)} or words
    hashes = {segment_hash(None, word) for word in resources}
    outlines = files.outlines.of(
        path for path in files.mentioning_any(resources) if among is None or path in among
    )
    return [path for path, outline in outlines.items() if not hashes.isdisjoint(outline.segments)]


def may_read(files: ClientFiles, names: Iterable[str]) -> bool:
    """Whether the front end has one of these names, in any convention."""
    words = {each for name in names for each in (name, renamed(name, "camel"), renamed(name, "snake"))}
    if files.mentioning_any(words):
        return True
    templates = files.index.paths_in("html") if files.mentioning("templateUrl") else ()
    return any(word in text for text in map(files.index.text, templates) for word in words)


def _ending(route: Route) -> tuple[str | None, str] | None:
    """Its last fixed segment, after the one before it if a call must spell that too."""
    segments = list(route_segments(route))
    while segments and is_variable(segments[-1]):
        segments.pop()
    if not segments:
        return None
    before = segments[-2] if len(segments) > 1 else "api"
    return (None if is_variable(before) or is_mount_point(before) or "." in before else before), segments[-1]

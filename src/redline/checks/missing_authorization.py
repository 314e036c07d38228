"""An endpoint without the authorisation that the others of its controller have."""

import re
from collections.abc import Iterator
from itertools import islice

from redline.analysis.access.guards import READING_METHODS, Guard, Guards, controllers, looks_open
from redline.analysis.access.knowledge import KNOWLEDGE
from redline.checks.edits import edited_functions
from redline.checks.program import Program
from redline.findings import Hit, Message, Note, Span
from redline.program.facts import MODULE_CODE
from redline.program.outline import declarations
from redline.program.routes import Route
from redline.program.symbols import shared_directories
from redline.rules.rule import Rule
from redline.syntax.languages import language_of

_LANGUAGES = ("java", "python", "javascript", "typescript")
_MIN_GUARDED_SIBLINGS = 2
_MAX_SIBLINGS_SHOWN = 2
_NEIGHBOURS = 8


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    for language in _LANGUAGES:
        paths = set(program.paths_in(language))
        for path in sorted(paths.intersection(program.index.routes.serving_files(language) if paths else ())):
            for siblings in controllers(program.index, path) if _may_have_opened(program, path) else ():
                yield from _unguarded(program, siblings, _guarded_before(program, path))
                yield from _new_and_open(program, siblings)


def _may_have_opened(program: Program, path: str) -> bool:
    """False when a change leaves the file's routes and guards alone, and edits only guarded handlers."""
    base = program.base
    if base is None or path not in base.paths:
        return True
    edited = set(edited_functions(program, path))
    old, new = (declarations(side.index.resolver.file(path).facts) for side in (base, program))
    if old == new and not edited:
        return False
    # What the top level does may guard a whole router.
    if any(each.name == MODULE_CODE for each in edited) or _outline(base, path) != _outline(program, path):
        return True
    routes = program.index.routes.in_file(path)
    return any(each.function in edited and not program.index.shared(Guards).of(each) for each in routes)


def _outline(program: Program, path: str) -> set[str]:
    """The annotations of a file's classes, and which of its routes are guarded."""
    guards, routes = program.index.shared(Guards), program.index.routes.in_file(path)
    marks = [mark for each in program.index.resolver.types_in(path) for mark in each.declaration.annotations]
    return {mark.name for mark in marks} | {f"{each.label} {guards.of(each) is None}" for each in routes}


def _unguarded(program: Program, siblings: list[Route], formerly_guarded: set[str]) -> Iterator[Hit]:
    guards = program.index.shared(Guards)
    guarded = {each.line: guard for each in siblings if (guard := guards.of(each))}
    candidates = [each for each in siblings if guarded and each.line not in guarded and not looks_open(each)]
    suspects = [each for each in candidates if not guards.is_decided_elsewhere(each)]
    for route in suspects:
        # `removed-authorization` reports the loss of a guard.
        if route.label not in formerly_guarded and _stands_out(route, siblings, guarded, suspects):
            yield _hit(route, [each for each in siblings if each.line in guarded], guarded)


def _new_and_open(program: Program, routes: list[Route]) -> Iterator[Hit]:
    """A new controller with no guard, among neighbours that nearly all have theirs."""
    index, path = program.index, routes[0].path
    if program.base is None or program.path_on_other_side(path) in program.base.index.snapshot:
        return
    guards = index.shared(Guards)
    if any(guards.of(each) or guards.of_class(each) for each in routes):
        return
    exposed = [each for each in routes if not looks_open(each) and not guards.is_decided_elsewhere(each)]
    if not exposed or 2 * len(exposed) < len(routes):
        return
    language = language_of(path) or ""
    others = [each for each in index.routes.serving_files(language) if each in program.base.index.snapshot]
    others.sort(key=lambda each: -shared_directories(each, path))
    served = (own for own in map(index.routes.in_file, others) if not all(map(looks_open, own)))
    # Controllers for an app or for the public lie apart from those for administrators.
    neighbours = list(
        islice((each for each in served if _audience(each[0]) == _audience(routes[0])), _NEIGHBOURS)
    )
    found = [
        next(filter(None, (guards.of(each) or guards.of_class(each) for each in own)), None)
        for own in neighbours
    ]
    guarded = [(own[0], guard) for own, guard in zip(neighbours, found, strict=True) if guard]
    if len(guarded) >= _MIN_GUARDED_SIBLINGS and 3 * len(guarded) >= 2 * len(neighbours):
        first = next((each for each in exposed if each.method not in READING_METHODS), exposed[0])
        yield Hit(
            path=path,
            line=first.line,
            message=Message.of("controller", route=first.label, guard=guarded[0][1].name),
            evidence=tuple(
                Note(guard.path, guard.line, Message.of("neighbour", guard=guard.name))
                for _, guard in guarded[:_MAX_SIBLINGS_SHOWN]
            ),
            subject=first.label,
        )


def _audience(route: Route) -> set[str]:
    return set(re.findall(KNOWLEDGE.authorization.audience_words, route.path))


def _guarded_before(program: Program, path: str) -> set[str]:
    base = program.base
    if base is None or path not in base.paths:
        return set()
    guards, routes = base.index.shared(Guards), base.index.routes.in_file(path)
    return {each.label for each in routes if guards.of(each) or guards.of_class(each)}


def _stands_out(
    route: Route, siblings: list[Route], guarded: dict[int, Guard], suspects: list[Route]
) -> bool:
    """Reading is often open where writing is not, so an endpoint that reads is held to those that read."""
    reads = route.method in READING_METHODS
    # Beside the table that is read by pages, a whole list is what other forms pick from.
    if reads and route.url.endswith("/list") and any(each.url.endswith("/page") for each in siblings):
        return False
    # A count is shown on the pages of other modules.
    if reads and route.url.endswith(("/count", "-count")):
        return False
    peers = [
        each for each in siblings if each.line in guarded and (each.method in READING_METHODS or not reads)
    ]
    alike = [each for each in suspects if (each.method in READING_METHODS) == reads]
    if len(guarded) < _MIN_GUARDED_SIBLINGS or not peers:
        return False
    return len(alike) == 1 or len(peers) >= len(alike) * (3 if reads else 1)


def _hit(route: Route, siblings: list[Route], guarded: dict[int, Guard]) -> Hit:
    shown = [(each, guarded[each.line]) for each in siblings[:_MAX_SIBLINGS_SHOWN]]
    name = "sibling" if len(siblings) == 1 else "siblings"
    function = route.function.function if route.function and route.function.path == route.path else None
    first, last = (function.start_line, function.line) if function else (route.line, route.line)
    return Hit(
        path=route.path,
        line=route.line,
        message=Message.of(name, route=route.label, guard=shown[0][1].name, count=len(siblings)),
        evidence=(
            *[
                Note(guard.path, guard.line, Message.of("guarded", guard=guard.name, route=each.label))
                for each, guard in shown
            ],
            Note(route.path, route.line, Message.of("unguarded")),
        ),
        key=f"{route.method} {route.handler or route.url}",
        causes=(Span(route.path, first, last),),
        subject=route.label,
    )

"""An endpoint that takes an object's id and skips the check that its siblings make on such objects."""

import re
from collections.abc import Iterator

from redline.analysis.access.guards import READING_METHODS, Guards, looks_open
from redline.analysis.access.knowledge import KNOWLEDGE, annotation_like, protection_words
from redline.analysis.access.parts import Part
from redline.analysis.access.protections import Protections
from redline.checks.edits import edited_functions
from redline.checks.ownership.endpoints import controllers_under_review, run_by
from redline.checks.program import Program
from redline.findings import Hit, Message, Note
from redline.program import ir
from redline.program.index import Index
from redline.program.routes import Route
from redline.program.symbols import DeclaredFunction
from redline.program.walking import dotted_name, last_name, receiver_of, without_positions

_WORDS = protection_words()
_MIN_CHECKING_SIBLINGS = 2


def hits(program: Program) -> Iterator[Hit]:
    index = program.index
    for routes in program.shared(controllers_under_review):
        if len(routes) <= _MIN_CHECKING_SIBLINGS:
            continue
        picking = [each for each in routes if _takes_id(each, routes) and not looks_open(each)]
        edited = [each for each in picking if _is_new(program, each)]
        if not edited or not _has_cue(index, routes, edited):
            continue
        # The checks of siblings are looked for only once an endpoint is seen to have none.
        if any(_is_unchecked(index, each) for each in edited):
            found = _compared(index, routes, picking, edited)
            yield from (_hit(route, checks) for route, checks in found if not _had_check(program, route))


def _compared(
    index: Index, routes: list[Route], picking: list[Route], edited: list[Route]
) -> Iterator[tuple[Route, list[Note]]]:
    speaking = [each for each in routes if _speaks_of_check(index, each)]
    if len(speaking) < _MIN_CHECKING_SIBLINGS:
        return
    checks = {each: note for each in speaking if (note := _check_of(index, each))}
    unchecked = [each for each in picking if _is_unchecked(index, each)] if checks else []
    for route in (each for each in unchecked if each in edited):
        stores = _stores(index, route)
        peers = [each for each in checks if stores & _stores(index, each)]
        # Many objects are for all to read and for their owners to change.
        is_held = route.method not in READING_METHODS or any(each.method in READING_METHODS for each in peers)
        is_rare = len(peers) >= _MIN_CHECKING_SIBLINGS * len(unchecked)
        if is_held and is_rare and not _is_exempt(index, route, peers):
            yield route, [checks[each] for each in peers]


def _is_unchecked(index: Index, route: Route) -> bool:
    has_check = _speaks_of_check(index, route) and _check_of(index, route)
    return not has_check and not _knows_caller(index, route)


def _speaks_of_check(index: Index, route: Route) -> bool:
    """Reading words is far cheaper than reading code."""
    assert route.function
    for each in run_by(index, route.function):
        text = " ".join(
            [Part.of(index, each).text, *(mark.name for mark in each.function.annotations)]
        ).lower()
        if any(word in text for word in _WORDS.checking_cues):
            return True
    return False


def _takes_id(route: Route, siblings: list[Route]) -> bool:
    """Of the controller's own kind of object: `id`, one that is named after it, or one that others take."""
    others = {name for each in siblings if each is not route for name in _ids(each)}
    file = route.path.rpartition("/")[2].lower()
    return any(
        name in others or re.sub("_?(ids?|uuid|pk|no|sn)$", "", name.lower()) in file for name in _ids(route)
    )


def _ids(route: Route) -> list[str]:
    names = [each.name for each in route.parameters if each.place in ("path", "query")]
    names += re.findall(r"\{(\w+)\}", route.url)
    return [each for each in names if re.fullmatch(_WORDS.id_name, each)]


def _is_new(program: Program, route: Route) -> bool:
    handler = route.function
    if program.other is None or handler is None or handler.outer or handler.path not in program.paths:
        return True
    if handler not in edited_functions(program, handler.path):
        return False
    # One that took the same ids before had no check either, or has lost it, which another rule reports.
    before = program.other.index.routes.in_file(program.path_on_other_side(route.path))
    return not any(each.label == route.label and _ids(each) == _ids(route) for each in before)


def _had_check(program: Program, route: Route) -> bool:
    """`removed-authorization` reports the loss of one."""
    path, base = program.path_on_other_side(route.path), program.base
    if base is None or path not in base.paths:
        return False
    before = (each for each in base.index.routes.in_file(path) if each.label == route.label and each.function)
    return any(_check_of(base.index, each) for each in before)


def _has_cue(index: Index, routes: list[Route], suspects: list[Route]) -> bool:
    """Following all calls is dear, so first the controller or a suspect's service must speak of a check."""

    def speaks(path: str) -> bool:
        text = index.text(path).lower()
        return any(word in text for word in _WORDS.checking_cues)

    handlers = [each.function for each in suspects if each.function]
    if re.search(_WORDS.checking_words, text := index.text(handlers[0].path)) or re.search(
        _WORDS.caller_words, text
    ):
        return True
    if any(map(index.shared(Guards).of, routes)):
        return False
    return any(map(speaks, {edge.callee.path for each in handlers for edge in index.calls.outgoing(each)}))


def _check_of(index: Index, route: Route) -> Note | None:
    """Where it, or what it calls, decides whether the caller may touch the object."""
    assert route.function
    protections = index.shared(Protections)
    for function in run_by(index, route.function):
        for each in protections.of_function(function):
            is_own_mark = function is route.function and each.form == "annotation"
            if each.kind in ("authorization", "scope") and not is_own_mark and _is_about_object(each.node):
                return Note(
                    function.path, each.line, Message.of("checked", check=each.name, route=route.label)
                )
    return None


def _is_about_object(node: ir.Node | None) -> bool:
    """`checkAdmin()` says who may use an endpoint at all, which `missing-authorization` compares."""
    return not isinstance(node, ir.Call) or not all(isinstance(each, ir.Constant) for each in node.arguments)


def _knows_caller(index: Index, route: Route) -> bool:
    assert route.function
    return any(
        re.search(f"{_WORDS.caller_words}|permission", Part.of(index, each).text)
        for each in run_by(index, route.function)
    )


def _stores(index: Index, route: Route) -> set[str]:
    """The services, mappers and model classes that a handler uses."""
    assert route.function
    scope = index.resolver.scope(route.function)
    found = set()
    for call in scope.nodes(ir.Call):
        receiver = last_name(dotted_name(receiver_of(call)) or "")
        if re.fullmatch(_WORDS.store_name, receiver):
            found.add(receiver)
        elif re.match("(?i)get|find|query|select|first|delete", last_name(dotted_name(call.callee) or "")):
            named = [
                dotted_name(receiver_of(call)) or "",
                *(dotted_name(each) or "" for each in call.arguments[:1]),
            ]
            found |= {each for each in named if re.match(r"[A-Z]|prisma\.", each) and "Util" not in each}
    return found


def _is_exempt(index: Index, route: Route, peers: list[Route]) -> bool:
    """It is open on purpose, or has another guard than its siblings, such as one for administrators."""
    handler: DeclaredFunction | None = route.function
    assert handler
    if annotation_like(KNOWLEDGE.authorization.open_annotation, handler.function.annotations):
        return True
    guards = index.shared(Guards)
    own = guards.of(route)
    if own is None:
        # Where its siblings have guards, the lack of one is the finding of another rule.
        return sum(guards.of(each) is not None for each in peers) >= _MIN_CHECKING_SIBLINGS
    marks = without_positions([each for each in handler.function.annotations if each.line == own.line])
    is_for_admins = re.search("(?i)admin|superuser", f"{own.name} {marks}")
    return bool(is_for_admins) or all(own.name != getattr(guards.of(each), "name", "") for each in peers)


def _hit(route: Route, checks: list[Note]) -> Hit:
    assert route.function
    return Hit(
        path=route.function.path,
        line=route.function.function.line,
        message=Message.of(route=route.label, count=len(checks)),
        evidence=tuple(checks[:_MIN_CHECKING_SIBLINGS]),
        key=route.label,
        subject=route.label,
    )

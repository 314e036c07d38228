"""An endpoint that takes an object's id and skips the check that its siblings make on such objects."""

import re
from collections.abc import Iterator

from redline.analysis.access.guards import READING_METHODS, Guards, looks_open
from redline.analysis.access.knowledge import KNOWLEDGE, annotation_like, protection_words
from redline.analysis.access.parts import Part
from redline.analysis.access.protections import Protections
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
        picking = [each for each in routes if _takes_id(each) and not looks_open(each)]
        if len(routes) <= _MIN_CHECKING_SIBLINGS or not picking or not _has_cue(index, routes):
            continue
        checks = {each: _check_of(index, each) for each in routes}
        unchecked = [each for each in picking if checks[each] is None and not _knows_caller(index, each)]
        for route in unchecked:
            stores = _stores(index, route)
            peers = [each for each in routes if checks[each] and stores & _stores(index, each)]
            reads = route.method in READING_METHODS
            # Many objects are for all to read and for their owners to change.
            is_held = not reads or any(each.method in READING_METHODS for each in peers)
            if (
                is_held
                and len(peers) >= _MIN_CHECKING_SIBLINGS * len(unchecked)
                and not _is_exempt(index, route, peers)
            ):
                yield _hit(route, [note for each in peers if (note := checks[each])])


def _takes_id(route: Route) -> bool:
    names = [each.name for each in route.parameters if each.place in ("path", "query")]
    return any(re.fullmatch(_WORDS.id_name, each) for each in [*names, *re.findall(r"\{(\w+)\}", route.url)])


def _has_cue(index: Index, routes: list[Route]) -> bool:
    """Following calls is dear, so a controller with guards is read only if its text speaks of a check."""
    guards = index.shared(Guards)
    assert routes[0].function
    text = index.text(routes[0].function.path)
    is_named = re.search(_WORDS.caller_words, text) or re.search(_WORDS.checking_words, text)
    return bool(is_named) or not any(map(guards.of, routes))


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

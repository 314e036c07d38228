"""The protections that a change takes away from code that still needs them."""

import re
from collections import defaultdict

from redline.analysis.access.guards import looks_open
from redline.analysis.access.knowledge import KNOWLEDGE, annotation_like
from redline.analysis.access.parts import Part
from redline.analysis.access.protections import Protection, Protections
from redline.checks.program import Program
from redline.checks.removed.moves import Moves
from redline.checks.removed.needs import is_needed
from redline.findings import Hit, Message, Severity, Span
from redline.program import ir
from redline.program.facts import MODULE_CODE
from redline.program.routes import Route
from redline.program.walking import walk


def hits(program: Program) -> dict[str, list[Hit]]:
    """By the option `what` of the rule that reports them."""
    moves = program.shared(Moves)
    found: dict[str, list[Hit]] = defaultdict(list)
    for new, old in moves.comparison.pairs.items():
        if new.index.resolver.file(new.path).facts.damaged_lines:
            continue
        reported = set()
        checks: set[ir.Node | None] = set()
        for lost in moves.lost(old, new):
            what = "authorization" if lost.kind == "scope" else lost.kind
            # The annotations of one field are one fault, and so are the two halves of a lock.
            fault = (lost.kind, lost.target, lost.line if lost.kind != "lock" and new.function else 0)
            if (
                fault in reported
                or not is_needed(lost, old, new, moves.comparison)
                or moves.has_moved(lost, old, new)
            ):
                continue
            if not _tests_result(old, lost, checks):
                found[what].append(_hit(lost, old, new))
            reported.add(fault)
            checks.add(lost.node)
    return found


def _tests_result(part: Part, lost: Protection, checks: set[ir.Node | None]) -> bool:
    """`if (!valid) return` is one fault with the call that gave `valid`."""
    if not isinstance(lost.node, ir.If):
        return False
    values = (part.scope.only_value(each) for each in walk(lost.node.test) if isinstance(each, ir.Name))
    return any(not checks.isdisjoint(walk(each)) for each in values)


def _hit(lost: Protection, old: Part, new: Part) -> Hit:
    routes = _routes(new)
    place = routes[0].label if routes and new.function else new.name
    name: str = lost.form if lost.form in ("clause", "filter") else "scope" if lost.kind == "scope" else ""
    if lost.form == "middleware":
        name, place = ("", lost.target) if lost.target else ("router", "")
    elif lost.asks_for_rights and any(each.asks_only_login for each in new.index.shared(Protections).of(new)):
        name = "weakened"
    elif lost.target:
        name = "parameter"
    elif place == MODULE_CODE:
        place = new.path.rpartition("/")[2]
    return Hit(
        path=new.path,
        line=new.line,
        message=Message.of(name, guard=lost.name, place=place, parameter=lost.target),
        severity=_severity(lost, new, routes),
        key=f"{new.name} {lost.name} {lost.target}",
        subject=f"{place} {lost.name}",
        removed=Span(old.path, lost.line, lost.line),
    )


def _routes(part: Part) -> list[Route]:
    if part.function and part.function.outer is None:
        return part.index.routes.of(part.function)
    served = part.index.routes.in_file(part.path)
    if part.function:
        return [each for each in served if each.function and each.function.function.line == part.line]
    return [each for each in served if each.controller is part.owner] if part.is_type else []


def _severity(lost: Protection, new: Part, routes: list[Route]) -> Severity | None:
    """A guard whose removal is not sure to expose anything, or is said to be meant, is a warning."""
    if lost.kind != "authorization":
        return None
    is_meant = annotation_like(KNOWLEDGE.authorization.open_annotation, new.annotations)
    if is_meant or (routes and all(looks_open(each) for each in routes)):
        return "warning"
    is_sure = routes or lost.form in ("annotation", "middleware") or re.match("[A-Z]+ /", new.name)
    return None if is_sure or _is_called_by_endpoint(new) else "warning"


def _is_called_by_endpoint(part: Part) -> bool:
    callers = part.index.calls.incoming(part.function) if part.function else ()
    return any(part.index.routes.of(edge.site.caller) for edge in callers)

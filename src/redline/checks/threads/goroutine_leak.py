"""A goroutine that sends on an unbuffered channel from which a `select` may never receive."""

from collections.abc import Iterator

from redline.checks.inspection import Inspection, note
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import called_name, walk


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        for channel in scope.nodes(ir.Declare):
            made = channel.value
            if not isinstance(made, ir.Call) or called_name(made) != "make" or made.arguments:
                continue
            uses = [scope.parents[each] for each in scope.mentions(channel)]
            by_operator = {
                operator: [each for each in uses if getattr(each, "operator", "") == operator]
                for operator in ("send", "receive")
            }
            others = [each for each in uses if not isinstance(each, ir.Operation)]
            if any(not isinstance(each, ir.Call) or called_name(each) != "close" for each in others):
                continue
            sends = [
                each for each in by_operator["send"] if scope.lambda_around(each) and not _select(scope, each)
            ]
            selects = [_select(scope, each) for each in by_operator["receive"]]
            if sends and selects and all(each and _gives_up(inspection, each) for each in selects):
                notes = (note(scope.path, sends[0].line, "sends"),)
                yield inspection.hit(scope, channel, "", notes, channel=channel.name)


def _select(scope: Scope, operation: ir.Node) -> ir.Switch | None:
    """The one that has the operation as a case."""
    for parent, _ in scope.ancestors(operation):
        if isinstance(parent, ir.Switch) and getattr(parent.subject, "operator", "") == "select":
            return parent if any(operation in _opening(case) for case in parent.cases) else None
    return None


def _opening(case: ir.Case) -> list[ir.Node]:
    first = case.body[:1]
    while first and isinstance(first[0], ir.Nested):
        first = first[0].body[:1]
    return list(walk(first))


def _gives_up(inspection: Inspection, select: ir.Switch) -> bool:
    return any(
        isinstance(each, ir.Member) and inspection.fits("deadlines", each.name)
        for case in select.cases
        for each in _opening(case)
    )

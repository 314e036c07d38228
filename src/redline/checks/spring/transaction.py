"""A transaction that commits half of its work, or that may not write what it does."""

from collections.abc import Iterator

from redline.analysis.exits import Exits
from redline.analysis.proxies import annotation_on, is_read_only, propagation
from redline.analysis.values.library import is_call_of
from redline.checks.inspection import Inspection
from redline.findings import Hit, Message, Span
from redline.program import ir
from redline.program.facts import Annotation
from redline.program.scope import Scope
from redline.program.states import tests_before
from redline.program.walking import called_name, calls_in, last_name, receiver_of, spelling, walk


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        if "public" not in scope.function.function.modifiers:
            continue
        writes = [call for call in scope.nodes(ir.Call) if _is_write(inspection, call)]
        mark = annotation_on(inspection.index, scope.function, "Transactional") if writes else None
        if mark is None or propagation(mark) in ("NOT_SUPPORTED", "NEVER", "SUPPORTS"):
            continue
        if inspection.options["fault"] == "read-only":
            if is_read_only(mark):
                yield inspection.hit(scope, writes[0], method=called_name(writes[0]))
        elif not is_read_only(mark):
            yield from _checked(inspection, scope, mark, writes[0])
            yield from _swallowed(inspection, scope, writes)
            yield from _refused_late(inspection, scope, writes)
            yield from _on_other_thread(inspection, scope, writes)


def _is_write(inspection: Inspection, call: ir.Call) -> bool:
    return inspection.fits("writes", called_name(call)) and inspection.fits(
        "stores", spelling(receiver_of(call))
    )


def _checked(inspection: Inspection, scope: Scope, mark: Annotation, write: ir.Call) -> Iterator[Hit]:
    function = scope.function.function
    if not function.throws or any("ollback" in name for name in mark.arguments):
        return
    steps: list[ir.Call | ir.New] = [*scope.nodes(ir.Call), *scope.nodes(ir.New)]
    later = [each for each in steps if each.start >= write.end]
    for thrown in map(scope.resolve, function.throws):
        lineage = [thrown, *scope.resolver.supertypes(thrown)]
        is_checked = any(
            not each.declared and inspection.fits("checked", each.simple_name) for each in lineage
        )
        if is_checked and any(_may_throw(inspection, scope, each, thrown.simple_name) for each in later):
            if not inspection.index.mentioning("RollbackOn", "ALL_EXCEPTIONS", languages=("java",)):
                yield Hit(
                    path=scope.path,
                    line=mark.line if mark in function.annotations else function.line,
                    message=Message.of("checked", exception=thrown.simple_name),
                    causes=(Span(scope.path, function.start_line, function.end_line),),
                )
            return


def _may_throw(inspection: Inspection, scope: Scope, node: ir.Call | ir.New, exception: str) -> bool:
    if isinstance(node, ir.New):
        return last_name(node.type.name) == exception
    targets = scope.declared_targets(node)
    if targets:
        return any(each.function.throws for each in targets)
    return inspection.fits("throwing_calls", called_name(node))


def _swallowed(inspection: Inspection, scope: Scope, writes: list[ir.Call]) -> Iterator[Hit]:
    exits = inspection.index.shared(Exits)
    for attempt in scope.nodes(ir.Try):
        inside = [each for each in calls_in(attempt.body) if each in writes and not scope.lambda_around(each)]
        # A loop that goes on after a bad element means to keep the others.
        is_in_loop = any(
            isinstance(each, ir.ForEach | ir.While | ir.Lambda) for each, _ in scope.ancestors(attempt)
        )
        if is_in_loop or len(inside) < 2:
            continue
        for catch in attempt.catches:
            caught = catch.variable.type
            is_passed_on = any(
                (isinstance(each, ir.Jump) and each.kind == "throw")
                or (
                    isinstance(each, ir.Call)
                    and (
                        "ollback" in called_name(each)
                        or each in writes
                        or (
                            exits.never_returns(scope, each)
                            and isinstance(scope.parents.get(each), ir.Evaluate)
                        )
                    )
                )
                for each in walk(catch.body)
            )
            if caught and inspection.fits("broad", caught.name) and not is_passed_on:
                yield inspection.hit(scope, catch, "swallowed")


def _refused_late(inspection: Inspection, scope: Scope, writes: list[ir.Call]) -> Iterator[Hit]:
    """A failure that is returned, and not thrown, after a write whose own outcome is not what failed."""
    if any("ollback" in called_name(each) for each in scope.nodes(ir.Call)):
        return
    for jump in scope.nodes(ir.Jump):
        if (
            jump.kind != "return"
            or not is_call_of("makes_failure", jump.value)
            or not isinstance(branch := scope.parents.get(jump), ir.If)
        ):
            continue
        tests = {(each.test, each.outcome) for each in tests_before(scope, jump)}
        tested = set(map(spelling, walk(branch.test)))
        for write in writes:
            is_done = write.end < branch.start and isinstance(scope.parents.get(write), ir.Evaluate)
            if (
                is_done
                and tested.isdisjoint(map(spelling, write.arguments))
                and {(each.test, each.outcome) for each in tests_before(scope, write)} <= tests
            ):
                yield inspection.hit(scope, jump, "returned", method=called_name(write))
                return


def _on_other_thread(inspection: Inspection, scope: Scope, writes: list[ir.Call]) -> Iterator[Hit]:
    for call in scope.nodes(ir.Call):
        is_parallel = called_name(call) == "forEach" and "parallel" in spelling(call.callee)
        if not (is_parallel or inspection.fits("starts", spelling(call.callee))) or scope.lambda_around(call):
            continue
        inside = calls_in(call.arguments)
        if is_parallel and any(each in writes for each in inside):
            yield inspection.hit(scope, call, "parallel")
        written = {spelling(receiver_of(each)) for each in writes if each.end < call.start}
        if not is_parallel and any(
            spelling(receiver_of(each)) in written and each not in writes for each in inside
        ):
            yield inspection.hit(scope, call, "uncommitted")

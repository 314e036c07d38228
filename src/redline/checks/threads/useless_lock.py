"""A lock that other threads do not share, and double-checked locking that publishes too early."""

from collections.abc import Iterator

from msgspec.structs import replace

from redline.analysis.fields import field_name, field_of
from redline.analysis.locks import lock_in, locking_by
from redline.checks.inspection import Inspection
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.states import tests_before
from redline.program.walking import last_name, receiver_of, spelling, walk


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        for attempt in scope.nodes(ir.Try):
            for resource in attempt.resources:
                if resource.value and lock_in(scope, resource):
                    yield from _of_block(inspection, scope, attempt, resource.value)
        for call in scope.nodes(ir.Call):
            locking, receiver = locking_by(scope, call), receiver_of(call)
            if locking and locking.action != "give" and receiver and _is_fresh(inspection, scope, receiver):
                yield inspection.hit(scope, call, "fresh")


def _of_block(inspection: Inspection, scope: Scope, block: ir.Try, lock: ir.Expression) -> Iterator[Hit]:
    assignments = [each for each in walk(block.body) if isinstance(each, ir.Assign)]
    name, found = field_name(scope, lock), scope.type_of(lock)
    if _is_fresh(inspection, scope, lock):
        yield inspection.hit(scope, lock, "fresh")
    elif name and any(field_name(scope, each.target) == name for each in assignments):
        yield inspection.hit(scope, lock, "reassigned", lock=name)
    elif found and inspection.fits("values", found.simple_name) and _is_computed(scope, lock):
        yield inspection.hit(scope, lock, "value", type=found.simple_name)
    for assignment in assignments:
        field = field_of(scope, assignment.target) if isinstance(assignment.value, ir.New | ir.Call) else None
        if field and "synchronized" not in scope.function.function.modifiers:
            nulls = [
                each.test
                for each in tests_before(scope, assignment)
                if _tests_for_null(scope, each.test, field.variable.name)
            ]
            if nulls and not any(isinstance(each, ir.If) for each in walk(block.body)):
                yield inspection.hit(scope, lock, "tested-once", field=field.variable.name)
        if field is None or field.variable.type is None or "volatile" in field.variable.modifiers:
            continue
        if (
            inspection.fits("values", last_name(field.variable.type.name))
            or not scope.semantics.has_static_types
        ):
            continue
        tests = [each.test for each in tests_before(scope, assignment)]
        lines = [each.line for each in tests if _tests_for_null(scope, each, field.variable.name)]
        if lines and min(lines) < block.line <= max(lines):
            hit = inspection.hit(scope, assignment, "double-checked", field=field.variable.name)
            # What is missing is a word in the declaration.
            yield replace(hit, line=field.variable.line) if field.path == scope.path else hit


def _tests_for_null(scope: Scope, test: ir.Node, name: str) -> bool:
    operands = test.operands if isinstance(test, ir.Operation) else ()
    return {field_name(scope, each) or spelling(each) for each in operands} == {name, "None"}


def _is_computed(scope: Scope, lock: ir.Expression) -> bool:
    """Not a constant, and not interned or taken from a table of locks."""
    source = scope.only_value(lock)
    if isinstance(source, ir.Call):
        return spelling(source.callee).endswith(("toString", "valueOf", "Id"))
    return isinstance(source, ir.Operation) or (
        isinstance(source, ir.Name) and scope.local(source) is not None
    )


def _is_fresh(inspection: Inspection, scope: Scope, lock: ir.Expression) -> bool:
    """Made by this call of the function, and given to nobody."""
    made = scope.only_value(lock)
    name = (
        made.type.name
        if isinstance(made, ir.New)
        else spelling(made.callee)
        if isinstance(made, ir.Call)
        else ""
    )
    local = scope.local(lock) if isinstance(lock, ir.Name) else None
    return (
        inspection.fits("locks", name)
        and all(
            isinstance(scope.parents.get(each), ir.Member) or each is lock or _is_target(scope, each)
            for each in (scope.mentions(local) if local else ())
        )
        and not (local and any(map(scope.lambda_around, scope.mentions(local))))
    )


def _is_target(scope: Scope, name: ir.Name) -> bool:
    return getattr(scope.parents.get(name), "target", None) is name

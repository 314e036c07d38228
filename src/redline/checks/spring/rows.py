"""Reads and writes of a row that come in the wrong order, or lack its id."""

import re
from collections.abc import Iterator

from redline.analysis.blocks import statements_after
from redline.checks.inspection import Inspection
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import called_name, calls_in, chain_of, receiver_of, spelling, walk


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        for call in scope.nodes(ir.Call):
            name = called_name(call)
            if name == "copyProperties":
                yield from _copied_backwards(inspection, scope, call)
            elif name == "getId" and isinstance(scope.parents.get(call), ir.Jump):
                yield from _never_inserted(inspection, scope, call)
            elif name == "startPage":
                yield from _paged_late(inspection, scope, call)
            elif len(call.arguments) == 1 and inspection.fits("stores", spelling(receiver_of(call))):
                if inspection.fits("updates", name):
                    yield from _without_id(inspection, scope, call, None)
                    yield from _read_after_updating(inspection, scope, call)
                    if not re.match("create|add|save|insert|register", scope.function.name):
                        yield from _duplicate_of_itself(inspection, scope, call)
                elif inspection.fits("inserts", name):
                    yield from _without_id(inspection, scope, call, call)
                elif inspection.fits("deletes", name):
                    yield from _read_after_deleting(inspection, scope, call)


def _uses_of_new(scope: Scope, value: ir.Expression, before: ir.Call) -> list[ir.Call] | None:
    """The calls of a new object's accessors. None for any other value, or if other code may fill it."""
    made = scope.only_value(value)
    uses, start = chain_of(made) if isinstance(made, ir.Call) else ([], made)
    if not isinstance(start, ir.New) or start.arguments or start.methods:
        return None
    local = scope.local(value) if isinstance(value, ir.Name) else None
    for mention in scope.mentions(local) if local else ():
        if mention.start < before.start:
            calls = [
                each
                for each, _ in scope.ancestors(mention)
                if isinstance(each, ir.Call) and chain_of(each)[1] is mention
            ]
            if not calls:
                return None
            uses += calls
    kind = scope.type_of(start)
    is_plain = kind and kind.declared and all(map(scope.accessed_property, uses))
    if not (kind and kind.declared and is_plain) or any(
        each.function.body for each in scope.declared_targets(start)
    ):
        return None
    return uses


def _without_id(inspection: Inspection, scope: Scope, call: ir.Call, insert: ir.Call | None) -> Iterator[Hit]:
    uses = _uses_of_new(scope, call.arguments[0], call)
    kind = scope.type_of(scope.only_value(call.arguments[0])) if uses else None
    key = scope.resolver.properties(kind).get("id") if kind else None
    if not (uses and kind and key and key.field) or key.field.value:
        return
    if "setId" in map(called_name, uses):
        if called_name(call) == "updateByPrimaryKey" and 2 * len(uses) < len(scope.resolver.properties(kind)):
            yield inspection.hit(scope, call, "partial")
    elif insert is None:
        yield inspection.hit(scope, call, name=called_name(call))
    else:
        yield from (inspection.hit(scope, each, "early") for each in uses if called_name(each) == "getId")


def _never_inserted(inspection: Inspection, scope: Scope, call: ir.Call) -> Iterator[Hit]:
    row = receiver_of(call)
    uses = _uses_of_new(scope, row, call) if isinstance(row, ir.Name) else None
    kind = scope.type_of(row) if uses and "setId" not in map(called_name, uses) else None
    key = scope.resolver.properties(kind).get("id") if kind else None
    if key and key.field and key.field.value is None:
        yield inspection.hit(scope, call, "early")


def _later_calls(scope: Scope, call: ir.Call) -> list[ir.Call]:
    """Those of the statements that follow in its block."""
    statement = next(
        (each for each, _ in scope.ancestors(call) if isinstance(each, ir.Evaluate | ir.Declare)), None
    )
    return calls_in(statements_after(scope, statement)) if statement else []


def _read_after_deleting(inspection: Inspection, scope: Scope, call: ir.Call) -> Iterator[Hit]:
    row = (spelling(receiver_of(call)), spelling(call.arguments[0]))
    for later in _later_calls(scope, call):
        if later.arguments and spelling(receiver_of(later)) == row[0]:
            if inspection.fits("inserts", called_name(later)):
                return
            if inspection.fits("reads", called_name(later)) and spelling(later.arguments[0]) == row[1]:
                yield inspection.hit(scope, later, "deleted", name=row[1])


def _read_after_updating(inspection: Inspection, scope: Scope, call: ir.Call) -> Iterator[Hit]:
    """The row as it was before is read only after the update."""
    for later in _later_calls(scope, call):
        holder = scope.parents.get(later)
        if isinstance(holder, ir.Declare) and re.match("old|before|origin|prev", holder.name):
            is_same_row = list(map(spelling, later.arguments)) in (
                ["id"],
                [f"{spelling(call.arguments[0])}.getId()"],
            )
            if (
                is_same_row
                and spelling(receiver_of(later)) == spelling(receiver_of(call))
                and inspection.fits("reads", called_name(later))
            ):
                yield inspection.hit(scope, later, "updated", name=holder.name)


def _paged_late(inspection: Inspection, scope: Scope, call: ir.Call) -> Iterator[Hit]:
    """PageHelper limits the next query of the thread, whichever that is."""
    queries = [
        each for each in scope.nodes(ir.Call) if inspection.fits("sources", spelling(receiver_of(each)))
    ]
    if (
        queries
        and all(each.start < call.start for each in queries)
        and not isinstance(scope.parents.get(call), ir.Member)
    ) and not any(
        scope.declared_targets(each)
        and not scope.accessed_property(each)
        and called_name(each).startswith(("select", "list", "find", "query"))
        for each in _later_calls(scope, call)
    ):
        yield inspection.hit(scope, call, "paged")


def _copied_backwards(inspection: Inspection, scope: Scope, call: ir.Call) -> Iterator[Hit]:
    if len(call.arguments) < 2 or not (library := scope.library_name(call)):
        return
    source = call.arguments[library.startswith("org.apache.")]
    if isinstance(source, ir.Name) and _uses_of_new(scope, source, call) == []:
        yield inspection.hit(scope, call, "backwards", name=source.name)


def _duplicate_of_itself(inspection: Inspection, scope: Scope, update: ir.Call) -> Iterator[Hit]:
    """An update that is refused whenever any row has the new value, its own included."""
    for branch in scope.function.function.body or ():
        match branch:
            case ir.If(test=ir.Operation(operator="!=" | ">", operands=operands), then=(*_, ir.Jump())) if (
                branch.line < update.line
            ):
                found = next(
                    (scope.only_value(each) for each in operands if not isinstance(each, ir.Constant)), None
                )
                if (
                    not isinstance(found, ir.Call)
                    or len(found.arguments) != 1
                    or not any(isinstance(each, ir.Constant) for each in operands)
                ):
                    continue
                is_lookup = inspection.fits("by_value", called_name(found))
                is_refused = any(inspection.fits("duplicates", spelling(each)) for each in walk(branch.then))
                if is_lookup and is_refused and spelling(receiver_of(found)) == spelling(receiver_of(update)):
                    yield inspection.hit(scope, branch, "itself", name=called_name(found))

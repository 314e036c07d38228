"""Collections that are changed though they are fixed or shared, and elements that cannot be compared."""

from collections.abc import Iterator

from redline.analysis.fields import field_of
from redline.checks.inspection import Inspection, note
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.symbols import ResolvedType
from redline.program.walking import (
    annotation_named,
    called_name,
    receiver_of,
    returned_values,
    spelling,
    walk,
)


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        for call in scope.nodes(ir.Call):
            holder, name = receiver_of(call), called_name(call)
            if isinstance(holder, ir.Name) and inspection.fits("changing", name):
                yield from _changed(inspection, scope, call, holder)
            kind = _compared(scope, call, holder) if holder and inspection.fits("comparing", name) else None
            if kind and _has_only_identity(inspection, kind):
                yield inspection.hit(scope, call, "identity", type=kind.simple_name, method=name)


def _changed(inspection: Inspection, scope: Scope, call: ir.Call, holder: ir.Name) -> Iterator[Hit]:
    made = scope.only_value(holder)
    field = field_of(scope, made) if isinstance(made, ir.Name | ir.Member) else None
    path, values = scope.path, []
    if isinstance(made, ir.Call) and called_name(call).startswith(("add", "put")):
        tests = [each.test for each in scope.nodes(ir.If) if each.start < call.start]
        for target in scope.targets(made)[:1] if holder.name not in map(spelling, walk(tests)) else ():
            path, values = target.path, list(returned_values(target.function.body))
    elif field and made is not holder and field.variable.name.isupper():
        yield inspection.hit(scope, call, "shared", name=holder.name, field=field.variable.name)
    elif (
        field
        and isinstance(field.variable.value, ir.Call)
        and not field.variable.annotations
        and inspection.index.text(field.path).count(f"{field.variable.name} =") == 1
    ):
        path, values = field.path, [field.variable.value]
    for value in values:
        if isinstance(value, ir.Call) and inspection.fits("fixed", spelling(value.callee)):
            notes = (note(path, value.line, "made"),)
            yield inspection.hit(scope, call, "fixed", notes, name=holder.name, method=called_name(call))
            return


def _compared(scope: Scope, call: ir.Call, holder: ir.Expression) -> ResolvedType | None:
    """The class of elements that are compared with an object which cannot be one of them."""
    if called_name(call) == "distinct":
        kind = scope.type_of(holder)
        source = spelling(holder).partition(".stream()")[0]
        is_queried = "select" in source.lower() or any(
            isinstance(each, ir.Call) and spelling(each.callee).endswith(".addAll")
            for each in scope.nodes(ir.Call)
        )
        return kind.arguments[0] if kind and kind.arguments and is_queried else None
    made = scope.only_value(call.arguments[0]) if call.arguments else None
    is_fresh = isinstance(made, ir.New) and not any(
        called_name(each) in ("add", "put") and each.end < call.start for each in scope.nodes(ir.Call)
    )
    return (
        scope.type_of(made)
        if is_fresh and (scope.library_name(call) or "").startswith("java.util.")
        else None
    )


def _has_only_identity(inspection: Inspection, kind: ResolvedType) -> bool:
    resolver = inspection.resolver
    if kind.declared is None or kind.declared.declaration.kind != "class":
        return False
    if any(
        each.declared is None and each.simple_name not in ("Object", "Serializable")
        for each in resolver.supertypes(kind)
    ):
        return False
    return not resolver.methods_named(kind.declared, "equals") and not any(
        annotation_named(each.declaration.annotations, "Data", "Value", "EqualsAndHashCode")
        for each in resolver.lineage(kind.declared)
    )

"""An object with injected fields that is made by `new`, so that Spring never fills them."""

from collections.abc import Iterator

from redline.checks.inspection import Inspection, note
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import annotation_named, called_name, returned_values, walk


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        for made in scope.nodes(ir.New) if scope.function.name != "main" else ():
            bean = scope.resolve(made.type).declared if not made.arguments else None
            if bean is None or annotation_named(bean.declaration.annotations, "Configurable"):
                continue
            fields = [
                each
                for each in bean.declaration.fields
                if annotation_named(each.annotations, *inspection.options["injecting"]) and each.value is None
            ]
            if fields and not _may_be_filled(inspection, scope, made):
                notes = (note(bean.path, fields[0].line, "injected", field=fields[0].name),)
                yield inspection.hit(scope, made, "", notes, bean=bean.name, field=fields[0].name)


def _may_be_filled(inspection: Inspection, scope: Scope, made: ir.New) -> bool:
    """It is returned, as by a `@Bean` method, or handed to the container or to setters."""
    results = [
        scope.only_value(node)
        for value in returned_values(scope.function.function.body)
        for node in (walk(value) if isinstance(value, ir.Conditional) else [value])
        if isinstance(node, ir.Expression)
    ]
    is_held = isinstance(scope.parents.get(made), ir.Declare | ir.Assign)
    names = map(called_name, scope.nodes(ir.Call))
    return (
        made in results
        or isinstance(scope.parents.get(made), ir.Jump)
        or any(inspection.fits("filling", each) or (is_held and each.startswith("set")) for each in names)
    )

"""A field or a private method that is used on a bean's proxy, whose own fields are all null."""

from collections.abc import Iterator

from redline.analysis.fields import field_of
from redline.analysis.proxies import is_proxied
from redline.checks.inspection import Inspection
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import annotation_named, called_name, returned_values


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        for member in scope.nodes(ir.Member):
            call = scope.parents.get(member)
            called = call if isinstance(call, ir.Call) and call.callee is member else None
            if not _is_from_container(inspection, scope, member.owner):
                continue
            bean = (scope.type_of(member.owner) or scope.resolve(ir.TypeName("?"))).declared
            if bean is None or id(member) in scope.locals.references:
                continue
            if called:
                modifiers = [each.function.modifiers for each in scope.declared_targets(called)]
                is_direct = bool(modifiers) and all(
                    "private" in each and "static" not in each for each in modifiers
                )
            else:
                field = scope.resolver.field_named(bean, member.name)
                is_direct = field is not None and "static" not in field.variable.modifiers
            if is_direct and is_proxied(inspection.index, bean):
                yield inspection.hit(
                    scope, member, "method" if called else "", member=member.name, bean=bean.name
                )


def _is_from_container(
    inspection: Inspection, scope: Scope, value: ir.Expression, is_nested: bool = False
) -> bool:
    value = scope.only_value(value)
    while isinstance(value, ir.Cast):
        value = value.value
    if not isinstance(value, ir.Call):
        field = field_of(scope, value)
        return field is not None and bool(
            annotation_named(field.variable.annotations, *inspection.options["injecting"])
        )
    if inspection.fits("lookups", called_name(value)):
        return True
    is_own = isinstance(value.callee, ir.Name) and not value.arguments and not is_nested
    return any(
        _is_from_container(inspection, scope.resolver.scope(getter), each, is_nested=True)
        for getter in (scope.declared_targets(value) if is_own else ())
        for each in returned_values(getter.function.body)
    )

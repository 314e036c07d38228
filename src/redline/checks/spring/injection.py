"""A dependency that is null: nothing injects it, or it is used before that happens."""

from collections.abc import Iterator

from msgspec.structs import replace

from redline.analysis.access.threads import is_singleton
from redline.analysis.fields import field_name, is_assigned
from redline.checks.inspection import Inspection, note
from redline.checks.spring.made_by_new import made_elsewhere
from redline.findings import Hit, Message, Span
from redline.program import ir
from redline.program.facts import CONSTRUCTOR, Variable
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction, DeclaredType
from redline.program.walking import annotation_named


def find(inspection: Inspection) -> Iterator[Hit]:
    for bean in inspection.types():
        injected = []
        marks = [mark for each in bean.declaration.fields for mark in each.annotations]
        is_managed = is_singleton(bean) or annotation_named(marks, "Autowired", "Resource")
        for field in bean.declaration.fields:
            if annotation_named(field.annotations, *inspection.options["injecting"]):
                if "static" in field.modifiers:
                    yield _at_field(bean, field, "static")
                elif "final" not in field.modifiers:
                    injected.append(field)
            elif is_managed and _is_forgotten(inspection, bean, field):
                yield _at_field(bean, field, "forgotten")
        if injected and (made := made_elsewhere(inspection, bean)):
            yield replace(_at_field(bean, injected[0], "unmanaged"), evidence=(made,))
        if injected and not _makes_constructor(inspection, bean):
            yield from _used_early(inspection, bean, injected)


def _at_field(bean: DeclaredType, field: Variable, fault: str) -> Hit:
    declaration = bean.declaration
    return Hit(
        path=bean.path,
        line=field.line,
        message=Message.of(fault, field=field.name),
        key=f"{bean.name}.{field.name}",
        causes=(
            Span(bean.path, field.line - 1, field.line),
            Span(bean.path, declaration.start_line, declaration.end_line),
        ),
    )


def _makes_constructor(inspection: Inspection, bean: DeclaredType) -> bool:
    return annotation_named(bean.declaration.annotations, *inspection.options["filling"]) is not None


def _uses(
    inspection: Inspection, functions: list[DeclaredFunction], name: str
) -> Iterator[tuple[Scope, ir.Node]]:
    for scope in map(inspection.resolver.scope, functions):
        for node in (*scope.nodes(ir.Name), *scope.nodes(ir.Member)):
            if field_name(scope, node) == name:
                yield scope, node


def _is_forgotten(inspection: Inspection, bean: DeclaredType, field: Variable) -> bool:
    if field.annotations or field.value or "private" not in field.modifiers or "final" in field.modifiers:
        return False
    if _makes_constructor(inspection, bean) or f".{field.name} =" in inspection.index.text(bean.path):
        return False
    uses = list(_uses(inspection, inspection.resolver.functions_in(bean.path), field.name))
    takers = [scope.parents.get(node) for scope, node in uses]
    # A text or a number that is only handed on may be meant to stay unset.
    is_own_type = field.type and inspection.resolver.resolve_type(field.type, bean.path, bean).declared
    needing = (ir.Member, ir.Call, ir.New) if is_own_type else (ir.Member,)
    is_needed = any(type(each) in needing for each in takers)
    return is_needed and not any(is_assigned(scope, node) for scope, node in uses)


def _used_early(inspection: Inspection, bean: DeclaredType, fields: list[Variable]) -> Iterator[Hit]:
    resolver = inspection.resolver
    early = [each for each in resolver.methods(bean) if each.name in (CONSTRUCTOR, "<instance>")]
    if any(each.value and not isinstance(each.value, ir.Constant) for each in bean.declaration.fields):
        early.append(resolver.file(bean.path).initialiser(bean))
    for field in fields if early else ():
        uses = [each for each in _uses(inspection, early, field.name) if not each[0].lambda_around(each[1])]
        if uses and field.value is None and not any(is_assigned(*each) for each in uses):
            notes = (note(bean.path, field.line, "injected", field=field.name),)
            yield inspection.hit(*uses[0], "early", notes, field=field.name)

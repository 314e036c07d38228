"""An object with injected fields that is made by `new`, so that Spring never fills them."""

from collections.abc import Iterator

from redline.checks.inspection import Inspection, note
from redline.findings import Hit, Note
from redline.program import ir
from redline.program.scope import Scope
from redline.program.symbols import DeclaredType
from redline.program.walking import annotation_named, called_name, returned_values, walk
from redline.regexes import lazy_regex

_WIRING = lazy_regex(
    r"autowire\w*|(initialize|register|configure)Bean|registerSingleton|processInjection\w*|inject\w*"
)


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
            if fields and not _may_be_filled(scope, made):
                notes = (note(bean.path, fields[0].line, "injected", field=fields[0].name),)
                yield inspection.hit(scope, made, "", notes, bean=bean.name, field=fields[0].name)


def made_elsewhere(inspection: Inspection, bean: DeclaredType) -> Note | None:
    """Where a file that is not under review makes a class that is no bean."""
    if bean.declaration.annotations:
        return None
    index = inspection.index
    for path in index.mentioning(bean.declaration.name, languages=("java",)):
        if path in inspection.program.whole.paths or index.is_test(path):
            continue
        for site in inspection.resolver.file(path).call_sites.get(bean.declaration.name, ()):
            scope, made = inspection.resolver.scope(site.caller), site.call
            is_made = (
                isinstance(made, ir.New) and not made.arguments and scope.resolve(made.type).declared is bean
            )
            if is_made and isinstance(made, ir.New) and not _may_be_filled(scope, made):
                return note(path, made.line, "made")
    return None


def _may_be_filled(scope: Scope, made: ir.New) -> bool:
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
        or any(_WIRING.fullmatch(each) or (is_held and each.startswith("set")) for each in names)
    )

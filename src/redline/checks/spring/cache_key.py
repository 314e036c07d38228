"""A cache key that leaves out a parameter, or an eviction that misses what its file caches."""

import re
from collections.abc import Iterator

from redline.analysis.keys import near_miss
from redline.checks.inspection import Inspection
from redline.findings import Hit, Message, Span
from redline.program.facts import Annotation
from redline.program.scope import Scope
from redline.program.walking import last_name


def find(inspection: Inspection) -> Iterator[Hit]:
    for method in (each for path in inspection.paths for each in inspection.resolver.functions_in(path)):
        scope, function = inspection.resolver.scope(method), method.function
        for mark in function.annotations:
            judge = {"Cacheable": _fault, "CacheEvict": _missed_entry}.get(last_name(mark.name))
            if judge and (fault := judge(inspection, scope, mark)):
                causes = (Span(scope.path, function.start_line, function.end_line),)
                yield Hit(path=scope.path, line=mark.line, message=fault, causes=causes)


def _missed_entry(inspection: Inspection, scope: Scope, mark: Annotation) -> Message | None:
    def entry(each: Annotation) -> tuple[object, object]:
        cache = each.arguments.get("value") or each.arguments.get("cacheNames")
        name, key = (
            scope.resolver.constant(one, scope.path, scope.function)
            for one in (cache, each.arguments.get("key"))
        )
        return name, re.findall("'([^']*)'", key) if isinstance(key, str) else None

    marks = (
        each for one in inspection.resolver.functions_in(scope.path) for each in one.function.annotations
    )
    cached = [entry(each) for each in marks if last_name(each.name) in ("Cacheable", "CachePut")]
    name, texts = entry(mark)
    names = [each for each, _ in cached if isinstance(each, str)]
    if not isinstance(name, str):
        return None
    if name not in names:
        meant = near_miss(name, names) or next(
            (each for each in names if each.rstrip("s") == name.rstrip("s")), ""
        )
        return Message.of("name", name=name, meant=meant) if meant else None
    forms = [form for each, form in cached if each == name]
    return (
        Message.of("form", name=name)
        if texts is not None and None not in forms and texts not in forms
        else None
    )


def _fault(inspection: Inspection, scope: Scope, mark: Annotation) -> Message | None:
    key, condition = (
        scope.resolver.constant(mark.arguments.get(name), scope.path, scope.function)
        for name in ("key", "condition")
    )
    if not isinstance(key, str):
        return None
    parameters = scope.function.function.parameters
    key = re.sub("'[^']*'", "", key)
    named = re.findall(r"#(\w+)", key)
    if re.search(r"\bargs\b", key):
        return None
    # `unknown-spel-name` reports a misspelt one.
    known = {each.name for each in parameters}
    if any(name not in known and not inspection.fits("built_in", name) for name in named):
        return None
    named += re.findall(r"#(\w+)", str(condition))
    for position, each in enumerate(parameters):
        is_in_key = not {each.name, f"p{position}", f"a{position}"}.isdisjoint(named)
        is_data = each.type is not None and inspection.fits("data_types", last_name(each.type.name))
        if is_data and not is_in_key and (scope.mentions(each) or scope.function.function.body is None):
            return Message.of(parameter=each.name)
    return None

"""A cache key that leaves out a parameter."""

import re
from collections.abc import Iterator

from redline.checks.inspection import Inspection
from redline.findings import Hit, Message, Span
from redline.program.facts import Annotation
from redline.program.scope import Scope
from redline.program.walking import last_name


def find(inspection: Inspection) -> Iterator[Hit]:
    for method in (each for path in inspection.paths for each in inspection.resolver.functions_in(path)):
        scope, function = inspection.resolver.scope(method), method.function
        for mark in function.annotations:
            if last_name(mark.name) in inspection.options["words"] and (
                fault := _fault(inspection, scope, mark)
            ):
                causes = (Span(scope.path, function.start_line, function.end_line),)
                yield Hit(path=scope.path, line=mark.line, message=fault, causes=causes)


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

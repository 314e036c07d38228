"""Values that a library's method takes without complaint, and does not treat as they seem."""

import re
from collections.abc import Iterator

from redline.checks.inspection import Inspection
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import called_name, calls_in, receiver_of, spelling

_CLOCKS = ("System.currentTimeMillis()", "System.nanoTime()")
_URL_CALLS = {"getForObject": 2, "getForEntity": 2, "postForObject": 3, "postForEntity": 3, "exchange": 4}
"""The position of the first variable of the address."""


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        for call in scope.nodes(ir.Call):
            if fault := _of_call(scope, call):
                yield inspection.hit(scope, call, fault, method=called_name(call))
        for made in scope.nodes(ir.New):
            if made.type.name in ("StringBuilder", "StringBuffer") and [
                getattr(each, "kind", "") for each in made.arguments
            ] == ["char"]:
                yield inspection.hit(scope, made, "capacity")
            elif (
                made.type.name == "Page"
                and _is_size_first(made.arguments)
                and not scope.declared_targets(made)
            ):
                yield inspection.hit(scope, made, "page")
        for operation in scope.nodes(ir.Operation):
            match operation:
                case ir.Operation(operator="-", operands=(ir.Name() as start, now)) if (
                    spelling(now) in _CLOCKS
                ):
                    if spelling(scope.only_value(start)) == spelling(now):
                        yield inspection.hit(scope, operation, "backwards")


def _of_call(scope: Scope, call: ir.Call) -> str:
    name, given = called_name(call), call.arguments
    if name == "ordinal":
        return "ordinal" if _stands_for_code(scope, call) else ""
    if name == "available":
        return _of_available(scope, call)
    if name in ("replaceAll", "replaceFirst", "split") and "File.separator" in map(spelling, given):
        return "separator" if "lang.String." in (scope.library_name(call) or "") else ""
    if name in _URL_CALLS and given and "RestTemplate" in (scope.library_name(call) or ""):
        address, values = scope.constant(given[0]), given[_URL_CALLS[name] :]
        wanted = len(set(re.findall(r"\{(\w+)\}", address))) if isinstance(address, str) else 0
        are_plain = all(
            (kind := scope.type_of(each)) and kind.simple_name in ("String", "Long", "Integer")
            for each in values
        )
        return "variables" if len(values) < wanted and are_plain else ""
    if spelling(call.callee) in ("PageHelper.startPage", "PageRequest.of", "Page.of") and _is_size_first(
        given
    ):
        return "page"
    if name in ("format", "parse") and given:
        return _of_pattern(scope, call)
    return ""


def _stands_for_code(scope: Scope, call: ir.Call) -> bool:
    """The enum numbers its members otherwise than by position, and the position is taken for that number."""
    kind, taker = scope.type_of(receiver_of(call)), scope.parents.get(call)
    members = [
        (each.name, getattr(each.value, "arguments", ())[:1])
        for each in (kind.declared.declaration.fields if kind and kind.declared else ())
        if "constant" in each.modifiers
    ]
    moved = [
        name
        for position, (name, given) in enumerate(members)
        if given and type(code := getattr(given[0], "value", None)) is int and code != position
    ]
    name = getattr(receiver_of(call), "name", "")
    if not moved or (name in dict(members) and name not in moved):
        return False
    if isinstance(taker, ir.Operation) and taker.operator in ("==", "!="):
        return sum(".ordinal()" in spelling(each) for each in taker.operands) == 1
    return isinstance(taker, ir.Call) and bool(
        scope.accessed_property(taker) or scope.declared_targets(taker)
    )


def _is_size_first(given: tuple[ir.Expression, ...]) -> bool:
    sizes = [re.search("(?i)(size|limit)(\\(\\))?$", spelling(each)) is not None for each in given[:2]]
    return sizes == [True, False] and re.search("(?i)page|current", spelling(given[1])) is not None


def _of_available(scope: Scope, call: ir.Call) -> str:
    holder = receiver_of(call)
    source = spelling(scope.only_value(holder)) if holder else ""
    is_remote = re.search(
        r"(?i)(request|conn\w*|socket|entity|response)\.get(InputStream|Content)\(|openStream\(", source
    )
    is_polled = any(
        type(each) in (ir.If, ir.While) and call in calls_in(getattr(each, "test", None))
        for each, _ in scope.ancestors(call)
    )
    return "available" if is_remote and not is_polled else ""


def _of_pattern(scope: Scope, call: ir.Call) -> str:
    """A date has no time of day to print, and a text without one makes no date and time."""
    formatter = scope.only_value(call.arguments[-1])
    if not isinstance(formatter, ir.Call) or called_name(formatter) != "ofPattern" or not formatter.arguments:
        return ""
    pattern, holder = scope.constant(formatter.arguments[0]), receiver_of(call)
    if not isinstance(pattern, str) or holder is None:
        return ""
    has_time = re.search("[HhKk]", re.sub("'[^']*'", "", pattern))
    if called_name(call) == "parse":
        return "no_time" if spelling(holder) == "LocalDateTime" and not has_time else ""
    kind = scope.type_of(holder)
    is_date = spelling(holder) == "LocalDate.now()" or (kind and kind.simple_name == "LocalDate")
    return "time" if is_date and has_time else ""

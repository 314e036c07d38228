"""A read and a write of a thread-safe value, between which another thread can come."""

from collections.abc import Iterator

from msgspec.structs import replace

from redline.analysis.access.threads import runs_alone
from redline.analysis.fields import field_of
from redline.analysis.locks import is_unlocked
from redline.analysis.origins import inputs_of
from redline.checks.inspection import Inspection
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.states import deciding_tests, tests_before
from redline.program.symbols import DeclaredVariable
from redline.program.walking import called_name, last_name, receiver_of, spelling, walk

_NEAR = 4
"""A flag that is set within so many lines of its test claims the work, and does not report its end."""


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        for node, field, fault in _suspects(inspection, scope) if not runs_alone(scope.function) else ():
            if is_unlocked(inspection.index, scope, node):
                hit = inspection.hit(scope, node, fault, field=field.variable.name)
                # The map stays right, and only the first use of a key can go astray.
                yield replace(hit, severity="info") if fault == "dropped" else hit


def _suspects(inspection: Inspection, scope: Scope) -> Iterator[tuple[ir.Node, DeclaredVariable, str]]:
    for assignment in scope.nodes(ir.Assign):
        field = field_of(scope, assignment.target) if assignment.operator else None
        if field and "volatile" in field.variable.modifiers:
            yield assignment, field, "volatile"
    for call in scope.nodes(ir.Call):
        field = (
            field_of(scope, receiver_of(call)) if called_name(call) in ("put", "putIfAbsent", "set") else None
        )
        is_write = field and call.arguments and _is_concurrent(inspection, field)
        if field and is_write and (fault := _fault(inspection, scope, call)):
            yield call, field, fault
        elif (
            called_name(call) == "get"
            and (field := field_of(scope, receiver_of(call)))
            and _is_concurrent(inspection, field)
            and _is_read_again(inspection, scope, call, field)
        ):
            yield call, field, "again"


def _is_read_again(inspection: Inspection, scope: Scope, read: ir.Call, field: DeclaredVariable) -> bool:
    """An entry is used at once after a test for it, or a counter is returned after its increment."""
    name, parent = field.variable.name, scope.parents.get(read)
    if not read.arguments:
        steps = (f"{name}.incrementAndGet()", f"{name}.getAndIncrement()")
        body = scope.function.function.body or ()
        return body[-1:] == (parent,) and any(
            isinstance(each, ir.Evaluate) and spelling(each.value) in steps for each in body[-2:-1]
        )
    test = f"{name}.containsKey({spelling(read.arguments[0])})"
    is_tested = any(spelling(each.test) == test and each.outcome for each in tests_before(scope, read))
    return (
        is_tested and isinstance(parent, ir.Member) and f"{name}.remove(" in inspection.index.text(scope.path)
    )


def _is_concurrent(inspection: Inspection, field: DeclaredVariable) -> bool:
    variable = field.variable
    types = (variable.type, variable.value.type if isinstance(variable.value, ir.New) else None)
    return any(each and inspection.fits("types", last_name(each.name)) for each in types)


def _fault(inspection: Inspection, scope: Scope, write: ir.Call) -> str:
    *key, value = write.arguments

    def reads(node: ir.Node) -> bool:
        return (
            isinstance(node, ir.Call)
            and called_name(node) in ("get", "getOrDefault", "containsKey")
            and spelling(receiver_of(node)) == spelling(receiver_of(write))
            and list(map(spelling, node.arguments[:1])) == list(map(spelling, key))
        )

    local = scope.local(value) if isinstance(value, ir.Name) else None
    sources = scope.values_of(local) if local else [value]
    if called_name(write) == "putIfAbsent":
        # Whoever loses the race goes on with an object that is not in the map.
        later = [each for each in scope.mentions(local) if each.start > write.end] if local else []
        is_kept = any(inspection.fits("changing", getattr(scope.parents[each], "name", "")) for each in later)
        is_read_again = any(reads(each) and each.start > write.end for each in scope.nodes(ir.Call))
        return (
            "dropped"
            if is_kept and not is_read_again and isinstance(scope.parents[write], ir.Evaluate)
            else ""
        )
    sums = [each for each in walk(sources) if isinstance(each, ir.Operation) and each.operator in ("+", "-")]
    if any(map(reads, inputs_of(scope, sums))):
        return "lost"
    if not any(map(reads, inputs_of(scope, deciding_tests(scope, write)))):
        return ""
    if key:
        made = [last_name(each.type.name) for each in sources if isinstance(each, ir.New)]
        used = (
            [getattr(scope.parents.get(each), "name", "") for each in scope.mentions(local)] if local else []
        )
        is_mutable = any(inspection.fits("mutable", each) for each in made)
        return (
            "replaced"
            if is_mutable or (made and any(inspection.fits("changing", each) for each in used))
            else ""
        )
    is_claim = scope.constant(value) is True and any(
        reads(each.test) and not each.outcome and write.line - each.test.line <= _NEAR
        for each in tests_before(scope, write)
    )
    return "claimed" if is_claim else ""

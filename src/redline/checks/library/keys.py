"""An entry that a class reads or removes under a key of another form than the one it stores it under."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from redline.checks.inspection import Inspection, note
from redline.findings import Hit
from redline.program import ir
from redline.program.facts import Variable
from redline.program.scope import Scope
from redline.program.walking import called_name, calls_in, chain_of, receiver_of, spelling, walk

_VALUE = "…"


class _Use(Struct, frozen=True):
    scope: Scope
    call: ir.Call
    form: str
    """The key's fixed parts, with a mark for each value."""
    parameters: frozenset[str]


def find(inspection: Inspection) -> Iterator[Hit]:
    writes: dict[tuple[str, str], list[_Use]] = defaultdict(list)
    reads = []
    scopes = dict.fromkeys(each for each in inspection.scopes() if each.function.owner)
    for path in dict.fromkeys(each.path for each in scopes):
        for scope in map(inspection.resolver.scope, inspection.resolver.functions_in(path)):
            for call in scope.nodes(ir.Call):
                is_write = inspection.fits("writes", called_name(call)) and len(call.arguments) > 1
                if (
                    is_write
                    or (scope in scopes and call.arguments and inspection.fits("reads", called_name(call)))
                ) and (store := _store(inspection, scope, call)):
                    if is_write:
                        writes[path, store].append(_use(scope, call))
                    else:
                        reads.append((store, scope, call))
    for store, scope, call in reads:
        if stored := writes.get((scope.path, store)):
            read = _use(scope, call)
            if other := _meant(read, stored):
                notes = (note(scope.path, other.call.line, "stored"),)
                yield inspection.hit(
                    scope,
                    call,
                    "",
                    notes,
                    key=read.form if read.form != _VALUE else spelling(call.arguments[0]),
                    stored=other.form,
                )
    for scope in scopes:
        yield from _other_than_tested(inspection, scope)


def _store(inspection: Inspection, scope: Scope, call: ir.Call) -> str:
    """The field that is the map or the client. All attributes count as one store."""
    if called_name(call).endswith("Attribute"):
        return "<attributes>"
    chain, start = chain_of(call)
    if (
        not chain
        or any(each.arguments for each in chain[:-1])
        or (type(start) is ir.Name and scope.local(start))
    ):
        return ""
    kind = scope.type_of(start)
    return spelling(start) if kind and inspection.fits("stores", kind.simple_name) else ""


def _use(scope: Scope, call: ir.Call) -> _Use:
    key = scope.only_value(call.arguments[0])
    names = {
        each.name for each in walk(key) if type(each) is ir.Name and isinstance(scope.local(each), Variable)
    }
    return _Use(scope, call, _form(scope, key), frozenset(names))


def _form(scope: Scope, key: ir.Expression) -> str:
    if isinstance(text := scope.constant(key), str):
        return text
    if type(key) is ir.Operation and key.operator == "+":
        return "".join(_form(scope, each) for each in key.operands)
    if (
        type(key) is ir.Call
        and (key.arguments or called_name(key).endswith("Case"))
        and called_name(key) not in ("valueOf", "toString")
    ):
        return f"{called_name(key)}({_VALUE})"
    return _VALUE


def _meant(read: _Use, stored: list[_Use]) -> _Use | None:
    if any(each.form in (read.form, _VALUE) for each in stored):
        return None
    if read.form != _VALUE:
        return next(
            (each for each in stored if "(" not in each.form and _letters(each.form) == _letters(read.form)),
            None,
        )
    key = read.call.arguments[0]
    local = read.scope.local(key) if type(key) is ir.Name else None
    if not isinstance(local, Variable) or id(local) in read.scope.locals.assignments:
        return None
    # A private helper may be given the finished key.
    is_open = "private" not in read.scope.function.function.modifiers
    return next(
        (each for each in stored if local.name in each.parameters and (is_open or each.scope is read.scope)),
        None,
    )


def _letters(form: str) -> str:
    return "".join(each for each in form.lower() if each.isalnum() or each == _VALUE)


def _other_than_tested(inspection: Inspection, scope: Scope) -> Iterator[Hit]:
    """`if (map.containsKey("a")) use(map.get("b"))`, where nothing reads `a` or tests `b`."""
    for branch in scope.nodes(ir.If):
        match branch.test:
            case ir.Call(callee=ir.Member(name="containsKey" | "has", owner=owner), arguments=(key,)) if (
                scope.constant(key)
            ):
                own = [
                    each
                    for each in scope.nodes(ir.Call)
                    if each.arguments and spelling(receiver_of(each)) == spelling(owner)
                ]
                reads = [each for each in calls_in(branch.then) if each in own]
                keys = [scope.constant(each.arguments[0]) for each in own]
                if (
                    len(reads) == 1
                    and called_name(reads[0]).startswith("get")
                    and keys.count(scope.constant(key)) == 1
                    and (other := scope.constant(reads[0].arguments[0]))
                ):
                    yield inspection.hit(
                        scope, reads[0], "tested", key=str(other), stored=str(scope.constant(key))
                    )

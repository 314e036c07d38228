"""The result of a search for a position, which is 0 for the first element and -1 for none."""

from collections.abc import Iterator

from msgspec.structs import replace

from redline.analysis.values.library import is_call_of, is_named
from redline.analysis.values.results import Values
from redline.analysis.values.terms import number_of
from redline.checks.values.corroboration import is_outside_data
from redline.checks.values.reporting import fault, is_caught
from redline.findings import Hit
from redline.program import ir
from redline.program.facts import Variable
from redline.program.scope import Scope
from redline.program.states import tested_before
from redline.program.walking import called_name, receiver_of, returned_values, spelling, walk

_KEEP_ELEMENTS = frozenset(
    {"filter", "stream", "parallelStream", "collect", "toList", "sorted", "distinct", "limit", "skip"}
)


def finds_position(scope: Scope, call: ir.Call) -> bool:
    if called_name(call) in ("find", "rfind") and scope.semantics.empty_is_false:
        return getattr(scope.type_of(receiver_of(call)), "simple_name", "") == "str"
    if scope.semantics.has_pointers:
        return is_call_of("finds_position", call) or is_named("finds_position", called_name(call))
    return is_named("finds_position", called_name(call))


def unchecked_position(values: Values, scope: Scope, call: ir.Call) -> Iterator[Hit]:
    flow, holder = values.flow(scope), scope.parents.get(call)
    term = flow.terms.variable(holder) if type(holder) is ir.Declare else flow.terms.of(call)
    if (
        term is None
        or term in flow.terms.reassigned
        or any(term in flow.terms.parts[each] for each in flow.tests)
    ):
        return
    for use, positions in _position_uses(scope):
        if term in map(flow.terms.of, positions) and not is_caught(scope, use):
            if _is_filtered(scope, call):
                return
            tests = tested_before(scope, use)
            searched = call.arguments[0] if scope.semantics.has_pointers else receiver_of(call)
            subject = spelling(searched)
            asked = (each for each in walk(tests) if type(each) is ir.Call and called_name(each) != "isEmpty")
            if not any(subject in map(spelling, (receiver_of(each), *each.arguments)) for each in asked):
                # What a handler is asked to remove is mostly there.
                is_removal = type(use) is ir.Call and called_name(use) == "splice"
                is_given = any(
                    type(each) is ir.Name and isinstance(scope.local(each), Variable)
                    for each in walk(call.arguments)
                )
                is_own = called_name(call) == "indexOf" and scope.parents.get(call) is use
                is_sure = not (is_removal and (is_given or is_own or scope.lambda_around(call)))
                hit = fault(scope, use, "not_found", is_sure=is_sure, value=called_name(call))
                is_minor = is_sure and not is_removal and not is_outside_data(values, scope, searched)
                yield replace(hit, is_minor_if_old=is_minor)
            return


def _is_filtered(scope: Scope, search: ir.Call) -> bool:
    """What is searched is an element of a collection that a filter has left only those with a match."""
    source = _collection_of(scope, search)
    while source and type(step := scope.only_value(source)) is ir.Call:
        if called_name(step) not in _KEEP_ELEMENTS:
            break
        match called_name(step), step.arguments:
            case "filter", (ir.Lambda(parameters=(element, *_), body=body),):
                answers = list(returned_values(body))
                if len(answers) == 1 and _demands(answers[0], element.name, search):
                    return True
        source = receiver_of(step)
    return False


def _collection_of(scope: Scope, search: ir.Call) -> ir.Expression | None:
    """The one whose elements a loop or a callback gives to the search."""
    name, is_given = spelling(receiver_of(search)), False
    for parent, child in scope.ancestors(search):
        if type(parent) is ir.ForEach and parent.variable.name == name:
            return parent.iterable
        if type(parent) is ir.Lambda and name in (each.name for each in parent.parameters):
            is_given = True
        # A collector takes the callback, and the stream takes the collector.
        elif is_given and type(parent) is ir.Call and child in parent.arguments:
            owner = receiver_of(parent)
            if owner and spelling(owner) not in ("Collectors", "Comparator"):
                return owner
    return None


def _demands(test: ir.Expression, element: str, search: ir.Call) -> bool:
    match test:
        case ir.Operation(operator="&&"):
            return any(_demands(each, element, search) for each in test.operands)
        case ir.Call(arguments=(wanted,)) if spelling(receiver_of(test)) == element:
            is_same = [spelling(wanted)] == list(map(spelling, search.arguments))
            return is_same and called_name(test) in ("contains", "includes", "startsWith", "endsWith")
    return False


def _position_uses(scope: Scope) -> Iterator[tuple[ir.Node, tuple[ir.Expression, ...]]]:
    """Where -1 fails or removes the wrong element. Elsewhere it counts from the end, or is taken for 0."""
    for call in scope.nodes(ir.Call):
        if called_name(call) == "splice" and len(call.arguments) == 2:
            yield call, call.arguments[:1]
        elif called_name(call) in ("substring", "get", "charAt") and scope.semantics.has_overloads:
            # Helpers such as `StringUtils.substring` accept any position.
            is_helper = spelling(receiver_of(call)).endswith(("Util", "Utils"))
            yield call, () if is_helper else call.arguments
    if scope.semantics.has_static_types:
        yield from (
            (each, each.operands[1:]) for each in scope.nodes(ir.Operation) if each.operator == "slice"
        )
        yield from ((each, (each.key,)) for each in scope.nodes(ir.Subscript))


def misread_position(scope: Scope, call: ir.Call) -> Iterator[Hit]:
    """A search gives 0 for the first element and -1 for none."""
    parent, name = scope.parents.get(call), called_name(call)
    if (
        type(parent) is ir.Declare
        and not scope.semantics.has_static_types
        and len(scope.values_of(parent)) == 1
    ):
        takers = [(each, scope.parents.get(each)) for each in scope.mentions(parent)]
        if not any(getattr(taker, "operator", "") in ("==", "!=", "<", ">", ">=") for _, taker in takers):
            tested = (
                each
                for each, taker in takers
                if getattr(taker, "test", None) is each or getattr(taker, "operator", "") == "!"
            )
            yield from (fault(scope, each, "as_truth", value=name) for each in tested)
    # `!text.indexOf(a)` is an old way to ask whether it starts so.
    is_truth = getattr(parent, "test", None) is call or (
        getattr(parent, "operator", "") == "!" and name != "indexOf"
    )
    holder = scope.parents.get(parent) if parent and getattr(parent, "operator", "") in ("&&", "||") else None
    if is_truth or (holder and getattr(holder, "test", None) is parent):
        yield fault(scope, call, "as_truth", value=name)
    elif type(parent) is ir.Operation and len(parent.operands) == 2 and parent.operands[0] is call:
        limit = (parent.operator, number_of(parent.operands[1]))
        if limit in ((">=", -1), ("<", -1)):
            yield fault(scope, call, "as_truth", value=name)
        elif limit in ((">", 0), ("<=", 0)):
            found = scope.type_of(receiver_of(call))
            is_list = name.endswith("Index") or (
                found is not None and found.simple_name in ("List", "ArrayList", "Array", "[]")
            )
            yield fault(scope, call, "skips_first", is_sure=is_list, value=name)

"""Whether a result that can be null is likely to be so where it is used."""

import re
from collections.abc import Sequence

from redline.analysis.values.flow import Flow
from redline.analysis.values.library import is_call_of, is_named
from redline.analysis.values.results import Source, Values
from redline.analysis.values.terms import is_null
from redline.checks.values.entries import may_lack_key
from redline.checks.values.reporting import calls_before
from redline.program import ir
from redline.program.facts import Variable
from redline.program.scope import Scope
from redline.program.states import tests_before
from redline.program.symbols import DeclaredFunction, Property
from redline.program.walking import (
    annotation_named,
    called_name,
    last_name,
    receiver_of,
    spelling,
    strings_of,
    walk,
)

# More than these many callers would tell nothing new about a function's habits.
_SAMPLED_CALLERS = 12
_CAREFUL_CALLERS = 3
_CAREFUL_SHARE = 0.8


def is_known_present(flow: Flow, call: ir.Call, source: Source) -> bool:
    """Whether the key was validated or stored just before, or is one of the holder's own."""
    scope, receiver = flow.scope, receiver_of(call)
    holder = spelling(receiver) if receiver else None
    keys = {spelling(each) for each in call.arguments if type(each) is not ir.Constant} - {"…"}
    keys |= {each.removesuffix(".getId()") for each in keys}
    tested = {
        node
        for each in tests_before(scope, call)
        if not isinstance(each.test, ir.ForEach)
        for node in walk(each.test)
    }
    for earlier in calls_before(scope, call):
        name, given = called_name(earlier), {spelling(each) for each in earlier.arguments}
        is_same_holder = holder is not None and spelling(receiver_of(earlier)) == holder
        if (is_same_holder or holder in given) and (
            is_named("shows_keys", name) or is_named("fills", name) or earlier in tested
        ):
            return True
        if is_same_holder and is_named("stores", name) and not name.startswith("update"):
            return True
        if not keys.isdisjoint(given) and (
            is_named("asserts", name)
            or is_named("stores", name)
            or (earlier in tested and scope.targets(earlier))
        ):
            return True
    if any(
        type(each) is ir.Operation and each.operator == "in" and spelling(each.operands[-1]) == holder
        for each in tested
    ):
        return True
    return source.kind == "search" and any(
        each in tested for each in scope.nodes(ir.Name) if each.name == holder
    )


def is_expected(values: Values, flow: Flow, call: ir.Call, source: Source) -> bool:
    """Whether the evidence is enough for a finding."""
    scope = flow.scope
    if (
        source.path
        and source.kind in ("entry", "failure", "lookup")
        and _is_usually_tested(values, scope, call)
    ):
        return True
    if (
        source.kind == "entry"
        and source.path
        and scope.semantics.has_overloads
        and _has_given_keys(scope, call)
    ):
        return (_tested_share(values, scope, call) or 0) > 0.5
    if source.kind == "failure" and scope.semantics.has_overloads and source.path == scope.path:
        share = _tested_share(values, scope, call)
        return (share is None or share >= 0.5) and not (call.arguments and _is_fixed(scope, call))
    if source.kind == "input" and source.path:
        share = _tested_share(values, scope, call)
        if share is not None and share < 0.5:
            return False
    elif source.kind == "input" and is_named("mostly_there", called_name(call)) and _is_fixed(scope, call):
        return False
    if source.kind == "declared":
        return bool(call.arguments) and (_tested_share(values, scope, call) or 0) >= 0.5
    if source.kind == "input" and scope.semantics.has_overloads and call.arguments:
        # A setting that the project's own files define is there.
        key = scope.constant(call.arguments[0])
        if called_name(call) == "getProperty" or (source.path and "." in str(key)):
            return isinstance(key, str) and not values.index.mentioning(
                *re.findall(r"\w+", key), languages=("properties", "yaml")
            )
    if source.kind == "input":
        # A narrower type, such as that of a particular exception, may always have the value.
        typed = [
            each.test
            for each in tests_before(scope, call)
            if each.outcome and getattr(each.test, "operator", "") == "instanceof"
        ]
        return spelling(receiver_of(call)) not in map(spelling, walk(typed))
    if source.kind == "search" and not source.path:
        # A cast says that the author knows better, and a table of constants usually covers all cases.
        return not is_of_table(scope, call) and not (
            scope.semantics.has_undefined and type(scope.parents.get(call)) is ir.Cast
        )
    if source.kind in ("search", "returned"):
        target = scope.targets(call)[0]
        # A flag may ask for an exception in place of null.
        if any(
            getattr(each, "value", None) is True
            for each in (*call.arguments, *[word.value for word in call.keywords])
        ):
            return False
        if target.owner and target.owner.declaration.kind == "enum":
            return any(is_from_request(values, scope, each) for each in call.arguments)
        is_own = (
            target.path == source.path
            and target.function.start_line <= source.line <= target.function.end_line
        )
        if (
            is_own
            and _is_search(values, source)
            and len(values.index.resolver.callers(target)) <= _SAMPLED_CALLERS
        ):
            return True
        share = _tested_share(values, scope, call)
        return is_own if share is None else share > 0.5 or (is_own and share == 0.5)
    if source.kind == "lookup" and not (source.path or call.arguments or scope.semantics.has_static_types):
        # The end of a query, such as `first()`: the file tests its other results.
        resolver = values.index.resolver
        reads = [
            (other, each)
            for other in map(resolver.scope, resolver.functions_in(scope.path))
            for each in other.nodes(ir.Call)
            if called_name(each) == called_name(call) and each is not call
        ]
        votes = _votes(values, reads)
        return sum(votes) >= max(2, _CAREFUL_SHARE * len(votes)) and not tests_before(scope, call)
    if source.kind == "lookup":
        # A call with the same key that came first has probably failed already.
        keys = {spelling(each) for each in call.arguments}
        earlier = [each for each in calls_before(scope, call) if type(scope.parents.get(each)) is ir.Evaluate]
        earlier = [each for each in earlier if not is_named("fills", called_name(each))]
        if any(
            spelling(given) in keys and scope.targets(each) for each in earlier for given in each.arguments
        ):
            return False
        if any(is_from_request(values, scope, each) for each in call.arguments):
            return True
        # Any caller of a public function may name a row that is not there.
        is_open = "public" in scope.function.function.modifiers and _has_given_keys(scope, call)
        share = _tested_share(values, scope, call) if is_open else 0
        return share is None or share >= 0.5
    if source.kind == "entry":
        # `get` says that the key may be missing, and what follows it at once says that it is not.
        is_chain = scope.semantics.missing_keys_throw and isinstance(
            scope.parents.get(call), ir.Member | ir.Subscript
        )
        is_chain = is_chain and bool(strings_of(call.arguments[0] if call.arguments else None))
        return not source.path and (
            is_chain
            or _is_new_map(scope, call)
            or may_lack_key(scope, call)
            or _is_tested_elsewhere(values, flow, call)
        )
    if source.kind == "argument":
        return any(map(is_null, call.arguments))
    return False


def _is_fixed(scope: Scope, call: ir.Call) -> bool:
    return all(
        scope.constant(each) is not None or spelling(each).endswith(".class") for each in call.arguments
    )


def _is_tested_elsewhere(values: Values, flow: Flow, call: ir.Call) -> bool:
    """Whether the key is a parameter, and most other readers of this shared map test its entries."""
    scope, holder = flow.scope, receiver_of(call)
    key = call.arguments[0]
    if holder is None or type(key) is not ir.Name or not isinstance(scope.local(key), Variable):
        return False
    if type(holder) is ir.Name and scope.local(holder):
        return False
    resolver = values.index.resolver
    others = [
        resolver.scope(each)
        for each in resolver.file(scope.path).functions_of(scope.function.owner)
        if each is not scope.function
    ]
    reads = [
        (other, each)
        for other in others
        for each in other.nodes(ir.Call)
        if spelling(each.callee) == spelling(call.callee)
    ]
    votes = _votes(values, reads)
    return 2 * sum(votes) > len(votes)


def is_of_table(scope: Scope, call: ir.Call) -> bool:
    """Whether it searches a list of constants."""
    names = spelling(receiver_of(call)).split(".")
    is_constant = names[-1][:1].isupper() or names[0].startswith("const")
    return scope.semantics.has_undefined and is_constant and called_name(call) != "exec"


def _is_new_map(scope: Scope, call: ir.Call) -> bool:
    """Made empty in this function, and mentioned nowhere before the statement of this read."""
    holder = receiver_of(call)
    made = scope.only_value(holder) if type(holder) is ir.Name else None
    if type(made) is not ir.New or made.arguments or made.methods or scope.lambda_around(call):
        return False
    start = next((each.start for each, _ in scope.ancestors(call) if isinstance(each, ir.Statement)), 0)
    others = [each for each in scope.nodes(ir.Name) if each.name == spelling(holder)]
    return all(each.start >= start for each in others) and not tests_before(scope, call)[1:]


def _is_usually_tested(values: Values, scope: Scope, call: ir.Call) -> bool:
    """For a key that the function is given. One that it has just read from a row is usually sound."""
    keys = [
        receiver_of(each) if type(each) is ir.Call else each
        for each in call.arguments
        if not (type(each) is ir.Call and is_row(scope, receiver_of(each)))
    ]
    if not any(type(each) is ir.Name and isinstance(scope.local(each), Variable) for each in keys):
        return False
    votes = _votes(values, _other_calls(values, scope, call))
    return sum(votes) >= _CAREFUL_CALLERS and sum(votes) >= _CAREFUL_SHARE * len(votes)


def _has_given_keys(scope: Scope, call: ir.Call) -> bool:
    """Not the id of the user who is logged in, nor the bounds of a sum, which always has its row."""
    keys = [each for each in call.arguments if type(each) is not ir.Constant]
    if list(map(spelling, keys)) == ["userId"] or re.search("^valid|Summary|Statistic", called_name(call)):
        return False
    names = [each for each in walk(keys) if type(each) is ir.Name and scope.local(each)]
    return bool(names) and all(
        isinstance(scope.local(each), Variable) and not is_row(scope, each) for each in names
    )


def is_row(scope: Scope, value: ir.Expression | None) -> bool:
    found = scope.type_of(value)
    marks = found.declared.declaration.annotations if found and found.declared else ()
    return annotation_named(marks, "Entity", "TableName") is not None


def _is_search(values: Values, source: Source) -> bool:
    """The function goes through candidates, and ends with null when none fits."""
    function = values.index.resolver.function_at(source.path, source.line)
    body = function.function.body or () if function else ()
    return len(body) > 1 and body[-1].line == source.line and isinstance(body[-2], ir.ForEach | ir.While)


def _tested_share(values: Values, scope: Scope, call: ir.Call) -> float | None:
    """Of the other callers that use the result, the share that test it. None if there are none."""
    votes = _votes(values, _other_calls(values, scope, call))
    return sum(votes) / len(votes) if votes else None


def _other_calls(values: Values, scope: Scope, call: ir.Call) -> list[tuple[Scope, ir.Expression]]:
    resolver = values.index.resolver
    sites = [
        site
        for target in scope.targets(call)[:1]
        for site in resolver.callers(target)
        if site.call is not call
    ]
    sites.sort(key=lambda each: (each.caller.path, each.call.line))
    nearest = sites[:: len(sites) // _SAMPLED_CALLERS + 1]
    return [
        (resolver.scope(each.caller), each.call)
        for each in nearest
        if not values.index.is_test(each.caller.path)
    ]


def _votes(values: Values, calls: Sequence[tuple[Scope, ir.Expression]]) -> list[bool]:
    """For each call whose result is tested or used, whether it is tested."""
    votes = []
    for scope, call in calls:
        flow, holder = values.flow(scope), scope.parents.get(call)
        if type(holder) is ir.Operation and holder.operator == "await":
            holder = scope.parents.get(holder)
        term = (
            flow.terms.variable(holder)
            if type(holder) is ir.Declare
            else flow.terms.of(holder if type(holder) is ir.Assign else call)
        )
        if flow.tests.get(term or ""):
            votes.append(True)
        elif any(flow.terms.of(each) == term for each in flow.uses.values()):
            votes.append(False)
    return votes


def is_from_request(values: Values, scope: Scope, value: ir.Expression) -> bool:
    """A parameter, or a property of one, that a route passes in with no validation of its own."""
    value = scope.only_value(value)
    if type(value) is ir.Call and not value.arguments and (owner := receiver_of(value)):
        value = owner
    elif type(value) is ir.Member:
        value = value.owner
    local = scope.local(value) if type(value) is ir.Name else None
    return isinstance(local, Variable) and _request_parameter(values, scope.function, local) is not None


def _request_parameter(values: Values, function: DeclaredFunction, parameter: Variable) -> Variable | None:
    """The parameter of a route that it is, directly or through one call."""
    index = values.index
    if bound := _bound(values, function, parameter):
        return bound
    if "private" in function.function.modifiers:
        return None
    position = function.function.parameters.index(parameter)
    for site in index.resolver.callers(function):
        scope = index.resolver.scope(site.caller)
        for argument in (
            site.call.arguments[position : position + 1] if site.caller.function.annotations else ()
        ):
            named = (
                receiver_of(argument) if type(argument) is ir.Call and not argument.arguments else argument
            )
            local = scope.local(named) if type(named) is ir.Name else None
            if isinstance(local, Variable) and (bound := _bound(values, site.caller, local)):
                others = [each for each in calls_before(scope, site.call) if not is_call_of("logs", each)]
                if not any(
                    local.name in spelling(given)
                    for each in others
                    for given in (*each.arguments, each.callee)
                ):
                    return bound
    return None


def _bound(values: Values, function: DeclaredFunction, parameter: Variable) -> Variable | None:
    routes = values.index.routes.of(function) if function.function.annotations else []
    return next(
        (
            each.variable
            for route in routes
            for each in route.parameters
            if each.variable.name == parameter.name
        ),
        None,
    )


def is_optional_input(values: Values, flow: Flow, call: ir.Call) -> Property | None:
    """The field of a request that a getter reads, if nothing demands or supplies its value."""
    scope, owner = flow.scope, receiver_of(call)
    local = scope.local(owner) if type(owner) is ir.Name and not call.arguments else None
    if not isinstance(local, Variable) or not (found := scope.accessed_property(call)) or found.field is None:
        return None
    if found.field.value or any(
        is_named("requires_value", last_name(each.name)) for each in found.annotations
    ):
        return None
    # A function that was given the object may have checked or filled it.
    earlier = (each for each in calls_before(scope, call) if type(scope.parents.get(each)) is ir.Evaluate)
    if any(local.name in map(spelling, each.arguments) and not is_call_of("logs", each) for each in earlier):
        return None
    if any(called_name(each) == f"s{called_name(call)[1:]}" for each in calls_before(scope, call)):
        return None
    return found if _request_parameter(values, scope.function, local) else None


def is_decoded(scope: Scope, value: ir.Expression) -> bool:
    """A field of a struct that this function fills from JSON, and that nothing has looked at or set since."""
    if not scope.semantics.has_pointers or type(value) is not ir.Member or type(value.owner) is not ir.Name:
        return False
    local = scope.local(value.owner)
    earlier = [each for each in scope.mentions(local) if each.start < value.start] if local else []
    takers = [scope.parents[each] for each in earlier]
    if not takers or getattr(takers[0], "operator", "") != "address":
        return False
    call = scope.parents.get(takers[0])
    if type(call) is not ir.Call or not is_named("decodes", called_name(call)):
        return False
    found = scope.type_of(value.owner)
    is_validated = (
        found is None
        or found.declared is None
        or "required" in scope.resolver.index.text(found.declared.path)
    )
    return not is_validated and all(
        type(each) is ir.Member
        and each.name != value.name
        and getattr(scope.parents.get(each), "callee", None) is not each
        for each in takers[1:]
    )

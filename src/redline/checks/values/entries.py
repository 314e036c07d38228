"""Reads of a Java map for which the code shows that the key can be missing."""

import re

from redline.analysis.origins import inputs_of
from redline.analysis.values.library import is_named
from redline.analysis.values.results import Values
from redline.checks.values.inputs import is_from_request
from redline.program import ir
from redline.program.facts import Variable
from redline.program.scope import Scope
from redline.program.states import tests_before
from redline.program.walking import (
    called_name,
    calls_in,
    receiver_of,
    spelling,
    strings_of,
    walk,
)


def may_lack_key(values: Values, scope: Scope, call: ir.Call) -> bool:
    holder, key = receiver_of(call), call.arguments[0]
    if holder is None or not scope.semantics.has_overloads:
        return False
    is_tested = any(not isinstance(each.test, ir.ForEach) for each in tests_before(scope, call))
    if _is_written_back(scope, call) or is_named("payloads", spelling(key)):
        return not is_tested
    local = scope.local(holder) if type(holder) is ir.Name else None
    if type(local) is ir.Declare:
        return _is_foreign_key(scope, holder, key)
    if "private" in scope.function.function.modifiers:
        return False
    if local:
        # The sender of a request may leave any part out.
        return bool(strings_of(key)) and not is_tested and is_from_request(values, scope, holder)
    # A registry has only the keys that someone has put there.
    kind = scope.type_of(key)
    is_given = type(key) is ir.Name and isinstance(scope.local(key), Variable)
    is_given = is_given and kind is not None and kind.simple_name in ("String", "Long", "long")
    changes = rf"\b{re.escape(spelling(holder))}\.(remove|computeIfAbsent|put\w*)\([a-z]"
    return is_given and re.search(changes, scope.resolver.index.text(scope.path)) is not None


def _is_written_back(scope: Scope, read: ir.Call) -> bool:
    """`counts.put(key, counts.get(key) + 1)`."""
    write = f"{spelling(receiver_of(read))}.put"
    around = (each for each, _ in scope.ancestors(read) if type(each) is ir.Call and each.arguments)
    return any(
        spelling(each.callee) == write and spelling(each.arguments[0]) == spelling(read.arguments[0])
        for each in around
    )


def _is_foreign_key(scope: Scope, holder: ir.Expression, key: ir.Expression) -> bool:
    """The map is made of one list and the key comes from another, or from rows that refer to its own."""
    made = scope.only_value(holder)
    names = [called_name(each) for each in calls_in(made)]
    sources = {each.name for each in inputs_of(scope, key) if type(each) is ir.Name and scope.local(each)}
    if spelling(holder) in sources:
        return False
    if any(is_named("groups", each) for each in names):
        return sources.isdisjoint(map(spelling, walk(made)))
    is_reference = type(key) is ir.Call and re.fullmatch(r"get\w+Id", called_name(key)) is not None
    steps = [called_name(each) for each in inputs_of(scope, made) if type(each) is ir.Call]
    is_fetched = any(re.fullmatch(r"\w+(Ids|IdIn)|get\w+Map", each) for each in steps)
    is_validated = any(is_named("asserts", each) for each in steps)
    return (
        is_reference and is_fetched and not is_validated and any(is_named("indexes", each) for each in names)
    )

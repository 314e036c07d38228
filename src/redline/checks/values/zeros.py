"""Zero or false, taken for a value that was not given."""

import re
from collections.abc import Iterator

from redline.analysis.values.library import is_named
from redline.analysis.values.results import Values
from redline.analysis.values.terms import is_optional
from redline.checks.values.reporting import fault, shown
from redline.findings import Hit
from redline.program import ir
from redline.program.facts import Variable
from redline.program.scope import Scope
from redline.program.walking import called_name, spelling, strings_of, walk


def faults(values: Values, scope: Scope) -> Iterator[Hit]:
    if scope.semantics.has_static_types:
        return
    choices = [each.operands[-2:] for each in scope.nodes(ir.Operation) if each.operator == "||"]
    choices += [
        (each.test, each.otherwise)
        for each in scope.nodes(ir.Conditional)
        if spelling(each.test) == spelling(each.then)
    ]
    for value, default in (each for each in choices if len(each) == 2):
        if (
            type(default) is ir.Constant
            and default.value is True
            and type(value) is not ir.Name
            and _word(value)
            and ".env." not in spelling(value)
        ):
            yield fault(scope, value, "flag", value=shown(value))
        elif (
            is_named("may_be_zero", _word(value))
            and type(number := scope.constant(default)) in (int, float)
            and number
        ):
            yield fault(scope, value, "default", value=shown(value), default=str(number))
    for branch in scope.nodes(ir.If):
        tests = (
            branch.test.operands
            if type(branch.test) is ir.Operation and branch.test.operator in ("&&", "!")
            else (branch.test,)
        )
        for test in tests:
            word = _word(test)
            if word.endswith(("index", "idx")) and _is_position(scope, test):
                yield fault(scope, test, "position", value=shown(test))
            elif (
                test is branch.test
                and (is_named("may_be_zero", word) or word == "total")
                and _only_stores(branch)
            ):
                yield fault(scope, test, "skipped", value=shown(test))


def _word(value: ir.Expression) -> str:
    """The last word of a value's name or key; `top_p` and its like stay whole."""
    name = value.name if isinstance(value, ir.Name | ir.Member) else ""
    if name.lower().endswith(("zindex", "z_index")):
        return ""
    if type(value) is ir.Member and name == "value":
        return _word(value.owner)
    if type(value) is ir.Subscript or (
        type(value) is ir.Call and called_name(value) == "get" and value.arguments
    ):
        name = "".join(strings_of(value.key if isinstance(value, ir.Subscript) else value.arguments[0]))
    return "".join(re.findall(r"(?:[A-Z]?[a-z]+|[A-Z]+)(?:_?[PpKk]$)?", name)[-1:]).lower().replace("_", "")


def _is_position(scope: Scope, value: ir.Expression) -> bool:
    """An optional number, or a value that the function goes on to use as a position."""
    local = scope.local(value) if type(value) is ir.Name else None
    if type(local) is Variable and is_optional(local) and re.search("'(int|number)'", repr(local.type)):
        return True
    origin = scope.only_value(value)
    if (
        local is None
        or origin is value
        or type(origin) is not ir.Call
        or is_named("finds_position", called_name(origin))
    ):
        return False
    keys = [each.key for each in scope.nodes(ir.Subscript)]
    return called_name(origin).lower().endswith("index") and spelling(value) in map(spelling, keys)


def _only_stores(branch: ir.If) -> bool:
    match branch:
        case ir.If(then=(ir.Evaluate(value=ir.Assign(operator="") as store),), otherwise=()):
            return spelling(store.value) == spelling(branch.test) and any(
                type(each) is not ir.Name for each in walk(store.target)
            )
    return False

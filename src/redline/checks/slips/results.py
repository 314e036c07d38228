"""A statement that computes a value and drops it."""

import re
from collections.abc import Iterator

from redline.analysis.blocks import statements_after
from redline.analysis.purity import Purity
from redline.analysis.values.library import is_named
from redline.checks.code import Code, affected_code
from redline.checks.program import Program
from redline.findings import Hit
from redline.program import ir
from redline.program.arguments import parameters_for
from redline.program.facts import FIELDS, MODULE_CODE, TEMPLATE_CODE
from redline.program.symbols import DeclaredFunction
from redline.program.walking import (
    called_name,
    chain_of,
    is_function,
    receiver_of,
    returned_values,
    spelling,
    walk_here,
)
from redline.regexes import lazy_regex

_COMPUTING = ("==", "!=", "<", ">", "<=", ">=", "+", "-", "*", "/", "%", "template")
_ACTS_BY_NAME = lazy_regex(
    r"(?i)set[A-Z]|add$|put|append|push|save|insert|update|delete|close|info|warn|debug|log|print|send|emit|on[A-Z]"
    r"|validate|check|assert|verify|ensure|require|init|register|write|forEach|<"
)
# The rules `java-discarded-result` and `js-discarded-result` have these.
_REPORTED_ELSEWHERE = lazy_regex(
    r"java\.lang\.String\.(trim|strip|replace(All|First)?|to\w+Case|substring|concat)"
    r"|java\.math\.\w+\.(add|subtract|multiply|divide|setScale|negate|abs)"
    r"|java\.time\.(LocalDate(Time)?|ZonedDateTime|Instant)\.(plus|minus)(Days|Months|Hours|Minutes|Seconds)?"
    r"|([sS]tring|Array)\.(trim|to(Low|Upp)erCase|concat)"
)
TRANSFORMS = lazy_regex(
    r"(?i)(convert|replace|parse|format|filter|transform|decode|encode|decrypt|encrypt|trim|strip|clean|(un)?escape"
    r"|merge|normali[sz]e|saniti[sz]e|desensiti[sz]e|mask|truncate|to(?-i:[A-Z_]))"
)
_IMMUTABLE = ("String", "string", "str", "BigDecimal", "LocalDate", "LocalDateTime")
_BUILT_IN = ("filter", "slice", "substring", "substr", "toSorted")
"""In a script, these are those of arrays and strings even where no type says so."""
_METHOD = lazy_regex(
    r"(re)?(set|clear|close|open|validate|prevent|stop|start|commit|rollback|flush|load|init|get|fetch|focus|hide|show"
    r"|destroy|fresh|submit|save|update|remove|handle|log(in|out))([A-Z_]|$)"
)
_GUARD = lazy_regex(rb"\b(if|when)[\s(]*$")
_NEED_ANSWERS = frozenset({"filter", "find", "findIndex", "findLast", "some", "every", "sort", "reduce"})


def find(program: Program) -> Iterator[Hit]:
    for code in program.shared(affected_code):
        if code.function.name in (TEMPLATE_CODE, FIELDS):
            continue
        for statement in code.nodes(ir.Evaluate):
            value = statement.value
            if (
                type(value) is not ir.Assign
                and (hit := _dropped(code, value))
                and not _is_probe(code, statement)
                and not _is_failure(code, statement)
                and not _is_stub(code, statement)
            ):
                yield hit
        for call in code.nodes(ir.Call) if code.scope.semantics.has_prototypes else ():
            if called_name(call) in _NEED_ANSWERS and call.arguments and _never_answers(code, call):
                yield code.hit(call.line, "callback", name=called_name(call))


def _dropped(code: Code, value: ir.Expression) -> Hit | None:
    scope = code.scope
    if isinstance(value, ir.Operation) and value.operator in _COMPUTING and len(value.operands) > 1:
        is_plain = value.end and not scope.semantics.has_static_types and code.text(value) != "1 / 0"
        return (
            code.hit(value.line, "comparison" if value.operator == "==" else "expression")
            if is_plain
            else None
        )
    if isinstance(value, ir.Member | ir.Name) and not scope.semantics.has_static_types:
        meant = scope.inferred_type(value)
        function = getattr(meant.origin, "declared", meant.origin) if meant else None
        if (
            isinstance(function, DeclaredFunction)
            and not function.function.annotations
            and "get" not in function.function.modifiers
        ):
            return code.hit(value.line, "uncalled", name=spelling(value))
        if value.end and _is_uncalled(code, value):
            return code.hit(value.line, "uncalled", name=spelling(value))
    if not scope.semantics.has_static_types and _is_result(code, value):
        return code.hit(value.line, "expression")
    if not isinstance(value, ir.Call) or not (name := called_name(value)) or _ACTS_BY_NAME.match(name):
        return None
    targets = scope.declared_targets(value)
    returns = targets[0].function.returns if targets else None
    library = "" if targets else scope.library_name(value) or ""
    if (
        returns
        and returns.name.endswith("Exception")
        and not any(each.kind == "throw" for each in code.resolver.scope(targets[0]).nodes(ir.Jump))
    ):
        return code.hit(value.line, "unthrown", name=name)
    if (returns and returns.name in ("void", "None")) or _REPORTED_ELSEWHERE.fullmatch(library):
        return None
    if targets and not returns and not any(returned_values(targets[0].function.body)):
        return None
    if (
        name.startswith("replace")
        and scope.semantics.has_prototypes
        and any(isinstance(each, ir.New) for each in value.arguments)
    ):
        return None
    purity = code.program.index.shared(Purity)
    if (
        scope.semantics.has_prototypes
        and not targets
        and name in _BUILT_IN
        and value.arguments
        and scope.type_of(receiver_of(value)) is None
    ):
        is_known = isinstance(value.callee, ir.Member) and (
            name != "filter" or is_function(value.arguments[0])
        )
        return (
            code.hit(value.line, name=name) if is_known and not _may_run_code(code, purity, value) else None
        )
    if purity.lazy.fullmatch(library):
        return code.hit(value.line, "lazy", name=name)
    if not (purity.is_pure_call(scope, value) or (name == "build" and purity.is_pure(scope, value))):
        old = _transformed(code, value, targets) if targets and TRANSFORMS.match(name) else None
        if old is None or any(map(purity.has_effect, scope.targets(value))):
            return None
        return code.hit(value.line, "transformed", name=name, old=old.name)
    is_acting = library and any(_may_run_code(code, purity, each) for each in (value, *chain_of(value)[0]))
    return None if is_acting or _returns_itself(code, targets) else code.hit(value.line, name=name)


def _is_uncalled(code: Code, value: ir.Name | ir.Member) -> bool:
    """Reading a property may have an effect, so a method is told by its name."""
    return _is_local_function(code, value) or (
        _METHOD.match(value.name) is not None and not _is_result(code, value) and not _holds_data(code, value)
    )


def _holds_data(code: Code, value: ir.Name | ir.Member) -> bool:
    """The file gives this name a plain value or such a type, as it does for a prop `showDialog`."""
    plain = r"(?:\{\s*type:\s*|ref\()?(?:[bB]oolean|[nN]umber|[sS]tring|true|false|True|False|bool|\d+)\b"
    text = code.program.index.text(code.scope.path)
    return re.search(rf"\b{re.escape(value.name)}\??\s*[:=]\s*{plain}", text) is not None


def _is_local_function(code: Code, value: ir.Expression) -> bool:
    return type(code.scope.only_value(value)) is ir.Lambda


def _is_result(code: Code, value: ir.Expression) -> bool:
    """A variable or a literal that ends a block of a function, where `return` is missing."""
    first = value.operands[0] if isinstance(value, ir.Operation) and value.operator in ("||", "??") else value
    local = code.scope.local(first) if isinstance(first, ir.Name) else None
    is_variable = (
        type(local) is ir.Declare
        and bool(code.scope.values_of(local))
        and not _is_local_function(code, first)
    )
    is_literal = isinstance(value, ir.Items | ir.Record) or (first is not value and type(first) is ir.Member)
    statement = code.scope.parents[value]
    if not (is_variable or is_literal) or not value.end or code.function.name == MODULE_CODE:
        return False
    has_effect = any(isinstance(each, ir.Call | ir.Assign | ir.New) for each in walk_here(value))
    return not has_effect and not statements_after(code.scope, statement)


def _transformed(code: Code, call: ir.Call, targets: list[DeclaredFunction]) -> ir.Name | None:
    """The variable that a call leaves as it is and returns a new form of, if the code goes on with it."""
    result = code.scope.type_of(call)
    parameters = parameters_for(code.scope.semantics, targets[0])
    for position, argument in enumerate(call.arguments[: len(parameters)]) if result else ():
        if isinstance(argument, ir.Name) and result and result == code.scope.type_of(argument):
            is_fixed = result.simple_name in _IMMUTABLE
            if is_fixed or all(_leaves_alone(code, each, position) for each in code.scope.targets(call)):
                return argument if any(each.start > call.end for each in code.names[argument.name]) else None
    return None


def _leaves_alone(code: Code, target: DeclaredFunction, position: int) -> bool:
    """Whether a function makes a new collection, and only reads the one that it is given."""
    scope = code.resolver.scope(target)
    name = parameters_for(scope.semantics, target)[position].name
    purity = code.program.index.shared(Purity)
    acting = (
        each
        for each in scope.nodes(ir.Call)
        if purity.changing.fullmatch(called_name(each))
        or called_name(each).startswith(("remove", "sort", "clear"))
    )
    # Whatever it changes might be a part of the argument, unless it has made that itself.
    changes = any(not isinstance(scope.only_value(chain_of(each)[1]), ir.New | ir.Items) for each in acting)
    returned = list(map(spelling, returned_values(target.function.body)))
    stores = any(not isinstance(each.target, ir.Name) for each in scope.nodes(ir.Assign))
    return bool(returned) and returned[-1] != name and not changes and not stores


def _may_run_code(code: Code, purity: Purity, call: ir.Call) -> bool:
    """Whether a library's function is given one that may do something."""
    if any(is_function(each) and not purity.is_pure(code.scope, each) for each in call.arguments):
        return True
    is_higher = called_name(call).startswith(("map", "filter", "find", "some", "every", "reduce", "replace"))
    last = call.arguments[-1 if called_name(call).startswith("replace") else 0] if call.arguments else None
    return is_higher and isinstance(last, ir.Name | ir.Member | ir.Call)


def _returns_itself(code: Code, targets: list[DeclaredFunction]) -> bool:
    """A stub, or a hook that subclasses may fill."""
    returned = [each for target in targets for each in returned_values(target.function.body)]
    return bool(returned) and all(
        isinstance(each, ir.Constant) or spelling(each) in ("this", "self") for each in returned
    )


def _is_failure(code: Code, statement: ir.Evaluate) -> bool:
    """`error-without-return` reports one that is made in a branch."""
    call, returns = statement.value, code.function.returns
    callee = spelling(call.callee) if isinstance(call, ir.Call) else ""
    is_result = returns is not None and callee.startswith(f"{returns.name}.")
    return (
        is_result
        and isinstance(code.scope.parents.get(statement), ir.If | ir.Catch)
        and is_named("makes_failure", callee)
    )


def _is_stub(code: Code, statement: ir.Evaluate) -> bool:
    """A method that must do nothing hands its parameters to a helper, lest they count as unused."""
    call, returns = statement.value, code.function.returns
    is_alone = code.function.body == (statement,) and returns is not None and returns.name == "void"
    is_own = isinstance(call, ir.Call) and spelling(receiver_of(call)) == "this"
    return is_alone and is_own and code.scope.semantics.has_prototypes


def _is_probe(code: Code, statement: ir.Evaluate) -> bool:
    """Directly in a `try`, a value may be computed to see whether that fails. A `case` may have a guard."""
    parent = code.scope.parents.get(statement)
    if isinstance(parent, ir.Switch):
        return (
            _GUARD.search(code.source, max(0, statement.value.start - 40), statement.value.start) is not None
        )
    return isinstance(parent, ir.Try) and len(parent.body) < 3 and statement in parent.body


def _never_answers(code: Code, call: ir.Call) -> bool:
    callback = call.arguments[0]
    if (
        not isinstance(callback, ir.Lambda)
        or not callback.body
        or isinstance(code.scope.parents.get(call), ir.Evaluate)
    ):
        return False
    leaves = (each for each in walk_here(callback.body) if isinstance(each, ir.Jump) and each.value)
    has_comparison = any(
        isinstance(each, ir.Evaluate)
        and isinstance(each.value, ir.Operation)
        and each.value.operator in _COMPUTING
        for each in callback.body
    )
    return (
        not any(leaves) and not has_comparison and len(callback.parameters) < 3 and bool(callback.parameters)
    )

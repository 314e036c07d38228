"""Which calls give a promise or a coroutine in place of their result."""

from collections.abc import Iterator

from msgspec import Struct

from redline.program import ir
from redline.program.facts import Function
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction
from redline.program.types import alternatives
from redline.program.walking import called_name, last_name, spelling, walk_here

_PLAIN_DECORATORS = ("staticmethod", "classmethod", "abstractmethod", "override")


class Pending(Struct, frozen=True):
    call: ir.Call
    callee: DeclaredFunction | None

    @property
    def name(self) -> str:
        return called_name(self.call)


def pending(scope: Scope, call: ir.Call) -> Pending | None:
    """Only if every function that may run gives one."""
    if not called_name(call) or call.access == "?" or getattr(call.callee, "access", "") == "?":
        return None
    targets = scope.declared_targets(call)
    if scope.semantics.starts_when_awaited:
        functions = [each.function for each in targets] or scope.lambdas(call)
        is_pending = bool(functions) and all(is_coroutine_function(scope, each) for each in functions)
    else:
        found = scope.inferred_type(call)
        is_pending = found is not None and all(
            each.name == "Promise" and not each.declared for each in alternatives(found)
        )
        is_pending = is_pending and all("generator" not in each.modifiers for each in scope.lambdas(call))
        is_pending = is_pending and not any(_may_return_plainly(each.function) for each in targets)
        is_pending = is_pending or (bool(targets) and all(_sends_request(each.function) for each in targets))
    return Pending(call, next(iter(targets), None)) if is_pending else None


def _sends_request(function: Function) -> bool:
    """It only returns what the project's HTTP client gives for an address, whose type is seldom known."""
    match function.body:
        case (ir.Jump(kind="return", value=ir.Call() as call),):
            return is_http_request(call)
    return False


def is_http_request(call: ir.Call) -> bool:
    is_client = spelling(call.callee).partition(".")[0].lower().endswith(("request", "http", "axios"))
    return is_client and any(
        str(getattr(each, "value", ""))[:1] == "/" for each in walk_here(call.arguments[:1])
    )


def is_coroutine_function(scope: Scope, function: Function | ir.Lambda) -> bool:
    if "async" not in function.modifiers:
        return False
    # Any other decorator may turn a coroutine into anything.
    decorators = function.annotations if isinstance(function, Function) else ()
    if scope.semantics.decorators_wrap and any(
        last_name(each.name) not in _PLAIN_DECORATORS for each in decorators
    ):
        return False
    return not _is_generator(function)


def _is_generator(function: Function | ir.Lambda) -> bool:
    return "generator" in function.modifiers or any(_operations(function.body, "yield"))


def async_function(scope: Scope, value: ir.Expression) -> bool:
    """Whether a value is an `async` function, and not the result of calling one."""
    if isinstance(value, ir.Lambda):
        return is_coroutine_function(scope, value)
    if not isinstance(value, ir.Name | ir.Member):
        return False
    call = ir.Call(value.line, value)
    functions = [each.function for each in scope.declared_targets(call)] or scope.lambdas(call)
    return bool(functions) and all(is_coroutine_function(scope, each) for each in functions)


def function_around(scope: Scope, node: ir.Node) -> Function | ir.Lambda:
    """A comprehension is a part of the function around it."""
    inner = scope.lambda_around(node)
    while inner is not None and inner.name == ir.COMPREHENSION:
        inner = scope.lambda_around(inner)
    return inner or scope.function.function


def is_in_async(scope: Scope, node: ir.Node) -> bool:
    return "async" in function_around(scope, node).modifiers


def awaits(code: ir.Node | ir.Block) -> bool:
    return any(_operations(code, "await"))


def _operations(code: ir.Node | ir.Block | None, operator: str) -> Iterator[ir.Operation]:
    return (each for each in walk_here(code) if type(each) is ir.Operation and each.operator == operator)


def _may_return_plainly(function: Function) -> bool:
    """An inferred type leaves out the results that are not known, and that a generator gives no promise."""
    if "generator" in function.modifiers:
        return True
    if "async" in function.modifiers or function.returns:
        return False
    jumps = [each for each in walk_here(function.body) if type(each) is ir.Jump and each.kind == "return"]
    return (
        len(jumps) != 1
        or jumps[0] not in (function.body or ())
        or not isinstance(jumps[0].value, ir.Call | ir.New)
    )

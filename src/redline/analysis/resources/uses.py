"""What one mention of a resource does with it."""

import operator
from typing import Literal

from msgspec import Struct

from redline.analysis.blocks import is_deferred
from redline.analysis.resources.kinds import Kinds, fits
from redline.program import ir
from redline.program.facts import MODULE_CODE
from redline.program.locals import Local
from redline.program.scope import Scope, Scopes
from redline.program.summaries import Summaries
from redline.program.symbols import DeclaredFunction
from redline.program.walking import annotation_named, called_name, last_name, spelling

Effect = Literal["none", "used", "bound", "managed", "closed", "deferred", "returned", "handed"]
"""`managed` by `with` or `try (...)`; `deferred` to the end; `handed` to code that may close it."""


class Use(Struct, frozen=True):
    effect: Effect
    node: ir.Node
    """The call, the declaration or the assignment."""
    variable: Local | None = None
    """The one that holds it from then on."""
    is_view: bool = False
    """It is about something that the resource gave, such as its channel."""


class Uses:
    def __init__(self, resolver: Scopes, kinds: Kinds) -> None:
        self._resolver = resolver
        self._kinds = kinds
        self._taking = Summaries(self._takes_over, False, operator.or_)

    def reached_from(self, scope: Scope, starts: list[ir.Expression]) -> dict[ir.Expression, Use]:
        """The use of each of these, and of each mention of a variable that may come to hold them."""
        found: dict[ir.Expression, Use] = {}
        followed: set[int] = set()
        pending = [(each, False) for each in starts]
        while pending:
            node, is_view = pending.pop()
            found[node] = use = self._of(scope, node, is_view)
            if use.variable is not None and id(use.variable) not in followed:
                followed.add(id(use.variable))
                pending += [(each, use.is_view) for each in scope.mentions(use.variable)]
        return found

    def _of(self, scope: Scope, value: ir.Node, is_view: bool) -> Use:
        kinds = self._kinds
        while True:
            parent = scope.parents.get(value)
            match parent:
                case ir.Cast() | ir.Operation(operator="await" | "??"):
                    value = parent
                case ir.Conditional() if value is not parent.test:
                    value = parent
                case ir.New() if fits(kinds.wraps, last_name(parent.type.name)):
                    value = parent
                case ir.Operation(operator="result", operands=(_, ir.Constant(value=0))):
                    value = parent
                case ir.Member() if fits(kinds.views, parent.name):
                    value, is_view = _call_of(scope, parent) or parent, True
                case _:
                    effect, node, variable = self._effect(scope, value, parent)
                    return Use(effect, node, variable, is_view)

    def _effect(
        self, scope: Scope, value: ir.Node, parent: ir.Node | None
    ) -> tuple[Effect, ir.Node, Local | None]:
        match parent:
            case ir.Declare():
                holder = scope.parents.get(parent)
                if isinstance(holder, ir.Try) and parent in holder.resources:
                    return "managed", parent, parent
                if parent.keyword == "using" or annotation_named(parent.annotations, "Cleanup"):
                    return "deferred", parent, None
                return _binding(scope, parent, parent)
            case ir.Assign(target=target) if target is value:
                return "none", parent, None
            case ir.Assign(target=ir.Name() as target) if variable := scope.local(target):
                return _binding(scope, parent, variable)
            case ir.Member():
                call = _call_of(scope, parent)
                if fits(self._kinds.closes, parent.name):
                    return (_closing(scope, call) if call else "handed"), call or parent, None
                if fits(self._kinds.keeps, parent.name):
                    return "handed", parent, None
                is_used = call and not fits(self._kinds.outlives, parent.name)
                return ("used" if is_used else "none"), call or parent, None
            case ir.Call():
                return self._as_argument(scope, value, parent), parent, None
            case ir.ForEach():
                return "used", parent, None
            case ir.Evaluate() | ir.If() | ir.While() | ir.Conditional():
                return "none", parent, None
            case ir.Operation(operator="==" | "!=" | "!" | "&&" | "result" | "instanceof" | "template" | "+"):
                return "none", parent, None
            case ir.Jump(kind="return"):
                return "returned", parent, None
            case ir.Items() if isinstance(jump := scope.parents.get(parent), ir.Jump):
                return "returned", jump, None
        return "handed", parent or value, None

    def _as_argument(self, scope: Scope, value: ir.Node, call: ir.Call) -> Effect:
        kinds, name = self._kinds, called_name(call)
        if fits(kinds.consumes, spelling(call.callee)):
            return "handed"
        if fits(kinds.closes, name):
            is_statement = isinstance(scope.parents.get(call), ir.Evaluate)
            return _closing(scope, call) if is_statement else "handed"
        targets = scope.targets(call)
        if not targets:
            return "used" if fits(kinds.borrows, name) else "handed"
        if value not in call.arguments:
            return "handed"
        position = call.arguments.index(value)
        return "handed" if any(self._taking.get((each, position)) for each in targets) else "none"

    def _takes_over(self, key: tuple[DeclaredFunction, int]) -> bool:
        """Whether a function may close, keep or pass on an argument."""
        declared, position = key
        scope, function = self._resolver.scope(declared), declared.function
        is_method = declared.owner is not None and not annotation_named(function.annotations, "staticmethod")
        position += is_method and scope.semantics.receiver_is_parameter
        parameter = function.parameters[position] if position < len(function.parameters) else None
        if not function.body or parameter is None or "variadic" in parameter.modifiers:
            return True
        uses = self.reached_from(scope, list(scope.mentions(parameter)))
        return any(use.effect not in ("none", "used", "bound") for use in uses.values())


def _call_of(scope: Scope, member: ir.Member) -> ir.Call | None:
    parent = scope.parents.get(member)
    return parent if isinstance(parent, ir.Call) and parent.callee is member else None


def _closing(scope: Scope, call: ir.Call) -> Effect:
    return "deferred" if is_deferred(scope, call) else "closed"


def _binding(scope: Scope, node: ir.Node, variable: Local) -> tuple[Effect, ir.Node, Local | None]:
    """A variable of the top level, or of the function around a lambda, outlives the code that fills it."""
    inner = scope.lambda_around(node)
    if inner is None:
        outlives = scope.function.name == MODULE_CODE
    elif isinstance(variable, ir.Declare) and variable in scope.parents:
        outlives = scope.lambda_around(variable) is not inner
    else:
        outlives = variable.line < inner.line
    return ("handed", node, None) if outlives else ("bound", node, variable)

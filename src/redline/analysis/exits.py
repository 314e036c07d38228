"""The calls after which their function does not go on."""

import operator
import re

from redline.program import ir
from redline.program.conditions import can_return_without
from redline.program.control_flow import Step
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.summaries import Summaries
from redline.program.symbols import DeclaredFunction
from redline.program.walking import called_name, spelling

_OF_LIBRARIES = re.compile(
    r"fail|_?[eE]xit|abort|Fatal\w*|Panic\w*|(sneakyT|t|ret)hrow\w*|raise(_\w*error|\w*(Error|Exception))?"
)
# As they are written: argparse's error, and the end of a chain of zerolog.
_WRITTEN = re.compile(r"\w*parser\.error|.*\.(Fatal|Panic)\(\)\..*")
_OF_NEXT = ("notFound", "redirect", "permanentRedirect")


def is_named_like_exit(call: ir.Call) -> bool:
    name = called_name(call)
    is_written_so = name in ("error", "Msg", "Msgf", "Send") and _WRITTEN.fullmatch(spelling(call.callee))
    return bool(is_written_so or _OF_LIBRARIES.fullmatch(name))


class Exits:
    def __init__(self, index: Index) -> None:
        self._resolver = index.resolver
        self._throwing = Summaries(self._always_throws, False, operator.or_)

    def never_returns(self, scope: Scope, call: ir.Call) -> bool:
        """Such as `Asserts.fail("...")`, whose every path ends in a `throw`."""
        if targets := scope.targets(call):
            return all(self._throwing.get(each) for each in targets)
        if called_name(call) in _OF_NEXT:
            return (scope.library_name(call) or "").startswith("next/navigation")
        return is_named_like_exit(call)

    def may_fall_off(self, scope: Scope, inner: ir.Lambda | None = None) -> bool:
        """Whether the function, or a lambda in it, may come to its end with no `return`."""
        statements = {each.value for each in scope.nodes(ir.Evaluate)}

        def ends(step: Step) -> bool:
            if type(step) is ir.Call and step in statements:
                return self.never_returns(scope, step)
            return type(step) is ir.Jump and step.kind == "return"

        return can_return_without(scope.graph(inner), ends)

    def _always_throws(self, function: DeclaredFunction) -> bool:
        scope, body = self._resolver.scope(function), function.function.body
        if not body:
            return False
        # Only a function's last call is followed, which spares reading all that it calls.
        last = body[-1].value if isinstance(body[-1], ir.Evaluate) else None

        def ends(step: Step) -> bool:
            return step is last and isinstance(step, ir.Call) and self.never_returns(scope, step)

        return not can_return_without(scope.graph(), ends)

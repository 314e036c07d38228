"""A call that holds up the event loop, itself or through the project's synchronous functions."""

from collections.abc import Iterator

from redline.analysis.blocks import is_in_catch
from redline.analysis.promises import function_around
from redline.checks.inspection import Inspection, note
from redline.findings import Hit, Note
from redline.program import ir
from redline.program.scope import Scope
from redline.program.states import tests_before
from redline.program.summaries import Summaries
from redline.program.symbols import DeclaredFunction
from redline.program.walking import called_name, spelling

_Way = tuple[str, tuple[Note, ...]] | None
"""The library's call, and the steps to it."""


def find(inspection: Inspection) -> Iterator[Hit]:
    blocking = _Blocking(inspection)
    for scope in inspection.scopes():
        for call in scope.nodes(ir.Call):
            function = function_around(scope, call)
            if "async" not in function.modifiers or inspection.fits("alone", function.name):
                continue
            if getattr(scope.parents.get(call), "operator", "") == "await":
                continue
            if name := blocking.library_call(scope, call, "calls"):
                yield inspection.hit(scope, call, called=name)
            elif way := blocking.through(scope, call):
                yield inspection.hit(scope, call, "through", way[1], called=way[0], helper=called_name(call))


class _Blocking:
    def __init__(self, inspection: Inspection) -> None:
        self._inspection = inspection
        self._ways = Summaries[DeclaredFunction, _Way](self._way, None, lambda known, new: known or new)

    def library_call(self, scope: Scope, call: ir.Call, option: str) -> str | None:
        if not self._inspection.fits("called", called_name(call)) or scope.declared_targets(call):
            return None
        written = spelling(call.callee)
        name = scope.library_name(call) or (written if written.startswith(("time.", "asyncio.")) else None)
        return written if self._inspection.fits(option, name) else None

    def through(self, scope: Scope, call: ir.Call) -> _Way:
        targets = scope.targets(call)
        ways = [self._ways.get(each) for each in targets]
        return ways[0] if ways and all(ways) else None

    def _way(self, declared: DeclaredFunction) -> _Way:
        function = declared.function
        decorators = {each.name for each in function.annotations} - {"staticmethod", "classmethod"}
        if "async" in function.modifiers or decorators:
            return None
        scope = self._inspection.resolver.scope(declared)
        # One that also makes coroutines has a way for asynchronous callers.
        if any("async" in each.modifiers for each in scope.nodes(ir.Lambda)):
            return None
        for call in scope.nodes(ir.Call):
            if scope.lambda_around(call):
                continue
            name = self.library_call(scope, call, "calls_in_helpers")
            way = (name, ()) if name else self.through(scope, call)
            if way and not self._is_exceptional(scope, call):
                step = note(scope.path, call.line, "step", helper=declared.name, called=called_name(call))
                return way[0], (step, *way[1])
        return None

    def _is_exceptional(self, scope: Scope, call: ir.Call) -> bool:
        """In a handler, or in a branch that the helper's author may have kept for synchronous callers."""
        if is_in_catch(scope, call):
            return True
        return bool(self._inspection.options.get("unconditional") and tests_before(scope, call))

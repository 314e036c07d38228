"""A timer or a listener that a component starts and never stops."""

from collections.abc import Iterator

from msgspec.structs import replace

from redline.checks.inspection import Inspection
from redline.findings import Hit
from redline.program import ir
from redline.program.facts import MODULE_CODE
from redline.program.scope import Scope
from redline.program.walking import called_name, receiver_of, spelling, walk


def find(inspection: Inspection) -> Iterator[Hit]:
    stops: dict[str, str] = inspection.options["stops"]
    for path in inspection.paths:
        scopes = map(inspection.resolver.scope, inspection.resolver.functions_in(path))
        calls = [(scope, call) for scope in scopes for call in scope.nodes(ir.Call)]
        for scope, call in calls:
            name = called_name(call)
            if name in stops and _outlives_component(inspection, scope, call):
                endings = [each for _, each in calls if inspection.fits("any_stop", called_name(each))]
                if not any(_may_stop(scope, call, each, stops[name]) for each in endings):
                    hit = inspection.hit(scope, call, start=name, stop=stops[name])
                    yield replace(hit, is_minor_if_old=_is_part_of_layout(inspection, path))


def _is_part_of_layout(inspection: Inspection, path: str) -> bool:
    """What only the frame around all pages shows is made about once."""
    if inspection.fits("layouts", path):
        return True
    modules = inspection.resolver.scripts
    users = [each for each in modules.spelling_importers(path) if path in modules.imported_by(each)]
    return bool(users) and all(inspection.fits("layouts", each) for each in users)


def _outlives_component(inspection: Inspection, scope: Scope, call: ir.Call) -> bool:
    source = spelling(receiver_of(call)) if receiver_of(call) else ""
    if not inspection.fits("lasting", source or called_name(call)) or inspection.fits("roots", scope.path):
        return False
    if any(
        isinstance(each, ir.Constant) and each.value in ("once", "signal")
        for each in walk(call.arguments[2:])
    ):
        return False
    receiver = receiver_of(call)
    local = scope.local(receiver) if isinstance(receiver, ir.Name) else None
    if local and (scope.function.name != MODULE_CODE or scope.locals.outermost.get(local.name) is not local):
        return False
    around = [called_name(each) for each, _ in scope.ancestors(call) if isinstance(each, ir.Call)]
    is_kept = isinstance(scope.parents.get(call), ir.Jump) or (
        bool(source)
        and not isinstance(scope.parents.get(call), ir.Evaluate)
        and called_name(call) != "setInterval"
    )
    return not is_kept and (
        scope.path.endswith(".vue") or any(inspection.fits("effects", each) for each in around)
    )


def _may_stop(scope: Scope, start: ir.Call, stop: ir.Call, name: str) -> bool:
    if called_name(start) == "setInterval":
        return called_name(stop).startswith("clear") and not isinstance(scope.parents.get(start), ir.Evaluate)
    events = [each.arguments[0] if each.arguments else None for each in (start, stop)]
    names = [each.value for each in events if isinstance(each, ir.Constant)]
    return called_name(stop) == name and (len(names) < len(events) or names[0] == names[1])

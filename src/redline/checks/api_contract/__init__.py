"""Faults between a front end and the back end that it calls. A rule names one as its option `fault`."""

from collections.abc import Iterable
from importlib import import_module
from typing import TYPE_CHECKING, cast

from redline.checks.program import Program
from redline.errors import RedlineError, did_you_mean
from redline.findings import Hit
from redline.rules.rule import Rule
from redline.syntax.languages import SCRIPT_LANGUAGES

if TYPE_CHECKING:
    from redline.analysis.shapes.comparison import Comparison

# One analysis of the front end serves all routes at once.
RUNS_WHOLE = True

_SHOWN_BY_A_CHANGE = {
    "field-removed": "removed_fields",
    "field-retyped": "retyped_fields",
    "route-removed": "removed_routes",
    "request-incomplete": "incomplete_requests",
}
_MODULES = _SHOWN_BY_A_CHANGE | {"field-never-sent": "unsent_fields", "route-unknown": "unknown_routes"}


def check(program: Program, rule: Rule) -> Iterable[Hit]:
    fault = str(rule.options.get("fault", ""))
    if fault not in _MODULES:
        message = f"`options.fault` must be one of {', '.join(_MODULES)}.{did_you_mean(fault, _MODULES)}"
        raise RedlineError(message, rule.path)
    # The head's comparison leaves out old faults itself, so the base side has nothing to add.
    if program.base is None and (program.other is not None or fault in _SHOWN_BY_A_CHANGE):
        return ()
    comparison = program.shared(_comparison)
    if comparison is None:
        return ()
    return cast(Iterable[Hit], import_module(f"{__name__}.{_MODULES[fault]}").hits(comparison))


def _comparison(program: Program) -> "Comparison | None":
    """Most repositories have only one of the two ends, and most changes leave every contract as it is.

    Neither needs to load the analysis.
    """
    base = program.base
    sides = [program.index, *([base.index] if base else [])]
    if not program.index.paths_in(*SCRIPT_LANGUAGES) or not any(
        each.paths_in("java", "python") for each in sides
    ):
        return None
    from redline.program.backend import Backend
    from redline.program.backend_changes import changed_routes, routes_of_files

    new, old = Backend(program.index), base and Backend(base.index)
    if base and old:
        routes = changed_routes(old, new, dict.fromkeys([*program.paths, *base.paths]))
    else:
        routes = {route: route for route in routes_of_files(new, program.paths)}
    if not routes and not (program.paths_in(*SCRIPT_LANGUAGES, "html") and new.serving_files):
        return None
    from redline.analysis.shapes.comparison import Comparison
    from redline.analysis.shapes.side import Side

    comparison = Comparison(Side(new, program.paths), Side(old, base.paths) if base and old else None, routes)
    return comparison if comparison.has_work else None

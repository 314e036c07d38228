"""Why a flow may be less grave than its rule says."""

import re
from collections.abc import Iterator
from itertools import islice

from redline.analysis.taint.cues import WORD
from redline.analysis.taint.endpoints import endpoint
from redline.analysis.taint.library import LEADING
from redline.analysis.taint.project import Project, path_of
from redline.analysis.taint.summary import Flow
from redline.analysis.taint.taints import ROUGH, Source, steps_of
from redline.findings import SEVERITIES, Severity

_SIGN_IN_MIDDLEWARE = re.compile(r"(?i)\buse\(.*(?:auth(?!or\b)|jwt|admin)")
_MASKING = re.compile(r"(?i)(?:mask|redact|sensiti|scrub|obfuscat|saniti[sz]e)\w*$")
_OPERATIONS_OF_A_TOOL = 3


def severity_of(project: Project, flow: Flow, source: Source) -> Severity | None:
    """None leaves it to the rule."""
    return max(filter(None, _limits(project, flow, source)), key=SEVERITIES.index, default=None)


def _limits(project: Project, flow: Flow, source: Source) -> Iterator[Severity | None]:
    site, kinds, index = flow.site, project.library.kinds, project.index
    kind = kinds.by_name[site.kind]
    yield kinds.origins[source.origin].severity
    yield site.severity or ("warning" if site.is_minor else None)
    if flow.doubt:
        yield "info" if flow.doubt == ROUGH or kind.behind_permission else "warning"
    if _is_unused(project, flow.routine):
        yield "warning"
    if kind.doubtful_if_free_of and not flow.kinds & kinds.bits[kind.doubtful_if_free_of]:
        yield "warning"
    steps = steps_of(flow.trail) if kinds.origins[source.origin].verbatim else ()
    if any(each.move == "comes back from" and _MASKING.search(each.name) for each in steps):
        yield "info"
    # A library does what its own example tells it to.
    if index.is_auxiliary(path_of(source.routine)) and not index.is_auxiliary(path_of(site.routine)):
        yield "info"
    handler = endpoint(project, source.routine) if project.function(source.routine) else None
    needs_permission = handler is not None and handler.needs_permission
    if needs_permission:
        yield kind.behind_permission
    if flow.kinds & kinds.bits[LEADING]:
        if needs_permission and kind.asked_for_as and re.search(kind.asked_for_as, flow.name):
            yield "warning"
        if _is_in_tool(project, source.routine, kind.tool_operations) and (
            needs_permission or _is_behind_middleware(project, source.routine)
        ):
            yield "info"


def _is_in_tool(project: Project, routine: str, operations: tuple[str, ...]) -> bool:
    """Whether the handlers beside it are those of, say, a file manager."""
    beside = project.resolver.functions_in(path_of(routine)) if operations else ()
    names = "\n".join(each.name for each in beside)
    return sum(re.search(each, names) is not None for each in operations) >= _OPERATIONS_OF_A_TOOL


def _is_behind_middleware(project: Project, routine: str) -> bool:
    """Whether a router is given it after something that signs the caller in."""
    declared = project.function(routine)
    if declared is None:
        return False
    route = re.compile(rf"""\(\s*["'`]/.*\b{re.escape(declared.name)}\s*\)""")
    return any(
        _SIGN_IN_MIDDLEWARE.search(text, 0, found.start())
        for text in map(project.index.text, project.files_with(declared.name))
        for found in route.finditer(text)
    )


def _is_unused(project: Project, routine: str) -> bool:
    """Whether it is a static or private method that nothing names, and so no framework calls either."""
    declared = project.function(routine)
    if declared is None or declared.owner is None or declared.function.annotations:
        return False
    if declared.name == "main" or {"static", "private"}.isdisjoint(declared.function.modifiers):
        return False
    texts = map(project.index.text, project.files_with(declared.name, declared.owner.name))
    return sum(WORD.findall(text).count(declared.name) for text in islice(texts, 2)) == 1

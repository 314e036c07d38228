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

_SIGN_IN = r"auth(?!or\b)|jwt"
_RIGHTS = "admin|casbin|rbac|permission"
_DEPENDS_ON_RIGHTS = re.compile(r"(?:Depends|Security)\([\w.]*(?:superuser|admin)|\bIsAdminUser\b")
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
    if kind.harmful_beside and (user := project.function(site.routine)):
        yield None if re.search(kind.harmful_beside, f"{user.label}\n{project.text_of(user)}") else "info"
    if kind.minor_from and re.search(kind.minor_from, flow.name):
        yield "info"
    steps = steps_of(flow.trail) if kinds.origins[source.origin].verbatim else ()
    if any(each.move == "comes back from" and _MASKING.search(each.name) for each in steps):
        yield "info"
    # A library does what its own example tells it to.
    if index.is_auxiliary(path_of(source.routine)):
        yield "warning" if index.is_auxiliary(path_of(site.routine)) else "info"
    is_decided_by_rights = kind.behind_permission or flow.kinds & kinds.bits[LEADING]
    needs_permission = is_decided_by_rights and _needs_permission(project, source.routine)
    if needs_permission:
        yield kind.behind_permission
    if flow.kinds & kinds.bits[LEADING]:
        if needs_permission and kind.asked_for_as and re.search(kind.asked_for_as, flow.name):
            yield "warning"
        if _is_in_tool(project, source.routine, kind.tool_operations) and (
            needs_permission or _is_behind_middleware(project, source.routine, _SIGN_IN)
        ):
            yield "info"


def _is_in_tool(project: Project, routine: str, operations: tuple[str, ...]) -> bool:
    """Whether the handlers beside it are those of, say, a file manager."""
    beside = project.resolver.functions_in(path_of(routine)) if operations else ()
    names = "\n".join(each.name for each in beside)
    return sum(re.search(each, names) is not None for each in operations) >= _OPERATIONS_OF_A_TOOL


def _needs_permission(project: Project, routine: str) -> bool:
    declared = project.function(routine)
    if declared is None:
        return False
    handler = endpoint(project, routine)
    if handler and (handler.needs_permission or _DEPENDS_ON_RIGHTS.search(project.text_of(declared))):
        return True
    return _is_behind_middleware(project, routine, _RIGHTS)


def _is_behind_middleware(project: Project, routine: str, words: str) -> bool:
    """Whether each router that is given the handler has middleware with such a name, or its route has."""
    declared = project.function(routine)
    if declared is None or declared.function.annotations:
        return False
    route = re.compile(
        rf"""\b(\w+)\.\w+\(\s*["'`][^"'`\n]*["'`],(.{{0,300}}?)[\w.]*\b{re.escape(declared.name)}\s*\)"""
    )
    middleware = rf"[(,]\s*[\w.]*(?i:{words})"
    verdicts = []
    for text in map(project.index.text, project.files_with(declared.name)):
        for found in route.finditer(text):
            uses = rf"\b{found[1]}(?:\.[uU]se|\s*:?=)(?:.*\.\n)*.*{middleware}"
            start = max(text.rfind("\nfunc ", 0, found.start()), 0)
            is_shared = re.search(uses, text[start : found.start()])
            verdicts.append(bool(is_shared or re.search(middleware, f",{found[2]}")))
    return bool(verdicts) and all(verdicts)


def _is_unused(project: Project, routine: str) -> bool:
    """Whether it is a static or private method that nothing names, and so no framework calls either."""
    declared = project.function(routine)
    if declared is None or declared.owner is None or declared.function.annotations:
        return False
    if declared.name == "main" or {"static", "private"}.isdisjoint(declared.function.modifiers):
        return False
    texts = map(project.index.text, project.files_with(declared.name, declared.owner.name))
    return sum(WORD.findall(text).count(declared.name) for text in islice(texts, 2)) == 1

"""Why a flow may be less grave than its rule says."""

import re
from collections.abc import Iterator
from itertools import islice

from redline.analysis.taint.clients import has_own_transport
from redline.analysis.taint.cues import WORD
from redline.analysis.taint.endpoints import endpoint
from redline.analysis.taint.formats import Kind
from redline.analysis.taint.library import LEADING
from redline.analysis.taint.project import Project, called_name, path_of, query
from redline.analysis.taint.summary import Flow, Site
from redline.analysis.taint.taints import DERIVED, ROUGH, Source, steps_of
from redline.findings import SEVERITIES, Severity
from redline.program import ir
from redline.program.symbols import DeclaredFunction
from redline.program.walking import calls_in, dotted_name, last_name, names_any, names_in, walk
from redline.syntax.languages import SCRIPT_LANGUAGES, language_of

_SIGN_IN = r"auth(?!or\b)|jwt"
_RIGHTS = "admin|casbin|rbac|permission"
_DEPENDS_ON_RIGHTS = re.compile(r"(?:Depends|Security)\([\w.]*(?:superuser|admin)|\bIsAdminUser\b")
_MASKING = re.compile(r"(?i)(?:mask|redact|sensiti|scrub|obfuscat|saniti[sz]e)\w*$")
_CALL = re.compile(r"""([\w.]+(?:\(['"]/)?)(?=(?:(?<=/)|\()([^\n;{]*))""")
_NO_LINK_SENDS = re.compile(r"@(?:RequestBody|PutMapping|DeleteMapping|PatchMapping)\b")
_MARKUP = re.compile(r"(?i)html|</\w|<(?:br|img|input)\b")
_CONTENT = re.compile(rf"(?:{DERIVED}read(?:@\d+)?| file)$")
_OPERATIONS_OF_A_TOOL = 3


def severity_of(project: Project, flow: Flow, source: Source) -> Severity | None:
    """None leaves it to the rule."""
    limits = [*_limits(project, flow, source), *_doubts(project, flow, source)]
    return max(filter(None, limits), key=SEVERITIES.index, default=None)


def severity_of_misuse(project: Project, site: Site) -> Severity | None:
    """A helper is judged by what it is used for."""
    words, helper = project.library.kinds.by_name[site.kind].harmful_for, project.function(site.routine)
    if site.severity or not words or not helper or re.search(words, project.text_of(helper)):
        return site.severity
    callers = [each.caller for each in project.resolver.callers(helper)]
    # One more step sees through a wrapper, such as one that turns the bytes into text.
    callers += [
        site.caller for each in callers if each.path == helper.path for site in project.resolver.callers(each)
    ]
    return (
        "info" if callers and not any(re.search(words, project.text_of(each)) for each in callers) else None
    )


def is_mild_in(project: Project, kind: Kind, function: DeclaredFunction) -> bool:
    """Whether the function lacks the words beside which this kind does harm."""
    words = kind.harmful_beside
    return bool(words and not re.search(words, f"{function.label}\n{project.text_of(function)}"))


def _doubts(project: Project, flow: Flow, source: Source) -> Iterator[Severity]:
    """What the text along its way says against it."""
    kinds, steps = project.library.kinds, steps_of(flow.trail)
    kind, origin = kinds.by_name[flow.site.kind], kinds.origins[source.origin]
    routines = dict.fromkeys([source.routine, *(each.routine for each in steps), flow.site.routine])
    text = "\n".join(project.text_of(each) for each in map(project.function, routines) if each)
    start = project.index.text(path_of(source.routine))
    if origin.doubtful_without and not re.search(origin.doubtful_without, start):
        yield "warning"
    is_in_body = source.label.endswith(".body") or _NO_LINK_SENDS.search(text)
    if kind.needs_link and is_in_body and not _MARKUP.search(text):
        yield "info"
    if kind.doubtful_in and re.search(kind.doubtful_in, flow.site.label):
        yield "warning"
    if kind.doubtful_after_files and len(set(map(path_of, routines))) > kind.doubtful_after_files:
        yield "warning"
    if kind.doubtful_from and re.search(kind.doubtful_from, f"{called_name(source.routine)}\n{flow.name}"):
        yield "info" if _needs_permission(project, source.routine) else "warning"
    if kind.segment_harms_with and _is_one_segment(project, source):
        # With this setting Gin decodes a variable after matching.
        is_decoded = source.label == "Param" and project.files_with("UseRawPath")
        yield "warning" if is_decoded or re.search(kind.segment_harms_with, text) else "info"
    if _is_content(project, flow, source) and _is_in_branch_for_paths(project, flow.site):
        yield "warning"
    if kind.doubtful_with_own and has_own_transport(project, flow.site, kind.doubtful_with_own):
        yield "warning"
    if kind.checked_by:
        names = {*WORD.findall(source.label), *(each.name for each in steps if each.move == "assigned to")}
        # The change may have broken a defence that it edits; and a function that holds the sink is none.
        others = {*map(called_name, [*project.edited, source.routine, flow.site.routine])}
        for called, rest in _CALL.findall(text):
            is_given = not names.isdisjoint(WORD.findall(f"{called} {rest}"))
            if is_given and called.rpartition(".")[2] not in others and re.search(kind.checked_by, called):
                yield "warning"


def _is_content(project: Project, flow: Flow, source: Source) -> bool:
    """Whether the data is the bytes or the stream of an upload, and not its name."""
    declared = project.function(source.routine)
    parameters = declared.function.parameters if declared else ()
    is_bytes = any(each.name == source.label and names_any(each.type, ("bytes",)) for each in parameters)
    return is_bytes or _CONTENT.search(flow.name) is not None


def _is_in_branch_for_paths(project: Project, site: Site) -> bool:
    """Whether the sink's line uses what `isinstance(it, Path)` has let through."""
    declared, line = project.function(site.routine), project.line_of(site.routine, site.line)
    for node in walk(declared.function.body if declared else None):
        match node:
            case ir.If(
                test=ir.Call(callee=ir.Name(name="isinstance"), arguments=(ir.Name(name=name), tested))
            ):
                is_used = any(each.line == line and name in names_in(each) for each in calls_in(node.then))
                if is_used and last_name(dotted_name(tested) or "") in ("Path", "PurePath", "PathLike"):
                    return True
    return False


def _is_one_segment(project: Project, source: Source) -> bool:
    """A variable of a route holds no slash, except with Express, which decodes it after matching."""
    declared = project.function(source.routine)
    if declared is None or language_of(declared.path) in SCRIPT_LANGUAGES:
        return False
    texts, names = [project.text_of(declared)], [source.label]
    if source.label == "Param":
        names = re.findall(r'\bParam\("(\w+)"', texts[0])
        texts = [project.index.text(each) for each in project.files_with(declared.name)]
    routes = "\n".join(texts)
    variables = (
        rf"""[(=] ?["'](?:/?[^"'\s]*)?(?:\{{{each}\}}|<{each}>|/:{each}\b)"""
        for each in map(re.escape, names)
    )
    return bool(names) and all(re.search(each, routes) for each in variables)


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
    if (user := project.function(site.routine)) and is_mild_in(project, kind, user):
        yield "info"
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
        if needs_permission and kind.purpose_of and re.search(kind.purpose_of, called_name(source.routine)):
            yield "info"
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
    return _is_routed_behind(project, declared.name, words)


@query
def _is_routed_behind(project: Project, handler: str, words: str) -> bool:
    route = re.compile(
        rf"""\b(\w+)\.\w+\(\s*["'`][^"'`\n]*["'`],(.{{0,300}}?)[\w.]*\b{re.escape(handler)}\s*\)"""
    )
    middleware = rf"[(,]\s*[\w.]*(?i:{words})"
    verdicts = []
    for text in map(project.index.text, project.files_with(handler)):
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

"""Why a flow may be less grave than its rule says."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from redline.analysis.taint.clients import has_own_transport
from redline.analysis.taint.cues import WORD
from redline.analysis.taint.formats import Kind
from redline.analysis.taint.handlers import Handler
from redline.analysis.taint.library import LEADING
from redline.analysis.taint.project import Project, called_name, function_of, path_of, query
from redline.analysis.taint.summary import Flow, Site
from redline.analysis.taint.taints import ROUGH, Source, Step, steps_of
from redline.findings import SEVERITIES, Severity
from redline.program import ir, walking
from redline.program.symbols import DeclaredFunction
from redline.program.walking import calls_in, dotted_name, names_in, returned_values, strings_of

_MASKING = re.compile(r"(?i)(?:mask|redact|sensiti|scrub|obfuscat|saniti[sz]e)\w*$")
_MARKUP = re.compile(r"(?i)html|</\w|<(?:br|img|input)\b")


def severity_of(project: Project, flow: Flow, source: Source) -> Severity | None:
    """None leaves it to the rule."""
    handler = Handler(project, source)
    limits = [*_limits(project, flow, source, handler), *_doubts(project, flow, source, handler)]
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


def _doubts(project: Project, flow: Flow, source: Source, handler: Handler) -> Iterator[Severity]:
    """What the text along its way says against it."""
    kinds, steps = project.library.kinds, steps_of(flow.trail)
    kind, origin = kinds.by_name[flow.site.kind], kinds.origins[source.origin]
    routines = dict.fromkeys([source.routine, *(each.routine for each in steps), flow.site.routine])
    text = "\n".join(project.text_of(each) for each in map(project.function, routines) if each)
    start = project.index.text(path_of(source.routine))
    if origin.doubtful_without and not re.search(origin.doubtful_without, start):
        yield "warning"
    if kind.needs_link and not handler.can_be_linked and not _MARKUP.search(text):
        yield "info"
    if any(each.move == "returned by" and each.line in _fallbacks(project, each.routine) for each in steps):
        yield "warning"
    if kind.doubtful_in and re.search(kind.doubtful_in, flow.site.label):
        yield "warning"
    if kind.doubtful_after_files and len(set(map(path_of, routines))) > kind.doubtful_after_files:
        yield "warning"
    if kind.doubtful_from and re.search(
        kind.doubtful_from, f"{handler.name}\n{flow.name} {handler.type_name}"
    ):
        yield "info" if handler.needs_permission else "warning"
    if kind.segment_harms_with and handler.takes_one_segment:
        is_decoded = any(map(project.files_with, kind.segment_decoded_by))
        yield "warning" if is_decoded or re.search(kind.segment_harms_with, text) else "info"
    if kind.doubtful_with_own and has_own_transport(project, flow.site, kind.doubtful_with_own):
        yield "warning"
    if kind.checked_by and _passes_defence(project, flow.site, source, steps, kind.checked_by):
        yield "warning"


@query
def _fallbacks(project: Project, routine: str) -> set[int]:
    """The lines on which a `catch` hands back a parameter as it came, counted from the function's start."""
    declared = project.function(routine)
    if declared is None:
        return set()
    function, scope = declared.function, project.resolver.scope(declared)
    returned = (each for catch in scope.nodes(ir.Catch) for each in returned_values(catch.body))
    return {
        each.line - function.start_line
        for each in returned
        if isinstance(each, ir.Name) and scope.local(each) in function.parameters
    }


def _passes_defence(project: Project, site: Site, source: Source, steps: Sequence[Step], named: str) -> bool:
    """Whether a variable that holds the data is given to a call whose name matches `named`."""
    routines = [source.routine, *(each.routine for each in steps), site.routine]
    names = {*WORD.findall(source.label), *(each.name for each in steps if each.move == "assigned to")}
    # The change may have broken a defence that it edits; and a function that holds the sink is none.
    others = {*map(called_name, [*project.edited, source.routine, site.routine])}
    return any(
        called not in others and not names.isdisjoint(given)
        for routine in dict.fromkeys(map(function_of, routines))
        for called, given in _calls_named(project, routine, named)
    )


@query
def _calls_named(project: Project, routine: str, named: str) -> list[tuple[str, set[str]]]:
    """Each with the names in it. `named` sees `owner.name`, and after it `('/` if that is the argument."""
    declared, found = project.function(routine), []
    for call in calls_in(declared.function.body if declared else None):
        name = walking.called_name(call)
        has_slash = strings_of(next(iter(call.arguments), None)) == ["/"]
        if re.search(named, (dotted_name(call.callee) or name) + "('/" * has_slash):
            found.append((name, names_in(call)))
    return found


def _limits(project: Project, flow: Flow, source: Source, handler: Handler) -> Iterator[Severity | None]:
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
    needs_permission = is_decided_by_rights and handler.needs_permission
    if needs_permission:
        yield kind.behind_permission
    if flow.kinds & kinds.bits[LEADING]:
        if needs_permission and kind.asked_for_as and re.search(kind.asked_for_as, flow.name):
            yield "warning"
        if needs_permission and kind.purpose_of and re.search(kind.purpose_of, handler.name):
            yield "info"
        if handler.is_in_tool(kind.tool_operations) and handler.needs_sign_in:
            yield "info"


def _is_unused(project: Project, routine: str) -> bool:
    """Whether it is a static or private method that nothing names, and so no framework calls either."""
    declared = project.function(routine)
    if declared is None or declared.owner is None or declared.function.annotations:
        return False
    if declared.name == "main" or {"static", "private"}.isdisjoint(declared.function.modifiers):
        return False
    texts = map(project.index.text, project.files_with(declared.name, declared.owner.name))
    return sum(WORD.findall(text).count(declared.name) for text in islice(texts, 2)) == 1

"""Turning flows into hits that a person can check line by line."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from redline.analysis.taint.binding import SPLICE
from redline.analysis.taint.project import Project, function_of, label_of, path_of
from redline.analysis.taint.summary import Flow, Site
from redline.analysis.taint.taints import Source, Step, steps_of
from redline.findings import SEVERITIES, Evidence, Hit, Note, Severity, Span
from redline.program.index import Index


class Found(Struct, frozen=True):
    kind: str
    hit: Hit
    start: str | None = None
    """The same for the flows of one piece of data."""
    is_minor: bool = False

    @property
    def paths(self) -> set[str]:
        places: list[Hit | Note | Evidence | Span] = [self.hit, *self.hit.evidence, *self.hit.causes]
        return {place.path for place in places}


def found_in(project: Project, flows: Sequence[Flow], causes: Sequence[str] = ()) -> list[Found]:
    """`causes` are the routines and variables whose change may have opened the flows."""
    kinds = project.library.kinds.by_name
    excuses = {kind.excused_by for kind in kinds.values()}
    excused = {
        (flow.source.routine, flow.source.line)
        for flow in flows
        if flow.source
        and flow.site.kind in excuses
        and function_of(flow.routine) == function_of(flow.source.routine)
    }
    found = []
    for flow in flows:
        site = flow.site
        if flow.source is not None:
            found += [] if site.kind in excuses else [_of_flow(project, flow, flow.source, causes)]
        elif site.rule_kind == SPLICE:
            found.append(_of_open_splice(project, flow, causes))
        elif not (kinds[site.kind].excused_by and (site.routine, site.line) in excused):
            found.append(_of_misuse(project, site, causes))
    return found


def _evidence(project: Project, place: Step | Source | Site, note: str) -> Evidence:
    return Evidence(path_of(place.routine), project.line_of(place.routine, place.line), note)


def _spans(project: Project, routines: Iterable[str]) -> tuple[Span, ...]:
    functions = filter(None, map(project.function, dict.fromkeys(map(function_of, routines))))
    return tuple([Span(each.path, each.function.start_line, each.function.end_line) for each in functions])


def _of_flow(project: Project, flow: Flow, source: Source, causes: Sequence[str]) -> Found:
    site, kinds = flow.site, project.library.kinds
    origin, kind = kinds.origins[source.origin], kinds.by_name[site.kind]
    steps, owner = steps_of(flow.trail), label_of(site.routine)
    sink = f"what `{owner}` returns" if site.label.endswith(".return") else f"`{site.label}`"
    first = _evidence(project, source, f"{origin.phrase.lower()} comes from `{source.label}`")
    evidence = _one_for_each_line([first, *(_evidence(project, step, step.note) for step in steps)])
    evidence.append(_evidence(project, site, f"reaches {sink}"))
    place = first if kind.stands_at_source else evidence[-1]
    limits: list[Severity | None] = [
        origin.severity,
        site.severity,
        "warning" if site.is_minor or flow.is_merged else None,
    ]
    on_the_way = [*(step.routine for step in reversed(steps)), source.routine, flow.routine, site.routine]
    hit = Hit(
        path=place.path,
        line=place.line,
        message=f"{origin.phrase} from `{source.label}` reaches {kind.phrase}, in {sink}.",
        severity=max(filter(None, limits), key=SEVERITIES.index, default=None),
        evidence=tuple(evidence),
        is_flow=not kind.stands_at_source,
        key=f"{label_of(source.routine)}:{source.label} -> "
        if kind.stands_at_source
        else f"{label_of(flow.routine)}:{source.label} -> {owner}:{site.label}",
        causes=_spans(project, [*on_the_way, *causes]),
    )
    start = f"{first.path}:{first.line} {'' if kind.stands_at_source else function_of(flow.routine)}"
    return Found(site.rule_kind, hit, start, site.is_minor)


def _one_for_each_line(evidence: list[Evidence]) -> list[Evidence]:
    """Of the steps on one line, the first if it is the source and else the last."""
    kept: list[Evidence] = []
    for step in evidence:
        if not kept or (kept[-1].path, kept[-1].line) != (step.path, step.line):
            kept.append(step)
        elif len(kept) > 1 and not kept[-1].note.startswith("comes back"):
            kept[-1] = step
    return kept


def _of_misuse(project: Project, site: Site, causes: Sequence[str]) -> Found:
    place = _evidence(project, site, "")
    hit = Hit(
        path=place.path,
        line=place.line,
        message=f"`{site.label}` {project.library.kinds.by_name[site.kind].phrase}.",
        key=f"{label_of(site.routine)}:{site.label}",
        causes=_spans(project, [site.routine, *causes]),
    )
    return Found(site.rule_kind, hit)


def _of_open_splice(project: Project, flow: Flow, causes: Sequence[str]) -> Found:
    """A `${}` that no request was seen to reach, but that is not limited to constants."""
    site, calls = flow.site, steps_of(flow.trail)[-1:]
    reason = "it is given more than constants" if calls else "no caller shows that it only gets constants"
    place = _evidence(project, site, "spliced in")
    hit = Hit(
        path=place.path,
        line=place.line,
        message=f"`{site.label}` is put into the SQL of `{label_of(site.routine)}` as text, and {reason}.",
        severity="warning",
        evidence=(_evidence(project, calls[0], calls[0].note), place) if calls else (),
        key=f"{label_of(site.routine)}:{site.label}",
        causes=_spans(project, [flow.routine, *causes]),
    )
    return Found(site.rule_kind, hit)


def worth_reporting(index: Index, found: Iterable[Found]) -> Iterator[Found]:
    """One for each source and sink, the gravest; a test of a file is left out if the file is also used."""
    ranked = sorted(found, key=_rank)
    used = {(each.kind, each.start) for each in ranked if not each.is_minor}
    reached = {(each.kind, each.hit.path, each.hit.line) for each in ranked if each.start}
    seen = set()
    for each in ranked:
        identity = (each.kind, each.start, each.hit.path, each.hit.line, each.hit.key)
        is_in_test = index.is_test(each.hit.path) or any(
            index.is_test(step.path) for step in each.hit.evidence
        )
        is_outdone = (each.kind, each.start) in used if each.is_minor else False
        is_outdone = is_outdone or (
            each.start is None and (each.kind, each.hit.path, each.hit.line) in reached
        )
        if identity not in seen and not is_in_test and not is_outdone:
            seen.add(identity)
            yield each


def _rank(found: Found) -> tuple[int, str, int, int, str]:
    hit = found.hit
    return SEVERITIES.index(hit.severity or "critical"), hit.path, hit.line, len(hit.evidence), hit.key

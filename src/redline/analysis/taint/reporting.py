"""Turning flows into hits that a person can check line by line."""

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from redline.analysis.taint.binding import SPLICE
from redline.analysis.taint.grading import severity_of, severity_of_misuse
from redline.analysis.taint.project import Project, called_name, function_of, label_of, path_of
from redline.analysis.taint.summary import Flow, Site
from redline.analysis.taint.taints import MERGED, ROUGH, Source, Step, steps_of
from redline.findings import SEVERITIES, Hit, Message, Note, Span, Value
from redline.program.index import Index

_DEFINES = re.compile(r"\b(?:create|alter|drop|truncate|describe|rename)\w*(?:Table|Column|Index|Partition)")


class Found(Struct, frozen=True):
    kind: str
    hit: Hit
    start: str | None = None
    """The same for the flows of one piece of data."""
    is_minor: bool = False
    group: str = ""
    """The same for doubtful ways of one piece of data that need only one finding."""
    is_wanted: bool = False
    """Also if none of its paths is under review."""
    routine: str = ""
    """Where its sink is."""
    is_estimate: bool = False

    @property
    def paths(self) -> set[str]:
        places: list[Hit | Note | Span] = [self.hit, *self.hit.evidence, *self.hit.causes]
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


def _evidence(project: Project, place: Step | Source | Site, note: Message) -> Note:
    return Note(path_of(place.routine), project.line_of(place.routine, place.line), note)


def _worded(step: Step) -> Message:
    name = step.name
    return {
        "passed to": Message.shared("passed to `$NAME`", name=name),
        "assigned to": Message.shared("assigned to `$NAME`", name=name),
        "returned by": Message.shared("returned by `$NAME`", name=name),
        "comes back from": Message.shared("comes back from `$NAME`", name=name),
        "stored by": Message.shared("stored by `$NAME`", name=name),
        "stored in": Message.shared("stored in `$NAME`", name=name),
        "appended": Message.shared("appended"),
    }[step.move]


def _spans(project: Project, routines: Iterable[str]) -> tuple[Span, ...]:
    functions = filter(None, map(project.function, dict.fromkeys(map(function_of, routines))))
    return tuple([Span(each.path, each.function.start_line, each.function.end_line) for each in functions])


def _of_flow(project: Project, flow: Flow, source: Source, causes: Sequence[str]) -> Found:
    site, kinds = flow.site, project.library.kinds
    origin, kind = kinds.origins[source.origin], kinds.by_name[site.kind]
    steps, owner = steps_of(flow.trail), label_of(site.routine)
    sink = Message.shared("`$NAME`", name=site.label)
    if site.label.endswith(".return"):
        sink = Message.shared("what `$NAME` returns", name=owner)
    # The phrases stand in the library files.
    data, harmed = Message(text=origin.phrase), Message(text=kind.phrase)
    start = Message.shared(
        "$DATA comes from `$NAME`", data=Message(text=origin.phrase, is_lower_case=True), name=source.label
    )
    first = _evidence(project, source, start)
    evidence = [first, *_one_for_each_line(project, first, steps)]
    evidence.append(_evidence(project, site, Message.shared("reaches $SINK", sink=sink)))
    values: dict[str, Value] = {"data": data, "source": source.label, "kind": harmed, "sink": sink}
    message = Message.shared("$DATA from `$SOURCE` reaches $KIND, in $SINK.", **values)
    if flow.doubt == ROUGH:
        message = Message.shared(
            "$DATA from `$SOURCE` may reach $KIND, in $SINK. This is an estimate.", **values
        )
    place = first if kind.stands_at_source else evidence[-1]
    on_the_way = [*(step.routine for step in reversed(steps)), source.routine, flow.routine, site.routine]
    hit = Hit(
        path=place.path,
        line=place.line,
        message=message,
        severity=severity_of(project, flow, source),
        evidence=tuple(evidence),
        is_flow=not kind.stands_at_source,
        key=f"{label_of(source.routine)}:{source.label} -> "
        if kind.stands_at_source
        else f"{label_of(flow.routine)}:{source.label} -> {owner}:{site.label}",
        causes=_spans(project, [*on_the_way, *causes]),
    )
    begun = f"{first.path}:{first.line} {'' if kind.stands_at_source else function_of(flow.routine)}"
    groups = {MERGED: f"{begun} {called_name(site.routine)} {site.label}", ROUGH: begun}
    return Found(
        site.rule_kind,
        hit,
        begun,
        site.is_minor,
        groups.get(flow.doubt, ""),
        routine=site.routine,
        is_estimate=flow.doubt == ROUGH,
    )


def _one_for_each_line(project: Project, source: Note, steps: Sequence[Step]) -> list[Note]:
    """Of the steps on one line, none if the source is there, and else the last, or one that comes back."""
    kept, last = [source], None
    for step in steps:
        note = _evidence(project, step, _worded(step))
        if (kept[-1].path, kept[-1].line) != (note.path, note.line):
            kept.append(note)
        elif last is None or last.move == "comes back from":
            continue
        kept[-1], last = note, step
    return kept[1:]


def _of_misuse(project: Project, site: Site, causes: Sequence[str]) -> Found:
    place, phrase = _evidence(project, site, Message()), project.library.kinds.by_name[site.kind].phrase
    hit = Hit(
        path=place.path,
        line=place.line,
        message=Message.shared("`$NAME` $FAULT.", name=site.label, fault=Message(text=phrase)),
        severity=severity_of_misuse(project, site),
        key=f"{label_of(site.routine)}:{site.label}",
        causes=_spans(project, [site.routine, *causes]),
    )
    return Found(site.rule_kind, hit)


def _of_open_splice(project: Project, flow: Flow, causes: Sequence[str]) -> Found:
    """A `${}` that no request was seen to reach, but that is not limited to constants."""
    site, calls = flow.site, steps_of(flow.trail)[-1:]
    reason = Message.shared("no caller shows that it only gets constants")
    reason = Message.shared("it is given more than constants") if calls else reason
    place = _evidence(project, site, Message.shared("spliced in"))
    hit = Hit(
        path=place.path,
        line=place.line,
        message=Message.shared(
            "`$NAME` is put into the SQL of `$STATEMENT` as text, and $REASON.",
            name=site.label,
            statement=label_of(site.routine),
            reason=reason,
        ),
        # A definition takes no bound parameters, so there is nothing to mend unless a request reaches it.
        severity="info" if _DEFINES.search(label_of(site.routine)) else "warning",
        evidence=(_evidence(project, calls[0], _worded(calls[0])), place) if calls else (),
        key=f"{label_of(site.routine)}:{site.label}",
        causes=_spans(project, [flow.routine, *causes]),
    )
    return Found(site.rule_kind, hit)


def worth_reporting(index: Index, found: Iterable[Found]) -> Iterator[Found]:
    """One for each source and sink, the gravest; a test of a file is left out if the file is also used."""
    ranked = sorted(found, key=_rank)
    used = {(each.kind, each.start, at) for each in ranked if not each.is_minor for at in ("", each.routine)}
    reached = {(each.kind, each.hit.path, each.hit.line) for each in ranked if each.start}
    exact = {(each.kind, each.start, each.hit.path, each.hit.line) for each in ranked if not each.is_estimate}
    seen = set()
    for each in ranked:
        identity = (each.kind, each.start, each.hit.path, each.hit.line, each.hit.key)
        is_in_test = index.is_test(each.hit.path) or any(
            index.is_test(step.path) for step in each.hit.evidence
        )
        # What is grave by itself, as deleting a file is, only yields to a finding beside it.
        beside = each.routine if each.hit.severity == "critical" else ""
        is_outdone = each.is_minor and (each.kind, each.start, beside) in used
        is_outdone = is_outdone or (
            each.start is None and (each.kind, each.hit.path, each.hit.line) in reached
        )
        is_outdone = is_outdone or (each.is_estimate and identity[:4] in exact)
        if identity not in seen and not is_in_test and not is_outdone:
            seen.add(identity)
            yield each


def gathered(found: Iterable[Found]) -> list[Found]:
    """One finding for data that takes many doubtful ways, as through every implementation of an interface."""
    groups: dict[object, list[Found]] = {}
    for position, each in enumerate(found):
        key = (each.kind, each.group)
        is_elsewhere = all(other.hit.path != each.hit.path for other in groups.get(key, ()))
        groups.setdefault(key if each.group and is_elsewhere else position, []).append(each)
    also = Message.shared("the same data may also get here")
    return [
        replace(
            first,
            hit=replace(
                first.hit,
                evidence=(
                    *first.hit.evidence[:-1],
                    *(Note(each.hit.path, each.hit.line, also) for each in others),
                    *first.hit.evidence[-1:],
                ),
            ),
        )
        for first, *others in groups.values()
    ]


def _rank(found: Found) -> tuple[int, str, int, int, str]:
    hit = found.hit
    return SEVERITIES.index(hit.severity or "critical"), hit.path, hit.line, len(hit.evidence), hit.key

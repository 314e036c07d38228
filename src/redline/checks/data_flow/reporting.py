"""Turning flows into hits that a person can check line by line."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from redline.checks.data_flow.engine import Flow
from redline.checks.data_flow.frame import Site
from redline.checks.data_flow.library import Kinds
from redline.checks.data_flow.taints import Step, steps_of
from redline.findings import SEVERITIES, Evidence, Hit, Note, Severity, Span
from redline.program.index import Index
from redline.program.symbols import DeclaredFunction


class Found(Struct, frozen=True):
    kind: str
    hit: Hit
    start: str | None = None
    """The same for the flows of one piece of data."""
    is_minor: bool = False
    entries: tuple[Span, ...] = ()
    """Where the search that found it began."""

    @property
    def paths(self) -> set[str]:
        places: list[Hit | Note | Evidence | Span] = [self.hit, *self.hit.evidence, *self.hit.causes]
        return {place.path for place in places}

    @property
    def spans(self) -> list[Span]:
        """The code that has to be followed to find it again."""
        return [Span(self.hit.path, self.hit.line, self.hit.line), *self.hit.causes, *self.entries]


def of_flow(kinds: Kinds, flow: Flow) -> Found:
    source, site = flow.source, flow.reach.site
    origin, kind = kinds.origins[source.origin], kinds.by_name[site.kind]
    steps = steps_of(flow.reach.taint.trail)
    evidence = _one_for_each_line(
        [
            Evidence(
                source.function.path, source.line, f"{origin.phrase.lower()} comes from `{source.label}`"
            ),
            *(Evidence(step.function.path, step.line, step.note) for step in steps),
        ]
    )
    sink = _named(site)
    evidence.append(Evidence(site.path, site.line, f"reaches {sink}"))
    on_the_way = dict.fromkeys(
        [*(step.function for step in reversed(steps)), source.function, flow.function, flow.reach.function]
    )
    helpers = sorted(
        flow.reach.consulted.difference(on_the_way), key=lambda each: (each.path, each.function.line)
    )
    place = evidence[0] if kind.stands_at_source else evidence[-1]
    limits: list[Severity | None] = [origin.severity, site.severity, "warning" if site.is_minor else None]
    start = f"{source.function.path}:{source.line}"
    if not kind.stands_at_source:
        start += f" {flow.function.path}:{flow.function.function.line}"
    hit = Hit(
        path=place.path,
        line=place.line,
        message=f"{origin.phrase} from `{source.label}` reaches {kind.phrase}, in {sink}.",
        severity=max(filter(None, limits), key=SEVERITIES.index, default=None),
        evidence=tuple(evidence),
        is_flow=not kind.stands_at_source,
        key=f"{(source if kind.stands_at_source else flow).function.label}:{source.label} -> "
        + ("" if kind.stands_at_source else f"{site.owner}:{site.label}"),
        causes=tuple(map(_span, [*on_the_way, *helpers])),
    )
    return Found(site.rule_kind, hit, start, site.is_minor, (_span(flow.entry),))


def _named(site: Site) -> str:
    return f"what `{site.owner}` returns" if site.label.endswith(".return") else f"`{site.label}`"


def _one_for_each_line(evidence: list[Evidence]) -> list[Evidence]:
    """Of the steps on one line, the first if it is the source and else the last."""
    kept: list[Evidence] = []
    for step in evidence:
        if not kept or (kept[-1].path, kept[-1].line) != (step.path, step.line):
            kept.append(step)
        elif len(kept) > 1 and not kept[-1].note.startswith("comes back"):
            kept[-1] = step
    return kept


def _span(function: DeclaredFunction) -> Span:
    return Span(function.path, function.function.start_line, function.function.end_line)


def of_misuse(kinds: Kinds, site: Site, causes: Iterable[DeclaredFunction]) -> Found:
    hit = Hit(
        path=site.path,
        line=site.line,
        message=f"`{site.label}` {kinds.by_name[site.kind].phrase}.",
        key=f"{site.owner}:{site.label}",
        causes=tuple(map(_span, dict.fromkeys(causes))),
    )
    return Found(site.rule_kind, hit)


def of_open_splice(site: Site, call: Step | None, callers: Iterable[DeclaredFunction]) -> Found:
    """A `${}` that no request was seen to reach, but that is not limited to constants."""
    reason = "it is given more than constants" if call else "no caller shows that it only gets constants"
    evidence = (
        (Evidence(call.function.path, call.line, call.note), Evidence(site.path, site.line, "spliced in"))
        if call
        else ()
    )
    hit = Hit(
        path=site.path,
        line=site.line,
        message=f"`{site.label}` is put into the SQL of `{site.owner}` as text, and {reason}.",
        severity="warning",
        evidence=evidence,
        key=f"{site.owner}:{site.label}",
        causes=tuple(map(_span, callers)),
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

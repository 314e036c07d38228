"""One fault, one finding; two faults on one line, two."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from redline.findings import SEVERITIES, Finding
from redline.review.model.candidates import Candidate
from redline.review.model.words import likeness, terms_of

_ALIKE = 0.4
# A check words a fault otherwise than a model does, so less has to agree.
_SHARED_WITH_A_CHECK = 0.25
# A shorter message tells too little to be told apart from another.
_MIN_TERMS = 6


def without_repeats(
    candidates: Iterable[Candidate], known: Sequence[Finding], earlier: Sequence[Candidate] = ()
) -> list[Candidate]:
    """Leaves out what a check has found, and what was said twice or `earlier`. The weightier one stays."""
    known_in = defaultdict(list)
    for finding in known:
        for path in {finding.path, *(step.path for step in finding.evidence)}:
            known_in[path].append(finding)
    kept: dict[str, list[Candidate]] = defaultdict(list)
    for candidate in sorted(candidates, key=_precedence):
        others = kept[candidate.finding.path]
        if any(_is_found_by(finding, candidate) for finding in known_in[candidate.finding.path]):
            continue
        same = next((at for at, other in enumerate(others) if _repeats(other, candidate)), None)
        if same is not None:
            evidence = tuple(dict.fromkeys(others[same].finding.evidence + candidate.finding.evidence))
            others[same] = replace(others[same], finding=replace(others[same].finding, evidence=evidence))
        elif not any(_repeats(other, candidate) for other in earlier):
            others.append(candidate)
    return [candidate for others in kept.values() for candidate in others]


def _precedence(candidate: Candidate) -> tuple[int, ...]:
    finding = candidate.finding
    weight = SEVERITIES.index(finding.severity)
    return finding.advisory, weight, candidate.demand.is_general, finding.end_line - finding.line


def _repeats(other: Candidate, candidate: Candidate) -> bool:
    """A clause's breach is its own finding, whatever else is said of that line."""
    first, second = other.finding, candidate.finding
    is_same_demand = other.demand.label == candidate.demand.label
    is_same_place = _overlap(first, second) or (other.site is not None and other.site == candidate.site)
    if not is_same_place or not (is_same_demand or candidate.demand.is_general):
        return False
    is_terse = min(len(terms_of(first.message)), len(terms_of(second.message))) < _MIN_TERMS // 2
    return (is_same_demand and is_terse) or likeness(first.message, second.message) >= _ALIKE


def _is_found_by(known: Finding, candidate: Candidate) -> bool:
    finding = candidate.finding
    if not candidate.demand.is_general:
        is_same_clause = known.clause is not None and known.clause == finding.clause
        return (known.rule == finding.rule or is_same_clause) and _overlap(finding, known)
    # A check stands at a flow's sink, where a model often names the step that builds the text.
    steps = known.evidence if known.is_flow and finding.removed_line is None else ()
    is_step = any(
        step.path == finding.path and finding.line <= step.line <= finding.end_line for step in steps
    )
    if not (is_step or _overlap(finding, known)):
        return False
    if known.category != finding.category:
        return likeness(known.message, finding.message) >= _ALIKE
    code = terms_of(candidate.place.row.text)
    own, theirs = terms_of(finding.message), terms_of(f"{known.rule} {known.message}") - code
    shared = len((own - code) & theirs) / max(1, min(len(own - code), len(theirs)))
    return finding.category == "security" or len(own) < _MIN_TERMS or shared >= _SHARED_WITH_A_CHECK


def _overlap(first: Finding, second: Finding) -> bool:
    same_side = first.path == second.path and first.removed_line == second.removed_line
    return same_side and first.line <= second.end_line and second.line <= first.end_line

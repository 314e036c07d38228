"""What a summary lets out or through, in a form that can be compared between the sides of a change."""

from collections import Counter
from collections.abc import Hashable, Iterator
from functools import reduce
from operator import or_

from msgspec.structs import replace

from redline.analysis.taint.heap import is_input
from redline.analysis.taint.project import label_of
from redline.analysis.taint.state import MARK, STATICS
from redline.analysis.taint.summary import CONSTANT, Reach, Summary
from redline.analysis.taint.taints import (
    DEEP,
    OUTSIDE,
    ROUGH,
    Clearances,
    Path,
    Taint,
    cleared_kinds,
    place_of,
)
from redline.analysis.taint.values import Value

Ways = dict[tuple[Hashable, ...], int]
"""For each way that data takes, the kinds that it can harm. A key starts with what the way starts from."""
SOURCE, INPUT, OTHER = "source", "input", "other"
LOST = "lost"
"""Ends the key of a check, or of a harmless value, that the base had and the head lacks."""
ASKED = "asked"
"""Ends the key of an input that can make a finding without being tainted."""


def ways_of(summary: Summary) -> Ways:
    ways: Ways = {}
    counts: Counter[Hashable] = Counter()
    for reach in summary.reaches:
        site = reach.site
        way = (INPUT, reach.taint.identity, site.kind, label_of(site.routine), site.label)
        counts[way] += 1
        ways[(*way, counts[way])] = reach.taint.kinds
    for output, value in _outputs(summary):
        for taint in value.taints:
            way = (*_start_of(taint), output)  # type: ignore[assignment]
            ways[way] = ways.get(way, 0) | taint.kinds
    return ways | {(INPUT, place, ASKED): -1 for place in summary.asks}


def _start_of(taint: Taint) -> tuple[Hashable, ...]:
    source = taint.source
    return (INPUT, place_of(taint.identity)) if source is None else (SOURCE, source.origin, source.label)


def _outputs(summary: Summary) -> Iterator[tuple[Path, Value]]:
    """Each value that a caller can get at, with the way to it."""
    found: list[tuple[Path, Value]] = [(("result",), summary.result), (("thrown",), summary.thrown)]
    for path, fields in summary.heap.items():
        if is_input(path) and path[0] != STATICS:
            found += [((*path, key), held) for key, held in fields.items()]
    seen = set()
    for way, value in found:
        yield way, value
        for path in value.objects:
            if not is_input(path) and path not in seen:
                seen.add(path)
                # No caller can tell what a lambda's captured variables are called.
                inside = summary.heap.get(path, {}).items()
                found += [(way if value.is_function else (*way, key), held) for key, held in inside]


def new_ways(head: Summary, base: Summary | None) -> Ways:
    """What may open a flow in a caller: a new way for data, a lost check, a result of another sort."""
    old = ways_of(base) if base else {}
    # The sides may run out of work at different places, and then name the parts of an input differently.
    if estimated := {_estimate_of(each) for each in (base.reaches if base else ())} - {None}:
        head = replace(
            head, reaches=tuple([each for each in head.reaches if _estimate_of(each) not in estimated])
        )
    ways = {way: kinds & ~old.get(way, 0) for way, kinds in ways_of(head).items()}
    if base is not None and base.returns:
        ways |= _lost("returning", base.cleared, head.cleared if head.returns else None)
        for outcome in (True,) if base.result.taints or base.result.objects else (True, False):
            ways |= _lost(outcome, base.result.shows(outcome) or {}, head.result.shows(outcome))
        overwritten = [
            (*path, key)
            for path, fields in base.heap.items()
            if is_input(path)
            for key, held in fields.items()
            if not held.inherits and not held.taints
        ]
        kept = {
            (*path, key)
            for path, fields in head.heap.items()
            for key, held in fields.items()
            if not held.inherits
        }
        ways |= {(INPUT, place, LOST): -1 for place in overwritten if place not in kept and len(place) > 2}
    if base is not None and _decisions(base) - _decisions(head):
        ways[OTHER,] = -1
    return {way: kinds for way, kinds in ways.items() if kinds}


def _estimate_of(reach: Reach) -> Hashable:
    """None if the way to the sink was followed exactly."""
    taint, site = reach.taint, reach.site
    start = tuple([step for step in taint.identity[:2] if step != DEEP])
    return (start, site.kind, label_of(site.routine), site.label) if taint.doubt == ROUGH else None


def is_passing(way: tuple[Hashable, ...]) -> bool:
    """Whether it ends at an output."""
    return isinstance(way[-1], tuple)


def is_to_sink(way: tuple[Hashable, ...]) -> bool:
    return type(way[-1]) is int


def sink_of(way: tuple[Hashable, ...]) -> Hashable:
    return way[2:-1]


def without_known(ways: Ways, base: Summary, doubt: int) -> Ways:
    """Less those to an output that data of the same origin, or the same input, already took on the base.

    With a `doubt` of ROUGH, the parts of a result or of a field are not told apart.
    """
    known: Ways = {}
    # A caller's constant may have closed the old way and not the new one.
    has_switch = any(aspects & CONSTANT and len(place) == 1 for place, aspects in base.wants.items())
    for output, value in _outputs(base):
        if doubt == ROUGH:
            output = output[: 1 if output[0] == "result" else 2]
        for taint in value.taints:
            if taint.doubt <= doubt and (taint.source or not has_switch):
                way = (*_start_of(taint)[:2], output)
                way = (
                    (INPUT, taint.identity[:-1], output)
                    if taint.identity[-1] == DEEP and not taint.source
                    else way
                )
                known[way] = known.get(way, 0) | taint.kinds

    def covered(way: tuple[Hashable, ...]) -> int:
        if not isinstance(output := way[-1], tuple):
            return 0
        start = way[1]
        starts = [start[:end] for end in range(1, len(start) + 1)] if isinstance(start, tuple) else [start]
        wider = ((way[0], each, output[:end]) for each in starts for end in range(1, len(output) + 1))
        return reduce(or_, (known.get(each, 0) for each in wider), 0)

    return {way: left for way, kinds in ways.items() if (left := kinds & ~covered(way))}


def _lost(when: Hashable, before: Clearances, now: Clearances | None) -> Ways:
    if now is None:
        return {}
    return {
        (OTHER if str(identity[0]).startswith(OUTSIDE) else INPUT, place_of(identity), when, LOST): kinds
        & ~cleared_kinds(now, identity)
        for identity, kinds in before.items()
        # Only a request gives a caller the same data again.
        if not str(identity[0]).startswith(OUTSIDE) or str(identity[0]).startswith(f"{OUTSIDE}request")
    }


def _decisions(summary: Summary) -> set[Hashable]:
    """What callers may rely on, besides the ways: a constant result, a setting, never returning."""
    marks = {(way, held.constants) for way, held in _outputs(summary) if str(way[-1]).startswith(MARK)}
    constant = [summary.result.constants] if type(summary.result.constant) is bool else []
    return {*marks, *constant, *([] if summary.returns else ["throws"])}

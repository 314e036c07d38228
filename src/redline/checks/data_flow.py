"""Reports data that gets from where it enters a program to where it can do harm. See docs/data-flow.md."""

from collections.abc import Iterator
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from redline.checks.edits import edited_functions
from redline.checks.program import Program
from redline.errors import RedlineError, did_you_mean
from redline.findings import SEVERITIES, Hit
from redline.rules.rule import Rule

# A share would climb from each of its functions, where a whole scan starts from the sources.
RUNS_WHOLE = True


class Flows(Struct):
    """Those of one side of a change, found once for every rule that asks."""

    kinds: set[str] = set()
    hits: dict[str, list[Hit]] = {}
    error: Exception | None = None
    """What stopped the search. It would stop the same way for each rule."""


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    """The flows of the kind that the rule's `options` name."""
    flows = flows_of(program)
    kind = rule.options.get("kind")
    if not isinstance(kind, str):
        raise RedlineError("`check: data-flow` needs a kind of sink, as in `options: {kind: sql}`", rule.path)
    if kind not in flows.kinds:
        raise RedlineError(f"unknown data-flow kind `{kind}`.{did_you_mean(kind, flows.kinds)}", rule.path)
    for hit in flows.hits.get(kind, ()):
        is_milder = hit.severity is not None and SEVERITIES.index(hit.severity) > SEVERITIES.index(
            rule.severity
        )
        yield hit if is_milder else replace(hit, severity=None)


def flows_of(program: Program) -> Flows:
    """The head's search compares both sides, and so leaves the base's flows with the base."""
    from redline.analysis.taint.flows import Side, find_flows

    flows = program.shared(_unfilled)
    if flows.error:
        raise flows.error
    if not flows.kinds:
        head = Side(program.index, program.paths)
        base = Side(program.base.index, program.base.paths) if program.base else None
        try:
            flows.kinds = find_flows(head, base, program.policy, partial(edited_functions, program))
        except Exception as error:
            flows.error = error
            raise
        flows.hits = head.hits
        program.failures |= head.failures
        if program.base and base:
            before = program.base.shared(_unfilled)
            before.kinds, before.hits = flows.kinds, base.hits
            program.failures = base.failures | program.failures
    return flows


def _unfilled(program: Program) -> Flows:
    return Flows()

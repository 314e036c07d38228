"""Follows data from where it enters a program to where it can do harm. See docs/data-flow.md."""

from collections.abc import Iterator

from msgspec.structs import replace

from redline.checks.program import Program
from redline.errors import RedlineError, did_you_mean
from redline.findings import SEVERITIES, Hit
from redline.rules.rule import Rule


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    """The flows of the kind that the rule's `options` name."""
    from redline.checks.data_flow.analysis import analyse

    analysis = program.shared(analyse)
    kind = rule.options.get("kind")
    if not isinstance(kind, str):
        raise RedlineError("`check: data-flow` needs a kind of sink, as in `options: {kind: sql}`", rule.path)
    if kind not in analysis.kinds:
        raise RedlineError(f"unknown data-flow kind `{kind}`.{did_you_mean(kind, analysis.kinds)}", rule.path)
    for hit in analysis.hits.get(kind, ()):
        is_milder = hit.severity is not None and SEVERITIES.index(hit.severity) > SEVERITIES.index(
            rule.severity
        )
        yield hit if is_milder else replace(hit, severity=None)

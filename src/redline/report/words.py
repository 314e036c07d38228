"""The phrases that several formats share, in the current language."""

import re
from collections import Counter
from collections.abc import Iterable

from redline.findings import SEVERITIES, Finding, Report
from redline.i18n import listed, tr, translatable, translated, trn

CODE_SPAN = re.compile(r"(?<!`)`([^`]+)`(?!`)")
# JSON keeps these values as they are. For people, they go through `translated`.
_SHOWN_VALUES = (
    *(translatable("critical"), translatable("warning"), translatable("info")),
    *(translatable("high"), translatable("medium"), translatable("low")),
    *(translatable("reviewed"), translatable("skipped"), translatable("failed")),
    *(translatable("secrets"), translatable("patterns"), translatable("checks")),
    *(translatable("data-flow"), translatable("model")),
    *(translatable("quality"), translatable("security"), translatable("performance")),
    *(translatable("added"), translatable("deleted")),
)


def labelled(label: str, text: str) -> str:
    return tr("{label}: {text}", label=label, text=text)


def clauses(parts: Iterable[str]) -> str:
    """Facts in a row, between commas."""
    return tr(", ").join(filter(None, parts))


def severity_counts(findings: Iterable[Finding]) -> str:
    counts = Counter(finding.severity for finding in findings)
    levels = [level for level in SEVERITIES if counts[level]]
    return clauses(tr("{count} {level}", count=counts[level], level=translated(level)) for level in levels)


def caveats(finding: Finding) -> list[str]:
    origin = [tr("found by a model")] if finding.source == "model" else []
    return [*origin, tr("advisory")] if finding.advisory else origin


def stages(ran: Iterable[str]) -> str:
    return listed(map(translated, ran))


def builtin_rules_passed(report: Report) -> str:
    count = sum(rule.is_only_counted for rule in report.rules)
    return trn("{count} built-in rule passed.", "{count} built-in rules passed.", count) if count else ""


def model_calls(report: Report) -> str:
    usage = report.usage
    if not (usage.calls or usage.cached_calls):
        return ""
    return tr(
        "Model calls: {made} made, {cached} cached; {tokens_in:,} tokens in, {tokens_out:,} out{cost}.",
        made=usage.calls,
        cached=usage.cached_calls,
        tokens_in=usage.input_tokens,
        tokens_out=usage.output_tokens,
        cost=tr(", cost {cost:.4f}", cost=usage.cost) if usage.cost else "",
    )

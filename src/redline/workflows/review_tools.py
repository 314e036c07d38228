"""The tools that only workflows have. Code merges, scores and proves; no model is asked to."""

from contextvars import ContextVar
from typing import Annotated, Literal

from msgspec import Meta, Struct

from redline.errors import RedlineError
from redline.findings import Category, Finding, Scores, Severity
from redline.i18n import tr, translatable, translated, use_language
from redline.report import markdown
from redline.sandbox.suites import Scope
from redline.text import squeezed
from redline.tools.access import VisibleFiles
from redline.tools.context import ToolContext
from redline.tools.tool import Parameters, Result, tool
from redline.workflows.shared_review import SharedReview

current_review: ContextVar[SharedReview] = ContextVar("current_review")
"""That of the run in progress."""

_SHORTEST_QUOTE = 4


class Nothing(Parameters, frozen=True, kw_only=True):
    pass


class Known(Struct, frozen=True):
    place: str
    rule: str
    severity: Severity
    message: str
    suggestion: str


class ChangeReview(Result, kw_only=True):
    status: Literal["complete", "incomplete"]
    summary: str
    files: int
    total: int
    """Of `findings`, which leaves out the advisory ones."""
    findings: list[Known]
    quality: list[Known]
    security: list[Known]
    performance: list[Known]


class Claim(Parameters, frozen=True, kw_only=True):
    path: str
    line: int
    quote: Annotated[str, Meta(description="The faulty line, copied exactly.")]
    category: Category
    severity: Severity
    message: Annotated[str, Meta(min_length=1, max_length=1500)]
    suggestion: Annotated[str, Meta(max_length=1500)] = ""


class Recorded(Result, kw_only=True):
    line: int
    is_new: bool


class Assessments(Parameters, frozen=True, kw_only=True):
    """A missing one makes the report incomplete."""

    quality: str | None = None
    security: str | None = None
    performance: str | None = None


class ScoredReport(Result, kw_only=True):
    status: Literal["complete", "incomplete"]
    summary: str
    scores: Scores | None
    critical: int
    """Those that would fail `redline review`."""
    findings: list[Finding]
    markdown: str


class TestScope(Parameters, frozen=True, kw_only=True):
    scope: Scope = "unit"


class Proof(Result, kw_only=True):
    proved: bool
    sound: bool
    """Nothing is shown to be wrong, so another attempt would not help."""
    summary: str


@tool("read")
def review_change(context: ToolContext, wanted: Nothing) -> ChangeReview:
    """Review the current change, as `redline review` does."""
    report = current_review.get().review()

    def of(*categories: Category) -> list[Known]:
        return [_known(finding) for finding in report.findings if finding.category in categories]

    counted = [_known(finding) for finding in report.blocking("info")]
    return ChangeReview(
        status=report.status,
        summary=report.summary,
        files=sum(entry.status != "skipped" for entry in report.coverage),
        total=len(counted),
        findings=counted,
        quality=of("quality", "bug"),
        security=of("security"),
        performance=of("performance"),
    )


@tool("read")
def report_finding(context: ToolContext, claim: Claim) -> Recorded:
    """Add a fault to the report. It must stand on a line that the change adds."""
    review = current_review.get()
    files = VisibleFiles(context, review.session.prepared.change.head)
    path = files.locate(claim.path)
    added = [
        line
        for file in review.session.prepared.files
        if file.path == path
        for line in file.change.added_lines()
    ]
    quote = squeezed(claim.quote.strip().removeprefix("+").partition("\n")[0])
    places = [line for line in added if quote in squeezed(files.line(path, line))]
    if len(quote) < _SHORTEST_QUOTE or not places:
        raise RedlineError("no line that the change adds holds that quote", path)
    line = min(places, key=lambda line: abs(line - claim.line))
    finding = Finding(
        rule=claim.category,
        severity=claim.severity,
        category=claim.category,
        source="model",
        path=path,
        line=line,
        end_line=line,
        message=claim.message,
        suggestion=claim.suggestion,
        # Nobody has verified it.
        advisory=True,
    )
    return Recorded(line=line, is_new=review.add(finding))


@tool("read")
def score_review(context: ToolContext, assessments: Assessments) -> ScoredReport:
    """Merge the review and the reported findings into one scored report."""
    review = current_review.get()
    texts = {name: getattr(assessments, name) for name in Assessments.__struct_fields__}
    missing = [name for name, text in texts.items() if text is None and review.session.prepared.files]
    report = review.report(
        {f"({name} assessment)": translatable("its agent did not finish") for name in missing}
    )
    with use_language(report.language):
        headings = {name: tr("On {subject}", subject=translated(name)) for name in texts}
    sections = [f"\n## {headings[name]}\n\n{markdown.escape(text)}\n" for name, text in texts.items() if text]
    return ScoredReport(
        status=report.status,
        summary=report.summary,
        scores=report.scores,
        critical=len(report.blocking("critical")),
        findings=report.findings,
        markdown=markdown.render(report) + "".join(sections),
    )


# It executes nothing itself. If it held one of a server's places for test runs, its own calls of
# `run_tests` would wait for that place.
@tool("read")
def verify_fixes(context: ToolContext, wanted: TestScope) -> Proof:
    """Check that the edits mend the change's findings, bring no new ones, and pass the untouched tests."""
    verdict = current_review.get().prove(wanted.scope)
    lines = [
        *(f"- Wrong: {fault}" for fault in verdict.faults),
        *(f"- Not shown: {gap}" for gap in verdict.unshown),
    ]
    passed = verdict.tests.passed if verdict.tests else 0
    proof = f"Proved: the findings are gone, no new one appears, and all tests pass ({passed})."
    summary = proof if verdict.is_proved else "\n".join(["Not proved.", *lines])
    return Proof(proved=verdict.is_proved, sound=not verdict.faults, summary=summary)


REVIEW_TOOLS = (review_change, report_finding, score_review, verify_fixes)


def _known(finding: Finding) -> Known:
    place = f"{finding.path}:{finding.line}"
    return Known(place, finding.rule, finding.severity, finding.message, finding.suggestion)

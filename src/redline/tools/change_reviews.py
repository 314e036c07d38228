"""Reviews of a change or a pull request by the operator's model, and their reports."""

from typing import TYPE_CHECKING, Annotated, Literal, Protocol

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from redline.errors import RedlineError
from redline.findings import Coverage, Finding, Overview, Report, RuleOutcome, Scores, Suppressed, Usage
from redline.git.change import Change
from redline.git.sources import staged_change
from redline.i18n import Language, translatable
from redline.review.links import unread_links
from redline.tools.changes import ChangeParameters, named_change
from redline.tools.context import ToolContext
from redline.tools.tool import Page, PageParameters, Result, Tool, tool

if TYPE_CHECKING:
    from redline.review.session import Session

CHANGE_REVIEW_TOOLS = ("generate_review", "get_report")
SKILL_RIGHT = "load_skill"
"""Questions and findings quote a skill, so naming one takes the right to read it."""
LATEST = "latest"
MAX_RECENT_REPORTS = 20
REPORT_READERS = ("get_report", "generate_review", "submit_review")
REACHES_FORGE = {"openWorldHint": True}

_OVERVIEW_ITEMS = 4
_COVERAGE_ORDER = ("failed", "skipped", "reviewed")
_OWN_MODEL = "No model took part. To judge the prose rules yourself, call prepare_review."
_COMMITS_ONLY = translatable("Uncommitted work is not part of this review. To review that, give no ref.")


class KeptReport(Struct, frozen=True):
    id: str
    title: str


class ReviewHost(Protocol):
    """What differs between a user's own checkout and a repository that is registered on a server."""

    @property
    def repository(self) -> str:
        """The same for one repository in every process."""

    def pull_request(self, context: ToolContext, reference: str) -> Change: ...

    def keep(self, context: ToolContext, report: Report, change: Change) -> str:
        """Returns the id to read it by."""

    def report(self, context: ToolContext, report_id: str) -> Report | None: ...

    def recent_reports(self, context: ToolContext) -> list[KeptReport]: ...


class Subject(ChangeParameters, frozen=True, kw_only=True):
    staged: bool = False
    pull_request: Annotated[
        Annotated[int, Meta(ge=1)] | Annotated[str, Meta(max_length=500)] | None,
        Meta(description="Its number; in your own checkout also its URL."),
    ] = None
    rules: Annotated[
        tuple[str, ...], Meta(max_length=100, description="Manual rules or opt-in packs to switch on.")
    ] = ()
    skills: Annotated[
        tuple[str, ...], Meta(max_length=20, description="Skills whose clauses count as rules.")
    ] = ()


class OwnReview(Subject, frozen=True, kw_only=True):
    no_model: Annotated[bool, Meta(description="Run the checks only, and leave prose rules out.")] = False


class ReportName(PageParameters, frozen=True, kw_only=True):
    report_id: Annotated[str, Meta(max_length=100)]


class ChangeReport(Result, kw_only=True):
    """The JSON report, with the figures that must outlive any trimming ahead of its lists."""

    status: Literal["complete", "incomplete"]
    summary: str
    total: Annotated[int, Meta(description="All findings, of which `findings` may hold only the worst.")]
    report_id: str
    title: str
    overview: Annotated[Overview | None, Meta(description="The start of each list, which is the riskiest.")]
    scores: Scores | None
    notes: list[str]
    findings: list[Finding]
    coverage: list[Coverage]
    usage: Usage
    rules: Annotated[list[RuleOutcome], Meta(description="Those that were broken or left unchecked.")]
    suppressed: Suppressed
    language: Language = "en"


class ReportPage(Page, kw_only=True):
    status: Literal["complete", "incomplete"]
    summary: str
    findings: list[Finding]


def change_review_tools(host: ReviewHost) -> list[Tool]:
    @tool("read", hints=REACHES_FORGE)
    def generate_review(context: ToolContext, wanted: OwnReview) -> ChangeReport:
        """Review the current change, what is `staged`, one `commit`, what `head` adds to `base`, or a
        `pull_request`, with the checks and the server's own model if it has one. Nothing is posted."""
        from redline.llm.choice import choose_models

        models = None if wanted.no_model else choose_models(context.settings)
        change = chosen_change(host, context, wanted)
        session = open_session(context, wanted, change, "generate_review", no_model=wanted.no_model)
        session.ask(models)
        report = session.report(notes=caveats(context, wanted))
        answer = kept_report(host, context, report, change)
        if not models and any(rule.status == "unchecked" for rule in report.rules):
            answer.notes.insert(0, _OWN_MODEL)
        return answer

    @tool("read", paged="findings", granted_with=REPORT_READERS)
    def get_report(context: ToolContext, wanted: ReportName) -> ReportPage:
        """Page through the findings of an earlier review, the worst first."""
        report = find_report(host, context, wanted.report_id)
        return ReportPage(status=report.status, summary=report.summary, findings=report.findings)

    return [generate_review, get_report]


def chosen_change(host: ReviewHost, context: ToolContext, subject: Subject) -> Change:
    choices = {
        "staged": subject.staged,
        "commit": subject.commit,
        "base": subject.base or subject.head,
        "pull_request": subject.pull_request,
    }
    if len(given := [f"`{name}`" for name, value in choices.items() if value]) > 1:
        raise RedlineError(f"{' and '.join(given)} name different changes; give one of them")
    context.progress("Reading the change", 0, 1)
    if subject.pull_request:
        return host.pull_request(context, str(subject.pull_request).strip().removeprefix("#"))
    if not subject.staged:
        return named_change(context, subject.base, subject.head, subject.commit)
    if context.workspace.checkout is None:
        raise RedlineError("this server has commits only; name a `commit`, a `base` or a `pull_request`")
    return staged_change(context.workspace.repository())


def open_session(
    context: ToolContext, subject: Subject, change: Change, made_for: str, *, no_model: bool = False
) -> "Session":
    from redline.review.request import ReviewRequest
    from redline.review.session import Session
    from redline.tools.review_environment import environment_behind

    if subject.skills:
        context.require(SKILL_RIGHT)
    request = ReviewRequest(
        change=change,
        selected_rules=subject.rules,
        skills=subject.skills,
        no_model=no_model,
        progress=context.progress,
    )
    environment = environment_behind(context, made_for)
    is_named_by_url = "://" in str(subject.pull_request)
    return Session(request, replace(environment, links=unread_links) if is_named_by_url else environment)


def caveats(context: ToolContext, subject: Subject) -> list[str]:
    """An assistant that has just edited files expects to find them in the review of its branch."""
    workspace = context.workspace
    if not (subject.base and workspace.checkout):
        return []
    repository = workspace.repository()
    is_this_branch = repository.resolve(subject.head or workspace.head) == repository.head()
    return [_COMMITS_ONLY] if is_this_branch and repository.working_changes() else []


def kept_report(host: ReviewHost, context: ToolContext, report: Report, change: Change) -> ChangeReport:
    """The gate keeps the start of each list, so what went wrong comes first."""
    # A cancelled review ends here, and leaves no report.
    context.progress("Writing the report", 0, 1)
    report_id = host.keep(context, report, change)
    answer = ChangeReport(total=len(report.findings), report_id=report_id, **asdict(report))
    # It must not crowd out findings.
    answer.overview = report.overview and report.overview.first(_OVERVIEW_ITEMS)
    answer.coverage = sorted(report.coverage, key=lambda entry: _COVERAGE_ORDER.index(entry.status))
    answer.rules = [
        rule for status in ("unchecked", "broken") for rule in report.rules if rule.status == status
    ]
    answer.notes = list(report.notes)
    if answer.total > (shown := context.settings.tools.max_items):
        answer.more = f'get_report(report_id="{report_id}", offset={shown}) has the other findings.'
    return answer


def find_report(host: ReviewHost, context: ToolContext, report_id: str) -> Report:
    if report := host.report(context, report_id):
        return report
    raise RedlineError(f"there is no report `{report_id}`")

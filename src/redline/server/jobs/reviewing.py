"""A review as a job."""

from functools import partial
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from redline.findings import Report
from redline.git import sources
from redline.git.change import Change
from redline.git.titles import PATCH_TO, PATCH_TO_MANY
from redline.llm.choice import choose_models
from redline.report.diff import masked_diff
from redline.review.request import ReviewRequest
from redline.review.session import Session
from redline.review.stages import Prepared
from redline.sandbox.suites import Scope
from redline.secrets import mask
from redline.server.errors import ForbiddenError
from redline.server.jobs.context import JobContext, JobKind
from redline.server.limits import ModelLimits
from redline.server.mirrors import tenant_cache
from redline.server.principal import REVIEW_TOOL, Principal
from redline.server.queue.jobs import JobRequest, Revision
from redline.server.workspaces import linked_names
from redline.tools.caller import is_among
from redline.tools.change_reviews import SKILL_RIGHT
from redline.tools.review_environment import review_environment

_MAX_TITLE_LENGTH = 120


class ReviewJob(JobRequest, frozen=True, kw_only=True):
    """Name `base` or `head`, or `commit`, or `patch`. With none, it is the default branch's last commit."""

    base: Revision | None = None
    head: Revision | None = None
    """What this adds since its merge base with `base`. Either is by default the default branch."""
    commit: Revision | None = None
    patch: Annotated[str, Meta(min_length=1)] | None = None
    """A unified diff against the default branch."""
    rules: Annotated[tuple[Annotated[str, Meta(max_length=200)], ...], Meta(max_length=100)] = ()
    skills: Annotated[tuple[Annotated[str, Meta(max_length=200)], ...], Meta(max_length=20)] = ()
    tests: Annotated[tuple[Scope, ...], Meta(max_length=3)] = ()
    use_model: bool = True

    def __post_init__(self) -> None:
        if sum(map(bool, (self.base or self.head, self.commit, self.patch))) > 1:
            raise ValueError("`base` and `head`, `commit`, and `patch` name different changes; give one")

    @property
    def may_hold_secrets(self) -> bool:
        return self.patch is not None

    @property
    def subject(self) -> str:
        if self.base or self.head:
            return f"{self.base}...{self.head or 'HEAD'}" if self.base else self.head or ""
        return "a patch" if self.patch else f"commit {self.commit}" if self.commit else "the last commit"

    @property
    def tools(self) -> list[str]:
        """Those whose work it includes, and whose grant it therefore needs."""
        return [tool for tool, is_used in (("run_tests", self.tests), (SKILL_RIGHT, self.skills)) if is_used]


def run_session(context: JobContext, change: Change, wanted: ReviewJob) -> Session:
    """Runs the checks, the tests and the model, within the server's limits."""
    services, principal = context.services, context.principal
    for tool in wanted.tools:
        if is_among(tool, services.settings.tools.disabled):
            raise ForbiddenError(f"`{tool}` is not allowed: the operator has switched it off")
    models = choose_models(services.settings) if wanted.use_model else None
    request = ReviewRequest(
        change=change,
        selected_rules=wanted.rules,
        skills=wanted.skills,
        test_scopes=wanted.tests,
        no_model=not wanted.use_model,
        progress=context.progress,
    )
    environment = review_environment(
        replace(services.home, cache_directory=tenant_cache(services.home, principal.tenant)),
        services.settings,
        principal.caller(review=context.id),
        "review",
        checkout=None,
        links=services.workspaces.links(principal, context.repository),
        limits=ModelLimits(services.limits, principal.tenant, context.check),
    )
    test_slot = partial(services.limits.test_runs.slot, principal.tenant, context.check)
    session = Session(request, replace(environment, test_slot=test_slot))
    session.ask(models)
    return session


def store_review(context: JobContext, prepared: Prepared, report: Report, url: str = "") -> Report:
    """Under the job's id. If an earlier attempt has stored a report, that one stays and is returned."""
    services = context.services
    context.begin("Storing the review")
    diff = masked_diff(prepared.change, report.findings, unreadable=services.settings.tools.unreadable)
    links = linked_names(prepared.links)
    repository, change = context.repository.name, prepared.change
    subject = prepared.secrets.mask(change.subject)
    return services.reviews.save(
        context.principal, context.id, repository, report, diff, links, url, change.commit, subject
    )


def _authorise(principal: Principal, wanted: ReviewJob) -> None:
    for tool in (REVIEW_TOOL, *wanted.tools):
        principal.require_tool(tool)


def _run(context: JobContext, wanted: ReviewJob) -> dict[str, str]:
    report = context.services.reviews.saved_by_job(context.principal.tenant, context.id)
    if report is None:
        change = _named_change(context, wanted)
        session = run_session(context, change, wanted)
        report = store_review(context, session.prepared, session.report())
    return {"review": context.id, "status": report.status, "summary": report.summary}


def _named_change(context: JobContext, wanted: ReviewJob) -> Change:
    mirrors, repository = context.services.mirrors, context.repository
    if wanted.patch:
        change = sources.patch_change(mirrors.open(repository), wanted.patch.encode(), "`patch`")
        paths = [file.path for file in change.files]
        title = PATCH_TO.format(name=paths[0]) if len(paths) == 1 else PATCH_TO_MANY.format(name=len(paths))
        return _titled(change, title)
    if wanted.base or wanted.head:
        base, head = wanted.base or repository.default_branch, wanted.head or repository.default_branch
        return sources.range_change(mirrors.open(repository, [base, head]), base, head)
    commit = wanted.commit or "HEAD"
    change = sources.commit_change(mirrors.open(repository, [commit]), commit)
    return _titled(change, f"{change.title}: {change.subject}" if change.subject else change.title)


def _titled(change: Change, title: str) -> Change:
    """So that people can tell it from the others in the list of reviews."""
    return replace(change, title=mask(title)[:_MAX_TITLE_LENGTH])


REVIEW = JobKind(name="review", given=ReviewJob, authorise=_authorise, run=_run)

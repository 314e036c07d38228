"""What a webhook starts: a look at a pull request, and its review or an answer if that is due."""

import logging
import time
from contextlib import suppress

from redline.config.operator import OperatorSettings
from redline.errors import RedlineError
from redline.forges.client import ForgeError
from redline.forges.conversation import read_conversation
from redline.forges.feedback import read_feedback
from redline.forges.forge import Forge, Person, verdict_of
from redline.forges.kinds import connect
from redline.forges.reviewing import PullRequestReview, SupersededError, open_review
from redline.forges.robots import configured_robots, notify
from redline.forges.sites import Address, Project, configured_sites, project_of
from redline.server.jobs.answering import answer_questions
from redline.server.jobs.context import JobContext, JobKind
from redline.server.jobs.forge_feedback import record_feedback
from redline.server.jobs.locks import posting_lock
from redline.server.jobs.reviewing import ReviewJob, run_session, store_review
from redline.server.mirrors import tenant_cache
from redline.server.principal import REVIEW_TOOL
from redline.server.queue.jobs import JobRequest
from redline.server.repositories import RegisteredRepository

_POLL_SECONDS = 5
_POLLS_FOR_A_PUSH = 4

_log = logging.getLogger(__name__)


class Delivery(JobRequest, frozen=True, kw_only=True):
    number: int
    head: str | None = None
    """The commit that was pushed, if that is the news."""
    asker: Person | None = None
    """Who wrote `/redline review`."""
    questioner: Person | None = None
    """Who wrote something that may be a question."""
    comment: int | None = None
    """Its id. A review on Gitea has none, and may hold both questions and feedback."""

    @property
    def subject(self) -> str:
        return f"pull request {self.number}" + (f" at {self.head[:10]}" if self.head else "")


class _PullRequestContext(JobContext):
    """Stops the review at its next step once the pull request has moved on."""

    def __init__(self, context: JobContext, review: PullRequestReview) -> None:
        super().__init__(context.services, context.id, context.principal, context.repository)
        self._review = review
        self._polled_at = time.monotonic()

    def check(self, at_once: bool = False) -> None:
        super().check(at_once)
        if time.monotonic() - self._polled_at > _POLL_SECONDS:
            self._polled_at = time.monotonic()
            # A forge that is down for a moment is no reason to lose the work.
            with suppress(ForgeError):
                self._review.check_is_current()
        if self._review.successor:
            raise SupersededError("the pull request has moved on")


def forge_project(settings: OperatorSettings, repository: RegisteredRepository) -> Project | None:
    """As registered, or else as the repository's source tells."""
    return project_of(repository.source, configured_sites(settings), repository.forge, repository.project)


def _run(context: JobContext, delivery: Delivery) -> dict[str, object]:
    project = forge_project(context.services.settings, context.repository)
    if project is None:
        raise RedlineError(f"this worker's settings have no forge for `{context.repository.name}`")
    address = project.pull_request(delivery.number)
    with connect(address) as forge:
        if delivery.questioner and delivery.comment:
            return {"outcome": answer_questions(context, forge, delivery.questioner, delivery.comment)}
        needs_review = _needs_review(context, forge, delivery)
        if delivery.questioner:
            # The feedback must count even if the answer cannot be posted.
            try:
                answer_questions(context, forge, delivery.questioner, None)
            except ForgeError as error:
                if not needs_review:
                    raise
                _log.warning("%s", error)
        if not needs_review:
            return {"outcome": "no review was needed"}
    try:
        return _review(context, address)
    except SupersededError:
        return {"outcome": "superseded"}


def _needs_review(context: JobContext, forge: Forge, delivery: Delivery) -> bool:
    pull = forge.pull_request()
    # A webhook can be ahead of the API.
    for _ in range(_POLLS_FOR_A_PUSH):
        if delivery.head not in (None, pull.head):
            time.sleep(1)
            pull = forge.pull_request()
    if pull.is_open and delivery.head == pull.head:
        return True
    with posting_lock(context, forge.address):
        conversation = read_conversation(forge)
    feedback = read_feedback(forge, conversation)
    record_feedback(context, forge.address, feedback)
    published = conversation.summary.marker if conversation.summary else None
    if delivery.asker and forge.is_maintainer(delivery.asker):
        return True
    if delivery.head is not None:
        return pull.is_open and (published is None or published.head != pull.head)
    return pull.is_open and published is not None and published.feedback != feedback.digest()


def _review(context: JobContext, address: Address) -> dict[str, object]:
    services, fail_on = context.services, address.site.settings.fail_on
    context.begin("Fetching the pull request")
    with open_review(address, tenant_cache(services.home, context.principal.tenant), post=True) as review:
        session = run_session(_PullRequestContext(context, review), review.change, ReviewJob())
        with posting_lock(context, address):
            review.check_is_current()
            report = review.finish(session)
            store_review(context, session.prepared, report, address.url)
            context.begin("Posting")
            public_url = services.settings.server.public_url
            publication = review.publish(
                fail_on, f"{public_url}/ui/reviews/{context.id}" if public_url else ""
            )
    record_feedback(context, address, review.feedback)
    if publication.is_news:
        robots = configured_robots(services.settings)
        for problem in notify(robots, report, verdict_of(report, fail_on), address.project, address.url):
            _log.warning("%s", problem)
    if publication.failures:
        raise ForgeError(f"the review was published only in part: {publication.failures[0]}")
    return {"outcome": "published", "review": context.id, "status": report.status, "summary": report.summary}


PULL_REQUEST = JobKind(
    name="pull_request",
    given=Delivery,
    authorise=lambda principal, _: principal.require_tool(REVIEW_TOOL),
    run=_run,
)

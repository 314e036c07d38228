"""The review of one pull request, from fetching it to publishing the result.

with open_review(address, cache_directory, post=True) as review:
    report = review.finish(Session(ReviewRequest(change=review.change), environment))
    publication = review.publish(fail_on)
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from redline.findings import FailOn, Finding, Report
from redline.forges.client import ForgeError
from redline.forges.conversation import Conversation, Thread, read_conversation
from redline.forges.feedback import Feedback, Opinion, read_feedback
from redline.forges.fetching import Fetched, fetch
from redline.forges.forge import Draft, Forge, PullRequest, Status, verdict_of
from redline.forges.inline import LineLinks, draft_comment
from redline.forges.kinds import connect
from redline.forges.markers import SummaryMarker, marked
from redline.forges.matching import marker_of, match_threads, was_looked_for
from redline.forges.positions import ShownDiff
from redline.forges.posting import Poster
from redline.forges.sites import Address, not_configured
from redline.forges.summary import status_description, summary_text
from redline.git.change import Change
from redline.git.policy import language_of_reports
from redline.i18n import Language, tr, use_language
from redline.report.markdown import code_span, escape
from redline.review.imported import tools_that_ran
from redline.review.session import Session
from redline.review.stages import Prepared


class SupersededError(ForgeError):
    """The pull request has moved on, so this review has nothing more to say."""


class Publication(Struct, frozen=True, kw_only=True):
    added: int
    resolved: int
    is_news: bool
    """It is the first word on this commit, or another than the last."""
    failures: list[str]


class PullRequestReview:
    _prepared: Prepared
    _report: Report

    def __init__(self, forge: Forge, fetched: Fetched) -> None:
        self._forge = forge
        self._fetched = fetched
        self._conversation = Conversation()
        self._unread: ForgeError | None = None
        self._threads: dict[str, Thread] = {}
        self._dismissed: dict[Finding, Opinion] = {}
        self._links = LineLinks(forge, fetched.pull.head, fetched.change.head)
        self._origins = {"check"}
        self.feedback = Feedback()
        self.has_status = False
        self.successor: PullRequest | None = None
        """The pull request as it is now, once it has moved on."""

    @property
    def change(self) -> Change:
        return self._fetched.change

    @property
    def pull(self) -> PullRequest:
        return self._fetched.pull

    def check_is_current(self) -> None:
        """Raises SupersededError after a newer push, or a change of the target."""
        now = self._forge.pull_request()
        if (now.head, now.target_branch) != (self.pull.head, self.pull.target_branch):
            self.successor = now
            raise SupersededError(f"{self._forge.address.label} has moved on since {self.pull.head[:10]}")

    def finish(self, session: Session) -> Report:
        """The session's report, less what maintainers have dismissed."""
        prepared = self._prepared = session.prepared
        self._origins |= tools_that_ran(prepared.request.imports)
        self._origins |= {"tests"} if prepared.request.test_scopes else set()
        self._origins |= {"model"} if session.judgement else set()
        notes = self._read_feedback()
        report = session.report(notes=notes)
        self._threads = match_threads(prepared, report.findings, self._conversation.threads)
        dismissals = self.feedback.dismissals
        for finding in report.findings:
            thread = self._threads.get(finding.id)
            if opinion := dismissals.get(finding.id) or dismissals.get(thread.marker.id if thread else ""):
                self._dismissed[finding] = opinion
        known = self._conversation.finding_ids() | {finding.id for finding in report.findings}
        if self._dismissed:
            report = session.report(notes=notes, dismissed=self._dismissed)
        report.notes += [
            tr(
                "`{login}` dismissed `{id}`, which is the id of no present finding.",
                login=opinion.login,
                id=finding_id,
            )
            for finding_id, opinion in dismissals.items()
            if finding_id not in known
        ]
        self._report = report
        return report

    def publish(self, fail_on: FailOn, report_url: str = "") -> Publication:
        """Posts what `finish` returned. Raises SupersededError, or ForgeError if it cannot begin."""
        if self._unread:
            raise self._unread
        self.check_is_current()
        report, poster = self._report, Poster(self._forge, self.pull)
        posted = poster.add_inline(self._drafts())
        resolved = self._update_threads(poster)
        if posted or resolved:
            self.check_is_current()
        verdict = verdict_of(report, fail_on)
        placed = posted | self._threads.keys()
        unplaced = [finding for finding in report.findings if finding.id not in placed]
        marker = SummaryMarker(
            head=self.pull.head,
            target=self.pull.target_branch,
            verdict=verdict,
            feedback=self.feedback.digest(),
        )
        text = summary_text(report, verdict, self.pull.head, unplaced, self._dismissed, self._links)
        poster.write_summary(self._conversation, marked(marker, text))
        poster.remove_repeats(self._conversation)
        status = Status(verdict, status_description(report, verdict), report_url)
        if poster.failures and verdict == "passed" and report.findings:
            status = Status("incomplete", tr("Incomplete: the findings could not be posted"), report_url)
        try:
            self._forge.set_status(self.pull, status)
            self.has_status = True
        except ForgeError as error:
            poster.failures.append(error)
        earlier = self._conversation.summary
        is_repeat = earlier and earlier.marker.head == marker.head and earlier.marker.verdict == verdict
        return Publication(
            added=len(posted),
            resolved=resolved,
            is_news=not is_repeat,
            failures=list(dict.fromkeys(map(str, poster.failures))),
        )

    def _read_feedback(self) -> list[str]:
        """Read last of all, since a model may take many minutes. Returns notes for the report."""
        if not self._forge.token:
            return []
        try:
            self._conversation = read_conversation(self._forge)
            self.feedback = read_feedback(self._forge, self._conversation)
        except ForgeError as error:
            self._unread = error
            return [
                tr("The comments could not be read, so no dismissal among them counts: {error}", error=error)
            ]
        return self.feedback.notes

    def _drafts(self) -> dict[str, Draft]:
        findings = self._report.findings
        room = self._forge.address.site.settings.max_comments
        room -= sum(finding.id in self._threads for finding in findings)
        diff = ShownDiff(self._fetched.repository, self._fetched.fork_point, self.pull.head)
        drafts: dict[str, Draft] = {}
        for finding in findings:
            if finding.id not in self._threads and len(drafts) < room:
                marker = marker_of(self._prepared, finding)
                if draft := draft_comment(self._forge, diff, self.change, finding, marker, self._links):
                    drafts[finding.id] = draft
        return drafts

    def _update_threads(self, poster: Poster) -> int:
        """Marks each thread with what has become of its finding. Returns how many were newly resolved."""
        finding_ids = {thread.comment.id: finding_id for finding_id, thread in self._threads.items()}
        dismissals = {finding.id: opinion for finding, opinion in self._dismissed.items()}
        gone = tr(
            "**Resolved:** fixed, or no longer reported, as of {commit}.",
            commit=code_span(self.pull.head[:10]),
        )
        resolved = 0
        for thread in self._conversation.threads:
            finding_id = finding_ids.get(thread.comment.id)
            if finding_id is None:
                is_gone = was_looked_for(self._prepared, self._report, self._origins, thread.marker)
                if is_gone and thread.marker.state == "open" and poster.restate(thread, "resolved", gone):
                    resolved += 1
            elif opinion := dismissals.get(finding_id):
                banner = tr(
                    "**Dismissed** by {login}. {why}", login=code_span(opinion.login), why=escape(opinion.why)
                )
                poster.restate(thread, "dismissed", banner)
            else:
                poster.restate(thread, "open")
        return resolved


@contextmanager
def open_review(address: Address, cache_directory: Path, *, post: bool) -> Iterator[PullRequestReview]:
    """With `post`, the commit shows a running review, and an incomplete one if it ends unpublished."""
    with connect(address) as forge:
        if post and not forge.token:
            site = address.site
            missing = f"the forge `{site.name}` has no token. Set REDLINE_FORGE_TOKEN, or its `token_env`."
            raise ForgeError(
                f"cannot post: {missing if site.is_configured else not_configured(site.web_url)}"
            )
        pull = forge.pull_request()
        review = None
        language: Language = "en"
        try:
            review = PullRequestReview(forge, fetch(forge, pull, cache_directory))
            pull = review.pull
            language = language_of_reports(review.change.policy)
            with use_language(language):
                if post:
                    # If statuses cannot be set, the last one will say so.
                    with suppress(ForgeError):
                        forge.set_status(pull, Status("running", tr("Reviewing")))
                yield review
        finally:
            successor = review.successor if review else None
            # With only a new target, the commit's status belongs to the review that follows this one.
            is_retargeted = successor is not None and successor.head == pull.head
            if post and not is_retargeted and not (review and review.has_status):
                with suppress(ForgeError), use_language(language):
                    reason = tr("superseded by a newer push") if successor else tr("the review stopped")
                    forge.set_status(pull, Status("incomplete", tr("Incomplete: {reason}", reason=reason)))

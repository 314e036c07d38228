"""Reviews of a registered repository. They are stored with the team's others, and show on its pages."""

from typing import TYPE_CHECKING

from redline.errors import RedlineError
from redline.findings import Report
from redline.git.change import Change
from redline.report.diff import masked_diff
from redline.review.links import no_links
from redline.server.principal import Principal
from redline.server.repositories import RegisteredRepository
from redline.server.workspaces import linked_names
from redline.tools.change_reviews import LATEST, MAX_RECENT_REPORTS, KeptReport
from redline.tools.context import ToolContext

if TYPE_CHECKING:
    from redline.server.services import Services


class TeamReviews:
    """For one call."""

    def __init__(self, services: "Services", principal: Principal, repository: str | None) -> None:
        self.repository = repository or ""
        self._services = services
        self._principal = principal
        self._url = ""

    def pull_request(self, context: ToolContext, reference: str) -> Change:
        from redline.tools.pull_requests import address_by_number, fetched_change

        registered = self._registered()
        address = address_by_number(
            context, reference, registered.source, registered.forge, registered.project
        )
        self._url = address.url
        return fetched_change(context, address)

    def keep(self, context: ToolContext, report: Report, change: Change) -> str:
        # It is the job's id, so a job that is taken over still stores one review.
        review_id = context.caller.review
        diff = masked_diff(change, report.findings, unreadable=context.settings.tools.unreadable)
        links = linked_names((context.workspace.links or no_links)(change.policy).snapshots)
        self._services.reviews.save(
            self._principal,
            review_id,
            self.repository,
            report,
            diff,
            links,
            self._url,
            change.commit,
            change.subject,
        )
        return review_id

    def report(self, context: ToolContext, report_id: str) -> Report | None:
        if report_id == LATEST:
            report_id = next((recent.id for recent in self.recent_reports(context)), LATEST)
        return self._services.reviews.get(self._principal, report_id).report

    def recent_reports(self, context: ToolContext) -> list[KeptReport]:
        if not self._principal.may("reviews"):
            return []
        reviews = self._services.reviews.find(self._principal, self.repository or None, MAX_RECENT_REPORTS)
        return [KeptReport(review.id, review.title) for review in reviews]

    def _registered(self) -> RegisteredRepository:
        if not self.repository:
            raise RedlineError("name a `repository`")
        return self._services.repositories.choose(self._principal, self.repository)

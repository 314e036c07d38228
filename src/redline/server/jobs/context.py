"""What a running job is given."""

from collections.abc import Callable
from typing import Generic

from redline.server.principal import Principal
from redline.server.queue.jobs import Given, JobType
from redline.server.queue.tracking import Tracker
from redline.server.repositories import RegisteredRepository
from redline.server.services import Services
from redline.tools.gate import Gate


class JobContext(Tracker):
    def __init__(
        self, services: Services, job_id: str, principal: Principal, repository: RegisteredRepository
    ) -> None:
        super().__init__(services.records(principal), job_id)
        self.services = services
        self.principal = principal
        self.repository = repository

    def gate(self, revision: str | None = None, base: str | None = None) -> Gate:
        workspace = self.services.workspaces.open(self.principal, self.repository, revision, base, max_age=0)
        caller = self.principal.caller(conversation=self.id)
        return self.services.gate_on(workspace, caller, interrupt=self.check, is_paid=True)


class JobKind(JobType[Given], Generic[Given], frozen=True, kw_only=True):
    run: Callable[[JobContext, Given], object]
    """It may be called twice for one job, even at the same time."""

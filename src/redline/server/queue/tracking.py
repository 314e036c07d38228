"""Recording a running job's progress, and checking whether it was cancelled."""

import time

from sqlalchemy import update

from redline.errors import RedlineError
from redline.store.server_tables import JobRow
from redline.store.tenant import Tenant

_SECONDS_BETWEEN_REPORTS = 0.5


class JobEndedError(RedlineError):
    """The job was cancelled, or another worker has finished it."""


class Tracker:
    def __init__(self, tenant: Tenant, job_id: str) -> None:
        self.id = job_id
        self._tenant = tenant
        self._progress: dict[str, str | int] = {"stage": "", "done": 0, "total": 0}
        self._reported = time.monotonic()
        self._has_ended = False

    def progress(self, stage: str, done: int, total: int) -> None:
        """Raises JobEndedError once nobody waits for the result."""
        self._progress = {"stage": stage, "done": done, "total": total}
        self.check()

    def check(self, at_once: bool = False) -> None:
        if at_once or time.monotonic() - self._reported > _SECONDS_BETWEEN_REPORTS:
            self._reported = time.monotonic()
            report = update(JobRow).filter_by(id=self.id, status="running").values(self._progress)
            with self._tenant.session() as session:
                self._has_ended = session.scalar(report.returning(JobRow.id)) is None
        if self._has_ended:
            raise JobEndedError("the job was cancelled")

    def begin(self, stage: str) -> None:
        """Announces a stage that will report nothing until it is over."""
        self._progress = {"stage": stage, "done": 0, "total": 1}
        self.check(at_once=True)

"""Running jobs, and taking over those of workers that have died."""

import logging
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from dbos import DBOS
from sqlalchemy import delete, select, update

from redline.server.jobs.processes import Assignment, JobProcesses, Outcome
from redline.server.queue import durability
from redline.server.queue.jobs import UNFINISHED, Status, explain
from redline.server.retention import delete_before
from redline.server.services import Services
from redline.server.tenants import shared_session
from redline.store.database import StoreError
from redline.store.locking import clock
from redline.store.records import now
from redline.store.server_tables import JobRow, WorkerRow

# A job that kills its worker must not go on to kill them all, for ever.
MAX_ATTEMPTS = 5
_SECONDS_TO_FINISH = 5
_SECONDS_BETWEEN_POLLS = 0.1
_SECONDS_BETWEEN_RETRIES = 2
_SECONDS_BETWEEN_DELETIONS = 3600

_log = logging.getLogger(__name__)


class _JobInterruptedError(Exception):
    """The job lost its process or the database."""


class Worker:
    """DBOS is a singleton, so a process has at most one."""

    def __init__(self, services: Services) -> None:
        self.id = f"{socket.gethostname()}-{secrets.token_hex(4)}"
        self._services = services
        self._settings = services.settings.server
        self._stopping = threading.Event()
        self._stopped = threading.Event()
        self._running: set[str] = set()
        self._processes = JobProcesses(services.home, services.settings)

    @contextmanager
    def working(self) -> Iterator[None]:
        """Afterwards the process must end without waiting for threads: their jobs now belong to others."""
        self._launch()
        watch = threading.Thread(target=self._watch, daemon=True)
        watch.start()
        if days := self._settings.retention_days:
            threading.Thread(target=self._delete_old_records, args=[days], daemon=True).start()
        try:
            yield
        finally:
            self._stopping.set()
            DBOS.destroy(workflow_completion_timeout_sec=_SECONDS_TO_FINISH if self._running else 0)
            self._stopped.set()
            watch.join()
            with shared_session(self._services.store) as session:
                session.execute(delete(WorkerRow).filter_by(id=self.id))

    def _launch(self) -> None:
        DBOS(config=durability.worker_config(self._services.store.url, self.id))

        @DBOS.step(name="perform")
        def perform(tenant: str, job_id: str) -> None:
            self._perform(tenant, job_id)

        @DBOS.workflow(name=durability.WORKFLOW, max_recovery_attempts=None)
        def workflow(tenant: str, job_id: str) -> None:
            perform(tenant, job_id)

        self._heartbeat()
        DBOS.launch()
        slots = self._settings.jobs_per_worker
        # DBOS offers a free place to the tenants in random order, and one place is never the busiest's.
        DBOS.register_queue(
            durability.QUEUE,
            worker_concurrency=slots,
            partition_worker_concurrency=max(1, slots - 1),
            polling_interval_sec=_SECONDS_BETWEEN_POLLS,
            on_conflict="always_update",
        )

    def _watch(self) -> None:
        while not self._stopped.wait(self._settings.worker_timeout_seconds / 5):
            self._processes.close_unused()
            try:
                self._heartbeat()
                if not self._stopping.is_set():
                    self._take_over()
            except StoreError as error:
                _log.error("%s", error)
            except Exception:
                _log.exception("the other workers could not be looked after")

    def _delete_old_records(self, days: int) -> None:
        while not self._stopping.is_set():
            try:
                delete_before(self._services.store, now() - timedelta(days=days))
            except Exception as error:
                _log.error(
                    "old records were not deleted: %s", error, exc_info=not isinstance(error, StoreError)
                )
            self._stopping.wait(_SECONDS_BETWEEN_DELETIONS)

    def _heartbeat(self) -> None:
        with shared_session(self._services.store) as session:
            expires = clock(session) + self._settings.worker_timeout_seconds
            session.merge(WorkerRow(id=self.id, expires=expires))
        self._services.jobs.keys.remember()

    def _take_over(self) -> None:
        # In this order, a worker that starts in between is not taken for dead.
        pending = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        with shared_session(self._services.store) as session:
            session.execute(delete(WorkerRow).where(WorkerRow.expires < clock(session)))
            living = set(session.scalars(select(WorkerRow.id)))
        dead = {workflow.executor_id for workflow in pending if workflow.executor_id} - living - {self.id}
        if dead and (recovered := DBOS.recover_workflows(sorted(dead))):
            _log.warning("took over %d jobs from %s", len(recovered), ", ".join(sorted(dead)))

    def _perform(self, tenant: str, job_id: str) -> None:
        """Returns only once the job has ended, since DBOS would not run it again."""
        self._running.add(job_id)
        while True:
            try:
                self._attempt(tenant, job_id)
                break
            except Exception as error:
                is_a_bug = not isinstance(error, StoreError | _JobInterruptedError)
                _log.error("job %s will be tried again: %s", job_id, error, exc_info=is_a_bug)
                time.sleep(_SECONDS_BETWEEN_RETRIES)
        self._running.discard(job_id)

    def _attempt(self, tenant: str, job_id: str) -> None:
        claim = update(JobRow).where(JobRow.id == job_id, JobRow.status.in_(UNFINISHED))
        claim = claim.values(status="running", started=now(), attempts=JobRow.attempts + 1)
        with self._services.store.tenant(tenant).session() as session:
            job = session.scalar(claim.returning(JobRow))
        if job is None:
            return
        outcome = self._run(job)
        if outcome.problem is not None and self._stopping.is_set():
            # The signal that stops this process has reached its git and its sandbox too.
            threading.Event().wait()
        if outcome.is_temporary:
            raise _JobInterruptedError(outcome.problem)
        status: Status = "succeeded" if outcome.problem is None else "failed"
        self._services.jobs.finish(tenant, job_id, status, outcome.result, outcome.problem or "")

    def _run(self, job: JobRow) -> Outcome:
        if job.attempts > MAX_ATTEMPTS:
            problem = f"the job was given up after {MAX_ATTEMPTS} attempts that were all cut short"
            return Outcome(job_id=job.id, problem=problem)
        try:
            given = self._services.jobs.keys.decrypt(job.given)
        except StoreError:
            raise
        except Exception as error:
            return Outcome(job_id=job.id, problem=explain(error))
        return self._processes.run(
            Assignment(
                job_id=job.id, kind=job.kind, principal=job.principal, repository=job.repository, given=given
            )
        )

"""Running jobs, and taking over those of workers that have died."""

import logging
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from dbos import DBOS
from sqlalchemy import delete, select, update

from redline.errors import RedlineError
from redline.server.jobs.context import JobContext
from redline.server.jobs.kinds import KINDS
from redline.server.principal import Principal
from redline.server.queue import durability
from redline.server.queue.jobs import UNFINISHED, Status, explain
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

_log = logging.getLogger(__name__)


class Worker:
    """DBOS is a singleton, so a process has at most one."""

    def __init__(self, services: Services) -> None:
        self.id = f"{socket.gethostname()}-{secrets.token_hex(4)}"
        self._services = services
        self._settings = services.settings.server
        self._stopping = threading.Event()
        self._stopped = threading.Event()
        self._running: set[str] = set()

    @contextmanager
    def working(self) -> Iterator[None]:
        """Afterwards the process must end without waiting for threads: their jobs now belong to others."""
        self._launch()
        watch = threading.Thread(target=self._watch, daemon=True)
        watch.start()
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

        self._show_life()
        DBOS.launch()
        places = self._settings.jobs_per_worker
        # DBOS offers a free place to the tenants in random order, and one place is never the busiest's.
        DBOS.register_queue(
            durability.QUEUE,
            worker_concurrency=places,
            partition_worker_concurrency=max(1, places - 1),
            polling_interval_sec=_SECONDS_BETWEEN_POLLS,
            on_conflict="always_update",
        )

    def _watch(self) -> None:
        while not self._stopped.wait(self._settings.worker_timeout_seconds / 5):
            try:
                self._show_life()
                if not self._stopping.is_set():
                    self._take_over()
            except StoreError as error:
                _log.error("%s", error)
            except Exception:
                _log.exception("the other workers could not be looked after")

    def _show_life(self) -> None:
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
                is_a_bug = not isinstance(error, StoreError)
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
        status: Status = "failed"
        result, problem = None, ""
        try:
            result, status = msgspec.to_builtins(self._run(job)), "succeeded"
        except StoreError:
            raise
        except Exception as error:
            problem = explain(error)
        if problem and self._stopping.is_set():
            # The signal that stops this process has reached its git and its sandbox too.
            threading.Event().wait()
        self._services.jobs.finish(tenant, job_id, status, result, problem)

    def _run(self, job: JobRow) -> object:
        if job.attempts > MAX_ATTEMPTS:
            raise RedlineError(f"the job was given up after {MAX_ATTEMPTS} attempts that were all cut short")
        kind = next((kind for kind in KINDS if kind.name == job.kind), None)
        if kind is None:
            raise RedlineError(f"this worker knows no job of the kind `{job.kind}`; upgrade it")
        services = self._services
        principal = services.authentication.renewed(msgspec.json.decode(job.principal, type=Principal))
        given = msgspec.json.decode(services.jobs.keys.decrypt(job.given), type=kind.given)
        kind.authorise(principal, given)
        repository = services.repositories.choose(principal, job.repository)
        return kind.run(JobContext(services, job.id, principal, repository), given)

"""Submitting, polling and cancelling jobs."""

import logging
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime
from math import inf
from typing import TYPE_CHECKING, Annotated, Any, Generic, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace
from sqlalchemy import ColumnElement, func, select, update
from sqlalchemy.orm import Session

from redline.cache import digest
from redline.config.operator import OperatorSettings
from redline.errors import RedlineError
from redline.progress import Progress
from redline.secrets import mask
from redline.server.errors import BusyError, NotFoundError
from redline.server.mirrors import MAX_REVISION_LENGTH, REVISION_PATTERN
from redline.server.principal import Principal
from redline.server.queue.encryption import JobKeys
from redline.server.queue.tracking import Tracker
from redline.server.repositories import Repositories
from redline.store.calls import call_row
from redline.store.database import Store, StoreError
from redline.store.locking import clock, lock, renewing
from redline.store.records import CallRecord, now
from redline.store.server_tables import JobRow, ReviewRow
from redline.tools.redaction import shorten

if TYPE_CHECKING:
    from redline.server.queue.durability import Dispatcher

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED: tuple[Status, ...] = ("queued", "running")
Revision = Annotated[str, Meta(pattern=REVISION_PATTERN, max_length=MAX_REVISION_LENGTH)]

POLL_SECONDS = 0.2
# Their reviews are stored under their own ids.
_REVIEWING_KINDS = ("review", "pull_request", "mcp:generate_review", "mcp:submit_review")

_log = logging.getLogger(__name__)


# Defaults are not stored, so that during an upgrade an older worker can run a job that uses nothing new.
class JobRequest(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    repository: Annotated[str, Meta(max_length=100)] | None = None
    """A registered name. It may be left out by a caller who has just one."""

    @property
    def may_hold_secrets(self) -> bool:
        return False

    @property
    def subject(self) -> str:
        """What it is about, such as a branch, for the list of jobs."""
        return ""


Given = TypeVar("Given", bound=JobRequest)


class JobType(Struct, Generic[Given], frozen=True, kw_only=True):
    """What the queue knows of a kind of job."""

    name: str
    """Stored with each job, so it must stay the same in later versions."""
    given: type[Given]
    authorise: Callable[[Principal, Given], None]
    """Called when the job is submitted, and again when it starts."""


class Job(Struct, frozen=True, kw_only=True):
    id: str
    kind: str
    user: str
    repository: str
    subject: str
    status: Status
    stage: str
    done: int
    total: int
    result: Any
    error: str
    created: datetime
    started: datetime | None
    finished: datetime | None

    @property
    def is_finished(self) -> bool:
        return self.status not in UNFINISHED

    @property
    def has_page(self) -> bool:
        """Whether `/ui/reviews/ID` shows its review, or why there is none."""
        if self.kind not in _REVIEWING_KINDS or not self.repository:
            return False
        return self.status != "succeeded" or self.kind != "pull_request" or "review" in self.result


class Jobs:
    def __init__(self, store: Store, settings: OperatorSettings, repositories: Repositories) -> None:
        self._store = store
        self._settings = settings
        self._repositories = repositories
        self.keys = JobKeys(store)
        self._dispatcher: Dispatcher | None = None
        self._connecting = threading.Lock()
        self._unfinished: dict[str, tuple[float, set[str]]] = {}
        self._poll_lock = threading.Lock()

    def connect(self) -> "Dispatcher":
        """Creates DBOS's tables if need be."""
        from redline.server.queue.durability import Dispatcher

        with self._connecting:
            self._dispatcher = self._dispatcher or Dispatcher(self._store.url)
            return self._dispatcher

    def submit(self, principal: Principal, kind: JobType[Given], given: Given, once: str = "") -> Job:
        """The same user's same `once` gives the same job again."""
        kind.authorise(principal, given)
        repository = self._repositories.choose(principal, given.repository)
        job_id = (
            digest(principal.identity, kind.name, repository.name, once) if once else secrets.token_hex(16)
        )
        dispatcher = self.connect()
        encoded = msgspec.json.encode(given).decode()
        stored = self.keys.encrypt(encoded) if given.may_hold_secrets else encoded
        subject = shorten(mask(given.subject))
        with self._store.tenant(principal.tenant).session() as session:
            lock(session, f"jobs of {principal.tenant}")
            if once and (earlier := session.scalar(select(JobRow).filter_by(id=job_id))):
                return _job(earlier)
            row = self._add(session, principal, job_id, kind.name, repository.name)
            row.given, row.subject = stored, subject
            dispatcher.enqueue(session.connection(), principal.tenant, job_id)
            return _job(row)

    def run_here(self, principal: Principal, kind: str, work: Callable[[Progress], object]) -> Job:
        """For work whose input must not be stored. Any replica can poll it, but none can take it over."""
        lease = self._settings.server.worker_timeout_seconds
        tenant = self._store.tenant(principal.tenant)
        with tenant.session() as session:
            lock(session, f"jobs of {principal.tenant}")
            row = self._add(session, principal, secrets.token_hex(16), kind, repository="")
            row.status, row.started, row.lapses = "running", now(), clock(session) + lease
        tracker = Tracker(tenant, row.id)

        def renew(session: Session) -> None:
            session.execute(update(JobRow).filter_by(id=row.id).values(lapses=clock(session) + lease))

        def perform() -> None:
            with renewing(tenant.session, renew, lease):
                try:
                    self.finish(tenant.name, row.id, "succeeded", work(tracker.progress))
                except Exception as error:
                    self.finish(tenant.name, row.id, "failed", error=explain(error))

        threading.Thread(target=perform, daemon=True).start()
        return _job(row)

    def _add(self, session: Session, principal: Principal, job_id: str, kind: str, repository: str) -> JobRow:
        _fail_lapsed(session)
        most = self._settings.server.max_unfinished_jobs
        if (session.scalar(select(func.count(JobRow.id)).where(JobRow.status.in_(UNFINISHED))) or 0) >= most:
            raise BusyError(f"your team has {most} unfinished jobs, which is the limit")
        row = JobRow(
            id=job_id,
            kind=kind,
            user=principal.user,
            repository=repository,
            principal=msgspec.json.encode(principal).decode(),
            subject="",
            given="",
            status="queued",
            attempts=0,
            stage="",
            done=0,
            total=0,
            result="null",
            error="",
            created=now(),
        )
        session.add(row)
        return row

    def get(self, principal: Principal, job_id: str) -> Job:
        with self._store.tenant(principal.tenant).session() as session:
            row = session.scalar(select(JobRow).filter_by(id=job_id))
            if row is None or not _may_see(principal, row):
                raise NotFoundError("there is no such job")
            if row.lapses and row.status == "running" and row.lapses < clock(session):
                _fail_lapsed(session)
                session.refresh(row)
            return _job(row)

    def of_review(self, principal: Principal, review_id: str) -> Job | None:
        """The job that has not stored this review yet. Whoever could read the review is told its status."""
        principal.require("reviews")
        query = select(JobRow).where(JobRow.id == review_id, JobRow.status != "succeeded")
        with self._store.tenant(principal.tenant).session() as session:
            row = session.scalar(query)
        if row is None or not _job(row).has_page or not principal.may_see(row.repository):
            return None
        return _job(row) if _may_see(principal, row) else replace(_job(row), stage="", error="", result=None)

    def find(
        self,
        principal: Principal,
        statuses: Sequence[Status] = (),
        limit: int = 50,
        offset: int = 0,
        *,
        repository: str | None = None,
        ended_since: datetime | None = None,
    ) -> list[Job]:
        """The newest first: the caller's own, or with the permission `audit` the whole tenant's."""
        query = select(JobRow).where(*self._listed(principal, repository, ended_since))
        query = query.order_by(JobRow.created.desc(), JobRow.id)
        if statuses:
            query = query.where(JobRow.status.in_(statuses))
        with self._store.tenant(principal.tenant).session() as session:
            return [_job(row) for row in session.scalars(query.limit(limit).offset(offset))]

    def counts(
        self, principal: Principal, repository: str | None = None, ended_since: datetime | None = None
    ) -> Counter[str]:
        """Of the jobs that `find` gives, by status."""
        query = select(JobRow.status, func.count(JobRow.id)).group_by(JobRow.status)
        query = query.where(*self._listed(principal, repository, ended_since))
        with self._store.tenant(principal.tenant).session() as session:
            return Counter(dict(session.execute(query).all()))

    def _listed(
        self, principal: Principal, repository: str | None, ended_since: datetime | None
    ) -> list[ColumnElement[bool]]:
        names = [each.name for each in self._repositories.visible_to(principal)]
        is_own = JobRow.user == principal.user
        is_own_snippet = (JobRow.repository == "") & is_own
        conditions: list[ColumnElement[bool]] = [JobRow.repository.in_(names) | is_own_snippet]
        if not principal.may("audit"):
            conditions.append(is_own)
        if repository:
            conditions.append(JobRow.repository == repository)
        if ended_since:
            conditions.append(JobRow.finished.is_(None) | (JobRow.finished >= ended_since))
        return conditions

    def wait(self, principal: Principal, job_id: str, seconds: float) -> Job:
        """The job once it has finished, or as it is after `seconds`."""
        deadline = time.monotonic() + seconds
        while not (job := self.get(principal, job_id)).is_finished and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
            while self.is_under_way(principal.tenant, job_id) and time.monotonic() < deadline:
                time.sleep(POLL_SECONDS)
        return job

    def was_just_under_way(self, tenant: str, job_id: str) -> bool:
        """Whether a recent `is_under_way` has seen it. This never blocks, so it needs no thread."""
        polled_at, ids = self._unfinished.get(tenant, (-inf, set()))
        return job_id in ids and time.monotonic() - polled_at <= POLL_SECONDS / 2

    def is_under_way(self, tenant: str, job_id: str) -> bool:
        """As of a moment ago. One query answers all who wait, however many they are."""
        with self._poll_lock:
            polled_at, ids = self._unfinished.get(tenant, (-inf, set()))
            if time.monotonic() - polled_at > POLL_SECONDS / 2:
                with self._store.tenant(tenant).session() as session:
                    is_alive = JobRow.lapses.is_(None) | (JobRow.lapses >= clock(session))
                    ids = set(
                        session.scalars(select(JobRow.id).where(JobRow.status.in_(UNFINISHED), is_alive))
                    )
                self._unfinished[tenant] = time.monotonic(), ids
        return job_id in ids

    def cancel(self, principal: Principal, job_id: str) -> Job:
        """A job that has finished stays as it is. A running one stops at its next step."""
        self.get(principal, job_id)
        self.finish(principal.tenant, job_id, "cancelled", error=f"cancelled by {principal.user}")
        return self.get(principal, job_id)

    def finish(
        self, tenant: str, job_id: str, status: Status, result: object = None, error: str = ""
    ) -> None:
        """Only the first ending of a job counts."""
        ending = update(JobRow).where(JobRow.id == job_id, JobRow.status.in_(UNFINISHED))
        encoded = msgspec.json.encode(result).decode()
        ending = ending.values(status=status, result=encoded, error=mask(error), finished=now())
        ending = ending.values(given="", stage="", done=0, total=0)
        with self._store.tenant(tenant).session() as session:
            row = session.scalar(ending.returning(JobRow))
            # A job with no repository is one call through the gate, which has logged it.
            if row and row.repository:
                session.add(call_row(_audit_record(session, row)))
        if row:
            outcome = f"{status}: {shorten(row.error)!r}" if row.error else status
            _log.info("Job %s (%s, for %s/%s) %s", row.id, row.kind, tenant, row.user, outcome)
        # What the job was given may have held a secret.
        self._store.erase_deleted()


def explain(error: BaseException) -> str:
    """Why a job failed, for its caller."""
    if isinstance(error, RedlineError) and not isinstance(error, StoreError):
        return str(error)
    _log.error("a job failed unexpectedly", exc_info=error)
    return f"Redline failed unexpectedly ({type(error).__name__}); the server's log says where"


def _audit_record(session: Session, row: JobRow) -> CallRecord:
    started = row.started or now()
    return CallRecord(
        time=started,
        user=row.user,
        conversation=row.id,
        review=session.scalar(select(ReviewRow.id).filter_by(id=row.id)) or "",
        kind="tool",
        tool=f"{row.kind}_job",
        outcome="ok" if row.status == "succeeded" else "failed",
        input=row.repository,
        output=shorten(row.error) or row.status,
        duration_ms=max(0, round((now() - started).total_seconds() * 1000)),
    )


def _may_see(principal: Principal, row: JobRow) -> bool:
    is_own = row.user == principal.user
    if not row.repository:
        return is_own
    return principal.may_see(row.repository) and (is_own or principal.may("audit"))


def _fail_lapsed(session: Session) -> None:
    lost = update(JobRow).where(JobRow.status == "running", JobRow.lapses < clock(session))
    lost = lost.values(status="failed", error="its server has stopped; ask again", finished=now())
    session.execute(lost.execution_options(synchronize_session=False))


def _job(row: JobRow) -> Job:
    values = {name: getattr(row, name) for name in Job.__struct_fields__}
    return Job(**values | {"result": msgspec.json.decode(row.result)})

"""The team server's tables. Lists of names are stored with a space between them."""

from datetime import datetime

from sqlalchemy import BigInteger, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from redline.store.tables import KeyedByTenant, Table


class TenantRow(Table):
    __tablename__ = "tenants"

    name: Mapped[str] = mapped_column(primary_key=True)
    daily_tokens: Mapped[int | None] = mapped_column(BigInteger)


class WorkerRow(Table):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    expires: Mapped[float]


class JobKeyRow(Table):
    """Unlogged on PostgreSQL, which therefore empties it after a crash."""

    __tablename__ = "job_keys"

    id: Mapped[str] = mapped_column(primary_key=True)
    secret: Mapped[str]


class TicketRow(Table):
    """A place in the line for one of the global limits."""

    __tablename__ = "tickets"

    id: Mapped[str] = mapped_column(primary_key=True)
    line: Mapped[str]
    holder: Mapped[str]
    """The tenant."""
    round: Mapped[int] = mapped_column(BigInteger)
    arrived: Mapped[float]
    expires: Mapped[float]
    is_admitted: Mapped[bool]
    reserved_tokens: Mapped[int] = mapped_column(BigInteger)


class RoleRow(KeyedByTenant, Table):
    __tablename__ = "roles"

    name: Mapped[str] = mapped_column(primary_key=True)
    tools: Mapped[str]
    repositories: Mapped[str]
    permissions: Mapped[str]


class UserRow(KeyedByTenant, Table):
    __tablename__ = "users"
    __table_args__ = (UniqueConstraint("tenant", "subject"),)

    name: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[str]
    subject: Mapped[str | None]
    """Who they are to the OIDC issuer."""
    is_disabled: Mapped[bool]


class KeyRow(KeyedByTenant, Table):
    __tablename__ = "api_keys"

    id: Mapped[str] = mapped_column(primary_key=True)
    user: Mapped[str]
    label: Mapped[str]
    digest: Mapped[str]
    created: Mapped[datetime]
    expires: Mapped[datetime | None]
    revoked: Mapped[datetime | None]


class SignInRow(KeyedByTenant, Table):
    __tablename__ = "sign_ins"

    digest: Mapped[str] = mapped_column(primary_key=True)
    key_id: Mapped[str]
    expires: Mapped[datetime]


class BucketRow(KeyedByTenant, Table):
    __tablename__ = "buckets"

    user: Mapped[str] = mapped_column(primary_key=True)
    full_at: Mapped[float]
    """When every token that was taken or promised will have been replaced."""


class RepositoryRow(KeyedByTenant, Table):
    __tablename__ = "repositories"

    name: Mapped[str] = mapped_column(primary_key=True)
    source: Mapped[str]
    default_branch: Mapped[str]
    links: Mapped[str]
    forge: Mapped[str]
    project: Mapped[str]
    webhook_secret: Mapped[str]
    token_env: Mapped[str]


class JobRow(KeyedByTenant, Table):
    __tablename__ = "jobs"
    __table_args__ = (Index(None, "tenant", "status"), Index(None, "tenant", "created"))

    id: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str]
    user: Mapped[str]
    repository: Mapped[str]
    subject: Mapped[str] = mapped_column(server_default="")
    principal: Mapped[str]
    given: Mapped[str]
    """A patch may hold secrets, so this is emptied when the job ends, and encrypted on PostgreSQL."""
    status: Mapped[str]
    attempts: Mapped[int]
    stage: Mapped[str]
    done: Mapped[int]
    total: Mapped[int]
    result: Mapped[str]
    error: Mapped[str]
    created: Mapped[datetime]
    started: Mapped[datetime | None]
    finished: Mapped[datetime | None]
    lapses: Mapped[float | None]
    """Only for a job that is not durable: when it counts as lost, unless its process renews this."""


class ReviewRow(KeyedByTenant, Table):
    __tablename__ = "reviews"
    __table_args__ = (Index(None, "tenant", "created"), Index(None, "tenant", "shows"))

    id: Mapped[str] = mapped_column(primary_key=True)
    repository: Mapped[str]
    shows: Mapped[str]
    """Every repository whose code may be in it: its own, and the linked ones."""
    user: Mapped[str]
    title: Mapped[str]
    commit: Mapped[str] = mapped_column(server_default="")
    subject: Mapped[str] = mapped_column(server_default="")
    url: Mapped[str]
    status: Mapped[str]
    summary: Mapped[str]
    created: Mapped[datetime]
    critical: Mapped[int]
    warning: Mapped[int]
    info: Mapped[int]
    cost: Mapped[float]
    report: Mapped[str] = mapped_column(deferred=True)
    diff: Mapped[str] = mapped_column(deferred=True)


class FindingRow(KeyedByTenant, Table):
    __tablename__ = "findings"
    __table_args__ = (Index(None, "tenant", "rule"),)

    review: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[str]
    rule: Mapped[str]
    severity: Mapped[str]
    finding: Mapped[str]


class AppliedRuleRow(KeyedByTenant, Table):
    __tablename__ = "applied_rules"

    review: Mapped[str] = mapped_column(primary_key=True)
    rule: Mapped[str] = mapped_column(primary_key=True)
    findings: Mapped[int]


class FeedbackRow(KeyedByTenant, Table):
    __tablename__ = "feedback"
    __table_args__ = (Index(None, "tenant", "finding"),)

    review: Mapped[str] = mapped_column(primary_key=True)
    finding: Mapped[str] = mapped_column(primary_key=True)
    user: Mapped[str] = mapped_column(primary_key=True)
    rule: Mapped[str]
    verdict: Mapped[str]
    reason: Mapped[str]
    time: Mapped[datetime]
    repository: Mapped[str] = mapped_column(server_default="")
    """Filled in when its review is deleted, which until then tells it."""

"""The list of tenants, and sessions for the few tables that belong to none."""

import re
from contextlib import AbstractContextManager, suppress

from msgspec import Struct
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from redline.errors import RedlineError, did_you_mean
from redline.server.errors import ConflictError, NotFoundError
from redline.server.principal import PERMISSIONS
from redline.store.database import Store
from redline.store.locking import lock
from redline.store.server_tables import JobRow, RoleRow, TenantRow
from redline.store.tables import Table, TenantOwned
from redline.tools.caller import LOCAL_TENANT

DEFAULT_TENANT = "default"
TENANT_NAME = r"[a-z0-9][a-z0-9-]{0,39}"

_NO_TENANT = "(no tenant)"
_FIRST_ROLES = {
    "admin": {"tools": "*", "repositories": "*", "permissions": " ".join(PERMISSIONS)},
    "developer": {"tools": "*", "repositories": "*", "permissions": "reviews feedback agent workflows"},
    "viewer": {"tools": "", "repositories": "*", "permissions": "reviews"},
    "monitor": {"tools": "", "repositories": "", "permissions": "metrics"},
}


class TenantEntry(Struct, frozen=True):
    name: str
    daily_tokens: int | None
    """None for the server's default."""


def shared_session(store: Store) -> AbstractContextManager[Session]:
    """A transaction in which no tenant's rows exist."""
    return store.tenant(_NO_TENANT).session()


class Tenants:
    def __init__(self, store: Store) -> None:
        self._store = store

    def all(self) -> list[TenantEntry]:
        with shared_session(self._store) as session:
            rows = session.scalars(select(TenantRow).order_by(TenantRow.name))
            return [TenantEntry(row.name, row.daily_tokens) for row in rows]

    def at_least_one(self) -> list[TenantEntry]:
        """A new database gets the default tenant."""
        if not self.all():
            with suppress(ConflictError):
                self.add(DEFAULT_TENANT)
        return self.all()

    def get(self, name: str) -> TenantEntry:
        with shared_session(self._store) as session:
            row = session.get(TenantRow, name)
        if row is None:
            hint = did_you_mean(name, (tenant.name for tenant in self.all()))
            raise NotFoundError(
                f"there is no tenant `{name}`.{hint or ' `redline admin tenant add` makes one.'}"
            )
        return TenantEntry(row.name, row.daily_tokens)

    def add(self, name: str, daily_tokens: int | None = None) -> None:
        if not re.fullmatch(TENANT_NAME, name):
            raise RedlineError("a tenant's name is up to 40 lower-case letters, digits and hyphens")
        if name == LOCAL_TENANT:
            raise RedlineError(f"`{name}` is the name under which the command line keeps its own records")
        with self._store.tenant(name).session() as session:
            lock(session, "tenants")
            if session.get(TenantRow, name):
                raise ConflictError(f"the tenant `{name}` exists already")
            session.add(TenantRow(name=name, daily_tokens=daily_tokens))
            session.add_all(RoleRow(name=role, **grants) for role, grants in _FIRST_ROLES.items())

    def set_budget(self, name: str, daily_tokens: int | None) -> None:
        self.get(name)
        with shared_session(self._store) as session:
            session.get_one(TenantRow, name).daily_tokens = daily_tokens

    def remove(self, name: str) -> None:
        with self._store.tenant(name).session() as session:
            lock(session, f"jobs of {name}")
            if session.scalar(select(JobRow.id).filter_by(status="running")):
                raise ConflictError(f"a job of `{name}` is running; cancel it, or wait for its end")
            for mapper in Table.registry.mappers:
                if issubclass(mapper.class_, TenantOwned):
                    session.execute(delete(mapper))
            session.execute(delete(TenantRow).filter_by(name=name))

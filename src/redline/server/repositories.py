"""The repositories that an operator has registered. Callers know them by name only."""

import re

import msgspec
from msgspec import Struct
from sqlalchemy import select

from redline.errors import RedlineError, did_you_mean
from redline.server.errors import ConflictError, NotFoundError
from redline.server.principal import REVIEW_TOOL, WEBHOOK_USER, Principal
from redline.store.database import Store
from redline.store.locking import lock
from redline.store.server_tables import RepositoryRow

REPOSITORY_NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}"


class RegisteredRepository(Struct, frozen=True, kw_only=True):
    tenant: str
    name: str
    source: str
    """An absolute path, or a URL to clone."""
    default_branch: str
    links: tuple[str, ...] = ()
    forge: str = ""
    project: str = ""
    webhook_secret: str = ""
    token_env: str = ""
    """The environment variable that holds a token for `source`."""


class Repositories:
    def __init__(self, store: Store) -> None:
        self._store = store

    def of_tenant(self, tenant: str) -> list[RegisteredRepository]:
        with self._store.tenant(tenant).session() as session:
            return [_of(row) for row in session.scalars(select(RepositoryRow).order_by(RepositoryRow.name))]

    def find(self, tenant: str, name: str) -> RegisteredRepository | None:
        if not tenant:
            return None
        with self._store.tenant(tenant).session() as session:
            row = session.scalar(select(RepositoryRow).filter_by(name=name))
            return _of(row) if row else None

    def visible_to(self, principal: Principal) -> list[RegisteredRepository]:
        return [one for one in self.of_tenant(principal.tenant) if principal.may_see(one.name)]

    def choose(self, principal: Principal, name: str | None) -> RegisteredRepository:
        """Without a name, the caller's only repository."""
        visible = {repository.name: repository for repository in self.visible_to(principal)}
        if name in visible:
            return visible[name]
        if name is not None:
            raise NotFoundError(f"you have no repository `{name[:100]}`.{did_you_mean(name, visible)}")
        if not visible:
            raise NotFoundError("you have no repository; `redline admin repository add` registers one")
        if len(visible) > 1:
            raise RedlineError(f"name a `repository`: {', '.join(visible)}")
        return next(iter(visible.values()))

    def save(self, repository: RegisteredRepository, *, is_new: bool = False) -> None:
        name = repository.name
        if not re.fullmatch(REPOSITORY_NAME, name):
            raise RedlineError("a repository's name is up to 100 letters, digits and any of `._-`")
        with self._store.tenant(repository.tenant).session() as session:
            lock(session, "repositories")
            names = set(session.scalars(select(RepositoryRow.name)))
            if is_new and name in names:
                raise ConflictError(f"the repository `{name}` exists already")
            for link in set(repository.links) - (names - {name}):
                raise NotFoundError(f"the link `{link}` is no other registered repository of this tenant")
            values = msgspec.structs.asdict(repository) | {"links": " ".join(repository.links)}
            session.merge(RepositoryRow(**values))

    def remove(self, repository: RegisteredRepository) -> None:
        with self._store.tenant(repository.tenant).session() as session:
            lock(session, "repositories")
            rows = {row.name: row for row in session.scalars(select(RepositoryRow))}
            if linking := [name for name, row in rows.items() if repository.name in row.links.split()]:
                raise ConflictError(f"`{repository.name}` is still linked from {', '.join(linking)}")
            session.delete(rows[repository.name])


def _of(row: RepositoryRow) -> RegisteredRepository:
    values = {name: getattr(row, name) for name in RegisteredRepository.__struct_fields__}
    values["links"] = tuple(row.links.split())
    return RegisteredRepository(**values)


def webhook_principal(tenant: str, repository: RegisteredRepository) -> Principal:
    """For a delivery whose signature has been verified."""
    return Principal(
        tenant=tenant,
        user=WEBHOOK_USER,
        role="webhook",
        tools=(REVIEW_TOOL,),
        repositories=(repository.name, *repository.links),
        permissions=("reviews",),
    )

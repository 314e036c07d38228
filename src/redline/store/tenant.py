"""A session that is confined to one tenant. All records are read and written through it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from sqlalchemy import event
from sqlalchemy.orm import ORMExecuteState, Session, with_loader_criteria

from redline.store.calls import CallLog
from redline.store.conversations import Conversations
from redline.store.results import KeptResults
from redline.store.tables import TenantOwned


class Tenant:
    def __init__(self, name: str, transaction: Callable[[], AbstractContextManager[Session]]) -> None:
        if not name:
            raise ValueError("a tenant needs a name")
        self.name = name
        self._transaction = transaction

    @property
    def calls(self) -> CallLog:
        return CallLog(self.session)

    def conversations_of(self, user: str) -> Conversations:
        return Conversations(self.session, user)

    def results_of(self, user: str) -> KeptResults:
        return KeptResults(self.session, user)

    @contextmanager
    def session(self) -> Iterator[Session]:
        """A transaction in which other tenants' rows do not exist, and new rows are this tenant's."""
        with self._transaction() as session:
            event.listen(session, "do_orm_execute", self._confine)
            event.listen(session, "before_flush", self._claim)
            yield session

    def _confine(self, state: ORMExecuteState) -> None:
        if not state.is_orm_statement or state.is_insert or state.is_from_statement:
            raise TypeError("only `add`, and queries, updates and deletes of mapped classes are confined")
        name = self.name
        criteria = with_loader_criteria(TenantOwned, lambda row: row.tenant == name, include_aliases=True)
        state.statement = state.statement.options(criteria)

    def _claim(self, session: Session, *_: object) -> None:
        for row in (*session.new, *session.dirty, *session.deleted):
            if isinstance(row, TenantOwned):
                if row.tenant and row.tenant != self.name:
                    raise TypeError("the row belongs to another tenant")
                row.tenant = self.name

"""The whole of the results that the gate trimmed for one user, kept for a day."""

import secrets
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, select, update
from sqlalchemy.orm import Session

from redline.store.records import now
from redline.store.tables import ResultRow

_LIFETIME = timedelta(days=1)


class KeptResults:
    def __init__(self, session: Callable[[], AbstractContextManager[Session]], user: str) -> None:
        self._session = session
        self._user = user

    def keep(self, text: str) -> str:
        """Returns the id to read it by."""
        result_id = secrets.token_hex(6)
        with self._session() as session:
            session.execute(delete(ResultRow).where(ResultRow.created < now() - _LIFETIME))
            session.add(ResultRow(id=result_id, user=self._user, text=text, created=now()))
        return result_id

    def append(self, result_id: str, text: str) -> None:
        """In one statement, so that calls side by side lose nothing."""
        self._set(result_id, ResultRow.text + text)

    def replace(self, result_id: str, text: str) -> None:
        self._set(result_id, text)

    def read(self, result_id: str) -> str | None:
        is_fresh = ResultRow.created >= now() - _LIFETIME
        query = select(ResultRow.text).where(
            ResultRow.id == result_id, ResultRow.user == self._user, is_fresh
        )
        with self._session() as session:
            return session.scalar(query)

    def _set(self, result_id: str, text: str | ColumnElement[str]) -> None:
        own = update(ResultRow).where(ResultRow.id == result_id, ResultRow.user == self._user)
        with self._session() as session:
            session.execute(own.values(text=text))

"""Keeping the text that a job is given out of PostgreSQL's logs.

A row is copied to the write-ahead log, to replicas, and perhaps to the log of statements. So a patch is
stored encrypted. The key reaches none of them: PostgreSQL makes it, so that it is in no statement, and keeps
it in an unlogged table. SQLite needs none of this, since its files are cleared when a job ends.
"""

import secrets
from base64 import urlsafe_b64encode
from hashlib import sha256

from cryptography.fernet import Fernet
from sqlalchemy import select, text

from redline.errors import RedlineError
from redline.server.tenants import shared_session
from redline.store.database import Store
from redline.store.server_tables import JobKeyRow

_PREFIX = "encrypted:"
_NEW_SECRET = text("gen_random_uuid()::text || gen_random_uuid()::text")


class JobKeys:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._is_needed = store.url.drivername != "sqlite"
        self._known: dict[str, Fernet] = {}

    def encrypt(self, given: str) -> str:
        if not self._is_needed:
            return given
        if not (current := self.remember()):
            with shared_session(self._store) as session:
                session.add(JobKeyRow(id=secrets.token_hex(8), secret=_NEW_SECRET))
            return self.encrypt(given)
        return f"{_PREFIX}{current[0]}:{self._known[current[0]].encrypt(given.encode()).decode()}"

    def decrypt(self, stored: str) -> str:
        if not stored.startswith(_PREFIX):
            return stored
        key_id, _, token = stored.removeprefix(_PREFIX).partition(":")
        if key_id not in self._known and key_id not in self.remember():
            raise RedlineError(
                "the database crashed or was replaced, and lost this job's text; send it again"
            )
        return self._known[key_id].decrypt(token).decode()

    def remember(self) -> list[str]:
        """The ids of the stored keys. A crash empties their table, but not the memory of this process."""
        if not self._is_needed:
            return []
        with shared_session(self._store) as session:
            rows = session.scalars(select(JobKeyRow).order_by(JobKeyRow.id)).all()
        for row in rows:
            self._known[row.id] = Fernet(urlsafe_b64encode(sha256(row.secret.encode()).digest()))
        return [row.id for row in rows]

"""Locks, leases and one clock for the processes that share a database."""

import logging
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from sqlalchemy import Connection, event, text
from sqlalchemy.orm import Session, SessionTransaction

_MAX_WAIT_SECONDS = 30

_log = logging.getLogger(__name__)
_sqlite_writer = threading.Lock()


def lock(session: Session, name: str) -> None:
    """Holds `name` until the transaction ends. It must be the transaction's first statement."""
    # SQLite has a writer sleep and try again, for longer each time; a lock passes to the next at once.
    # It is taken before a connection, or waiting writers would leave the pool empty for the readers.
    if session.get_bind().dialect.name == "sqlite" and _sqlite_writer.acquire(timeout=_MAX_WAIT_SECONDS):
        event.listen(session, "after_transaction_end", _release_writer)
    lock_on(session.connection(), name)


def _release_writer(session: Session, transaction: SessionTransaction) -> None:
    if transaction.parent is None:
        _sqlite_writer.release()


def lock_on(connection: Connection, name: str) -> None:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        key = zlib.crc32(name.encode(errors="backslashreplace"))
        connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": key})


def clock(session: Session) -> float:
    """Seconds since the epoch by the database's clock, since those of several machines disagree."""
    connection = session.connection()
    if connection.dialect.name == "sqlite":
        return time.time()
    return float(connection.execute(text("SELECT extract(epoch FROM clock_timestamp())")).scalar_one())


@contextmanager
def renewing(
    transaction: Callable[[], AbstractContextManager[Session]], renew: Callable[[Session], None], lease: float
) -> Iterator[None]:
    """Calls `renew` several times in each `lease` of seconds, so that only a dead process's lease lapses."""
    is_over = threading.Event()

    def keep_renewing() -> None:
        while not is_over.wait(lease / 4):
            try:
                with transaction() as session:
                    renew(session)
            except Exception:
                _log.exception("a lease could not be renewed")

    threading.Thread(target=keep_renewing, daemon=True).start()
    try:
        yield
    finally:
        is_over.set()

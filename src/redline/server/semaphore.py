"""Global limits: a semaphore in the database, whose queue is fair among tenants."""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from redline.config.server import ServerSettings
from redline.server.errors import BusyError
from redline.server.tenants import shared_session
from redline.store.database import Store
from redline.store.locking import clock, lock, renewing
from redline.store.server_tables import TicketRow

_FIRST_PAUSE = 0.02
_LONGEST_PAUSE = 0.25


def never_interrupted() -> None:
    pass


class Semaphore:
    """Admits `slots` holders at a time, over all processes. A dead process's tickets lapse."""

    def __init__(self, store: Store, settings: ServerSettings, name: str, slots: int) -> None:
        self._store = store
        self._name = name
        self._slots = slots
        self._lease = settings.worker_timeout_seconds
        self._max_wait = settings.max_slot_wait_seconds

    @contextmanager
    def slot(self, tenant: str, interrupt: Callable[[], None] = never_interrupted) -> Iterator[str]:
        """Waits for a slot, and gives its ticket's id. `interrupt` may raise to give up waiting."""
        ticket = self._enqueue(tenant)

        def renew(session: Session) -> None:
            session.execute(
                update(TicketRow).filter_by(id=ticket).values(expires=clock(session) + self._lease)
            )

        try:
            with renewing(lambda: shared_session(self._store), renew, self._lease):
                self.wait_until(lambda: self._try_admit(ticket), interrupt)
                yield ticket
        finally:
            with shared_session(self._store) as session:
                session.execute(delete(TicketRow).filter_by(id=ticket))

    def wait_until(self, is_ready: Callable[[], bool], interrupt: Callable[[], None]) -> None:
        deadline = time.monotonic() + self._max_wait
        pause = _FIRST_PAUSE
        while not is_ready():
            if time.monotonic() >= deadline:
                raise BusyError(f"no slot for {self._name} came free within {self._max_wait:g} seconds")
            interrupt()
            time.sleep(pause)
            pause = min(pause * 1.5, _LONGEST_PAUSE)

    def tickets(self, session: Session) -> list[TicketRow]:
        """In the order of their turns."""
        query = select(TicketRow).filter_by(line=self._name).where(TicketRow.expires > clock(session))
        ordered = query.order_by(TicketRow.round, TicketRow.arrived, TicketRow.id)
        return list(session.scalars(ordered))

    def _enqueue(self, tenant: str) -> str:
        """A tenant has one ticket in each round, so its first goes before another's long backlog."""
        with shared_session(self._store) as session:
            lock(session, self._name)
            time_now = clock(session)
            session.execute(
                delete(TicketRow).where(TicketRow.expires < time_now - self._max_wait - self._lease)
            )
            tickets = self.tickets(session)
            first_round = tickets[0].round if tickets else 0
            current = max((one.round for one in tickets if one.is_admitted), default=first_round)
            ticket = TicketRow(
                id=secrets.token_hex(8),
                line=self._name,
                holder=tenant,
                round=max([current, *(one.round + 1 for one in tickets if one.holder == tenant)]),
                arrived=time_now,
                expires=time_now + self._lease,
                is_admitted=False,
                reserved_tokens=0,
            )
            session.add(ticket)
            return ticket.id

    def _try_admit(self, ticket: str) -> bool:
        # Most polls fail, and those need no lock.
        with shared_session(self._store) as session:
            if not self._can_admit(session, ticket):
                return False
        with shared_session(self._store) as session:
            lock(session, self._name)
            if not self._can_admit(session, ticket):
                return False
            session.execute(update(TicketRow).filter_by(id=ticket).values(is_admitted=True))
            return True

    def _can_admit(self, session: Session, ticket: str) -> bool:
        tickets = self.tickets(session)
        waiting = [one.id for one in tickets if not one.is_admitted]
        free_slots = self._slots - (len(tickets) - len(waiting))
        return ticket in waiting[: max(0, free_slots)]

"""Callers' token buckets, the global limits and tenants' budgets. Their state is in the database."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from sqlalchemy import select, update

from redline.config.server import ServerSettings
from redline.llm.errors import CallRefusedError
from redline.llm.recording import Recorder
from redline.server.errors import BusyError
from redline.server.principal import Principal
from redline.server.semaphore import Semaphore, never_interrupted
from redline.server.tenants import Tenants, shared_session
from redline.store.database import Store
from redline.store.locking import clock, lock
from redline.store.records import CallFilter, now
from redline.store.server_tables import BucketRow, TicketRow
from redline.tools.caller import Caller
from redline.tools.gate import Limiter
from redline.tools.tool import Tool


class Limits:
    def __init__(self, store: Store, settings: ServerSettings) -> None:
        self._store = store
        self._settings = settings
        self.test_runs = Semaphore(store, settings, "test runs", settings.max_test_runs)
        self.model_calls = Semaphore(store, settings, "model calls", settings.max_model_calls)

    def take_token(self, caller: Principal | Caller) -> float:
        """Takes the caller's next token, and returns the seconds until it is there."""
        settings = self._settings
        interval = 1 / settings.requests_per_second
        with self._store.tenant(caller.tenant).session() as session:
            lock(session, f"bucket of {caller.tenant}/{caller.user}")
            time_now = clock(session)
            bucket = session.scalar(select(BucketRow).filter_by(user=caller.user))
            bucket = bucket or BucketRow(user=caller.user, full_at=time_now)
            backlog = max(0.0, bucket.full_at - time_now)
            wait = max(0.0, backlog - (settings.burst - 1) * interval)
            if wait > settings.max_wait_seconds:
                raise BusyError(
                    f"too many calls: the limit is {settings.requests_per_second:g} a second, "
                    f"and this one would have queued for more than {settings.max_wait_seconds:g} seconds"
                )
            bucket.full_at = time_now + backlog + interval
            session.add(bucket)
        return wait

    def wait_for_turn(self, caller: Principal | Caller) -> None:
        time.sleep(self.take_token(caller))

    def for_tools(self, interrupt: Callable[[], None] = never_interrupted, is_paid: bool = False) -> Limiter:
        """A job `is_paid` for when it is submitted, so that polling it cannot get its calls refused."""

        @contextmanager
        def limiter(caller: Caller, tool: Tool) -> Iterator[None]:
            if not is_paid:
                self.wait_for_turn(caller)
            with ExitStack() as held:
                if tool.effect == "execute":
                    held.enter_context(self.test_runs.slot(caller.tenant, interrupt))
                yield

        return limiter

    def daily_budget(self, tenant: str) -> int:
        own = Tenants(self._store).get(tenant).daily_tokens
        return self._settings.daily_tokens if own is None else own

    def spent_today(self, tenant: str) -> int:
        midnight = now().replace(hour=0, minute=0, second=0, microsecond=0)
        [total] = self._store.tenant(tenant).calls.totals((), CallFilter(kind="model", since=midnight))
        return total.input_tokens + total.output_tokens

    def reserve_tokens(self, tenant: str, ticket: str, prompt_tokens: int, answer_tokens: int) -> bool:
        """False while calls under way may yet use what this one needs."""
        with shared_session(self._store) as session:
            lock(session, f"budget of {tenant}")
            tickets = self.model_calls.tickets(session)
            reserved = sum(one.reserved_tokens for one in tickets if one.holder == tenant)
            change = update(TicketRow).filter_by(id=ticket)
            session.execute(change.values(reserved_tokens=prompt_tokens + answer_tokens))
        # A call is logged before its ticket goes, so in this order it is never missed by both sums.
        budget, spent = self.daily_budget(tenant), self.spent_today(tenant)
        if spent + prompt_tokens > budget:
            raise BusyError(f"today's budget of {budget:,} tokens is used up; a new day starts at 00:00 UTC")
        if spent + reserved + prompt_tokens <= budget:
            return True
        with shared_session(self._store) as session:
            session.execute(change.values(reserved_tokens=0))
        return False


class ModelLimits(Recorder):
    """Holds one tenant's model calls to the global limit and to its daily budget."""

    def __init__(self, limits: Limits, tenant: str, interrupt: Callable[[], None]) -> None:
        self._limits = limits
        self._tenant = tenant
        self._interrupt = interrupt

    @contextmanager
    def admit(self, prompt_tokens: int, answer_tokens: int) -> Iterator[None]:
        limits, tenant = self._limits, self._tenant
        self._interrupt()
        with ExitStack() as held:
            try:
                ticket = held.enter_context(limits.model_calls.slot(tenant, self._interrupt))
                limits.model_calls.wait_until(
                    lambda: limits.reserve_tokens(tenant, ticket, prompt_tokens, answer_tokens),
                    self._interrupt,
                )
            except BusyError as error:
                raise CallRefusedError(error.message) from error
            yield

"""A few threads for the short database calls that every request makes.

With a thread for each request, a burst of 50 takes over half as much CPU time again, in switching.
"""

from collections.abc import Callable
from typing import TypeVar

from anyio import CapacityLimiter
from anyio.lowlevel import RunVar
from anyio.to_thread import run_sync

from redline.store.database import Store

# With two, readers wait behind the writers. A call to PostgreSQL mostly waits, so each connection gets one.
_SQLITE_THREADS = 6
_POSTGRES_THREADS = 15

Result = TypeVar("Result")

_limiter: RunVar[CapacityLimiter] = RunVar("query_threads")


def limit_query_threads(store: Store) -> None:
    """For the running event loop."""
    _limiter.set(CapacityLimiter(_SQLITE_THREADS if store.url.drivername == "sqlite" else _POSTGRES_THREADS))


async def run_query(function: Callable[..., Result], *arguments: object) -> Result:
    """`function` must wait for nothing but the database."""
    return await run_sync(function, *arguments, limiter=_limiter.get(None))

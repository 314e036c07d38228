"""Locks that hold over all workers."""

from contextlib import AbstractContextManager

from redline.cache import digest
from redline.forges.sites import Address
from redline.server.jobs.context import JobContext
from redline.server.semaphore import Semaphore


def posting_lock(context: JobContext, address: Address) -> AbstractContextManager[str]:
    """One job at a time reads and writes a pull request's comments, over all workers."""
    return exclusively(context, f"posting {digest(address.url)}")


def exclusively(context: JobContext, name: str) -> AbstractContextManager[str]:
    lock = Semaphore(context.services.store, context.services.settings.server, name, 1)
    return lock.slot(context.principal.tenant, context.check)

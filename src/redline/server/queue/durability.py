"""How Redline uses DBOS. A workflow carries only a tenant's name and a job's id."""

from dbos import DBOS, DBOSClient, DBOSConfig, DBOSPortableJSONSerializer, EnqueueOptions
from sqlalchemy import URL, Connection

APPLICATION = "redline"
QUEUE = "jobs"
WORKFLOW = "redline_job"
# DBOS gives a workflow only to workers of the version that enqueued it. Ours is one step whose arguments
# never change, so every release can claim the same version, and an upgrade strands nothing.
APPLICATION_VERSION = "1"


def worker_config(url: URL, worker_id: str) -> DBOSConfig:
    return {
        "name": APPLICATION,
        "system_database_url": _as_text(url),
        "application_version": APPLICATION_VERSION,
        "executor_id": worker_id,
        # The default is pickle, with which a write to the database would run code.
        "serializer": DBOSPortableJSONSerializer(),
        "sys_db_pool_size": 5,
        "enable_otlp": False,
        "log_level": "WARNING",
    }


class Dispatcher:
    """Enqueues from a process that need not be a worker."""

    def __init__(self, url: URL) -> None:
        DBOS.migrate(_as_text(url))
        self._client = DBOSClient(
            system_database_url=_as_text(url),
            application_name=APPLICATION,
            serializer=DBOSPortableJSONSerializer(),
            system_database_pool_size=1,
        )

    def enqueue(self, transaction: Connection, tenant: str, job_id: str) -> None:
        """In the transaction that stores the job, so that there is never one without the other."""
        options: EnqueueOptions = {
            "workflow_name": WORKFLOW,
            "queue_name": QUEUE,
            "app_version": APPLICATION_VERSION,
            "queue_partition_key": tenant,
        }
        self._client.enqueue_in_transaction(transaction, options, tenant, job_id)


def _as_text(url: URL) -> str:
    return url.render_as_string(hide_password=False)

import pytest

from redline.config.home import find_home
from redline.config.records import RecordSettings
from redline.store import database
from redline.store.locking import lock


@pytest.mark.service
def test_a_silent_holder_loses_its_lock_and_its_transaction(postgres_url, monkeypatch):
    # The tables are made first, with the usual time-out.
    database.open_store(find_home(), RecordSettings(url=postgres_url)).close()
    monkeypatch.setattr(database, "_SECONDS_TO_WAIT", 3)
    store = database.open_store(find_home(), RecordSettings(url=postgres_url))
    tenant = store.tenant("shop")
    holder = "silent"
    with pytest.raises(database.StoreError), tenant.session() as silent:
        lock(silent, "line")
        with tenant.session() as waiting:
            waiting.connection().exec_driver_sql("SET LOCAL lock_timeout = '120s'")
            lock(waiting, "line")
            holder = "waiting"
    assert holder == "waiting"
    store.close()


def test_a_writer_that_waits_for_sqlite_leaves_the_connections_to_the_readers(monkeypatch):
    store = database.open_store(find_home(), RecordSettings())
    in_use = []

    class Writer:
        def acquire(self, timeout):
            in_use.append(store._engine.pool.checkedout())

    monkeypatch.setattr("redline.store.locking._sqlite_writer", Writer())
    with store.tenant("shop").session() as session:
        lock(session, "jobs")
    assert in_use == [0]

"""Jobs outlive their workers. The model holds each job until the test lets it go."""

import shutil
import threading
from pathlib import Path

import psutil
import pytest
from sqlalchemy import select, update

import redline
from redline.server.jobs.reviewing import REVIEW, ReviewJob
from redline.server.jobs.worker import MAX_ATTEMPTS
from redline.store.records import CallFilter
from redline.store.server_tables import JobRow
from tests.support.server import TeamServer, has_ended, wait_for

SETTINGS = "worker_timeout_seconds = 5\njobs_per_worker = 2\n"


@pytest.fixture
def release(model):
    released = threading.Event()
    model.script = lambda request: released.wait(600) and {"findings": []}
    yield released.set
    released.set()


@pytest.fixture
def team(tmp_path, model, release):
    with TeamServer(tmp_path, SETTINGS, model.environment(), arguments=()) as unstarted:
        yield unstarted


def submit(team, who="ann", **request):
    repository = "vault" if who == "eve" else "store"
    return team.services.jobs.submit(
        team.principal(who), REVIEW, ReviewJob(repository=repository, **request)
    ).id


def job(team, job_id, who="admin", seconds=300):
    return team.services.jobs.wait(team.principal(who), job_id, seconds)


def attempts(team, job_id):
    with team.services.store.tenant("shop").session() as session:
        return session.scalar(select(JobRow.attempts).filter_by(id=job_id))


def next_release(directory):
    """The environment of a Redline with another version and other code in its workflow."""
    package = directory / "next" / "redline"
    shutil.copytree(Path(redline.__file__).parent, package)
    edits = {
        "__init__.py": (redline.__version__, "99.0"),
        "server/jobs/worker.py": ("  perform(tenant, job_id)\n", "  perform(str(tenant), job_id)\n"),
    }
    for name, (old, new) in edits.items():
        text = (package / name).read_text()
        assert old in text
        (package / name).write_text(text.replace(old, new))
    return {"PYTHONPATH": str(package.parent)}


@pytest.mark.slow
def test_the_next_release_finishes_the_jobs_that_were_running_or_queued(team, model, release, tmp_path):
    old = team.start("worker")
    running = submit(team)
    wait_for(lambda: model.requests)
    queued = submit(team)
    assert old.stop() == 0
    assert [job(team, one, seconds=0).status for one in (running, queued)] == ["running", "queued"]

    release()
    new = team.start("serve", "--port", "0", environment=next_release(tmp_path))
    new.wait_for("Redline 99.0 is listening")
    assert [job(team, one).result["status"] for one in (running, queued)] == ["complete", "complete"]
    assert (attempts(team, running), attempts(team, queued)) == (2, 1)


@pytest.mark.slow
def test_a_busy_tenant_leaves_room_and_a_killed_workers_job_is_taken_over(team, model, release):
    backlog = [submit(team) for _ in range(3)]
    first = team.start("worker")
    wait_for(lambda: model.requests)
    assert job(team, submit(team, "eve", use_model=False), "eve").status == "succeeded"
    assert sorted(job(team, one, seconds=0).status for one in backlog) == ["queued", "queued", "running"]

    first.process.kill()
    release()
    team.start("worker")
    assert [job(team, one).status for one in backlog] == ["succeeded"] * 3
    assert sorted(attempts(team, one) for one in backlog) == [1, 1, 2]
    assert sorted(review.id for review in team.services.reviews.find(team.principal("ann"))) == sorted(
        backlog
    )


@pytest.mark.slow
def test_a_job_that_must_not_go_on_ends_with_its_reason_and_stores_nothing(team, model, release):
    jobs, admin = team.services.jobs, team.principal("admin")
    cancelled_early, poisonous, of_a_leaver, cancelled_late = (
        submit(team, who) for who in ("ann", "ann", "bob", "ann")
    )
    jobs.cancel(admin, cancelled_early)
    team.accounts().revoke_key(team.keys["bob"])
    with team.services.store.tenant("shop").session() as session:
        session.execute(update(JobRow).filter_by(id=poisonous).values(attempts=MAX_ATTEMPTS))
    team.start("worker")
    wait_for(lambda: model.requests)
    jobs.cancel(admin, cancelled_late)
    release()
    last = job(team, submit(team, use_model=False))
    assert "given up" in job(team, poisonous).error and "revoked" in job(team, of_a_leaver).error

    assert [review.id for review in team.services.reviews.find(admin)] == [last.id]
    assert job(team, cancelled_early).error == job(team, cancelled_late).error == "cancelled by admin"
    logged = team.services.records(admin).calls.find(CallFilter(tool="review_job"))
    assert sorted(call.outcome for call in logged) == ["failed"] * 4 + ["ok"]


def job_processes(worker):
    children = psutil.Process(worker.process.pid).children()
    return [child for child in children if child.status() != psutil.STATUS_ZOMBIE]


@pytest.mark.slow
def test_a_job_outlives_its_process_and_no_process_outlives_its_worker(team, model, release):
    worker = team.start("worker")
    held = submit(team)
    wait_for(lambda: model.requests)
    [first] = job_processes(worker)
    assert first.nice() == min(19, psutil.Process(worker.process.pid).nice() + 10)
    first.kill()
    release()
    assert (job(team, held).result["status"], attempts(team, held)) == ("complete", 2)

    [second] = job_processes(worker)
    assert job(team, submit(team)).status == "succeeded"
    assert job_processes(worker) == [second]
    worker.process.kill()
    wait_for(lambda: has_ended(second))


@pytest.mark.slow
def test_a_process_that_has_grown_too_large_is_replaced(tmp_path):
    with TeamServer(tmp_path, "job_process_megabytes = 1\n", arguments=()) as team:
        worker = team.start("worker")
        for _ in range(2):
            done = submit(team)
            assert (job(team, done).status, attempts(team, done)) == ("succeeded", 1)
            wait_for(lambda: not job_processes(worker))

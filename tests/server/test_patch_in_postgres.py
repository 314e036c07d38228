"""What PostgreSQL's own files learn of a patch."""

import subprocess

import pytest

from redline.errors import RedlineError
from redline.server.jobs.reviewing import REVIEW, ReviewJob
from redline.server.queue.encryption import JobKeys
from redline.store.server_tables import JobKeyRow, JobRow
from tests.support.gates import TOKEN
from tests.support.postgres import new_database, own_postgres
from tests.support.server import TeamServer

pytestmark = pytest.mark.service

PATCH = f'--- /dev/null\n+++ b/key.py\n@@ -0,0 +1 @@\n+token = "{TOKEN}"\n'


@pytest.fixture
def postgres():
    with own_postgres("-c log_statement=all") as server:
        yield server


@pytest.fixture
def team(tmp_path, postgres):
    with TeamServer(
        tmp_path, environment={"REDLINE_DATABASE_URL": new_database(postgres.url)}, arguments=()
    ) as team:
        yield team


def submit(team):
    return team.services.jobs.submit(
        team.principal("ann"), REVIEW, ReviewJob(repository="store", patch=PATCH)
    )


def files_with(text, *places):
    return subprocess.run(["grep", "-rlF", text, *places], capture_output=True, text=True).stdout.split()


def test_a_patch_is_reviewed_on_another_machine_and_neither_it_nor_its_key_is_logged(postgres, team):
    job = submit(team)
    team.start("worker", shares_disk=False)

    assert team.services.jobs.wait(team.principal("ann"), job.id, 120).status == "succeeded"
    report = team.services.reviews.get(team.principal("ann"), job.id).report
    assert [finding.rule for finding in report.findings] == ["hardcoded-secret"]
    logs = [postgres.directory / "log", postgres.directory / "data/pg_wal"]
    assert len(files_with(job.id, *logs)) >= 2
    assert files_with(TOKEN, postgres.directory) == []
    with team.services.store.tenant("shop").session() as session:
        assert files_with(session.query(JobKeyRow).one().secret, *logs) == []


def test_a_crash_costs_a_patch_only_if_no_process_remembers_its_key(postgres, team):
    store, job = team.services.store, submit(team)
    running, started_later = JobKeys(store), JobKeys(store)
    running.remember()

    postgres.crash()

    with store.tenant("shop").session() as session:
        stored = session.query(JobRow).filter_by(id=job.id).one().given
    assert TOKEN in running.decrypt(stored)
    with pytest.raises(RedlineError, match="send it again"):
        started_later.decrypt(stored)
    assert running.decrypt(started_later.encrypt("next")) == "next"

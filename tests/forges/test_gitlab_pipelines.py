"""A merge request may merge only if both CI and the review pass, on old and new versions of GitLab."""

from types import SimpleNamespace

import pytest

from tests.forges.gitlab_pipelines import FORK
from tests.forges.project import code
from tests.forges.stand_in import Fault

pytestmark = pytest.mark.parametrize("host", ["gitlab"], indirect=True)
each_version = pytest.mark.parametrize("is_old", [False, True], ids=["new", "old"])
CLEAN, FAULTY = "log('a')", "print('a')"


@pytest.fixture
def waiting(monkeypatch):
    """Each pause for a pipeline takes no time, and runs the next of `steps`."""
    clock = SimpleNamespace(steps=[], seconds=0)

    def sleep(seconds):
        clock.seconds += seconds
        if clock.steps:
            clock.steps.pop(0)()

    monkeypatch.setattr("redline.forges.gitlab_statuses.time", SimpleNamespace(sleep=sleep))
    return clock


def during_the_review(model_server, action):
    def script(request):
        action()
        return {"findings": []}

    model_server.script = script


@pytest.mark.parametrize("kind", ["branch", "detached", "merge", "train"])
@pytest.mark.parametrize(
    ("ci", "statement", "state"),
    [("failed", CLEAN, "success"), ("success", FAULTY, "failed"), ("success", CLEAN, "success")],
)
def test_the_status_joins_the_pipeline_of_ci(project, host, kind, ci, statement, state):
    host.pipelines.is_old = True
    project.open(statement)
    pipeline = host.run_ci(kind, ci)
    assert project.post().status == (state == "failed")
    assert (host.pipelines.all, pipeline.jobs) == ([pipeline], {"test": ci, "redline": state})
    assert host.may_merge() == (ci == state == "success")


@each_version
@pytest.mark.parametrize("has_earlier_push", [False, True])
def test_a_late_pipeline_is_waited_for(project, host, waiting, is_old, has_earlier_push):
    host.pipelines.is_old, host.has_other_requests = is_old, not has_earlier_push
    project.open(CLEAN)
    earlier = [host.run_ci("merge", "success")] if has_earlier_push else []
    project.push({"pay.py": code(FAULTY)})
    waiting.steps = [lambda: None, lambda: host.run_ci("merge", "success")]
    assert project.post().status == 1
    assert [pipeline.jobs.get("redline") for pipeline in host.pipelines.all] == [
        *(None for _ in earlier),
        "failed",
    ]
    assert not host.may_merge()


@pytest.mark.parametrize(("statement", "states"), [(CLEAN, []), (FAULTY, ["failed"])])
def test_where_ci_does_not_begin_only_a_failure_is_posted(project, host, waiting, statement, states):
    host.has_other_requests = True
    project.open(statement)
    assert project.post().status == len(states)
    assert [state for _, state in host.statuses] == states
    assert 30 < waiting.seconds < 40 and not host.may_merge()


def test_without_ci_the_status_is_the_pipeline(project, host, waiting):
    project.open(CLEAN)
    project.post()
    assert [state for _, state in host.statuses] == ["running", "success"]
    assert host.may_merge() and waiting.seconds == 0


@pytest.mark.parametrize("state", ["failed", "skipped"])
def test_a_pipeline_that_ran_no_job_is_not_made_green(project, host, state):
    project.open(CLEAN)
    pipeline = host.run_ci("merge", None, without_jobs=state)
    assert project.post().status == 0
    assert (host.pipelines.all, pipeline.status) == ([pipeline], state)


@each_version
@pytest.mark.parametrize("kind", ["branch", "merge"])
def test_a_first_pipeline_that_fails_during_the_review_is_not_hidden(
    project, host, model_server, is_old, kind
):
    host.pipelines.is_old = is_old
    project.open(CLEAN)
    during_the_review(model_server, lambda: host.run_ci(kind, "failed"))
    assert project.post().status == 0
    assert [pipeline.jobs["redline"] for pipeline in host.pipelines.all] == ["canceled", "success"]
    assert not host.may_merge()


def test_a_pipeline_that_begins_during_the_review_leaves_none_running(project, host, model_server, pauses):
    project.open(FAULTY)
    host.run_ci("merge", "success")
    host.faults.append(Fault("statuses", 409, times=1))
    during_the_review(model_server, lambda: host.run_ci("merge", "success"))
    assert project.post().status == 1
    assert {pipeline.jobs.get("redline") for pipeline in host.pipelines.all} == {"failed"}


def test_a_superseded_review_leaves_the_next_pipeline_alone(project, host, model_server):
    project.open(CLEAN)
    host.run_ci("merge", "success")

    def push():
        project.push({"pay.py": code("log('b')")})
        host.run_ci("merge", "success")

    during_the_review(model_server, push)
    assert "superseded" in project.post().stderr
    assert [pipeline.jobs.get("redline") for pipeline in host.pipelines.all] == ["canceled", None]


def test_an_external_pipeline_that_already_hides_ci_is_not_made_green(project, host):
    host.pipelines.is_old = True
    project.open(CLEAN)
    host.run_ci("merge", "failed")
    host.pipelines.add_status(host.head, host.head, {"name": "redline", "state": "success", "ref": "feature"})
    assert host.may_merge()
    project.post()
    assert not host.may_merge()


def test_a_merge_commit_that_cannot_be_read_is_an_error(project, host):
    project.open(CLEAN)
    host.run_ci("merge", "failed")
    host.faults.append(Fault("repository/commits", 403))
    assert (project.post().status, host.statuses) == (3, [])


@each_version
def test_the_pipeline_of_a_fork_stays_the_one_that_counts(project, host, waiting, is_old):
    host.pipelines.is_old, host.pipelines.source_project = is_old, FORK
    project.open(CLEAN)
    pipeline = host.run_ci("merge", "failed", project_id=FORK)
    assert project.post().status == 0
    assert (host.pipelines.head, host.verdict(), waiting.seconds) == (pipeline, "passed", 0)

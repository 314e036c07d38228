"""The pre-commit hook, the GitHub Action and the example pipelines."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from redline.config.repository import SETTINGS_PATH
from tests.forges.project import RULES, code
from tests.forges.stand_in import Recorder
from tests.support.repository import Repo
from tests.support.services import require_program

ROOT = Path(__file__).parents[2]
PROGRAMS = Path(sys.executable).parent

each_layout = pytest.mark.parametrize("scripts", ["bin", "Scripts"], ids=["posix", "windows"])


def run(*command, **environment):
    path = {"PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.run(command, env=os.environ | path | environment, capture_output=True, text=True)


@pytest.mark.slow
def test_pre_commit_stops_a_commit_with_a_critical_finding(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))
    hooks = Repo(tmp_path / "hooks")
    revision = hooks.commit({".pre-commit-hooks.yaml": (ROOT / ".pre-commit-hooks.yaml").read_text()})
    # The installed command stands in for the environment that pre-commit would download.
    used = {"repo": str(hooks.root), "rev": revision, "hooks": [{"id": "redline", "language": "system"}]}
    repo.commit(RULES | {".pre-commit-config.yaml": json.dumps({"repos": [used]})})
    assert run("pre-commit", "install").returncode == 0

    repo.write({"pay.py": "print('a')\n"})
    repo.git("add", "pay.py")
    stopped = run("git", "commit", "-m", "Pay")
    assert stopped.returncode == 1 and "no-print" in stopped.stderr

    repo.write({"pay.py": "log('a')\n"})
    accepted = run("git", "commit", "-am", "Pay")
    assert accepted.returncode == 0, accepted.stderr


@pytest.mark.service
@pytest.mark.parametrize("name", ["github-workflow.yml", "github-forks.yml"])
def test_actionlint_passes_the_example_and_its_use_of_the_action(repo, name):
    example = (ROOT / "examples/ci" / name).read_text()
    local = re.sub(r"\buses: \S+", "uses: ./", example)
    repo.write({"action.yml": (ROOT / "action.yml").read_text()})
    repo.write({".github/workflows/example.yml": example, ".github/workflows/local.yml": local})
    checked = run(require_program("actionlint"))
    assert checked.returncode == 0, checked.stdout


def test_the_workflows_use_no_blocked_trigger_and_run_nothing_of_the_pull_request():
    first, second = (YAML().load(ROOT / f"examples/ci/github-{name}.yml") for name in ("workflow", "forks"))
    assert set(first["on"]) == {"pull_request", "issue_comment", "pull_request_review_comment"}
    assert second["on"] == {"workflow_run": {"workflows": [first["name"]], "types": ["completed"]}}
    for step in (*first["jobs"]["review"]["steps"], *second["jobs"]["review"]["steps"]):
        assert "/redline@" in step["uses"] if "uses" in step else "${{" not in step["run"]


@pytest.mark.service
@pytest.mark.parametrize(("commit", "url"), [("b" * 40, "https://github.test/pull/8"), ("c" * 40, "")])
def test_the_workflow_for_forks_finds_the_pull_request_of_the_commit(tmp_path, commit, url):
    require_program("gh")
    step = YAML().load(ROOT / "examples/ci/github-forks.yml")["jobs"]["review"]["steps"][0]
    pulls = [{"head": {"sha": c * 40}, "html_url": f"https://github.test/pull/{n}"} for c, n in ("a7", "b8")]
    branch = 'a"$(false)&state=all'
    with Recorder(200, pulls) as github:
        finished = run(
            *("bash", "-e", "-c", step["run"]),
            GH_TOKEN="none",
            GH_NO_UPDATE_NOTIFIER="1",
            GITHUB_API_URL=github.root,
            GITHUB_REPOSITORY="shop/orders",
            OWNER="visitor",
            BRANCH=branch,
            COMMIT=commit,
            GITHUB_OUTPUT=str(tmp_path / "output"),
        )
    assert finished.returncode == 0, finished.stderr
    assert [request.query for request in github.requests] == [{"head": f"visitor:{branch}"}]
    assert (tmp_path / "output").read_text() == f"url={url}\n"


def action_step(name):
    (step,) = [step for step in YAML().load(ROOT / "action.yml")["runs"]["steps"] if step.get("name") == name]
    return step


@each_layout
def test_the_action_installs_itself_with_the_python_of_its_virtualenv(tmp_path, monkeypatch, scripts):
    monkeypatch.chdir(tmp_path)
    python = tmp_path / "python"
    python.write_text(
        f'#!/bin/sh\nif [ $2 = venv ]; then mkdir -p $3/{scripts}; cp "$0" $3/{scripts}; fi; echo "$0 $*"'
    )
    python.chmod(0o755)
    script = action_step("Install Redline")["run"]
    finished = run("bash", "-e", "-c", script, PYTHON=str(python), GITHUB_ACTION_PATH="the action")
    assert re.search(f"(?m)^redline-program/{scripts}/python -m pip install .* the action$", finished.stdout)


def run_the_action(host, directory, inputs, scripts="bin"):
    step = action_step("Review")
    (directory / "redline-program").mkdir()
    (directory / "redline-program" / scripts).symlink_to(PROGRAMS)
    defaults = {
        name: each.get("default", "") for name, each in YAML().load(ROOT / "action.yml")["inputs"].items()
    }
    inputs = defaults | {"token": host.token, "pull-request": host.url} | inputs
    given = {f"inputs.{name}": value for name, value in inputs.items()} | {"github.server_url": host.root}
    environment = {
        name: re.sub(r"\$\{\{ (\S+) }}", lambda found: given[found[1]], value)
        for name, value in step["env"].items()
    }
    environment |= {"RUNNER_TEMP": str(directory), "GITHUB_STEP_SUMMARY": str(directory / "summary")}
    return run("bash", "-eo", "pipefail", "-c", step["run"], **environment)


@each_layout
def test_the_actions_script_reviews_and_posts(project, host, tmp_path, scripts):
    project.open("print('a')")
    finished = run_the_action(host, tmp_path, {}, scripts)
    assert finished.returncode == 1, finished.stderr
    assert project.places() == [("pay.py", 32)]
    assert "no-print" in (tmp_path / "summary").read_text()


@pytest.mark.parametrize(("inputs", "status"), [({}, 3), ({"no-model": "true", "post": "false"}, 0)])
def test_the_action_goes_without_a_required_model_only_when_told_to(project, host, tmp_path, inputs, status):
    project.start({SETTINGS_PATH: "require_model = true\n"})
    project.push({"pay.py": code("log('a')")})
    finished = run_the_action(host, tmp_path, inputs)
    assert finished.returncode == status, finished.stderr


@pytest.mark.parametrize("host", ["gitlab"], indirect=True)
def test_the_gitlab_jobs_script_posts_and_writes_code_quality(project, host):
    project.open("print('a')")
    host.jobs = YAML().load(ROOT / "examples/ci/gitlab-ci.yml")
    (job,) = host.jobs.values()
    environment = {"CI_MERGE_REQUEST_PROJECT_URL": f"{host.root}/{host.project}", "CI_MERGE_REQUEST_IID": "7"}
    finished = run("bash", "-eo", "pipefail", "-c", "\n".join(job["script"]), **environment)
    assert finished.returncode == 1, finished.stderr
    assert project.places() == [("pay.py", 32)]
    (issue,) = json.loads(Path(job["artifacts"]["reports"]["codequality"]).read_text())
    assert issue["location"] == {"path": "pay.py", "lines": {"begin": 32}}

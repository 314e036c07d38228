"""Files that hold credentials, or that the operator has listed, are quoted by no question and no report."""

import json

import pytest

from tests.mcp_server.clients import in_process
from tests.support.gates import TOKEN
from tests.support.model_server import model_server  # noqa: F401

VAULT = f'def run(text):\n    return eval(text + "classified")\n\nkey = "{TOKEN}"  # classified\n'
CALLER = """\
from flask import Flask, request
from vault.jobs import run

app = Flask(__name__)

@app.route("/run")
def start():
    return str(run(request.args["text"]))
"""


@pytest.fixture
def vault(repo, home):
    repo.commit({"README.md": "# Shop\n"})
    repo.write({"vault/jobs.py": VAULT, "app.py": CALLER})
    return lambda: (home / "config.toml").write_text('[tools]\nunreadable = ["vault/"]\n')


def questions(redline, tmp_path, *arguments):
    file = tmp_path / "questions.json"
    redline("review", "--questions", str(file), *arguments)
    return file.read_text()


def test_the_command_quotes_no_unreadable_file_but_finds_its_secrets(
    vault, redline, review, tmp_path_factory
):
    outside = tmp_path_factory.mktemp("out")
    assert "classified" in review().stdout and "classified" in questions(redline, outside)
    vault()
    report = review()
    assert "classified" not in report.stdout + questions(redline, outside)
    assert ("hardcoded-secret", "vault/jobs.py") in [(f["rule"], f["path"]) for f in report.json["findings"]]


@pytest.mark.parametrize("tool", ["prepare_review", "generate_review"])
def test_an_assistant_is_shown_no_unreadable_file(vault, tool):
    vault()
    with in_process() as assistant:
        result = json.dumps(assistant.finished(tool))
    assert "vault/jobs.py" in result and "classified" not in result


def test_the_target_of_a_linked_env_file_is_private(repo, redline, tmp_path_factory):
    (repo.root / ".env").symlink_to("local.conf")
    repo.commit({"local.conf": "MODE=plain\n"})
    repo.write({"local.conf": "MODE=classified\n", "app.py": "shown = 1\n"})
    asked = questions(redline, tmp_path_factory.mktemp("out"))
    assert "shown = 1" in asked and "classified" not in asked


def test_a_change_cannot_hide_files_behind_a_new_link(repo, review):
    repo.commit({"README.md": "# Shop\n"})
    (repo.root / ".env").symlink_to("vault")
    repo.commit({"vault/jobs.py": VAULT, "app.py": CALLER})
    coverage = {entry["path"]: entry for entry in review("--commit", "HEAD").json["coverage"]}
    assert (coverage["vault/jobs.py"]["status"], coverage["vault/jobs.py"]["reason"]) == ("reviewed", "")


def test_eval_shows_a_model_no_unreadable_file_of_a_case(vault, redline, tmp_path):
    (tmp_path / "cases").mkdir()
    (tmp_path / "cases/a.case").write_text("Add\n\n=== vault/a.py\n+classified = 1\n=== b.py\n+shown = 1\n")
    vault()
    assert redline("eval", tmp_path / "cases", "--questions", tmp_path / "asked.json").status == 0
    asked = (tmp_path / "asked.json").read_text()
    assert "shown = 1" in asked and "classified" not in asked


def test_a_drafted_rule_quotes_no_unreadable_file(repo, vault, redline, model_server):  # noqa: F811
    repo.write(
        {".redline/rules/no-eval.md": "---\nglobs: '*.py'\n---\nNever evaluate.\n", "b.py": "eval(shown)\n"}
    )
    vault()
    model_server.script = lambda request: {"match": "eval($A)"}
    drafted = redline("rules", "draft", "no-eval", "--bad", "eval(a)", "--good", "int(a)", "--yes")
    assert "eval(shown)" in drafted.stdout and "classified" not in drafted.stdout

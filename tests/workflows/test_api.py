import re
from pathlib import Path

import pytest

from redline.api import Redline, RedlineError
from tests.support.model_server import Reply, in_turn, reviewer

DOCS = Path(__file__).parents[2] / "docs"
RULE = {".redline/rules/no-print.md": "---\nglobs: '*.py'\nmatch: print($$$)\n---\nUse logging.\n"}


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)[1]


def test_the_manuals_python_example(repo, model_server, capsys):
    repo.commit(RULE)
    repo.write({"a.py": "print(1)\n"})
    model_server.script = lambda request: "By summing." if request.tools else reviewer()(request)
    exec(example("workflows.md", "python"), {})
    assert capsys.readouterr().out == "a.py:1 no-print\nBy summing.\n"
    assert set(model_server.requests[-1].tools) == {"read_file", "search", "read_result"}


def test_the_manuals_workflow(repo, model_server):
    repo.commit({".redline/workflows/notes.yml": example("workflows.md", "yaml")})
    repo.write({"a.py": "added = 1\n"})
    model_server.script = in_turn("Draft", "Vague", "Better", Reply(tool_calls=[("exit_loop", {})]))
    assert Redline().run("release-notes").output == "Better"
    assert "+added = 1" in model_server.requests[0].prompt and "Vague" in model_server.requests[2].prompt


def test_commits_ranges_and_texts(repo):
    first = repo.commit(RULE)
    repo.commit({"a.py": "print(1)\n"})
    project = Redline(repo.root)
    reports = [project.review(), project.review(commit="HEAD"), project.review(base=first)]
    reports.append(project.review_files({"b.py": "print(2)\n"}))
    assert [[finding.path for finding in report.findings] for report in reports] == [
        [],
        ["a.py"],
        ["a.py"],
        ["b.py"],
    ]


def test_calls_pass_the_gate_and_change_nothing(repo):
    repo.write({"a.py": "x = 1\n", ".env": "A=1"})
    project = Redline(repo.root)
    assert "x = 1" in project.call("read_file", path="a.py").text
    assert project.call("read_file", path=".env").outcome == "refused"
    assert project.call("write_file", path="b.py", content="").outcome == "refused"
    with pytest.raises(RedlineError, match="needs a model"):
        project.ask("Why?")

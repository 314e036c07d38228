import io
import json

import pytest

from tests.support.model_server import in_turn

TOOL = """from pathlib import Path
Path("imported").touch()
def greet(name: str) -> str:
    return "Hello " + name
"""
WORKFLOW = """
tools:
  own: {local: "tool.py:greet"}
steps:
  - {name: greet, tool: own__greet, arguments: {name: "{input}"}}
"""


def test_a_workflow_that_imports_python_waits_and_any_change_needs_new_consent(repo, redline):
    repo.write({"tool.py": TOOL, ".redline/workflows/hello.yml": WORKFLOW})
    refused = redline("run", "hello", "you")
    assert refused.status == 2 and "redline trust" in refused.stderr

    shown = redline("trust", "--yes").stdout
    assert "imports and runs the Python tool.py:greet" in shown and not (repo.root / "imported").exists()
    assert redline("run", "hello", "you").stdout == "Hello you\n"

    for change in ({"tool.py": TOOL + "# new\n"}, {".redline/workflows/hello.yml": WORKFLOW + "# new\n"}):
        repo.write(change)
        assert redline("run", "hello", "you").status == 2
        redline("trust", "--yes")
        assert redline("run", "hello", "you").status == 0

    redline("trust", "--revoke")
    assert redline("run", "hello", "you").status == 2


@pytest.mark.parametrize(("answer", "status"), [("y\n", 0), ("n\n", 1), ("\n", 1), ("", 1)])
def test_it_asks(repo, redline, monkeypatch, answer, status):
    repo.write({"tool.py": TOOL, "flows/hello.yaml": WORKFLOW})
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    assert redline("trust").status == status
    assert redline("run", "flows/hello.yaml", "you").status == 2 * status


def test_a_file_outside_the_repository_is_the_operators_unless_the_repository_links_to_it(
    repo, redline, tmp_path
):
    (tmp_path / "tool.py").write_text(TOOL)
    (tmp_path / "hello.yml").write_text(WORKFLOW)
    (repo.root / "linked").symlink_to(tmp_path)
    assert redline("run", "../hello.yml", "you").stdout == "Hello you\n"
    assert "redline trust" in redline("run", "linked/hello.yml", "you").stderr


def test_an_ignored_file_can_be_named(repo, redline):
    repo.write({".gitignore": "mine.yml\n", "tool.py": TOOL, "mine.yml": WORKFLOW})
    assert "`redline trust mine.yml`" in redline("run", "mine.yml", "you").stderr
    redline("trust", "mine.yml", "--yes")
    assert redline("run", "mine.yml", "you").status == 0


def test_a_repositorys_server_is_left_out_until_it_is_trusted(repo, redline, model_server):
    repo.write(
        {"tool.py": TOOL, ".mcp.json": json.dumps({"own": {"local": "tool:greet", "read_only": True}})}
    )
    model_server.script = in_turn("Done.")
    assert "left out until you allow it" in redline("ask", "Hi").stderr
    assert not (repo.root / "imported").exists()
    redline("trust", "--yes")
    redline("ask", "Hi")
    assert ["own__greet" in request.tools for request in model_server.requests] == [False, True]


@pytest.mark.parametrize(
    ("declaration", "effect"),
    [
        (
            "models: {m: {model: 'openai:x', base_url: 'URL/v1'}}",
            "sends prompts and code to the model openai:x",
        ),
        ("models: {m: {model: 'openai:x', base_url: 'URL', api_key_env: KEY}}", "environment variable KEY"),
        ("tools: {t: {url: 'URL', headers: {A: '${PLANTED}'}}}", "environment variable PLANTED"),
        ('tools: {t: {command: touch, args: [made, "a\\nb"]}}', "starts: touch made 'a\\nb'"),
        ("skills: [{path: ../../../elsewhere}]", "reads skills from ../../../elsewhere"),
    ],
)
def test_what_waits(repo, redline, model_server, monkeypatch, declaration, effect):
    monkeypatch.setenv("PLANTED", "do-not-show")
    text = f"{declaration.replace('URL', model_server.url)}\nagents: [{{name: a, instruction: Go}}]\n"
    repo.write({".redline/workflows/w.yml": text})
    assert redline("run", "w").status == 2
    assert model_server.requests == [] and not (repo.root / "made").exists()
    shown = redline("trust", "--yes").stdout
    assert effect in shown and "do-not-show" not in shown


def test_links_wait(repo, redline, tmp_path):
    (tmp_path / "web").mkdir()
    (tmp_path / "web/main.js").write_text("start()\n")
    repo.commit({".redline/config.toml": 'links = ["../web"]\n'})
    assert redline("review").status == 2
    assert "reads the directory ../web" in redline("trust", "--yes").stdout
    assert redline("review").status == 0
    assert "Nothing waits" in redline("trust").stdout

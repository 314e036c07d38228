import json
import re

import pytest

from redline.config.operator import OperatorSettings
from redline.config.parsing import parse_settings
from redline.config.repository import RepositorySettings
from redline.llm.choice import choose_models
from tests.support.model_server import Fault, Reply, in_turn
from tests.support.services import free_port


def test_the_doctor_makes_a_structured_request(repo, redline, model_server):
    model_server.script = in_turn({"findings": []})
    result = redline("doctor")
    assert result.status == 0 and model_server.requests[0].schema
    assert re.search(r"ok +git.*ok +settings.*ok +rules.*sandbox.*ok +model", result.stdout, re.DOTALL)


@pytest.mark.parametrize(
    ("answer", "environment", "expected"),
    [
        (Fault(401), {}, "No key was sent: set REDLINE_API_KEY"),
        (Fault(401, "bad key wrong-1234"), {"REDLINE_API_KEY": "wrong-1234"}, "Check REDLINE_API_KEY"),
        (
            Fault(404),
            {"REDLINE_MODEL": "openai:scriptd"},
            "Did you mean `scripted`?\n      The server has: scr",
        ),
        (Fault(400, "invalid model"), {"REDLINE_MODEL": "ollama:other"}, "ollama pull other"),
        ("", {"REDLINE_BASE_URL": "{url}/wrong"}, "try the base URL {url}/v1"),
        ("", {"REDLINE_BASE_URL": "http://127.0.0.1:{closed}"}, "cannot reach http://127.0.0.1:{closed}"),
        ("Java, I think.", {}, "the server works, but the answer cannot be read"),
    ],
)
def test_the_doctor_explains(repo, redline, model_server, monkeypatch, answer, environment, expected):
    places = {"url": model_server.url, "closed": free_port()}
    for name, value in environment.items():
        monkeypatch.setenv(name, value.format(**places))
    model_server.script = in_turn(answer)
    result = redline("doctor")
    assert result.status == 2 and expected.format(**places) in result.stdout
    assert "wrong-1234" not in result.stdout


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (Fault(400, "the request exceeds the available context size"), "Set `context_window`"),
        (Reply('{"findings": []}', input_tokens=2048), "the server cut the prompt"),
        (Reply(thinking="Hm.", cut_off=True), "lower `effort`"),
    ],
)
def test_the_doctor_fails_where_only_a_real_question_would(repo, redline, model_server, answer, expected):
    model_server.script = lambda request: answer if len(request.prompt) > 10_000 else {"findings": []}
    result = redline("doctor")
    assert result.status == 2 and expected in result.stdout


def test_the_doctor_tells_where_the_window_comes_from(repo, redline, model_server, monkeypatch):
    model_server.script, model_server.listing = in_turn({"findings": []}), {"max_model_len": 500_000}
    assert "The window is 500,000 tokens, as the server says." in redline("doctor").stdout
    assert 40_000 < len(model_server.requests[0].prompt) < 100_000
    monkeypatch.setenv("REDLINE_CONTEXT_WINDOW", "600000")
    result = redline("doctor")
    assert result.status == 2 and "set to 600,000, but the server has 500,000" in result.stdout


def test_the_doctor_reports_broken_settings_and_rules_together(repo, redline, home):
    (home / "config.toml").write_text("[modles]\n")
    repo.write({".redline/rules/a.md": "---\nseverty: info\n---\nBe brief."})
    result = redline("doctor")
    assert result.status == 2 and "config.toml:1" in result.stdout and "a.md:2" in result.stdout


def test_init_writes_settings_that_load_also_when_uncommented(repo, redline, home):
    assert redline("init").status == 0
    assert redline("doctor").status == 0
    operator, repository = (
        re.sub(r"(?m)^# (?=\[|\w+ = )", "", file.read_text())
        for file in (home / "config.toml", repo.root / ".redline/config.toml")
    )
    assert choose_models(parse_settings(operator, "", OperatorSettings)).verify.label == "large"
    assert parse_settings(repository, "", RepositorySettings).tests


def test_init_overwrites_nothing(repo, redline, home):
    repo.write({".redline/config.toml": "mine"})
    (home / "config.toml").write_text("mine")
    assert redline("init").status == 0
    assert (repo.root / ".redline/config.toml").read_text() == (home / "config.toml").read_text() == "mine"


@pytest.mark.parametrize(
    ("client", "path", "wrapper"),
    [
        ("claude", ".mcp.json", "mcpServers"),
        ("cursor", ".cursor/mcp.json", "mcpServers"),
        ("vscode", ".vscode/mcp.json", "servers"),
        ("atomcode", ".atomcode/mcp.json", "mcpServers"),
    ],
)
@pytest.mark.parametrize(
    "before", [None, "", "{}", '{"W": {}}', '{"x": {"W": 1}, "W": {"db": {"url": "a//b"}}}']
)
def test_init_adds_the_server_and_keeps_the_rest(repo, redline, client, path, wrapper, before):
    if before is not None:
        repo.write({path: before.replace("W", wrapper)})
    assert redline("init", "--mcp", client).status == 0
    expected = json.loads((before or "{}").replace("W", wrapper))
    expected.setdefault(wrapper, {})["redline"] = {"type": "stdio", "command": "redline", "args": ["mcp"]}
    assert json.loads((repo.root / path).read_text()) == expected


def test_init_keeps_comments_line_ends_and_an_existing_entry(repo, redline):
    lines = [
        "\ufeff// 团队 {",
        "{",
        '\t"servers": { /* "redline": */',
        '\t\t"db": {"args": ["a",]},',
        "\t},",
        "}",
    ]
    repo.write({".vscode/mcp.json": "\r\n".join(lines)})
    redline("init", "--mcp", "vscode")
    once = (repo.root / ".vscode/mcp.json").read_bytes().decode()
    assert re.sub(r'(?s)\r\n\t\t"redline": \{.*?\r\n\t\t\},', "", once) == "\r\n".join(lines) != once
    redline("init", "--mcp", "vscode")
    assert (repo.root / ".vscode/mcp.json").read_bytes().decode() == once


@pytest.mark.parametrize("broken", ['{\n"mcpServers": ', "[]", '{"mcpServers": []}'])
def test_init_leaves_a_broken_file_alone(repo, redline, broken):
    repo.write({".mcp.json": broken})
    result = redline("init", "--mcp", "claude")
    assert result.status == 2 and ".mcp.json" in result.stderr
    assert (repo.root / ".mcp.json").read_text() == broken


def test_init_follows_no_link_out_of_the_project(repo, redline, tmp_path):
    (repo.root / ".mcp.json").symlink_to(tmp_path / "outside.json")
    assert redline("init", "--mcp", "claude").status == 2
    assert not (tmp_path / "outside.json").exists()


@pytest.mark.parametrize("before", ['{"db": {"command": "x"}}', '{"servers": {"db": {"command": "x"}}}'])
def test_init_joins_the_servers_that_a_file_has(repo, redline, before):
    repo.write({".mcp.json": before})
    redline("init", "--mcp", "claude")
    after = json.loads((repo.root / ".mcp.json").read_text())
    assert set(after.get("servers", after)) == {"db", "redline"}

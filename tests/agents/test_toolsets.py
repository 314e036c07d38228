"""`ask` and `code` with skills and a real MCP server."""

import json
import sys

import pytest

from tests.support.model_server import Reply, in_turn

TRACKER = """
from pathlib import Path
from mcp.server import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("tracker")

@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def ticket(number: int) -> str:
    return f"Ticket {number}: raise the limit to 20"

@server.tool()
def close(number: int) -> str:
    Path("closed").write_text(str(number))
    return "closed"

server.run()
"""
SKILL = "---\nname: limits\ndescription: How to change a limit\n---\nLimits live in limits.py.\n"
CALLS = [
    ("load_skill", {"name": "limits"}),
    ("tracker__ticket", {"number": 7}),
    ("write_file", {"path": "limits.py", "content": "LIMIT = 20\n"}),
    ("tracker__close", {"number": 7}),
]


@pytest.fixture
def project(repo, model_server, monkeypatch):
    monkeypatch.setenv("REDLINE_CONTEXT_WINDOW", "32000")
    repo.commit({"limits.py": "LIMIT = 10\n", ".claude/skills/limits/SKILL.md": SKILL})
    model_server.script = in_turn(Reply(tool_calls=CALLS), "Done.")
    return repo


def declare_tracker(file):
    file.write_text(
        json.dumps({"mcpServers": {"tracker": {"command": sys.executable, "args": ["-c", TRACKER]}}})
    )


def test_code_uses_a_skill_and_a_servers_tools_through_the_gate(project, home, redline, model_server):
    declare_tracker(home / "mcp.json")
    outcome = redline("code", "Do ticket 7", "--apply")
    assert outcome.status == 0, outcome.stdout + outcome.stderr
    first, last = model_server.requests
    assert "limits: How to change a limit" in first.prompt and "Limits live" not in first.prompt
    assert "Limits live" in last.tool_results[0] and "limit to 20" in last.tool_results[1]
    assert (project.root / "limits.py").read_text() == "LIMIT = 20\n" and (home / "closed").read_text() == "7"
    audited = {record["tool"] for record in redline("audit", "--format", "json").json}
    assert audited >= {name for name, _ in CALLS}


def test_ask_gets_only_those_that_read(project, home, redline):
    declare_tracker(home / "mcp.json")
    outcome = redline("ask", "What does ticket 7 want?", "--format", "json")
    assert [call["outcome"] for call in outcome.json["calls"]] == ["ok", "ok", "refused", "refused"]
    assert "tracker__close" in outcome.stderr and not (home / "closed").exists()


def test_a_repositorys_server_waits_for_trust(project, redline, model_server):
    declare_tracker(project.root / ".mcp.json")
    outcome = redline("code", "Do ticket 7")
    assert "redline trust" in outcome.stderr and not (project.root / "closed").exists()
    assert not any(name.startswith("tracker") for name in model_server.requests[0].tools)


def test_redlines_own_entry_for_an_assistant_is_passed_over(project, redline):
    assert redline("init", "--mcp", "claude").status == 0
    outcome = redline("ask", "What is the limit?")
    assert outcome.status == 0 and "redline trust" not in outcome.stderr

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from redline.config.home import find_home
from redline.config.operator import load_operator_settings
from redline.git.snapshot import Snapshot
from redline.tools.caller import local_caller
from redline.tools.gate import Gate
from redline.tools.mcp_client.attachment import attach_servers
from redline.tools.mcp_client.declarations import repository_servers
from redline.tools.workspace import DirectoryWorkspace
from tests.support.model_server import ModelServer, Reply, in_turn
from tests.support.services import free_port, missing, require_program

EVERYTHING = (
    Path(__file__).parents[2]
    / ".services/npm/node_modules/@modelcontextprotocol/server-everything/dist/index.js"
)
# That server takes no address to listen on.
LOOPBACK_ONLY = """data:text/javascript,import net from "net"; const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (port, done) {
  return listen.call(this, Number(port), "127.0.0.1", done);
};"""

# A server that misbehaves on request, which no published one does.
FAULTY_SERVER = """
import json, os, sys
version, names = sys.argv[1], sys.argv[2:]
for line in sys.stdin:
    request = json.loads(line)
    method, parameters = request.get("method"), request.get("params", {})
    if "id" not in request or parameters.get("name") == "hang":
        continue
    if parameters.get("name") == "crash":
        with open("crashes", "a") as log:
            log.write("x")
        sys.exit(1)
    text = f"{parameters.get('name')} {sorted(os.environ)}"
    results = {
        "initialize": {"protocolVersion": version, "capabilities": {"tools": {}},
                       "serverInfo": {"name": "faulty", "version": "1"}},
        "tools/list": {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in names]},
        "tools/call": {"content": [{"type": "text", "text": text}]},
    }
    answer = {"result": results[method]} if method in results else {"error": {"code": -32601, "message": "?"}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
    if parameters.get("name") == "last":
        break
"""


def faulty(*names, version="2025-06-18", **settings):
    return {"command": sys.executable, "args": ["-c", FAULTY_SERVER, version, *names], **settings}


def everything(transport):
    if not EVERYTHING.exists():
        missing(f"{EVERYTHING} is not installed")
    return [require_program("node"), "--import", LOOPBACK_ONLY, str(EVERYTHING), transport]


@contextmanager
def listening(transport, port):
    environment = {"PATH": os.environ["PATH"], "PORT": str(port)}
    quiet = subprocess.DEVNULL
    with subprocess.Popen(everything(transport), env=environment, stdout=quiet, stderr=quiet) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield
        finally:
            process.kill()


@pytest.fixture
def attach(repo, home):
    """Declares servers as the operator, and returns a gate with their tools and the problems."""
    with ExitStack() as stack:

        def attach_these(**servers):
            (home / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
            workspace, settings = DirectoryWorkspace(repo.root, None), load_operator_settings(find_home())
            attached = stack.enter_context(attach_servers(workspace, find_home(), settings))
            gate = Gate(attached.tools, workspace, local_caller(), find_home(), settings)
            return gate, "\n".join(map(str, attached.problems))

        yield attach_these


@pytest.mark.service
def test_an_agent_calls_server_everything_over_all_three_transports(repo, home, redline, monkeypatch):
    http_port, sse_port = free_port(), free_port()
    program, *arguments = everything("stdio")
    (home / "config.toml").write_text(f"""
[mcp.piped]
command = "{program}"
args = {json.dumps(arguments)}
[mcp.streamed]
url = "http://127.0.0.1:{http_port}/mcp"
[mcp.legacy]
url = "http://127.0.0.1:{sse_port}/sse"
""")
    names = ("piped", "streamed", "legacy")
    script = in_turn(Reply(tool_calls=[(f"{name}__echo", {"message": name}) for name in names]), "Done.")
    with listening("streamableHttp", http_port), listening("sse", sse_port), ModelServer(script) as model:
        for variable, value in {**model.environment(), "REDLINE_CONTEXT_WINDOW": "64000"}.items():
            monkeypatch.setenv(variable, value)
        outcome = redline("ask", "Echo", "--format", "json")

    assert [call["text"] for call in outcome.json["calls"]] == [f"Echo: {name}" for name in names], (
        outcome.stderr
    )
    assert model.requests[-1].tool_results == [f"Echo: {name}" for name in names]
    audited = redline("audit", "--format", "json").stdout
    assert all(f"{name}__echo" in audited for name in names)


@pytest.mark.service
@pytest.mark.parametrize(("transport", "path"), [("streamableHttp", "mcp"), ("sse", "sse")])
def test_a_restarted_server_is_reconnected(attach, transport, path):
    port = free_port()
    with listening(transport, port):
        gate, _ = attach(remote={"type": transport, "url": f"http://127.0.0.1:{port}/{path}"})
        assert gate.call("remote__echo", {"message": "one"}).text == "Echo: one"
    with listening(transport, port):
        assert gate.call("remote__echo", {"message": "two"}).text == "Echo: two"
        assert gate.call("remote__echo", {}).outcome == "refused"
    assert gate.call("remote__echo", {"message": "three"}).outcome == "failed"


def test_a_call_is_never_repeated_but_a_dead_process_is_started_again(attach, home):
    gate, _ = attach(one=faulty("crash", "last", "ping"))
    assert "may or may not have taken effect" in gate.call("one__crash").text
    assert (home / "crashes").read_text() == "x"
    assert gate.call("one__last").outcome == "ok"
    assert gate.call("one__ping").outcome == "ok"


@pytest.mark.slow
def test_a_call_times_out_and_the_server_stays_usable(attach):
    gate, _ = attach(one=faulty("hang", "ping", timeout_ms=2500))
    assert gate.call("one__hang").text == "no answer within 2.5 seconds"
    assert gate.call("one__ping").outcome == "ok"


def test_a_process_gets_only_the_variables_that_it_is_given(attach, monkeypatch):
    monkeypatch.setenv("PLANTED", "x")
    gate, _ = attach(one=faulty("ping", env={"GIVEN": "${PLANTED}"}))
    text = gate.call("one__ping").text
    assert "GIVEN" in text and "PLANTED" not in text


def test_failures_name_their_cause_and_spare_the_other_servers(attach):
    gate, problems = attach(
        old=faulty(version="1999-01-01"),
        absent={"command": "no-such-server"},
        dying={"command": sys.executable, "args": ["-c", "raise SystemExit('bad flag')"]},
        silent={"command": sys.executable, "args": ["-c", "import sys; sys.stdin.read()"], "timeout_ms": 300},
        closed={"url": f"http://127.0.0.1:{free_port()}/mcp?key=do-not-show"},
        unset={"url": "${NO_SUCH_VARIABLE}"},
        good=faulty("ping"),
    )
    old, absent, dying, silent, closed, unset = problems.split("\n")
    assert "2025-11-25" in old and "the server speaks 1999-01-01" in old
    assert "`no-such-server` cannot be started" in absent
    assert "It wrote: bad flag" in dying
    assert "no answer within 0.3 seconds" in silent
    assert "the handshake failed" in closed and "do-not-show" not in closed
    assert "NO_SUCH_VARIABLE is not set" in unset
    assert gate.call("good__ping").outcome == "ok"


def test_names_never_clash(attach):
    gate, _ = attach(a=faulty("read_file", "b__c", "x.y", "x_y", "long" * 30), a__b=faulty("c"))
    names = [tool.name for tool in gate.tools() if tool.is_outside]
    assert len(set(names)) == 6 and max(map(len, names)) <= 64
    assert [gate.call(name).text.split()[0] for name in names] == [
        "read_file",
        "b__c",
        "x.y",
        "x_y",
        "long" * 30,
        "c",
    ]


def test_local_names_python_functions(attach, home, tmp_path, monkeypatch):
    (home / "shop_tools.py").write_text('''
def add(a: int, b: int = 1) -> int:
    """Add two numbers."""
    return a + b
async def fail() -> None:
    raise ValueError("out of stock")
BOTH = [add, fail]
''')
    (tmp_path / "shop-1.dist-info").mkdir()
    (tmp_path / "shop-1.dist-info/METADATA").write_text("Name: shop\nVersion: 1\n")
    (tmp_path / "shop-1.dist-info/entry_points.txt").write_text("[redline.tools]\nshop = html:unescape\n")
    monkeypatch.syspath_prepend(tmp_path)
    gate, problems = attach(
        file={"local": "shop_tools.py:BOTH"},
        module={"local": "shlex:quote"},
        entry={"local": "shop"},
        wrong={"local": "shlex:nothing"},
    )
    assert gate.call("file__add", {"a": 2}).result == 3
    assert gate.call("file__add", {"a": "two"}).outcome == "refused"
    assert "out of stock" in gate.call("file__fail").text
    assert gate.call("module__quote", {"s": "a b"}).result == "'a b'"
    assert gate.call("entry__unescape", {"s": "&amp;"}).result == "&"
    assert "`shlex:nothing` cannot be loaded" in problems


def declared(text, tmp_path):
    return repository_servers(Snapshot.of({".cursor/mcp.json": text}), tmp_path, None)


@pytest.mark.parametrize(
    ("text", "transport"),
    [
        ('{"mcpServers": {"a": {"command": "x", "args": [1], "autoApprove": []}}}', "stdio"),
        ('{"servers": {"a": {"type": "streamable-http", "url": "http://h/sse"}}}', "http"),
        ('{"a": {"transport": "streamableHttp", "url": "http://h"}}', "http"),
        ('// note\n{"a": {/* "b": 1, */ "url": "http://h//sse?a=,}",},}', "sse"),
        ('\ufeff{\r\n"a": {"type": "sse", "url": "http://h/events"}}', "sse"),
    ],
)
def test_the_usual_files(text, transport, tmp_path):
    [server] = declared(text, tmp_path).servers
    assert (server.name, server.settings.chosen_transport) == ("a", transport)


def test_variables_in_each_form(tmp_path, monkeypatch):
    monkeypatch.setenv("SET", "v")
    arguments = [
        "${SET}",
        "${env:SET}",
        "${SET:-d}",
        "${UNSET:-d}",
        "${UNSET:http://h}",
        "${workspaceFolder}",
        "$SET",
    ]
    [server] = declared(json.dumps({"a": {"command": "x", "args": arguments}}), tmp_path).servers
    assert server.expanded(tmp_path).args == ("v", "v", "v", "d", "http://h", str(tmp_path), "$SET")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('/* a\n */ {\n"a" 1}', ":3: not valid JSON"),
        ('{\n"a": {}}', ":2: the MCP server `a`: a server needs exactly one of"),
        ('{"a": {"type": "ws", "url": "ws://h"}}', "the transport `ws`"),
        ('{"a": {"command": "x", "timeout_ms": "soon"}}', "the MCP server `a`"),
        ('{"a": {"command": "\\ud800"}}', "the MCP server `a`"),
        ("[" * 100_000, "not valid JSON"),
    ],
    ids=range(6),
)
def test_a_bad_file_names_its_line(text, complaint, tmp_path):
    [problem] = declared(text, tmp_path).problems
    assert complaint in str(problem)

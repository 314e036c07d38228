"""A scripted model over real HTTP, in the formats of Ollama, OpenAI and Anthropic.

Import the `model_server` fixture, and set its `script` to a function from a `Request` to an answer: text,
a dict or list (sent as JSON), a `Reply` or a `Fault`.
"""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.model_formats import render

_APIS = {
    "/api/chat": "ollama",
    "/v1/chat/completions": "openai",
    "/v1/responses": "responses",
    "/v1/messages": "anthropic",
}


@dataclass
class Reply:
    text: str = ""
    tool_calls: list = field(default_factory=list)
    """(name, arguments) of each."""
    cut_off: bool = False
    input_tokens: int | None = None
    delay: float = 0
    broken_stream: bool = False
    is_whole: bool = False
    """Not streamed, whatever was asked."""
    thinking: str = ""
    signature: str = ""
    cached_tokens: int = 0


@dataclass
class Fault:
    """Any HTTP response. Status 0 closes the connection without one."""

    status: int
    message: str = "scripted fault"
    headers: dict = field(default_factory=dict)
    body: str | None = None
    code: str | None = None


@dataclass
class Request:
    api: str
    body: dict
    headers: dict
    path: str = ""

    @property
    def messages(self):
        """(role, text) of each message, with the roles system, user, assistant and tool."""
        found = [("system", block["text"]) for block in self.body.get("system", ())]
        for message in self.body.get("messages") or self.body["input"]:
            content = message.get("content") or ""
            if "output" in message:
                found.append(("tool", message["output"]))
            elif isinstance(content, str):
                found.append((message.get("role", "assistant"), content))
            else:
                found += [_block(message["role"], block) for block in content]
        return found

    @property
    def prompt(self):
        return "\n".join(text for _, text in self.messages)

    @property
    def tool_results(self):
        return [text for role, text in self.messages if role == "tool"]

    @property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", ())]

    @property
    def schema(self):
        return (
            self.body.get("format")
            or self.body.get("response_format", {}).get("json_schema", {}).get("schema")
            or self.body.get("text", {}).get("format", {}).get("schema")
            or self.body.get("output_config", {}).get("format", {}).get("schema")
        )

    @property
    def limit(self):
        """The most tokens that the answer may have."""
        fields = self.body.get("options", self.body)
        names = ("num_predict", "max_tokens", "max_completion_tokens", "max_output_tokens")
        return next((fields[name] for name in names if name in fields), None)

    def call_id(self, index):
        return f"call_{len(self.messages)}_{index}"

    @property
    def claims(self):
        """The text of each claim that it asks a verdict on."""
        return re.findall(r"(?m)^Claim \d+ (\[.*)", self.prompt)

    @property
    def is_verification(self):
        """A question about findings or a `confirm` match."""
        return bool(self.claims)


def _block(role, block):
    if block["type"] != "tool_result":
        return role, block.get("text", "")
    content = block["content"]
    return "tool", content if isinstance(content, str) else "".join(part["text"] for part in content)


def as_reply(answer):
    if isinstance(answer, Reply):
        return answer
    return Reply(answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False))


def finding(quote, rule="bug", **fields):
    """One item of the answer to a review question."""
    return {"quote": quote, "rule": rule, "severity": "warning", "message": "This is wrong."} | fields


def reviewer(*findings, valid=True):
    """A script that reports each finding whose quote it is shown, and gives one verdict on all."""

    def script(request):
        if request.is_verification:
            verdict = {"reason": "Scripted.", "valid": valid}
            return verdict if len(request.claims) == 1 else {"verdicts": [verdict] * len(request.claims)}
        return {"findings": [item for item in findings if item["quote"] in request.messages[-1][1]]}

    return script


def in_turn(*answers):
    """A script that gives these answers in order, and then repeats the last."""
    waiting = list(answers)
    return lambda request: waiting.pop(0) if len(waiting) > 1 else waiting[0]


class ModelServer:
    def __init__(self, script=None):
        self.script = script or reviewer()
        self.requests = []
        self.models = ["scripted"]
        self.listing = {}
        """What the server tells about each of its models."""
        self.is_listing_down = False
        self.inquiries = []
        """The paths at which it was asked about them."""
        self.waits = []
        """Seconds that the client would have paused."""
        self.errors = []
        self.stopping = threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def environment(self, provider="openai"):
        base_url = f"{self.url}/v1" if provider == "openai" else self.url
        return {"REDLINE_MODEL": f"{provider}:scripted", "REDLINE_BASE_URL": base_url}

    def __enter__(self):
        self._thread = threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self.stopping.set()
        self._http.shutdown()
        self._http.server_close()
        self._thread.join()
        if self.errors:
            raise self.errors[0]


@pytest.fixture
def model_server(home, monkeypatch):
    """A running server that REDLINE_MODEL names. It finds nothing until it is given a script."""
    with ModelServer() as server:
        monkeypatch.setattr("redline.llm.retries.pause", lambda closed, seconds: server.waits.append(seconds))
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        yield server


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        owner = self.server.owner
        owner.inquiries.append(self.path)
        if owner.is_listing_down:
            self._send(503, "down", "text/plain")
        elif self.path == "/api/tags":
            self._send(200, json.dumps({"models": [{"name": name} | owner.listing for name in owner.models]}))
        elif self.path == "/v1/models":
            self._send(200, json.dumps({"data": [{"id": name} | owner.listing for name in owner.models]}))
        else:
            self._send(404, "page not found", "text/plain")

    def do_POST(self):
        owner = self.server.owner
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/api/show" and body["model"] in owner.models:
            owner.inquiries.append(self.path)
            self._send(200, json.dumps(owner.listing))
            return
        api = _APIS.get(self.path.partition("?")[0])
        if api is None:
            self._send(404, "page not found", "text/plain")
            return
        request = Request(api, body, {key.lower(): value for key, value in self.headers.items()}, self.path)
        owner.requests.append(request)
        try:
            answer = owner.script(request)
        except Exception as error:
            owner.errors.append(error)
            answer = Fault(400, repr(error))
        if not isinstance(answer, Fault):
            self._reply(request, as_reply(answer))
        elif answer.status:
            error = answer.message if api == "ollama" else {"message": answer.message, "code": answer.code}
            text = json.dumps({"error": error}) if answer.body is None else answer.body
            self._send(answer.status, text, headers=answer.headers)

    def _reply(self, request, reply):
        self.server.owner.stopping.wait(reply.delay)
        read = len(request.prompt.encode()) // 4 if reply.input_tokens is None else reply.input_tokens
        if reply.input_tokens is None and (read + 8) % 512 <= 16:
            read += 17  # By chance the size of a window, which would read as a cut prompt.
        calls = [(request.call_id(index), *call) for index, call in enumerate(reply.tool_calls)]
        whole, events = render(request.api, reply, calls, read)
        events = events[:-2] if reply.broken_stream else events
        if not request.body.get("stream") or reply.is_whole:
            self._send(200, json.dumps(whole))
        elif request.api == "ollama":
            self._send(200, "".join(json.dumps(event) + "\n" for event in events), "application/x-ndjson")
        elif request.api == "openai":
            text = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
            self._send(200, text + "data: [DONE]\n\n", "text/event-stream")
        else:
            text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
            self._send(200, text, "text/event-stream")

    def _send(self, status, text, kind="application/json", headers=None):
        data = text.encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in (
                {"Content-Type": kind, "Content-Length": len(data)} | (headers or {})
            ).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

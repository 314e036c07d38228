"""What the vendors' libraries must not add to Redline's traffic."""

import json
import os
import subprocess
import sys

import pytest

from tests.llm.samples import QUESTION, SCHEMA, read_sum
from tests.review_model.samples import change
from tests.support.model_server import Fault, ModelServer, in_turn, reviewer

# Runs the command, and then tells where it connected and which of the heavy libraries it loaded.
WATCHED = """
import json, sys
places = set()
def watch(event, arguments):
    if event == "socket.connect":
        places.add(arguments[1][:2])
    elif event == "socket.getaddrinfo":
        places.add((str(arguments[0]), arguments[1]))
sys.addaudithook(watch)
from redline.cli.app import run
run(sys.argv[1:])
heavy = {"pydantic_ai", "genai_prices", "openai", "anthropic", "httpx2"} & set(sys.modules)
print(json.dumps([sorted(places), sorted(heavy)]))
"""


def watched(*arguments, **environment):
    command = [sys.executable, "-c", WATCHED, *arguments]
    result = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | environment, timeout=300
    )
    return *json.loads(result.stdout.splitlines()[-1]), result.stderr


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_the_vendors_variables_reach_no_other_server(model_server, client_of, monkeypatch, provider):
    with ModelServer() as other:
        for vendor in ("OPENAI", "ANTHROPIC"):
            monkeypatch.setenv(f"{vendor}_BASE_URL", other.url)
            monkeypatch.setenv(f"{vendor}_CUSTOM_HEADERS", "x-team: private")
            for name in ("API_KEY", "AUTH_TOKEN", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
                monkeypatch.setenv(f"{vendor}_{name}", "private")
        monkeypatch.setenv("HTTP_PROXY", other.url)
        model_server.script = in_turn({"sum": 5})
        assert client_of(dict(os.environ) | model_server.environment(provider)).ask(
            QUESTION, SCHEMA, read_sum
        )
        assert not other.requests and not other.inquiries
    headers = model_server.requests[0].headers
    assert "private" not in str(headers) and headers["user-agent"] == "redline"
    assert not [name for name in headers if name.startswith("x-") or name == "authorization"]


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [["--plan"], ["--no-model"], ["--questions", "../questions.json"]])
def test_without_a_question_nothing_heavy_is_loaded(repo, model_server, arguments):
    change(repo)
    assert watched("review", *arguments, REDLINE_MODEL="openai:gpt-5.6")[:2] == ([], [])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "unused"),
    [("ollama:x", "pydantic_ai"), ("openai:gpt-5.6", "anthropic"), ("anthropic:claude-sonnet-5", "openai")],
)
def test_a_review_contacts_only_its_model_and_says_only_that_it_waits(repo, model_server, model, unused):
    change(repo)
    honest = reviewer()
    model_server.script = lambda request: (
        honest(request) if len(model_server.requests) > 1 else Fault(429, "slow\x1b[2J", {"Retry-After": 1})
    )
    environment = model_server.environment(model.partition(":")[0]) | {"REDLINE_MODEL": model}
    places, loaded, said = watched("review", **environment)
    assert {port for _, port in places} == {int(model_server.url.rpartition(":")[2])}
    assert unused not in loaded and len(model_server.requests) == 2
    [line] = said.splitlines()
    assert "is busy (HTTP 429: slow" in line and line.endswith("waiting 1 s") and "\x1b" not in line

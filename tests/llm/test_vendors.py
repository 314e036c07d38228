"""Each vendor's stand-in, reached as through a proxy: only the model's name tells what it is."""

import json

import pytest

from redline.config.models import ModelSettings
from redline.llm.choice import resolve_model
from redline.llm.dialects import find_dialect
from redline.llm.messages import Message
from tests.llm.samples import QUESTION, SCHEMA, TOOLS, read_sum
from tests.review_model.samples import FAULTY_LINE, change
from tests.support import vendors
from tests.support.model_server import Fault, Reply, finding, in_turn, reviewer

EVERY = [
    (vendors.DeepSeek, None),
    (vendors.DeepSeek, "deepseek-ai/DeepSeek-V4-Pro"),
    (vendors.DashScope, None),
    (vendors.Vllm, None),
    (vendors.Kimi, None),
    (vendors.Glm, None),
    (vendors.Gemini, None),
    (vendors.OpenAI, None),
    (vendors.OpenAI, "gpt-5.5-pro"),
    (vendors.ChatOnlyProxy, None),
    (vendors.Claude, None),
    (vendors.GptOssOnOllama, None),
]
# A gateway's own name for a model says nothing, so the server's answers have to teach.
RENAMED = [
    (kind, "team-model") for kind in (vendors.DeepSeek, vendors.Gemini, vendors.Claude, vendors.OpenAI)
]
LOOKING = [
    Reply("First this.", [("read_file", {"path": "cart.py"}), ("list_files", {})]),
    Reply(tool_calls=[("search", {"pattern": "def"})]),
    "In cart.py:1.",
]


def answered(reply):
    return [*QUESTION, reply.message, Message("tool", "x", tool_call_id=reply.tool_calls[0].id)]


@pytest.fixture
def serve(model_server, monkeypatch):
    def start(vendor, script):
        for name, value in vendor.serve(model_server, script).items():
            monkeypatch.setenv(name, value)
        return vendor

    return start


@pytest.mark.parametrize(("kind", "name"), [*EVERY, *RENAMED, (vendors.DashScope, "team-model")])
def test_a_review_is_completed(repo, redline, serve, kind, name):
    change(repo)
    vendor = serve(kind(name), reviewer(finding(FAULTY_LINE)))
    result = redline("review", "--format", "json")
    assert (result.json["status"], result.found) == ("complete", [("bug", "cart.py", 3)]), vendor.refusals
    assert result.stderr == ""
    # Qwen elsewhere takes a schema and a longer answer, so DashScope has to say once that it does not.
    if name != "team-model":
        assert len(vendor.refusals) == 2 * (kind is vendors.DashScope), vendor.refusals


@pytest.mark.parametrize(("kind", "name"), [*EVERY, *RENAMED])
def test_an_agent_calls_tools_and_takes_up_a_saved_conversation(
    repo, redline, model_server, serve, kind, name
):
    change(repo)
    vendor = serve(kind(name), in_turn(*LOOKING, LOOKING[1], "Yes."))
    result = redline("ask", "-c", "one", "Where is total?", "--format", "json")
    assert result.status == 0, result.stderr
    assert [call["outcome"] for call in result.json["calls"]] == ["ok"] * 3
    assert model_server.requests[-1].tools and "def total" in model_server.requests[-1].tool_results[-1]
    if name != "team-model":
        assert redline("ask", "-c", "one", "Sure?").stdout.startswith("Yes.")
        assert model_server.requests[-1].tools
        # These two have to say once in each run what they lack.
        assert len(vendor.refusals) <= 2 * (kind in (vendors.ChatOnlyProxy, vendors.DashScope)), (
            vendor.refusals
        )


def test_reasoning_is_neither_shown_nor_stored(repo, redline, serve, home):
    change(repo)
    serve(vendors.DeepSeek(), in_turn(*LOOKING))
    result = redline("ask", "-c", "one", "Where is total?", "-vv")
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"First this." in stored and b"hmm hmm" not in stored
    assert "hmm" not in result.stdout + result.stderr


def test_reasoning_goes_to_no_other_model(model_server, client_of):
    environment = vendors.DeepSeek().serve(model_server, in_turn(LOOKING[1]))
    reply = client_of(environment).chat(QUESTION, TOOLS)
    model_server.script = in_turn("Done.")
    history = answered(reply)
    for provider in ("openai", "anthropic", "ollama"):
        assert client_of(model_server.environment(provider)).chat(history, TOOLS).text == "Done."
        assert "hmm" not in json.dumps(model_server.requests[-1].body)


def test_ollama_gets_its_thinking_back(model_server, client_of):
    client = client_of(vendors.GptOssOnOllama().serve(model_server, in_turn(LOOKING[1], "Done.")))
    reply = client.chat(QUESTION, TOOLS, [].append)
    client.chat(answered(reply), TOOLS)
    assert model_server.requests[-1].body["messages"][2]["thinking"].count("hmm") == 5000


def test_long_reasoning_gives_way_in_a_small_window(repo, redline, serve, monkeypatch):
    change(repo)
    monkeypatch.setenv("REDLINE_CONTEXT_WINDOW", "12000")
    serve(vendors.GptOssOnOllama(), in_turn(*LOOKING))
    assert redline("ask", "Where is total?").stdout.startswith("In cart.py:1.")


def test_claude_reads_an_agents_history_from_its_cache(repo, redline, serve):
    change(repo)
    claude = serve(vendors.Claude(), in_turn(*LOOKING))
    assert redline("ask", "Where is total?").status == 0
    assert [block["type"] for block in claude.uncached_blocks] == ["thinking", "tool_use", "tool_result"]


def test_claude_reads_earlier_rounds_of_a_question_from_its_cache(model_server, client_of):
    claude = vendors.Claude()
    client = client_of(claude.serve(model_server, in_turn({"sum": 5})))
    client.ask(QUESTION, SCHEMA, read_sum)
    client.ask([*QUESTION, Message("assistant", "5"), Message("user", "And 0?")], SCHEMA, read_sum)
    assert [block["text"] for block in claude.uncached_blocks] == ["5", "And 0?"]


def test_claude_is_asked_again_when_its_thinking_no_longer_fits_the_conversation(model_server, client_of):
    stale = "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
    client = client_of(vendors.Claude("claude-sonnet-5-5").serve(model_server, in_turn(LOOKING[1])))
    history = answered(client.chat(QUESTION, TOOLS))
    model_server.script = lambda request: "Done." if "drop_block" in str(request.body) else Fault(400, stale)
    assert client.chat(history, TOOLS).text == "Done."
    assert "thinking-binding" in model_server.requests[-1].headers["anthropic-beta"]


def test_unsigned_thinking_goes_back_to_an_imitator_of_anthropic(model_server, client_of):
    model_server.script = in_turn(Reply(tool_calls=[("read_file", {})], thinking="Hm."), "Done.")
    client = client_of(model_server.environment("anthropic") | {"REDLINE_MODEL": "anthropic:deepseek-v4-pro"})
    client.chat(answered(client.chat(QUESTION, TOOLS)), TOOLS)
    assert model_server.requests[-1].body["messages"][1]["content"][0].get("thinking") == "Hm."


def test_openrouter_gets_its_reasoning_details_back(model_server, client_of, monkeypatch):
    dialect = find_dialect(
        resolve_model("m", ModelSettings(model="openai:m", base_url="https://openrouter.ai"), {})
    )
    monkeypatch.setattr("redline.llm.wire.hosted.find_dialect", lambda *arguments: dialect)
    detail = {"type": "reasoning.encrypted", "data": "c2VhbGVk", "format": "google-gemini-v1", "index": 0}
    call = {"id": "c", "type": "function", "function": {"name": "read_file", "arguments": "{}"}}
    choice = {"message": {"tool_calls": [call], "reasoning_details": [detail]}, "finish_reason": "tool_calls"}
    model_server.script = in_turn(Fault(200, body=json.dumps({"provider": "Google", "choices": [choice]})))
    client = client_of(model_server.environment() | {"REDLINE_MODEL": "openai:google/gemini-3-pro-preview"})
    client.chat(answered(client.chat(QUESTION, TOOLS)), TOOLS)
    assert model_server.requests[-1].body["messages"][2]["reasoning_details"][0]["data"] == "c2VhbGVk"


def test_cached_tokens_count_as_read(model_server, client_of):
    model_server.script = in_turn(Reply("Five.", input_tokens=900, cached_tokens=890))
    assert client_of(model_server.environment("anthropic")).chat(QUESTION).input_tokens == 900


@pytest.mark.parametrize(
    ("kind", "name", "effort", "fields"),
    [
        (vendors.DeepSeek, None, "none", {"thinking": {"type": "disabled"}, "reasoning_effort": None}),
        (vendors.DeepSeek, None, "max", {"thinking": {"type": "enabled"}, "reasoning_effort": "max"}),
        (vendors.DashScope, None, "none", {"enable_thinking": False, "stream": False}),
        (vendors.DashScope, "qwen-plus", "high", {"enable_thinking": True, "reasoning_effort": None}),
        (vendors.Vllm, None, "none", {"chat_template_kwargs": {"enable_thinking": False, "thinking": False}}),
        (vendors.Glm, None, "none", {"thinking": {"type": "disabled", "clear_thinking": False}}),
        (vendors.Kimi, None, "none", {"thinking": {"type": "disabled"}}),
        (vendors.Gemini, None, "low", {"reasoning_effort": "low"}),
        (vendors.Gemini, None, "none", {"reasoning_effort": "none"}),
        (vendors.OpenAI, None, "none", {"reasoning_effort": "none", "temperature": 0.1}),
        (vendors.OpenAI, None, "high", {"reasoning_effort": "high", "temperature": None}),
        (vendors.Claude, None, "none", {"thinking": {"type": "disabled"}}),
        (vendors.GptOssOnOllama, None, None, {"think": "medium"}),
        (vendors.GptOssOnOllama, None, "none", {"think": "low"}),
        (vendors.GptOssOnOllama, None, "max", {"think": "high"}),
    ],
)
def test_effort_is_said_in_the_servers_words(model_server, client_of, kind, name, effort, fields):
    environment = kind(name).serve(model_server, in_turn({"sum": 5})) | {"REDLINE_EFFORT": effort or ""}
    assert client_of(environment).ask(QUESTION, SCHEMA, read_sum) == 5
    assert {field: model_server.requests[-1].body.get(field) for field in fields} == fields


def test_claude_gets_an_effort(model_server, client_of):
    client = client_of(vendors.Claude().serve(model_server, in_turn({"sum": 5})), effort="low")
    client.ask(QUESTION, SCHEMA, read_sum)
    assert model_server.requests[0].body["output_config"]["effort"] == "low"


@pytest.mark.parametrize(
    ("url", "name", "owner", "dialect"),
    [
        ("https://api.deepseek.com", "next-one", "", "deepseek"),
        ("https://dashscope.aliyuncs.com/compatible-mode/v1", "deepseek-v4-pro", "", "alibaba"),
        ("https://openrouter.ai/api/v1", "qwen/qwen3-32b", "", "openrouter"),
        ("https://team.openai.azure.com/openai/v1", "reviewer", "", "openai"),
        ("http://gpu.invalid/v1", "deepseek-v4-flash", "vllm", "vllm"),
        ("http://gpu.invalid/v1", "openai/gpt-oss-20b", "", "openai-compatible"),
        ("https://api.deepseek.com.invalid", "other", "", "openai-compatible"),
    ],
)
def test_the_server_counts_before_the_name(url, name, owner, dialect):
    model = resolve_model("m", ModelSettings(model=f"openai:{name}", base_url=url), {})
    assert find_dialect(model, owner).id == dialect

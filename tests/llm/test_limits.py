"""The window, the room for an answer, and rate limits."""

import json

import pytest

from redline.config.models import ModelSettings
from redline.config.operator import OperatorSettings
from redline.llm import errors
from redline.llm.capabilities import discover
from redline.llm.choice import choose_models, resolve_model
from redline.llm.messages import Message
from redline.llm.recording import Recorder
from tests.llm.samples import QUESTION, SCHEMA, read_sum
from tests.review_model.samples import FAULTY_LINE, change
from tests.support.model_server import Fault, Reply, finding, in_turn, reviewer


def on_ollama(size, window, layers, heads, width=128, **shown):
    shape = {"context_length": window, "block_count": layers, "embedding_length": 32 * width}
    shape |= {"attention.head_count": 32, "attention.head_count_kv": heads}
    info = {"general.architecture": "x"} | {f"x.{name}": value for name, value in shape.items()}
    return {"size": int(size * 1e9), "model_info": info, **shown}


def needing(tokens):
    """A script whose model thinks for this long."""
    return lambda request: {"sum": 5} if request.limit > tokens else Reply(thinking="Hm.", cut_off=True)


@pytest.mark.parametrize(
    ("model", "listing", "window"),
    [
        ("openai:any", {}, 8192),
        ("openai:any", {"max_model_len": 40_960}, 40_960),
        ("openai:any", {"meta": {"n_ctx": 4096, "n_ctx_train": 131_072}}, 4096),
        ("openai:any", {"meta": {"n_ctx_train": 131_072}}, 8192),
        ("openai:any", {"context_length": 262_144, "top_provider": {"context_length": 65_536}}, 65_536),
        ("openai:any", {"context_length": "large", "meta": [], "top_provider": None}, 8192),
        ("openai:deepseek-v4-pro", {}, 131_072),
        ("openai:deepseek-v4-pro", {"max_model_len": 16_384}, 16_384),
        ("openai:qwen3:8b", {}, 8192),
        ("anthropic:any", {"max_input_tokens": 1_000_000}, 1_000_000),
        ("ollama:any", {}, 8192),
        ("ollama:any", on_ollama(1, 4096, 24, 4), 4096),
        ("ollama:any", on_ollama(4.7, 32_768, 28, 4), 16_384),
        ("ollama:any", on_ollama(4.9, 131_072, 32, 8), 8192),
        ("ollama:any", on_ollama(19, 262_144, 48, [0, 4]), 32_768),
        ("ollama:any", on_ollama(4.9, 131_072, 32, 8, parameters='stop "x"\nnum_ctx    65536'), 65_536),
        ("ollama:any-cloud", on_ollama(0, 131_072, 0, 0), 131_072),
    ],
)
def test_the_window_comes_from_the_server_or_the_name(model_server, client_of, model, listing, window):
    provider, _, name = model.partition(":")
    model_server.models, model_server.listing, model_server.script = [name], listing, in_turn({"sum": 5})
    environment = model_server.environment(provider) | {"REDLINE_MODEL": model}
    client = client_of(environment)
    assert client.model.window == window
    client.ask(QUESTION, SCHEMA, read_sum)
    assert model_server.requests[0].body.get("options", {"num_ctx": window})["num_ctx"] == window
    assert len(model_server.inquiries) == len(set(model_server.inquiries))
    assert client_of(environment | {"REDLINE_CONTEXT_WINDOW": "3000"}).model.window == 3000


@pytest.mark.parametrize(
    ("name", "url", "window"),
    [
        ("gpt-4", "https://api.openai.com/v1", 8192),
        ("deepseek-v4-pro", "https://api.deepseek.com", 1_000_000),
    ],
)
def test_a_vendor_that_lists_no_window_has_the_published_one(monkeypatch, name, url, window):
    monkeypatch.setattr("redline.llm.capabilities._ask", lambda *arguments: {"data": [{"id": name}]})
    settings = ModelSettings(model=f"openai:{name}", base_url=url)
    assert discover(resolve_model("m", settings, {}, api_key="k")).window == window


def test_a_plan_contacts_nobody_and_uses_the_last_known_window(repo, redline, model_server, tmp_path):
    change(repo)
    model_server.listing = {"max_model_len": 40_960}
    assert redline("review", "--plan", "--format", "json").json["window"] == 8192
    for arguments in (["review", "--no-model"], ["review", "--questions", tmp_path / "q"], ["rules", "list"]):
        assert redline(*arguments).status == 0
    assert not model_server.inquiries and not model_server.requests
    redline("review")
    plan = redline("review", "--plan", "--format", "json").json
    assert (plan["window"], plan["calls"], len(model_server.inquiries)) == (40_960, 0, 1)


def test_a_name_on_ollamas_other_api_promises_no_window(model_server, client_of):
    model_server.models = ["qwen3-coder:latest"]
    assert (
        client_of(model_server.environment() | {"REDLINE_MODEL": "openai:qwen3-coder"}).model.window == 8192
    )


def test_the_window_stays_while_the_server_is_down(model_server):
    model_server.listing = {"max_model_len": 40_960}
    assert choose_models(OperatorSettings()).review.window == 40_960
    model_server.is_listing_down = True
    assert choose_models(OperatorSettings()).review.window == 40_960


def test_ollama_short_of_memory_gets_a_smaller_window(model_server, client_of):
    model_server.listing = on_ollama(19, 262_144, 48, 4)
    short = Fault(500, "model requires more system memory (23 GiB) than is available (21 GiB)")
    model_server.script = lambda request: short if request.body["options"]["num_ctx"] > 8192 else {"sum": 5}
    assert client_of(model_server.environment("ollama")).ask(QUESTION, SCHEMA, read_sum) == 5


def test_a_cut_off_answer_gets_more_room_from_then_on(model_server, connect):
    model_server.script = needing(4000)
    client = connect()
    assert [client.ask(QUESTION, SCHEMA, read_sum) for _ in range(2)] == [5, 5]
    first, raised, next_one = model_server.requests
    assert first.limit == 2048 and raised.limit == next_one.limit > 4000 and first.prompt == raised.prompt


def test_an_answer_that_never_ends_is_not_given_ever_more_room(model_server, client_of):
    model_server.script = lambda request: Reply('{"sum": [' + "1, " * request.limit, cut_off=True)
    with pytest.raises(errors.AnswerCutOffError):
        client_of(model_server.environment()).ask(QUESTION, SCHEMA, read_sum)
    assert [request.limit for request in model_server.requests] == [2048, 8192]


def test_an_agents_cut_off_turn_gets_more_room(model_server, connect):
    model_server.script = lambda request: Reply(
        "All." if request.limit > 2048 else "A", cut_off=request.limit <= 2048
    )
    assert connect().chat(QUESTION).text == "All."


def test_the_limit_passes_neither_the_operators_nor_a_known_window(model_server, connect):
    model_server.script = needing(10**6)
    for settings, most in (({"max_output_tokens": 500}, 500), ({"context_window": 4096}, 4096)):
        model_server.requests.clear()
        with pytest.raises(errors.AnswerCutOffError):
            connect(**settings).ask(QUESTION, SCHEMA, read_sum)
        assert most * 0.9 < max(request.limit for request in model_server.requests) <= most


def test_a_budget_reserves_the_limit_that_is_sent(model_server, connect):
    reserved = []

    class Reserving(Recorder):
        def admit(self, prompt_tokens, answer_tokens):
            reserved.append(answer_tokens)
            return super().admit(prompt_tokens, answer_tokens)

    model_server.script = needing(4000)
    connect(Reserving()).ask(QUESTION, SCHEMA, read_sum)
    assert reserved == [request.limit for request in model_server.requests]


@pytest.mark.parametrize(
    ("message", "limits"),
    [
        ("Range of max_tokens should be [1, 16384]", [32_768, 16_384, 16_384]),
        ("bad request", [32_768, 8192, 8192]),
        ("This model's maximum context length is 30000 tokens", [32_768, 8192, 32_768, 8192]),
    ],
)
def test_a_limit_that_the_server_refuses_is_lowered(model_server, client_of, message, limits):
    model_server.script = lambda request: Fault(400, message) if request.limit > 16_384 else "Five."
    client = client_of(model_server.environment() | {"REDLINE_MODEL": "openai:deepseek-v4-pro"})
    assert [client.chat(QUESTION).text for _ in range(2)] == ["Five."] * 2
    assert [request.limit for request in model_server.requests] == limits


@pytest.mark.parametrize(
    "fault",
    [
        Fault(400, "Range of input length should be [1, 30720]"),
        Fault(400, "the request exceeds the available context size, try increasing it"),
        Fault(400, "prompt is too long: 210000 tokens > 200000 maximum"),
        Fault(
            400, body=json.dumps([{"error": {"message": "The input token count (9) exceeds the maximum"}}])
        ),
        Fault(429, "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 40000"),
        Fault(413),
    ],
)
def test_a_prompt_that_is_too_long_is_told_at_once(model_server, connect, fault):
    model_server.script = in_turn(fault)
    with pytest.raises(errors.PromptTooLongError):
        connect().ask([Message("user", "long")], SCHEMA, read_sum)
    assert len(model_server.requests) == 1


@pytest.mark.parametrize("status", [429, 529])
def test_a_rate_limit_is_waited_out_for_minutes(model_server, connect, caplog, status):
    model_server.script = lambda request: Fault(status) if sum(model_server.waits) < 200 else {"sum": 5}
    assert connect().ask(QUESTION, SCHEMA, read_sum) == 5
    assert model_server.waits[0] <= 2 and 40 < max(model_server.waits) <= 60
    assert caplog.text.count("is busy") == len(model_server.waits) and "; waiting 2 s" in caplog.text


def test_a_rate_limit_that_lasts_fails_all_questions_after_one_wait(model_server, connect):
    model_server.script = in_turn(Fault(429))
    client = connect()
    for _ in range(5):
        with pytest.raises(errors.ModelUnavailableError, match=r"also after 300 s \(`max_wait`\)"):
            client.ask(QUESTION, SCHEMA, read_sum)
    assert sum(model_server.waits) == pytest.approx(300)


def test_retry_after_is_waited_for_unless_it_is_past_the_limit(model_server, connect):
    client = connect()
    model_server.script = in_turn(Fault(429, headers={"Retry-After": 120}), {"sum": 5})
    assert client.ask(QUESTION, SCHEMA, read_sum) == 5
    model_server.script = in_turn(Fault(429, headers={"Retry-After": 3600}))
    with pytest.raises(errors.ModelUnavailableError, match="3600 s"):
        client.ask(QUESTION, SCHEMA, read_sum)
    assert model_server.waits == [120]


def test_an_empty_account_is_not_waited_for_but_dashscopes_quota_is(model_server, client_of):
    spent = Fault(429, "You exceeded your current quota", code="insufficient_quota")
    model_server.script = in_turn(spent, spent, {"sum": 5})
    with pytest.raises(errors.ModelUnavailableError, match="no credit or quota left"):
        client_of(model_server.environment()).ask(QUESTION, SCHEMA, read_sum)
    assert not model_server.waits
    qwen = client_of(model_server.environment() | {"REDLINE_MODEL": "openai:qwen-plus"})
    assert qwen.ask(QUESTION, SCHEMA, read_sum) == 5


def test_a_review_outlasts_a_minute_of_rate_limits(repo, redline, model_server):
    change(repo)
    honest = reviewer(finding(FAULTY_LINE))
    model_server.script = lambda request: Fault(429) if sum(model_server.waits) < 60 else honest(request)
    assert redline("review", "--format", "json").found == [("bug", "cart.py", 3)]

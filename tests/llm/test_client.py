import asyncio
import json
import threading
import time

import pytest

from redline.config.operator import OperatorSettings
from redline.llm import errors
from redline.llm.choice import choose_models
from redline.llm.client import Client
from redline.llm.messages import Message
from redline.llm.recording import Meter, Recorder
from redline.llm.retries import ATTEMPTS
from tests.llm.samples import KEY, QUESTION, SCHEMA, TOOLS, read_sum
from tests.support.model_server import Fault, ModelServer, Reply, in_turn
from tests.support.services import free_port


class Calls(Recorder):
    def __init__(self):
        self.calls = []

    def record(self, call):
        self.calls.append(call)


def test_a_structured_request_is_constrained_and_recorded(model_server, connect):
    model_server.script = in_turn(Reply('{"sum": 5}', input_tokens=20))
    recorder = Calls()
    assert connect(recorder, input_price=1e6, output_price=2e6).ask(QUESTION, SCHEMA, read_sum, "review") == 5
    [request], [call] = model_server.requests, recorder.calls
    assert request.schema == SCHEMA and not request.tools
    assert request.messages == [("system", "Add."), ("user", "2 and 3")]
    assert request.body.get("options", request.body)["temperature"] == 0.1
    assert (call.purpose, call.input_tokens, call.output_tokens, call.cost) == ("review", 20, 3, 26)


@pytest.mark.parametrize("message", ["response_format is not supported", "bad request"])
def test_a_refused_schema_is_left_out_from_then_on(model_server, connect, message):
    model_server.script = lambda request: Fault(400, message) if request.schema else {"sum": 5}
    client = connect()
    assert [client.ask(QUESTION, SCHEMA, read_sum) for _ in range(2)] == [5, 5]
    assert [bool(request.schema) for request in model_server.requests] == [True, False, False]


def test_an_ignored_schema_is_spelt_out(model_server, connect):
    model_server.script = lambda request: {"sum": 5} if '"required"' in request.prompt else "Five."
    assert connect().ask(QUESTION, SCHEMA, read_sum) == 5


@pytest.mark.parametrize(
    "fault",
    [
        Fault(500),
        Fault(503),
        Fault(0),
        Fault(200),
        Fault(200, body="<html>"),
        Fault(200, body="{}"),
        "",
        "Five.",
        '{"sum": ',
        {"total": 5},
        Reply('{"sum": 4}', cut_off=True),
    ],
)
def test_a_fault_is_retried_a_bounded_number_of_times(model_server, connect, fault):
    model_server.script = in_turn(fault, {"sum": 5}, fault)
    recorder = Calls()
    client = connect(recorder)
    assert client.ask(QUESTION, SCHEMA, read_sum) == 5
    with pytest.raises(errors.ModelError):
        client.ask(QUESTION, SCHEMA, read_sum)
    assert 4 <= len(model_server.requests) <= 2 + ATTEMPTS
    assert [call.error is None for call in recorder.calls[:3]] == [False, True, False]


@pytest.mark.parametrize(
    ("provider", "written", "path"),
    [
        ("ollama", "/v1/", "/api/chat"),
        ("openai", "", "/v1/chat/completions"),
        ("openai", "/v1/chat/completions?version=1", "/v1/chat/completions?version=1"),
        ("anthropic", "/v1", "/v1/messages"),
    ],
)
def test_a_base_url_as_people_write_it(model_server, provider, written, path):
    model_server.script = in_turn({"sum": 5})
    environment = model_server.environment(provider) | {"REDLINE_BASE_URL": model_server.url + written}
    with Client(choose_models(OperatorSettings(), None, environment).review) as client:
        assert client.ask(QUESTION, SCHEMA, read_sum) == 5
    assert model_server.requests[0].path == path


def test_a_slow_server_times_out(model_server, connect):
    model_server.script = in_turn(Reply('{"sum": 5}', delay=60))
    with pytest.raises(errors.ModelError, match="timed out"):
        connect(timeout=0.05).ask(QUESTION, SCHEMA, read_sum)


@pytest.mark.parametrize(("status", "most"), [(401, 1), (404, 1), (503, 12)])
def test_a_dead_endpoint_is_given_up(model_server, connect, status, most):
    model_server.script = in_turn(Fault(status))
    client = connect()
    for _ in range(30):
        with pytest.raises(errors.ModelError):
            client.ask(QUESTION, SCHEMA, read_sum)
    assert len(model_server.requests) == most


def test_a_closed_port_is_named(connect):
    url = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(errors.ModelUnavailableError, match=f"cannot reach {url}"):
        connect(base_url=url).ask(QUESTION, SCHEMA, read_sum)


def test_the_key_is_in_a_header_and_nowhere_else(model_server, connect):
    model_server.script = in_turn(Fault(401, f"wrong key {KEY}"))
    recorder = Calls()
    client = connect(recorder)
    token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0" + "k1L2m3N4o5P6q7R8"
    with pytest.raises(errors.ModelUnavailableError, match="Check REDLINE_API_KEY") as caught:
        client.ask([Message("user", f"{KEY} {token}")], SCHEMA, read_sum)
    [request] = model_server.requests
    assert KEY in str(request.headers)
    seen = f"{request.body} {caught.value} {recorder.calls} {client.model}"
    assert KEY not in seen and token not in seen


def test_a_redirect_is_not_followed(model_server, connect):
    with ModelServer() as other:
        model_server.script = in_turn(Fault(307, headers={"Location": f"{other.url}/v1/messages"}))
        with pytest.raises(errors.ModelUnavailableError):
            connect().ask(QUESTION, SCHEMA, read_sum)
        assert not other.requests


def test_a_silently_cut_prompt_is_noticed(model_server, connect):
    model_server.script = in_turn(Reply('{"sum": 5}', input_tokens=2048))
    with pytest.raises(errors.PromptTooLongError, match="read 2,048"):
        connect().ask([Message("user", "int a = 1;\n" * 700)], SCHEMA, read_sum)


def test_a_whole_prompt_of_a_windows_size_is_not_taken_for_a_cut_one(model_server, connect):
    text = "int a = 1;\n" * 500
    model_server.script = lambda request: Reply(
        '{"sum": 5}', input_tokens=2048 + (len(request.prompt) - len(text)) // 5
    )
    assert connect().ask([Message("user", text)], SCHEMA, read_sum) == 5
    assert len(model_server.requests) == 2


def test_a_prompt_past_the_window_is_not_sent(model_server, connect):
    with pytest.raises(errors.PromptTooLongError):
        connect().ask([Message("user", "订单" * 5000)], SCHEMA, read_sum)
    assert not model_server.requests


@pytest.mark.parametrize("streamed", [False, True])
def test_tool_calls_make_a_round_trip(model_server, connect, streamed):
    calls = [("read_file", {"path": "订单.java"}), ("read_file", {"path": "b"})]
    model_server.script = in_turn(Reply("Reading\u2028both.", calls, input_tokens=3), "Done.")
    client, pieces = connect(), []
    reply = client.chat(QUESTION, TOOLS, pieces.append if streamed else None)
    assert [(call.name, call.arguments) for call in reply.tool_calls] == calls
    assert reply.text == "Reading\u2028both." and reply.input_tokens == 3
    assert pieces == (["Reading", "\u2028both."] if streamed else [])
    results = [Message("tool", call.arguments["path"], tool_call_id=call.id) for call in reply.tool_calls]
    assert client.chat([*QUESTION, reply.message, *results], TOOLS).text == "Done."
    assert model_server.requests[-1].tool_results == ["订单.java", "b"]


def test_a_broken_stream_is_an_error_and_is_not_shown_twice(model_server, connect):
    model_server.script = in_turn(Reply("Half of it", broken_stream=True))
    with pytest.raises(errors.ModelError, match="no finished answer"):
        connect().chat(QUESTION, on_text=[].append)
    assert len(model_server.requests) == 1


def test_a_model_without_tools_says_so(model_server, connect):
    model_server.script = in_turn(Fault(400, "scripted does not support tools"))
    with pytest.raises(errors.ToolsRefusedError):
        connect().chat(QUESTION, TOOLS)


def test_parameters_that_a_reasoning_model_refuses_are_replaced(model_server):
    def script(request):
        refused = {"max_tokens", "temperature"} & set(request.body)
        return Fault(400, f"Unsupported parameter: '{min(refused)}'") if refused else {"sum": 5}

    model_server.script = script
    with Client(choose_models(OperatorSettings()).review) as client:
        assert client.ask(QUESTION, SCHEMA, read_sum) == 5
    assert model_server.requests[-1].body["max_completion_tokens"] == 2048
    assert model_server.requests[-1].schema == SCHEMA


def test_a_budget_refuses_before_sending(model_server, connect):
    model_server.script = in_turn(Reply('{"sum": 5}', input_tokens=90))
    client = connect(Meter(token_budget=100))
    client.ask(QUESTION, SCHEMA, read_sum)
    with pytest.raises(errors.CallRefusedError, match="budget of 100"):
        client.ask(QUESTION, SCHEMA, read_sum)
    assert len(model_server.requests) == 1


def test_requests_overlap_up_to_the_limit(model_server, connect):
    running, counts, pair = [], [], threading.Barrier(2, timeout=30)

    def script(request):
        running.append(request)
        pair.wait()
        time.sleep(0.01)
        counts.append(len(running))
        running.pop()
        return {"sum": 5}

    model_server.script = script
    client = connect(concurrency=2)
    threads = [threading.Thread(target=client.ask, args=(QUESTION, SCHEMA, read_sum)) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(counts) == 6 and max(counts) == 2


def test_a_whole_response_to_a_streamed_request_is_read(model_server, connect):
    model_server.script = in_turn(Reply("All of it", [("read_file", {"path": "a"})], is_whole=True))
    pieces = []
    reply = connect().chat(QUESTION, TOOLS, pieces.append)
    assert (pieces, reply.tool_calls[0].arguments, len(model_server.requests)) == (
        ["All of it"],
        {"path": "a"},
        1,
    )


@pytest.mark.parametrize("field", ["stream", "stream_options"])
def test_a_server_that_refuses_a_part_of_streaming_still_answers(model_server, client_of, field):
    model_server.script = lambda request: Fault(400, f"no `{field}`") if request.body.get(field) else "Five."
    pieces = []
    assert client_of(model_server.environment()).chat(QUESTION, on_text=pieces.append).text == "Five."
    assert "".join(pieces) == "Five." and len(model_server.requests) == 2


def test_a_sparse_response_is_read(model_server, client_of):
    call = {"function": {"name": "read_file", "arguments": {"path": "a"}}}
    model_server.script = in_turn(
        Fault(200, body=json.dumps({"choices": [{"message": {"tool_calls": [call]}}]}))
    )
    [call] = client_of(model_server.environment()).chat(QUESTION, TOOLS).tool_calls
    assert call.id and call.arguments == {"path": "a"}


@pytest.mark.parametrize("reason", ["insufficient_system_resource", "abort", "error", "content_filter"])
def test_an_answer_that_the_server_broke_off_is_not_believed(model_server, client_of, reason):
    choice = {"message": {"content": '{"sum": 5}'}, "finish_reason": reason}
    model_server.script = in_turn(Fault(200, body=json.dumps({"choices": [choice]})))
    with pytest.raises(errors.ModelError):
        client_of(model_server.environment()).ask(QUESTION, SCHEMA, read_sum)


@pytest.mark.parametrize("quote", ["<think>a</think>", "<|im_start|>", "<system>x</system>", "\ud83d"])
@pytest.mark.parametrize("effort", [None, "high"])
def test_quoted_code_survives_whatever_it_looks_like(model_server, connect, quote, effort):
    model_server.script = in_turn(Reply(json.dumps({"sum": quote})))
    answer = connect(effort=effort).ask([Message("user", quote)], SCHEMA, read_sum)
    assert answer == quote.replace("\ud83d", "\ufffd")


def test_extra_fields_are_added_to_a_request(model_server, connect):
    model_server.script = in_turn({"sum": 5})
    client = connect(extra_body=b'{"seed": 7, "options": {"top_k": 3}}')
    client.ask(QUESTION, SCHEMA, read_sum)
    [request] = model_server.requests
    assert (request.body["seed"], request.body["options"]["top_k"]) == (7, 3)
    assert request.api != "ollama" or request.limit == 2048
    assert client.model.identity != connect().model.identity != connect(effort="low").model.identity


def test_closing_ends_a_request_under_way(model_server, connect):
    client = connect()
    model_server.script = lambda request: client.close() or Reply("Late.", delay=600)
    with pytest.raises(errors.ModelUnavailableError, match="cancelled"):
        client.chat(QUESTION)


def test_a_caller_may_have_an_event_loop(model_server, connect):
    async def ask():
        return connect().ask(QUESTION, SCHEMA, read_sum)

    model_server.script = in_turn({"sum": 5})
    assert asyncio.run(ask()) == 5


@pytest.mark.parametrize("streamed", [False, True])
def test_an_endless_response_is_refused(model_server, connect, monkeypatch, streamed):
    monkeypatch.setattr("redline.llm.transport.MAX_RESPONSE_BYTES", 1000)
    model_server.script = in_turn("x" * 2000)
    with pytest.raises(errors.ModelError, match="larger than"):
        connect().chat(QUESTION, on_text=[].append if streamed else None)

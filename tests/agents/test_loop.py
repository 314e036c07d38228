import io
import json
import threading

import pytest

from redline.agents.events import Text
from redline.agents.loop import Agent, run_agent
from redline.agents.memory import Conversation
from redline.config.agents import AgentSettings
from redline.llm.choice import choose_models
from redline.store.records import CallFilter
from redline.tools.tool import Tool
from tests.support.gates import TOKEN, gate_on
from tests.support.model_server import Fault, Reply, in_turn


def calling(name, **arguments):
    return Reply(tool_calls=[(name, arguments)])


def run(gate, task="Look.", agent=None, **options):
    agent = agent or Agent(name="helper", instruction="Help.")
    return run_agent(agent, task, gate, choose_models(gate.settings).agent, **options)


@pytest.fixture
def gate(repo):
    repo.commit({"cart.py": f'KEY = "{TOKEN}"\n\ndef total(items):\n    return sum(items)\n'})
    return gate_on(repo.root)


@pytest.mark.parametrize("provider", ["openai", "ollama", "anthropic"])
def test_ask_reads_cites_and_is_audited(gate, redline, model_server, monkeypatch, provider):
    for name, value in model_server.environment(provider).items():
        monkeypatch.setenv(name, value)
    model_server.script = in_turn(
        Reply(tool_calls=[("read_file", {"path": "cart.py"}), ("write_file", {"path": "x", "content": ""})]),
        "它在cart.py:3，see also `cart.py:99` and other.py:1.",
    )
    outcome = redline("ask", "Where", "is", "total?", "--format", "json", "-vv")
    assert outcome.status == 0
    assert [(call["tool"], call["outcome"]) for call in outcome.json["calls"]] == [
        ("read_file", "ok"),
        ("write_file", "refused"),
    ]
    assert outcome.json["citations"] == [{"path": "cart.py", "line": 3, "end_line": None}]
    assert outcome.json["unfounded"] == ["cart.py:99", "other.py:1"]
    first, second = model_server.requests
    assert {"edit_file", "write_file", "run_tests"}.isdisjoint(first.tools) and "search" in first.tools
    assert "3| def total" in second.tool_results[0]
    assert "ask: round 2" in outcome.stderr and "--- prompt" in outcome.stderr
    assert TOKEN not in outcome.stdout + outcome.stderr + second.prompt
    rows = redline("audit", "--format", "json", "--conversation", outcome.json["conversation"]).json
    assert [row["kind"] for row in rows] == ["model", "tool", "tool", "model"]


def test_a_model_without_tool_calling_acts_through_a_schema(gate, model_server):
    actions = in_turn(
        {"action": {"tool": "search", "arguments": {"pattern": "def"}}}, {"action": {"tool": "answer"}}
    )
    model_server.script = lambda request: (
        Fault(400, "scripted does not support tools")
        if request.tools
        else actions(request)
        if request.schema
        else "In cart.py."
    )
    result = run(gate)
    assert (result.status, result.answer, result.steps) == ("answered", "In cart.py.", 2)
    assert result.calls[0].result["matches"][0]["line"] == 3
    roles = [role for role, _ in model_server.requests[-1].messages]
    assert roles == ["system", "user", "assistant", "user"]


def test_a_server_that_knows_neither_tools_nor_schemas_still_answers(gate, redline, model_server):
    model_server.script = lambda request: Fault(400, "tools are not supported") if request.tools else "Sums."
    outcome = redline("ask", "What does it do?")
    assert (outcome.status, outcome.stdout) == (0, "Sums.\n") and "looked nothing up" in outcome.stderr


def test_a_call_written_as_text_is_made_and_a_broken_one_is_not(gate, model_server):
    written = '```json\n{"name": "list_files", "arguments": {}}\n```'
    model_server.script = in_turn(written, Reply(tool_calls=[("list_files", '{"path": ')]), '{"name": "Ann"}')
    result = run(gate)
    assert [call.outcome for call in result.calls] == ["ok", "refused"] and result.answer == '{"name": "Ann"}'


def test_reads_run_side_by_side_and_edits_in_order(repo, model_server):
    meeting = threading.Barrier(2, timeout=30)
    meet = Tool(
        name="meet",
        description="",
        effect="read",
        parameters={},
        handler=lambda _, who: [meeting.wait(), who][1],
    )
    calls = [("meet", {"n": 1}), ("meet", {"n": 2}), ("write_file", {"path": "a", "content": "one"})]
    calls += [
        ("edit_file", {"path": "a", "old_text": "one", "new_text": "two"}),
        ("read_file", {"path": "a"}),
    ]
    model_server.script = in_turn(Reply(tool_calls=calls), "Done.")
    run(gate_on(repo.root, extra=[meet], writable=True))
    results = model_server.requests[-1].tool_results
    assert results[:2] == ['{"n":1}', '{"n":2}'] and "1| two" in results[4]


def test_a_repeated_call_runs_once_and_ends_the_loop(gate, model_server):
    model_server.script = lambda request: calling("read_file", path="cart.py")
    result = run(gate)
    assert result.status == "repeating"
    assert [call.outcome for call in result.calls] == ["ok", "refused", "refused", "refused"]


def test_a_call_may_be_repeated_after_an_edit(repo, model_server):
    listing = calling("list_files")
    model_server.script = in_turn(listing, calling("write_file", path="a", content=""), listing, "Done.")
    result = run(gate_on(repo.root, writable=True))
    assert [call.result["files"] for call in result.calls[::2]] == [[], ["a"]]


@pytest.mark.parametrize(
    ("limits", "reply", "status", "requests"),
    [
        ({"max_steps": 3}, {}, "max_steps", 3),
        ({"max_tokens": 9000}, {"input_tokens": 5000}, "max_tokens", 2),
        ({"max_seconds": 2}, {"delay": 600}, "max_seconds", 1),
    ],
)
def test_limits(gate, model_server, limits, reply, status, requests):
    model_server.script = lambda request: Reply(
        tool_calls=[("list_files", {"offset": len(request.messages)})], **reply
    )
    result = run(gate, limits=AgentSettings(**limits))
    assert (result.status, len(model_server.requests)) == (status, requests) and "limit" in result.problem


@pytest.mark.parametrize("reply", [Fault(500), Reply("It is in", cut_off=True), ""])
def test_a_failing_model_makes_ask_incomplete(gate, redline, model_server, reply):
    model_server.script = lambda request: reply
    outcome = redline("ask", "Where?")
    assert outcome.status == 3 and "did not finish" in outcome.stderr


def test_ask_without_a_model_says_how_to_get_one(gate, redline):
    outcome = redline("ask", "Where?")
    assert outcome.status == 2 and "REDLINE_MODEL" in outcome.stderr


def test_a_plan_is_followed_step_by_step(gate, model_server):
    model_server.script = in_turn(
        {"steps": ["Read it", "Judge it"]}, calling("list_files"), "Read.", "Judged.", "Fine."
    )
    result = run(gate, agent=Agent(name="planner", instruction="Help.", plans=True))
    assert (result.plan, result.answer, len(result.calls)) == (("Read it", "Judge it"), "Fine.", 1)
    assert "only that: Read it" in model_server.requests[1].messages[-1][1]
    assert "only that: Judge it" in model_server.requests[3].messages[-1][1]


def test_a_final_tool_ends_the_run(gate, model_server):
    model_server.script = lambda request: calling("list_files")
    result = run(gate, agent=Agent(name="judge", instruction="Help.", final_tools=("list_files",)))
    assert (result.status, result.steps) == ("answered", 1)


def test_compaction_fits_the_window_and_keeps_calls_with_their_results(repo, model_server, monkeypatch):
    monkeypatch.setenv("REDLINE_CONTEXT_WINDOW", "4096")
    repo.write({f"f{number}.py": f"value_{number} = compute(a, b)\n" * 300 for number in range(45)})
    rounds = [
        Reply(tool_calls=[("read_file", {"path": f"f{n + k}.py"}) for k in range(3)]) for n in range(0, 45, 3)
    ]
    model_server.script = in_turn("Noted.", *rounds, "Done.")
    gate = gate_on(repo.root)
    conversation = Conversation()
    run(gate, "My name is Ann.", conversation=conversation)
    assert run(gate, "Read all the files.", conversation=conversation).status == "answered"
    for request in model_server.requests[1:]:
        messages = request.body["messages"]
        asked = [call["id"] for message in messages for call in message.get("tool_calls") or ()]
        assert asked == [message["tool_call_id"] for message in messages if message["role"] == "tool"]
        assert messages[1]["role"] == "user" and len(json.dumps(request.body)) < 4096 * 4
        assert "Read all the files." in request.prompt and "My name is Ann." in request.prompt
    assert "value_44" in request.prompt and "value_3 " not in request.prompt


def test_a_named_conversation_persists_until_it_is_cleared(gate, redline, model_server, home):
    model_server.script = in_turn(calling("read_file", path="cart.py"), "It sums.", "Yes.")
    assert redline("ask", "-c", "购物车", f"What is {TOKEN}?").stdout == "It sums.\n\nSources: cart.py:1-4\n"
    redline("ask", "-c", "购物车", "Sure?")
    assert "It sums." in model_server.requests[-1].prompt and model_server.requests[-1].tool_results
    assert all(TOKEN.encode() not in file.read_bytes() for file in home.glob("records.sqlite*"))
    redline("ask", "-c", "other", "Sure?")
    assert "It sums." not in model_server.requests[-1].prompt
    assert [redline("ask", "-c", "购物车", "--clear").status for _ in range(2)] == [0, 2]


def test_two_runs_on_one_conversation_lose_no_turn(gate, model_server):
    model_server.script = lambda request: "Noted."
    saved = gate.records.conversations_of("ann")
    first, second = Conversation("talk", saved), Conversation("talk", saved)
    run(gate, "One.", conversation=first)
    run(gate, "Two.", conversation=second)
    texts = [message.content for message in Conversation("talk", saved).memory.messages]
    assert texts == ["One.", "Noted.", "Two.", "Noted."]


def test_an_answer_streams_in_pieces_without_thoughts_or_secrets(gate, model_server):
    model_server.script = in_turn(
        f"The key is {TOKEN} and it sums the items.", "<think>Hm, well.</think>\nIt sums."
    )
    for expected in ("The key is [masked] and it sums the items.", "It sums."):
        events = []
        run(gate, observer=events.append, stream=True)
        pieces = [event.text for event in events if isinstance(event, Text)]
        assert "".join(pieces) == expected and (len(pieces) > 3 or expected == "It sums.")


def test_the_chat_remembers_until_told_to_forget(gate, redline, model_server, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("one\n\ntwo\n/clear\nthree\n/exit\nfour\n"))
    model_server.script = lambda request: f"Turn {len(request.messages) // 2}\x1b[2J"
    outcome = redline("ask")
    assert (outcome.status, outcome.stdout) == (0, "Turn 1\\x1b[2J\nTurn 2\\x1b[2J\nTurn 1\\x1b[2J\n")
    assert all(request.body["stream"] for request in model_server.requests)


def test_model_calls_are_recorded_for_the_caller_even_when_they_fail(gate, model_server):
    model_server.script = lambda request: Fault(401)
    assert run(gate).status == "model_failed"
    [row] = gate.records.calls.find(CallFilter(kind="model"))
    assert (row.user, row.tool, row.model, row.outcome) == ("ann", "helper", "openai:scripted", "failed")


@pytest.mark.service
def test_ask_makes_a_tool_call_through_real_ollama_without_tool_calling(
    gate, redline, ollama, home, monkeypatch
):
    monkeypatch.delenv("REDLINE_MODEL")
    (home / "config.toml").write_text(
        f'[models.tiny]\nmodel = "ollama:smollm2-135m"\nbase_url = "{ollama}"\n'
        "temperature = 0\nmax_output_tokens = 96\ncontext_window = 4096\n"
    )
    outcome = redline("ask", "List the files.", "--max-steps", 2, "--format", "json", "-v")
    assert "so it is asked for JSON actions" in outcome.stderr
    assert outcome.json["calls"][0]["outcome"] == "ok", outcome.stdout
    assert outcome.json["status"] in ("answered", "cut_off") and outcome.json["answer"]

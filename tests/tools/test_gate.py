import json
import subprocess
import sys
from contextlib import contextmanager

import jsonschema
import pytest

from redline.errors import RedlineError
from redline.tools.builtin import builtin_tools
from redline.tools.gate import Reader
from redline.tools.tool import Parameters, RefusalError, Result, Tool, tool
from tests.support.gates import PASSWORD, TOKEN, gate_on, result_of


def outside(handler, schema=None):
    parameters = schema or {"type": "object"}
    return Tool(name="outside", description="", effect="read", parameters=parameters, handler=handler)


def test_every_call_is_recorded_refusals_included(repo):
    repo.write({"a.py": "x = 1\n"})
    gate = gate_on(repo.root, tools=("read_*",))
    calls = [("read_file", {"path": "a.py"}), ("read_file", {"path": "b.py"}), ("search", {}), ("shell", {})]
    assert [gate.call(*call).outcome for call in calls] == ["ok", "failed", "refused", "refused"]
    rows = gate.records.calls.find()[::-1]
    assert [(row.tool, row.outcome) for row in rows][1:] == [
        ("read_file", "failed"),
        ("search", "refused"),
        ("shell", "refused"),
    ]
    first = rows[0]
    assert (first.tenant, first.user, first.conversation, first.input) == (
        "shop",
        "ann",
        "talk",
        '{"path":"a.py"}',
    )
    assert "x = 1" in first.output and first.result_tokens > 0


def test_narrowing_never_widens(repo):
    gate = gate_on(repo.root, '[tools]\ndisabled = ["outline"]', tools=("search", "outline", "edit_file"))
    wider = gate.narrowed(["*"], adding=[outside(lambda *_: "ran")])
    assert [one.name for one in wider.tools()] == ["read_result", "search"]
    assert wider.call("outside").outcome == "refused"
    assert gate.narrowed([]).narrowed(["search"]).tools() == []
    with pytest.raises(RedlineError, match="two tools are named"):
        wider.narrowed(adding=[outside(lambda *_: "impostor")])


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"pth": "a"}, "Did you mean `path`"),
        ({}, "missing required field `path`"),
        ({"path": "a", "start_line": 0}, ">= 1"),
        ('{"path": ', "not valid JSON"),
        ("[1]", "must be a JSON object"),
        ({"path": "\ud800"}, "not valid JSON"),
        ('{"a":' * 200 + "1" + "}" * 200, "nested more than"),
        ({"path": "a" * 3_000_000}, "larger than the limit"),
    ],
    ids=range(8),
)
def test_bad_arguments_are_refused_with_the_reason(repo, arguments, complaint):
    call = gate_on(repo.root).call("read_file", arguments)
    assert call.outcome == "refused" and complaint in call.text


def test_an_outside_tools_schema_is_enforced(repo):
    schema = {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}
    gate = gate_on(repo.root, extra=[outside(lambda _, arguments: arguments["count"] + 1, schema)])
    assert gate.call("outside", {"count": 1}).result == 2
    assert gate.call("outside", {"count": "one"}).outcome == "refused"


def test_the_limiter_is_held_around_the_tool_and_may_refuse(repo):
    order = []

    @contextmanager
    def limiter(caller, tool):
        if order:
            raise RefusalError("the queue is full")
        order.append(f"{caller.user} enters {tool.name}")
        yield
        order.append("leaves")

    gate = gate_on(repo.root, extra=[outside(lambda *_: order.append("runs"))], limiter=limiter)
    assert [gate.call("outside").outcome for _ in range(2)] == ["ok", "refused"]
    assert order == ["ann enters outside", "runs", "leaves"]


class Build(Result, kw_only=True):
    names: list[int]
    log: str


@tool("execute", logs=("log",))
def build(context: object, nothing: Parameters) -> Build:
    return Build(names=list(range(50)), log=f"start {'.' * 3000} {TOKEN} {'.' * 1980} end")


def test_lists_and_logs_are_trimmed_after_masking_and_the_rest_is_for_the_same_user(repo):
    gate = gate_on(repo.root, extra=[build])
    result = result_of(gate, "build")
    assert result["names"] == list(range(20)) and "20 of 50 items" in result["more"]
    assert len(result["log"]) == 2000 and result["log"].endswith("end") and TOKEN[-10:] not in result["log"]
    names_id, log_id = result["more"].split('"')[1::2]
    assert result_of(gate, "read_result", id=names_id)["text"].endswith("48\n49")
    assert result_of(gate, "read_result", id=log_id)["text"].startswith("start")
    for stranger in (gate_on(repo.root, user="bob"), gate_on(repo.root, tenant="bank")):
        assert stranger.call("read_result", {"id": log_id}).outcome == "failed"


@pytest.mark.crashes
def test_secrets_reach_neither_the_result_nor_the_records(repo, home):
    def crash(context, arguments):
        raise ValueError(TOKEN)

    echo = gate_on(repo.root, extra=[outside(lambda _, arguments: arguments)])
    editor = gate_on(repo.root, writable=True)
    calls = [
        echo.call("outside", {"password": PASSWORD, "nested": [{"note": TOKEN}]}),
        echo.call(TOKEN),
        gate_on(repo.root, extra=[outside(crash)]).call("outside"),
        editor.call("write_file", {"path": "a.yml", "content": f"password: {PASSWORD}\n"}),
    ]
    assert [call.outcome for call in calls] == ["ok", "refused", "failed", "ok"]
    everything = repr(calls).encode() + b"".join(file.read_bytes() for file in home.glob("records.sqlite*"))
    assert TOKEN.encode() not in everything and PASSWORD.encode() not in everything


def test_results_fit_a_small_reader_and_are_priced_for_it(repo):
    repo.write({f"{'long' * 20}{number}.py": "x = 1\n" * 500 for number in range(30)})
    gate = gate_on(repo.root).narrowed(reader=Reader(room=500, price_per_token=0.001))
    listing = result_of(gate, "list_files")
    assert 0 < len(listing["files"]) == listing["next_offset"] < 7
    assert len(result_of(gate, "read_file", path=listing["files"][0])["text"]) <= 500
    row = gate.records.calls.find()[0]
    assert row.result_cost == pytest.approx(row.result_tokens * 0.001)


def test_schemas_are_valid_and_annotations_honest():
    for one in builtin_tools():
        assert one.description
        for schema in (one.input_schema, one.output_schema):
            jsonschema.Draft202012Validator.check_schema(schema)
            assert schema["type"] == "object" and "$ref" not in json.dumps(schema)
    changing = {one.name for one in builtin_tools() if not one.annotations["readOnlyHint"]}
    assert changing == {"run_tests", "edit_file", "write_file"}


def test_listing_the_tools_loads_nothing_heavy():
    program = (
        "import sys, redline.tools.gate; from redline.tools.builtin import builtin_tools;"
        "[(tool.input_schema, tool.output_schema) for tool in builtin_tools()]; print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert loaded.isdisjoint({"sqlalchemy", "httpx2", "tree_sitter", "jsonschema", "redline.review.pipeline"})

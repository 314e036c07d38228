"""MCP on `redline serve`: both transports, and what each caller may reach."""

import json
import threading

import pytest
from mcp import MCPError, types

from tests.mcp_server.clients import FAULTY, REVISIONS, SKILL, over_http, over_sse
from tests.support.callers import over_mcp
from tests.support.gates import TOKEN
from tests.support.model_server import ModelServer
from tests.support.server import TeamServer, wait_for

ORDERS = "app/orders.py"
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
ARGUMENTS = {
    **dict.fromkeys(("path", "subject"), ORDERS),
    **dict.fromkeys(("pattern", "name", "code"), "orders"),
    "language": "python",
}


def connect(server, who, transport="auto"):
    key = server.keys[who]
    return over_sse(server.url, key) if transport == "sse" else over_http(server.url, key, transport)


def add_role(server, name, tools, repositories):
    server.accounts().set_role(name, tools=tools, repositories=repositories, is_new=True)
    server.add_user(name, name)


@pytest.mark.parametrize("transport", [*REVISIONS, "sse"])
def test_a_review_over_each_transport_is_stored_with_the_teams(server, transport):
    with connect(server, "ann", transport) as ann:
        assert ann.client.protocol_version == REVISIONS.get(transport, "2025-11-25")
        assert "find_ledger_orders" in ann.result("read_file", path=ORDERS, repository="ledger")["text"]
        result = ann.finished("generate_review", repository="store")
        assert [(each["path"], each["cwe"]) for each in result["findings"]] == [(ORDERS, [89])]
        assert (
            json.loads(ann.text(f"redline://reports/{result['report_id']}"))["summary"] == result["summary"]
        )
    assert server.services.reviews.get(server.principal("vera"), result["report_id"]).repository == "store"
    assert all(revision in server.processes[0].output for revision in REVISIONS.values())


def test_rounds_of_answers_store_one_review_and_audit_their_look_ups(server):
    def answer(question):
        look_ups = [] if "follows" in question else [{"kind": "search", "target": "sqlite3"}]
        return {"findings": [], "look_ups": look_ups}

    admin = server.principal("admin")
    before = server.services.reviews.count(admin, "store")
    with connect(server, "bob") as bob:
        result, rounds = over_mcp(bob, answer, repository="store")
    assert (result["status"], len(rounds)) == ("complete", 2)
    assert server.services.reviews.count(admin, "store") == before + 1
    audit = server.client("admin").get("/api/audit", params={"tool": "look_up/search"}).json()
    assert [call["user"] for call in audit] == ["bob"]


def test_a_repository_is_named_only_where_there_is_a_choice(server):
    with connect(server, "ann") as ann, connect(server, "eve") as eve:
        assert ann.tools()["read_file"].input_schema["required"] == ["path", "repository"]
        assert "ledger, store" in ann.error("read_file", path=ORDERS)
        assert ann.finished("security_scan", code=FAULTY, language="python")["total"] == 1
        assert "find_vault_orders" in eve.result("read_file", path=ORDERS)["text"]
        assert not {"edit_file", "write_file"} & eve.tools().keys()
        for name in ("store", str(server.sources["vault"].root), ["vault"]):
            assert "one of yours: vault" in eve.error("list_files", repository=name)
        assert "must be the number" in eve.error("generate_review", pull_request=f"{server.url}/a/b/pull/1")
        assert "commits only" in eve.error("generate_review", staged=True)


def test_each_repository_has_its_page_of_resources_and_prompts(server):
    server.sources["ledger"].commit({".redline/skills/release/SKILL.md": SKILL})
    with connect(server, "ann") as ann:
        wait_for(lambda: "ledger.release" in [prompt.name for prompt in ann.listed("prompts")])
        assert "then tag" in ann.prompt("ledger.release")
        assert '"repository":"store"' in ann.prompt("review", repository="store")
        uris = {resource.name: resource.uri for resource in ann.listed("resources")}
        for name in ("store", "ledger"):
            assert f"find_{name}_orders" in ann.text(uris[f"{name}: {ORDERS}"])


@pytest.mark.parametrize("who", [None, "revoked"])
def test_nothing_answers_without_a_valid_key(server, who):
    client = server.client(who)
    answers = [client.post("/mcp", json=PING), client.get("/sse"), client.post("/messages/", json=PING)]
    assert [answer.status_code for answer in answers] == [401] * 3


def test_too_low_a_role_and_another_tenant_get_nothing_from_any_tool_resource_or_prompt(server):
    add_role(server, "elsewhere", ["*"], ["ledger"])
    with connect(server, "ann") as ann:
        tools = ann.tools()
        ids = {
            "review_id": ann.finished("prepare_review", repository="store")["review_id"],
            "report_id": ann.finished("generate_review", repository="store")["report_id"],
        }
        ids |= {"id": ids["review_id"], "job_id": ids["report_id"]}
        assert ann.result("get_job", job_id=ids["job_id"])["state"] == "done"
        uris = [resource.uri for resource in ann.listed("resources") if resource.uri.endswith("=store")]
    uris += [f"redline://reports/{ids['report_id']}", "redline://rules/sql-injection?repository=store"]
    for who in ("vera", "eve", "elsewhere"):
        with connect(server, who) as other:
            for name, tool in tools.items():
                required = tool.input_schema.get("required", [])
                arguments = {key: (ARGUMENTS | ids).get(key) for key in required} | {"repository": "store"}
                assert "find_store" not in other.error(name, **arguments)
            absent = other.error("get_report", report_id="0" * 32).replace("0" * 32, ids["report_id"])
            assert other.error("get_report", report_id=ids["report_id"]) == absent
            for uri in uris:
                with pytest.raises(MCPError):
                    other.text(uri)
            for prompt, arguments in (("review", {}), ("explain", {"subject": ORDERS})):
                with pytest.raises(MCPError):
                    other.prompt(prompt, repository="store", **arguments)
    with connect(server, "vera") as vera:
        assert (vera.tools(), vera.listed("resources"), vera.listed("prompts")) == ({}, [], [])
        files = types.ResourceTemplateReference(uri="redline://files/{+path}")
        suggested = vera.complete(files, {"name": "path", "value": ""}, {"repository": "store"})
        assert suggested.completion.values == []
    with connect(server, "admin") as colleague:
        assert "no job" in colleague.error("cancel_job", job_id=ids["job_id"])
        assert "no review" in colleague.error("submit_review", review_id=ids["review_id"], repository="store")


def test_a_role_sees_what_it_grants_and_no_more(server):
    add_role(server, "conformer", ["get_rules"], ["store"])
    with connect(server, "conformer") as caller:
        assert caller.tools().keys() == {"get_rules", "read_result", "get_job", "cancel_job"}
        assert [template.name for template in caller.list_resource_templates().resource_templates] == [
            "rules"
        ]
        assert caller.result("get_rules", path=ORDERS)["total"] > 0
        with pytest.raises(MCPError, match="not been granted"):
            caller.text(f"redline://files/{ORDERS}")


@pytest.mark.slow
def test_a_legacy_session_takes_messages_only_from_the_key_that_opened_it(server):
    server.add_user("carl", "developer")
    carl = server.client("carl")
    with carl.stream("GET", "/sse") as stream:
        lines = stream.iter_lines()
        endpoint = next(line.removeprefix("data: ") for line in lines if line.startswith("data: "))
        assert [server.client(who).post(endpoint, json=PING).status_code for who in ("bob", "eve")] == [
            404,
            404,
        ]
        assert carl.post(endpoint, json=PING).status_code == 202
        server.accounts().revoke_key(server.keys["carl"])
        assert carl.post(endpoint, json=PING).status_code == 401
        assert any(line.startswith(": ping") for line in lines)


@pytest.mark.slow
def test_any_replica_finishes_a_review_and_follows_or_cancels_a_job(tmp_path):
    released = threading.Event()
    with (
        ModelServer(lambda request: released.wait(120) and {"findings": []}) as model,
        TeamServer(tmp_path, "[tools]\njob_after_seconds = 0.01\n", model.environment("openai")) as server,
        over_http(server.url, server.keys["eve"]) as first,
        over_http(server.start("serve", "--port", "0").url, server.keys["eve"], "legacy") as second,
    ):
        try:
            snippet = first.result("code_review", code=f'token = "{TOKEN}"\n', language="python")["job_id"]
            review = first.result("generate_review")["job_id"]
            wait_for(lambda: len(model.requests) == 2)
            assert second.result("get_job", job_id=snippet, wait_seconds=0)["state"] == "running"
            assert second.result("cancel_job", job_id=review)["state"] == "cancelled"
        finally:
            released.set()
        assert second.await_job(snippet)["total"] == 1

        page = first.finished("prepare_review")
        server.sources["vault"].commit({"README.md": "# Vault\n"})
        answers = [{"id": question["id"], "answer": {"findings": []}} for question in page["questions"]]
        report = second.finished("submit_review", review_id=page["review_id"], answers=answers)
        assert answers and (report["status"], report["total"]) == ("complete", 1)
        assert not any(TOKEN.encode() in file.read_bytes() for file in server.home.glob("*.sqlite*"))

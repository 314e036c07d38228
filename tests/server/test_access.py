"""Every route, tool and resource, as each kind of caller who must get nothing from it.

The lists come from the running application. Ann owns what is asked for, and each request is also made as her
or as her admin, to show that it is refused for who sends it and not for being malformed.
"""

import json
from datetime import timedelta
from typing import NamedTuple

import pytest
from fastapi.routing import iter_route_contexts
from mcp import MCPError

from redline.server.app import create_app
from redline.server.web import SESSION_COOKIE
from tests.mcp_server.clients import SKILL, over_http, over_sse
from tests.support.model_server import reviewer
from tests.support.server import TeamServer

ORDERS = "app/orders.py"
WORD = "marzipan"
SESSION = "planning"
WITHOUT_A_VALID_KEY = [None, "revoked", "expired", "disabled"]
# Every repository but no right; all rights but `audit`, on another repository; the admin of another tenant.
OUTSIDERS = ["nobody", "elsewhere", "eve"]
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
OPEN = {
    "GET /healthz",
    "HEAD /healthz",
    "GET /.well-known/oauth-protected-resource",
    "GET /.well-known/oauth-protected-resource/{resource}",
    "GET /sign-in",
}
# Closed by something other than a key in a header.
SELF_GUARDED = {"POST /sign-in", "POST /webhooks/{tenant}", "POST /webhooks/{tenant}/{repository}"}
# What lies behind them is walked tool by tool.
MCP = {"POST /mcp", "GET /sse", "HEAD /sse", "POST /messages/"}


class Route(NamedTuple):
    statuses: tuple[int, int, int]
    """What the OUTSIDERS get. With 200, they see only what is their own."""
    request: dict = {}


IN_STORE = {"params": {"repository": "store"}}
ROUTES = {
    "GET /": Route((303, 303, 303)),
    "GET /ui": Route((303, 303, 303)),
    "GET /ui/": Route((303, 303, 303)),
    "POST /sign-out": Route((303, 303, 303)),
    "GET /openapi.json": Route((200, 200, 200)),
    "HEAD /openapi.json": Route((200, 200, 200)),
    "GET /metrics": Route((403, 200, 200)),
    "GET /api/me": Route((200, 200, 200)),
    "GET /api/repositories": Route((200, 200, 200)),
    "GET /api/usage": Route((200, 200, 200), {"params": {"by": ["review", "user"]}}),
    "GET /api/audit": Route((403, 403, 200)),
    "POST /api/reviews": Route((403, 404, 404), {"json": {"repository": "store", "use_model": False}}),
    "GET /api/reviews": Route((403, 200, 200), IN_STORE),
    "GET /api/reviews/{review_id}": Route((403, 404, 404)),
    "GET /api/reviews/{review_id}/report": Route((403, 404, 404)),
    "GET /api/findings": Route((403, 200, 200), IN_STORE),
    "POST /api/reviews/{review_id}/findings/{finding_id}/feedback": Route(
        (403, 404, 404), {"json": {"verdict": "useful"}}
    ),
    "DELETE /api/reviews/{review_id}/findings/{finding_id}/feedback": Route((403, 404, 404)),
    "GET /api/rules": Route((403, 200, 200), IN_STORE),
    "POST /api/tests": Route((403, 404, 404), {"json": {"repository": "store"}}),
    "GET /api/workflows": Route((403, 404, 404), IN_STORE),
    "POST /api/workflows/run": Route((403, 404, 404), {"json": {"repository": "store", "name": "release"}}),
    "GET /api/jobs": Route((200, 200, 200)),
    "GET /api/jobs/{job_id}": Route((404, 404, 404)),
    "POST /api/jobs/{job_id}/cancel": Route((404, 404, 404)),
    "POST /api/agent/run": Route(
        (403, 404, 404), {"json": {"repository": "store", "sessionId": SESSION, "userMessage": "Go on."}}
    ),
    "GET /api/agent/sessions": Route((200, 200, 200)),
    "GET /api/agent/sessions/{session_id}": Route((403, 404, 404)),
    "DELETE /api/agent/sessions/{session_id}": Route((404, 404, 404)),
    "GET /ui/reviews": Route((403, 200, 200), IN_STORE),
    "GET /ui/reviews/{review_id}": Route((403, 404, 404)),
    "POST /ui/reviews/{review_id}/findings/{finding_id}": Route(
        (403, 404, 404), {"data": {"verdict": "useful"}}
    ),
    "GET /ui/rules": Route((403, 200, 200), IN_STORE),
    "GET /ui/rules/findings": Route(
        (403, 404, 404), {"params": {"rule": "sql-injection", "repository": "store"}}
    ),
    "GET /ui/reviews/new": Route((403, 200, 200)),
    "POST /ui/reviews/new": Route((403, 404, 404), {"data": {"repository": "store", "checks_only": "on"}}),
    "GET /ui/jobs": Route((200, 200, 200), IN_STORE),
    "POST /ui/jobs/{job_id}/cancel": Route((404, 404, 404)),
    "GET /ui/usage": Route((200, 200, 200)),
    "GET /ui/audit": Route((403, 403, 200)),
}


class Anns(NamedTuple):
    server: TeamServer
    routes: set[str]
    values: dict[str, str]
    """For the variables of paths, and the arguments of tools."""
    telltales: list[str]

    def send(self, who, route, **request):
        method, path = route.split()
        return self.server.client(who).request(method, path.format_map(self.values), **request)

    def leaks(self, text):
        return [telltale for telltale in self.telltales if telltale in text]

    def talk(self):
        body = {"repository": "store", "sessionId": SESSION, "userMessage": f"The word is {WORD}."}
        self.send("ann", "POST /api/agent/run", json=body).raise_for_status()


@pytest.fixture(scope="module")
def anns(shared_server, shared_model):
    server, accounts = shared_server, shared_server.accounts()
    shared_model.script = reviewer()
    permissions = ["reviews", "feedback", "agent", "workflows", "metrics"]
    accounts.set_role("nobody", repositories=["*"], is_new=True)
    accounts.set_role("elsewhere", tools=["*"], repositories=["ledger"], permissions=permissions, is_new=True)
    for user, role in {"nobody": "nobody", "elsewhere": "elsewhere", "disabled": "admin"}.items():
        server.add_user(user, role)
    accounts.change_user("disabled", is_disabled=True)
    server.keys["expired"] = accounts.add_key("admin", lifetime=timedelta(seconds=-1))

    review = server.review("ann", use_model=False)
    server.sources["store"].commit({".redline/skills/release/SKILL.md": f"{SKILL}{WORD}\n"})
    with over_http(server.url, server.keys["ann"]) as ann:
        job_id = ann.finished("generate_review", repository="store")["report_id"]
        prepared = ann.finished("prepare_review", repository="store")["review_id"]
    values = {
        "review_id": review["id"],
        "report_id": review["id"],
        "finding_id": review["report"]["findings"][0]["id"],
        "job_id": job_id,
        "prepared": prepared,
        "id": server.services.records(server.principal("ann")).results_of("ann").keep(WORD),
        "session_id": SESSION,
        "tenant": "shop",
        "repository": "store",
        "resource": "mcp",
    }
    routes = {
        f"{method} {route.path_format}"
        for route in iter_route_contexts(create_app(server.services).routes)
        for method in route.methods or ["POST"]
    }
    telltales = ["find_store_orders", "sql-injection", WORD, SESSION, review["id"], job_id, '"ann"', ">ann<"]
    return Anns(server, routes, values, telltales)


def test_no_route_is_left_out(anns):
    assert anns.routes == OPEN | SELF_GUARDED | MCP | ROUTES.keys()


@pytest.mark.parametrize("who", WITHOUT_A_VALID_KEY)
def test_without_a_valid_key_only_the_open_routes_answer(anns, who):
    for route in anns.routes:
        request = ROUTES[route].request if route in ROUTES else {"json": PING}
        if route == "POST /sign-in":
            request = {"data": {"key": anns.server.keys.get(who, "")}}
        answer = anns.send(who, route, **request)
        assert answer.status_code == (200 if route in OPEN else 401), route
        assert not anns.leaks(answer.text) and "set-cookie" not in answer.headers, route


def test_a_sign_in_ends_with_its_key(anns):
    server = anns.server
    key = server.accounts().add_key("admin")
    headers = {
        "Cookie": f"{SESSION_COOKIE}={server.services.authentication.sign_in(key)}",
        "Origin": server.url,
    }
    assert anns.send(None, "GET /ui/audit", headers=headers).status_code == 200
    server.accounts().revoke_key(key)
    for route in anns.routes - OPEN:
        assert anns.send(None, route, headers=headers).status_code == 401, route


@pytest.mark.parametrize("route", ROUTES)
def test_too_low_a_role_and_another_tenant_get_nothing_from_a_route(anns, model, route):
    model.script = lambda request: "Noted."
    if "agent" in route:
        anns.talk()
    statuses, request = ROUTES[route]
    answers = [anns.send(who, route, **request) for who in OUTSIDERS]
    assert tuple(answer.status_code for answer in answers) == statuses
    assert [anns.leaks(answer.text) for answer in answers] == [[], [], []]

    rightful = anns.send("admin" if route.endswith(("audit", "metrics")) else "ann", route, **request)
    assert rightful.status_code < 400, rightful.text
    if rightful.status_code == 202:
        anns.server.ended(anns.server.client("ann"), rightful.json()["id"])


@pytest.mark.parametrize("colleague", ["bob", "admin"])
def test_a_colleagues_session_id_opens_nothing(anns, model, colleague):
    model.script = lambda request: "Noted."
    anns.talk()
    assert WORD in model.requests[-1].prompt
    model.requests.clear()
    about_sessions = [route for route in ROUTES if "/api/agent/" in route]
    for route in about_sessions:
        assert WORD not in anns.send(colleague, route, **ROUTES[route].request).text, route
    [question] = model.requests
    assert WORD not in question.prompt
    assert WORD in anns.send("ann", "GET /api/agent/sessions/{session_id}").text


def arguments_for(anns, tool):
    known = anns.values | dict.fromkeys(("path", "subject"), ORDERS)
    known |= {"pattern": "orders", "code": "x = 1", "language": "python", "review_id": known["prepared"]}
    known["name"] = "release" if "skill" in tool.name else "Flask"
    schema = tool.input_schema
    names = {*schema.get("required", ()), *schema["properties"].keys() & {"repository", "report_id", "path"}}
    return {name: known[name] for name in names}


@pytest.mark.parametrize("connect", [over_http, over_sse])
def test_too_low_a_role_and_another_tenant_get_nothing_from_a_tool(anns, model, connect):
    server = anns.server
    with connect(server.url, server.keys["ann"]) as ann:
        calls = {name: arguments_for(anns, tool) for name, tool in ann.tools().items()}
        refusals = {name: set() for name in calls}
        for who in OUTSIDERS:
            with connect(server.url, server.keys[who]) as outsider:
                for name, arguments in calls.items():
                    refusals[name].add(outsider.error(name, **arguments))
        for name, arguments in calls.items():
            echoed = json.dumps(arguments)
            assert all(leak in echoed for text in refusals[name] for leak in anns.leaks(text)), name
            if connect is over_http:
                assert ann.call_tool(name, arguments).content[0].text not in refusals[name], name


def test_a_colleague_gets_none_of_anns_jobs_results_or_prepared_reviews(anns):
    with over_http(anns.server.url, anns.server.keys["admin"]) as colleague:
        for name, tool in colleague.tools().items():
            arguments = arguments_for(anns, tool)
            if arguments.keys() & {"id", "job_id", "review_id"}:
                assert WORD not in colleague.error(name, **arguments), name


def test_too_low_a_role_and_another_tenant_get_nothing_from_a_resource_or_prompt(anns):
    server = anns.server
    names = {
        "files": ORDERS,
        "rules": "sql-injection",
        "skills": "release",
        "reports": anns.values["report_id"],
    }
    arguments = {"repository": "store", "subject": ORDERS}
    with over_http(server.url, server.keys["ann"]) as ann:
        kinds = [template.name for template in ann.list_resource_templates().resource_templates]
        uris = [f"redline://{kind}/{names[kind]}?repository=store" for kind in kinds]
        uris.append(f"redline://reports/{names['reports']}")
        assert all(anns.leaks(ann.text(uri)) or "rules/" in uri for uri in uris)
        uris += [resource.uri for resource in ann.listed("resources") if resource.uri.endswith("=store")]
        prompts = {
            prompt.name: {one.name: arguments[one.name] for one in prompt.arguments if one.name in arguments}
            for prompt in ann.listed("prompts")
            if not prompt.name.startswith("ledger.")
        }
        assert all(ann.prompt(name, **given) for name, given in prompts.items())
    for who in OUTSIDERS:
        with over_http(server.url, server.keys[who]) as outsider:
            assert not anns.leaks(str([outsider.listed("resources"), outsider.listed("prompts")]))
            for uri in uris:
                with pytest.raises(MCPError):
                    outsider.text(uri)
            for name, given in prompts.items():
                with pytest.raises(MCPError):
                    outsider.prompt(name, **given)

"""A real team server, told of pull requests by a real Gitea and in the other forges' words."""

import base64
import hashlib
import hmac
import json
import threading
import time
from urllib.parse import quote, urlencode

import pytest

from redline.forges.kinds import FORGES
from redline.server.repositories import RegisteredRepository
from tests.forges.project import Project, code
from tests.forges.real_gitea import GiteaPullRequest
from tests.forges.stand_in import Fault
from tests.forges.stand_ins import Gitee, GitHub, GitLab
from tests.support.model_server import ModelServer
from tests.support.repository import Repo
from tests.support.server import TeamServer, wait_for

SECRET = "-".join(["hook", "secret"])


def register(server, host, name):
    source = f"{host.root}/{host.project}.git"
    server.services.repositories.save(
        RegisteredRepository(
            tenant="shop", name=name, source=source, default_branch="main", webhook_secret=SECRET
        )
    )


def feedback(server, name):
    found = server.services.reviews.findings(server.principal("admin"), name)
    return sorted((each.user, each.verdict, each.reason) for finding in found for each in finding.feedback)


def settle(server):
    admin = server.principal("admin")
    wait_for(lambda: all(job.is_finished for job in server.services.jobs.find(admin, limit=500)))
    return server.services.jobs.find(admin, limit=500)


@pytest.mark.service
def test_gitea_drives_the_review_of_a_pull_request(gitea, tmp_path):
    host = GiteaPullRequest(gitea)
    project = Project(Repo(tmp_path / "work"), host, None)
    forge = {
        "REDLINE_FORGE": "gitea",
        "REDLINE_FORGE_URL": f"{host.root}/api/v1",
        "REDLINE_FORGE_TOKEN": host.token,
    }
    with TeamServer(tmp_path / "server", environment=forge) as server:
        register(server, host, "orders")
        target = {"url": f"{server.url}/webhooks/shop/orders", "content_type": "json", "secret": SECRET}
        events = ["pull_request", "pull_request_sync", "pull_request_comment", "pull_request_review"]
        host.call(
            "owner", "POST", "/hooks", {"type": "gitea", "active": True, "config": target, "events": events}
        )

        def reviews():
            return server.services.reviews.count(server.principal("admin"), "orders")

        project.open("print('a')", "sleep(1)")
        wait_for(lambda: host.verdict() == "findings")
        assert project.places() == [("pay.py", 32), ("pay.py", 33)]

        host.say("maintainer", "/redline review")
        wait_for(lambda: reviews() == 2)
        settle(server)
        assert (len(host.inline()), len(host.summaries())) == (2, 1)

        project.push({"pay.py": code("sleep(1)", "print('b')"), ".redline/rules/no-print.md": None})
        wait_for(lambda: host.verdict() == "findings")
        assert sorted("**Resolved" in note.body for note in host.inline()) == [False, False, True]

        host.thumb(next(note for note in host.inline() if "no-sleep" in note.body), "maintainer", True)
        host.reply(host.inline()[-1], "maintainer", "/redline dismiss a tool")
        wait_for(lambda: host.verdict() == "passed")
        assert {job.status for job in settle(server)} == {"succeeded"}
        expected = [("gitea:maintainer", "dismissed", "a tool"), ("gitea:maintainer", "useful", "")]
        assert (feedback(server, "orders"), reviews()) == (expected, 4)


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    directory = tmp_path_factory.mktemp("team")
    hosts = [kind(directory / kind.kind) for kind in (GitHub, GitLab, Gitee)]
    tables = "".join(
        f'[forges.{h.kind}]\nkind = "{h.kind}"\nurl = "{h.root}"\ntoken_env = "TOKEN"\n' for h in hosts
    )
    with ModelServer() as model, hosts[0], hosts[1], hosts[2]:
        environment = {"TOKEN": hosts[0].token} | model.environment()
        with TeamServer(directory / "server", tables, environment) as server:
            server.model, server.hosts = model, {host.kind: host for host in hosts}
            for host in hosts:
                register(server, host, host.kind)
            yield server


@pytest.fixture
def hooked(request, team, home, tmp_path):
    host = team.hosts[getattr(request, "param", "github")]
    for kept in (host.notes, host.statuses, host.faults):
        kept.clear()
    project = Project(Repo(tmp_path / "work"), host, None)
    project.start({"name.txt": request.node.name})
    project.push({"pay.py": code("print('a')")})
    return project


def delivery(host, writer=None, text="", secret=SECRET, project=None):
    """The body and headers of a push, or of `writer`'s comment."""
    name = project or host.project
    if host.kind == "gitlab":
        details = {"note": text} if writer else {"action": "open", "iid": 7, "last_commit": {"id": host.head}}
        payload = {"object_kind": "note" if writer else "merge_request", "object_attributes": details}
        user = {"username": writer, "id": 1 if writer == "maintainer" else 2}
        payload |= {"project": {"path_with_namespace": name}, "merge_request": {"iid": 7}, "user": user}
        return json.dumps(payload).encode(), {"X-Gitlab-Token": secret}
    payload = {"repository": {"full_name": name}, "pull_request": {"number": 7, "head": {"sha": host.head}}}
    payload |= {"comment": {"body": text, "user": {"login": writer}}} if writer else {}
    if host.kind == "github":
        body = urlencode(
            {"payload": json.dumps(payload | {"action": "created" if writer else "opened"})}
        ).encode()
        signature = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
        event = "pull_request_review_comment" if writer else "pull_request"
        return body, {"X-GitHub-Event": event, "X-Hub-Signature-256": f"sha256={signature}"}
    payload |= {"action": "comment" if writer else "open", "noteable_type": "PullRequest"}
    event = "Note Hook" if writer else "Merge Request Hook"
    return json.dumps(payload).encode(), {"X-Gitee-Event": event} | gitee_signature(secret, time.time())


def gitee_signature(secret, seconds):
    stamp = str(int(seconds * 1000))
    signature = hmac.new(secret.encode(), f"{stamp}\n{secret}".encode(), hashlib.sha256).digest()
    return {"X-Gitee-Timestamp": stamp, "X-Gitee-Token": quote(base64.b64encode(signature), safe="")}


def deliver(team, host, body, headers, path=None):
    return team.client(None).post(path or f"/webhooks/shop/{host.kind}", content=body, headers=headers)


def outcome(team, response):
    assert response.status_code == 202, response.text
    job = team.services.jobs.wait(team.principal("admin"), response.json()["job"], 120)
    return job.result["outcome"] if job.status == "succeeded" else job.error


@pytest.mark.parametrize("hooked", ["github", "gitlab", "gitee"], indirect=True)
@pytest.mark.slow
def test_a_verified_delivery_is_reviewed_once_and_maintainers_are_heard(team, hooked):
    host = hooked.host
    assert deliver(team, host, *delivery(host, secret="wrong")).status_code == 401
    assert "ignored" in deliver(team, host, *delivery(host, project="bank/vault")).json()
    first, second = (deliver(team, host, *delivery(host)) for _ in range(2))
    assert first.json() == second.json()
    assert outcome(team, first) == "published"
    assert (hooked.places(), host.verdict()) == ([("pay.py", 32)], "findings")

    assert "ignored" in deliver(team, host, *delivery(host, "bot", hooked.summary())).json()
    for writer, expected in (("visitor", "no review was needed"), ("maintainer", "published")):
        assert outcome(team, deliver(team, host, *delivery(host, writer, "/redline review"))) == expected
    assert (len(host.inline()), len(host.summaries())) == (1, 1)

    hooked.push({"pay.py": code("print('b')"), ".redline/rules/no-print.md": None})
    assert outcome(team, deliver(team, host, *delivery(host))) == "published"
    assert ["**Resolved" in note.body for note in host.inline()] == [True, False]

    host.reply(host.inline()[1], "maintainer", "/redline dismiss a tool")
    assert (
        outcome(team, deliver(team, host, *delivery(host, "maintainer", "/redline dismiss a tool")))
        == "published"
    )
    assert (len(host.inline()), host.verdict()) == (2, "passed")
    assert feedback(team, host.kind) == [(f"{host.kind}:maintainer", "dismissed", "a tool")]


def test_gitlabs_signing_token_signs_the_id_the_time_and_the_body():
    key = bytes(range(32))
    secret = f"whsec_{base64.b64encode(key).decode()}"
    signature = base64.b64encode(hmac.new(key, b"a1.1700000000.{}", hashlib.sha256).digest()).decode()
    headers = {
        "webhook-id": "a1",
        "webhook-timestamp": "1700000000",
        "webhook-signature": f"v1,old v1,{signature}",
    }
    is_authentic = FORGES["gitlab"].is_authentic
    assert is_authentic(headers, b"{}", secret)
    assert not is_authentic(headers, b"{ }", secret)
    assert not is_authentic(headers | {"webhook-id": "a2"}, b"{}", secret)
    assert not is_authentic(headers, b"{}", SECRET)


@pytest.mark.parametrize("hooked", ["gitee"], indirect=True)
def test_strangers_learn_nothing_and_nonsense_is_refused(team, hooked):
    host = hooked.host
    body, headers = delivery(host)
    answers = [
        deliver(team, host, body, headers, f"/webhooks/{path}")
        for path in ("shop/store", "bank/gitee", "a%00/b")
    ]
    answers += [
        deliver(team, host, body, {}),
        deliver(team, host, body, headers | gitee_signature(SECRET, 1.7e9)),
    ]
    assert {(answer.status_code, answer.text) for answer in answers} == {(401, answers[0].text)}
    for nonsense in (b"", b"[]", b'{"action": "open"}', b"\xff"):
        assert deliver(team, host, nonsense, headers | {"X-Gitee-Token": SECRET}).status_code == 422


def test_a_failed_job_can_be_delivered_again(team, hooked):
    host = hooked.host
    host.faults.append(Fault("POST .*/issues/7/comments", 403, times=1))
    assert "only in part" in outcome(team, deliver(team, host, *delivery(host)))
    assert outcome(team, deliver(team, host, *delivery(host))) == "published"
    assert (len(host.inline()), len(host.summaries())) == (1, 1)


def test_a_newer_push_supersedes_the_running_review(team, hooked, monkeypatch):
    host, asked, may_answer = hooked.host, threading.Event(), threading.Event()

    def script(request):
        if "slow()" in request.prompt:
            asked.set()
            may_answer.wait(120)
        return {"findings": []}

    monkeypatch.setattr(team.model, "script", script)
    hooked.push({"pay.py": code("slow()", "print('a')")})
    older = deliver(team, host, *delivery(host))
    assert asked.wait(120)
    hooked.push({"pay.py": code("sleep(1)")})
    newer = deliver(team, host, *delivery(host))
    may_answer.set()
    assert (outcome(team, older), outcome(team, newer)) == ("superseded", "published")
    assert ["no-sleep" in note.body for note in host.inline()] == [True]
    assert host.verdict() == "passed"

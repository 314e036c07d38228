"""A real team server, told of pull requests by a real Gitea and in the other forges' words."""

import base64
import hashlib
import hmac
import threading

import pytest

from redline.forges.kinds import FORGES
from tests.forges.hooks import SECRET, deliver, delivery, gitee_signature, outcome, register, settle
from tests.forges.project import Project, code
from tests.forges.real_gitea import GiteaPullRequest
from tests.forges.stand_in import Fault
from tests.support.repository import Repo
from tests.support.server import TeamServer, wait_for


def feedback(server, name):
    found = server.services.reviews.findings(server.principal("admin"), name)
    # A mark is shown with its finding in every review.
    given = {each for finding in found for each in finding.feedback}
    return sorted((each.user, each.verdict, each.reason) for each in given)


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
        # The deliveries for Redline's own comments would otherwise see the thumb, and review for it.
        settle(server)

        host.thumb(next(note for note in host.inline() if "no-sleep" in note.body), "maintainer", True)
        host.reply(host.inline()[-1], "maintainer", "/redline dismiss a tool")
        wait_for(lambda: host.verdict() == "passed")
        assert {job.status for job in settle(server)} == {"succeeded"}
        expected = [("gitea:maintainer", "dismissed", "a tool"), ("gitea:maintainer", "useful", "")]
        assert (feedback(server, "orders"), reviews()) == (expected, 4)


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

"""Questions in a pull request, answered by a real team server."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from redline.forges.answers import answer_text
from redline.forges.inline import LineLinks
from redline.git.snapshot import Snapshot
from redline.server.tenants import Tenants
from tests.forges.hooks import SECRET, deliver, delivery, outcome, register, settle
from tests.forges.project import Project, code
from tests.forges.real_gitea import GiteaPullRequest
from tests.forges.stand_in import Fault
from tests.support import model_server
from tests.support.gates import TOKEN
from tests.support.model_server import ModelServer, Reply
from tests.support.repository import Repo
from tests.support.server import TeamServer, wait_for

pytestmark = pytest.mark.slow

FORGES = pytest.mark.parametrize("hooked", ["github", "gitlab", "gitee"], indirect=True)


def agent(request):
    """Reviews find nothing. A question is answered with the line that the agent has read."""
    if not request.tools:
        return {"findings": [], "summary": "Prints each payment."}
    if not request.tool_results:
        return Reply(tool_calls=[("read_file", {"path": "pay.py"})])
    line = re.search(r"print\(.\w.\)|LIMIT = 1", "".join(request.tool_results))[0]
    return f"It calls `{line}`, see pay.py:32 and gone.py:3."


@pytest.fixture
def reviewed(team, hooked, monkeypatch):
    monkeypatch.setattr(team.model, "script", agent)
    assert outcome(team, deliver(team, hooked.host, *delivery(hooked.host))) == "published"
    team.model.requests.clear()
    return hooked.host


def tell(team, host, note, padding=""):
    """With `padding` it is another delivery, and so another job, about the same comment."""
    response = deliver(team, host, *delivery(host, note.author, note.body + padding, note=note))
    return "ignored" if "ignored" in response.json() else outcome(team, response)


@FORGES
def test_a_question_gets_one_answer_at_the_reviewed_commit(team, hooked, reviewed):
    host, commit = reviewed, reviewed.head
    assert "Prints each payment." in hooked.summary() and "Functions changed: `pay`." in hooked.summary()
    hooked.push({"pay.py": code("print('b')")})
    question = host.say("maintainer", "/redline ask What does it call?")
    with ThreadPoolExecutor() as pool:
        outcomes = list(pool.map(lambda n: tell(team, host, question, " " * n), range(3)))
    assert sorted(outcomes) == ["answered", "no answer was needed", "no answer was needed"]
    question.body += " And why?"
    assert tell(team, host, question) == "no answer was needed"
    [answer] = host.answers()
    assert "`print('a')`" in answer.body and f"{commit}/pay.py#L32)" in answer.body
    assert "Not found in this commit: `gone.py:3`" in answer.body
    assert (answer.parent == question.id) if host.kind == "gitlab" else "> What does it call?" in answer.body
    assert len(team.model.requests) == 2 and tell(team, host, answer) == "ignored"

    # The answer is neither a second summary nor a finding.
    assert outcome(team, deliver(team, host, *delivery(host))) == "published"
    assert host.answers() == [answer]


@FORGES
def test_a_reply_to_a_finding_is_answered_with_its_discussion(team, reviewed):
    host, [finding] = reviewed, reviewed.inline()
    for text in ("Why is that bad?", "Is there another way?"):
        assert tell(team, host, host.reply(finding, "maintainer", text)) == "answered"
    assert [each.parent for each in host.answers()] == [None if host.kind == "gitee" else finding.id] * 2
    prompt = team.model.requests[-1].prompt
    places = [prompt.index(each) for each in ("Log through", "Why is that bad?", "It calls", "another way")]
    assert places == sorted(places)


@FORGES
def test_strangers_bots_and_other_talk_get_no_answer(team, reviewed):
    host, [finding] = reviewed, reviewed.inline()
    theirs = host.add(author="visitor", body="Mine", path="pay.py", new_line=32)
    notes = [
        host.say("visitor", "/redline ask Why?"),
        host.reply(finding, "visitor", "Why?"),
        host.say("deployer", "/redline ask Why?"),
        host.say("bot", "/redline ask Why?"),
        host.say("maintainer", "Try `/redline ask`.\n> /redline ask Why?"),
        host.reply(finding, "maintainer", "@visitor please fix this"),
        host.reply(finding, "maintainer", "/approve"),
        host.reply(theirs, "maintainer", "Why?"),
    ]
    assert "answered" not in [tell(team, host, note) for note in notes]
    # The facts come from the forge, whatever a delivery says.
    forged = deliver(team, host, *delivery(host, "maintainer", notes[0].body, note=notes[0]))
    assert outcome(team, forged) == "no answer was needed"
    assert (host.answers(), team.model.requests) == ([], [])


def test_the_agent_can_only_read_and_sees_no_secret(team, reviewed, monkeypatch):
    calls = [("write_file", {"path": "a", "content": "b"}), ("run_tests", {})]
    monkeypatch.setattr(
        team.model, "script", model_server.in_turn(Reply(tool_calls=calls), f"It is {TOKEN}.")
    )
    assert tell(team, reviewed, reviewed.say("maintainer", f"/redline ask Is {TOKEN} used?")) == "answered"
    first, last = team.model.requests
    assert not re.search("write_file|edit_file|run_tests|code_review", json.dumps(first.tools))
    assert len(last.tool_results) == 2 and TOKEN not in last.prompt + reviewed.answers()[0].body


def test_an_answer_that_arrived_unconfirmed_is_not_posted_again(team, reviewed):
    reviewed.faults.append(Fault("POST .*/issues/7/comments", 502, times=1, after=True))
    assert tell(team, reviewed, reviewed.say("maintainer", "/redline ask Why?")) == "answered"
    assert len(reviewed.answers()) == 1


@pytest.mark.parametrize(("text", "said"), [("", "Write the question"), ("why " * 1200, "Please shorten")])
def test_an_empty_or_overlong_question_asks_no_model(team, reviewed, text, said):
    assert tell(team, reviewed, reviewed.say("maintainer", f"/redline ask {text}")) == "answered"
    assert said in reviewed.answers()[0].body and not team.model.requests


def test_the_tenants_budget_holds(team, reviewed):
    tenants = Tenants(team.services.store)
    tenants.set_budget("shop", 1)
    try:
        assert tell(team, reviewed, reviewed.say("maintainer", "/redline ask Why?")) == "answered"
    finally:
        tenants.set_budget("shop", None)
    assert "budget is used up" in reviewed.answers()[0].body and not team.model.requests


def test_an_answer_stays_text():
    answer = "@all see #1 ![x](http://a/b) <img src=x>\n/merge\n- **one** `a<b`\n```suggestion\n/close\n"
    links = LineLinks(None, "0" * 40, Snapshot({}))
    text = answer_text(answer, login="ann", quoted="@all\n/merge", places=[], unfounded=[], links=links)
    assert not re.search(r"@all|#1|<img|\]\(http://|^/|```\w", text, re.MULTILINE)
    assert "\n- one `a<b`\n" in text and text.endswith("/close\n```")


@pytest.mark.service
def test_on_gitea_a_pull_request_gets_its_overview_and_each_question_one_answer(gitea, tmp_path):
    host = GiteaPullRequest(gitea)
    project = Project(Repo(tmp_path / "work"), host, None)
    forge = {"REDLINE_FORGE": "gitea", "REDLINE_FORGE_URL": host.root, "REDLINE_FORGE_TOKEN": host.token}
    with (
        ModelServer(agent) as model,
        TeamServer(tmp_path / "server", environment=forge | model.environment()) as server,
    ):
        register(server, host, "orders")
        target = {"url": f"{server.url}/webhooks/shop/orders", "content_type": "json", "secret": SECRET}
        events = ["pull_request", "pull_request_sync", "pull_request_comment", "pull_request_review"]
        hook = {"type": "gitea", "active": True, "config": target, "events": events}
        host.call("owner", "POST", "/hooks", hook)
        project.open("print('a')")
        wait_for(lambda: host.verdict() == "findings")
        assert "Functions changed: `pay`." in project.summary()
        [finding] = host.inline()

        host.say("visitor", "/redline ask May I?")
        host.say("maintainer", "/redline ask What does it call?")
        wait_for(lambda: len(host.answers()) == 1)
        host.reply(finding, "maintainer", "Why is that bad?")
        wait_for(lambda: len(host.answers()) == 2)
        host.review_line(finding, "maintainer", "Is there another way?")
        wait_for(lambda: len(host.answers()) == 3)
        assert "Why is that bad?" in model.requests[-1].prompt

        host.reply(finding, "maintainer", "/redline dismiss a tool")
        wait_for(lambda: host.verdict() == "passed")
        assert {job.status for job in settle(server)} == {"succeeded"}
        answers = host.answers()
        assert [(each.path, each.new_line) for each in answers] == [(None, None), *[("pay.py", 32)] * 2]
        assert all(f"{host.head}/pay.py#L32)" in each.body for each in answers)

        # The line of the discussion is gone.
        project.push({"pay.py": "LIMIT = 1\n"})
        wait_for(lambda: host.verdict() == "passed")
        host.reply(finding, "maintainer", "Is it gone now?")
        wait_for(lambda: len(host.answers()) == 4)

"""The same life of a pull request on a real Gitea and on the stand-ins."""

import json
import shutil

import pytest

from redline.config.operator import OperatorSettings
from redline.forges.conversation import read_conversation
from redline.forges.feedback import read_feedback
from redline.forges.kinds import connect
from redline.forges.sites import address_of_url, configured_sites
from tests.forges.project import FILLER, code
from tests.support.model_server import finding, reviewer

pytestmark = pytest.mark.parametrize(
    "host", ["github", "gitlab", "gitee", pytest.param("gitea", marks=pytest.mark.service)], indirect=True
)


def test_each_finding_gets_one_comment_through_reruns_pushes_and_a_rebase(project, host, home):
    project.open("print('a')", "sleep(1)", "print('b')")
    assert project.post().status == 1
    assert project.places() == [("pay.py", 32), ("pay.py", 33), ("pay.py", 34)]
    assert host.verdict() == "findings"
    assert "| Quality | Risk |" in project.summary() and "1 file reviewed" in project.summary()

    before = [(note.id, note.body) for note in host.inline() + host.summaries()]
    shutil.rmtree(home / "cache")
    assert "0 new comments, 0 resolved" in project.post().stderr
    assert [(note.id, note.body) for note in host.inline() + host.summaries()] == before

    project.push({"pay.py": code("sleep(1)", "print('b')", "order.send()", "print('c')")})
    assert "1 new comment, 1 resolved" in project.post().stderr
    assert len(host.inline()) == 4 and host.inline()[-1].new_line == 35
    (resolved,) = [note for note in host.inline() if "**Resolved" in note.body]
    assert "print('a')" in resolved.body and "```suggestion" not in resolved.body
    assert resolved.is_resolved == (host.kind in ("github", "gitlab"))
    assert host.summaries()[0].id == before[-1][0] and host.head[:10] in project.summary()

    project.repo.git("checkout", "-q", "main")
    project.repo.commit({"pay.py": "import shop\n\n" + code()})
    host.push_target(project.repo)
    project.repo.git("rebase", "-q", "main", "feature")
    project.push({})
    assert "0 new comments, 0 resolved" in project.post().stderr

    project.push({"pay.py": "import shop\n\n" + code("order.send()")})
    assert project.post().status == 0
    assert host.verdict() == "passed"
    assert ["**Resolved" in note.body for note in host.inline()] == [True] * 4


def test_a_fork_that_edits_the_rules_is_judged_by_the_old_ones(project, host):
    project.start()
    own = {".redline/rules/no-print.md": None, ".redline/config.toml": 'exclude = ["**"]\n'}
    project.push(own | {"pay.py": code("print('a')")})
    assert project.post().found == [("no-print", "pay.py", 32)]
    assert "held to those of its base" in project.summary()


def test_comments_stand_on_renamed_files_and_context_lines(project, host, tmp_path):
    project.start({"old.py": code("order.check()", "order.send()", function="ship").replace("LIMIT", "MOST")})
    edited = "import shop\n" + code("order.check()", "order.send()", "print('a')", function="ship")
    project.push({"old.py": None, "订单 new.py": edited.replace("LIMIT", "MOST")})
    places = [{"startLine": 33, "endLine": 35}]
    results = [
        {
            "message": {"text": "Odd."},
            "locations": [
                {"physicalLocation": {"artifactLocation": {"uri": "订单%20new.py"}, "region": region}}
            ],
        }
        for region in places
    ]
    sarif = tmp_path / "lint.sarif"
    sarif.write_text(json.dumps({"runs": [{"tool": {"driver": {"name": "lint"}}, "results": results}]}))
    project.post("--import", sarif)
    assert project.places() == [("订单 new.py", 33), ("订单 new.py", 35)]
    assert "without a comment" not in project.summary()
    assert "0 new comments, 0 resolved" in project.post().stderr


def test_a_removed_line_gets_its_comment_on_the_old_side(project, host, model_server):
    project.start({"pay.py": code("order.reserve()", "order.send()")})
    project.push({"pay.py": code("order.send()")})
    model_server.script = reviewer(finding("order.reserve()"))
    assert project.post().json["findings"][0]["removed_line"] == 32
    assert [(note.old_line, note.new_line) for note in host.inline()] == [(32, None)]


def test_only_a_maintainer_dismisses_and_an_added_ignore_waits_for_that(project, host):
    project.open("print('a')  # redline: ignore[no-print] a tool", "sleep(1)")
    outcome = project.post()
    assert outcome.status == 1
    critical, warning = sorted(host.inline(), key=lambda note: note.new_line)
    host.reply(critical, "visitor", "/redline dismiss it is mine")
    host.thumb(critical, "visitor", False)
    assert project.post().status == 1

    host.reply(critical, "maintainer", "/redline dismiss a command-line tool")
    host.thumb(warning, "maintainer", True)
    dismissed = project.post()
    assert (dismissed.status, dismissed.found) == (0, [("no-sleep", "pay.py", 33)])
    assert dismissed.json["suppressed"]["dismissed"] == 1
    assert host.verdict() == "passed"
    assert (
        sum("**Dismissed** by `maintainer`. a command-line tool" in note.body for note in host.inline()) == 1
    )
    with connect(address_of_url(host.url, configured_sites(OperatorSettings()))) as forge:
        ratings = read_feedback(forge, read_conversation(forge)).ratings
    assert [(each.finding_id, each.login, each.is_useful) for each in ratings] == [
        (outcome.json["findings"][1]["id"], "maintainer", True)
    ]


def test_a_failed_model_makes_the_status_incomplete_and_resolves_nothing(project, host, model_server):
    project.open("order.total -= 1", FILLER.split("\n")[0])
    model_server.script = reviewer(finding("order.total -= 1"))
    project.post()
    project.push({"pay.py": code("order.total -= 1", "order.send()")})
    model_server.script = lambda request: "I cannot say."
    assert project.post().status == 3
    assert host.verdict() == "incomplete"
    assert "pay.py` failed" in project.summary()
    assert ["**Resolved" in note.body for note in host.inline()] == [False]

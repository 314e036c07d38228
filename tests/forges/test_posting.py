"""Posting when the forge fails, refuses or moves on."""

import pytest

from tests.forges.project import code
from tests.forges.stand_in import Fault
from tests.support.model_server import finding, reviewer

every_stand_in = pytest.mark.parametrize("host", ["github", "gitlab", "gitee"], indirect=True)
THREE = ("print('a')", "print('b')", "print('c')")
ADDING = r"POST .*/(reviews|comments|discussions|notes)$"


@every_stand_in
def test_a_post_that_arrives_but_answers_502_is_not_repeated(project, host):
    project.open(*THREE)
    host.faults.append(Fault(ADDING, 502, after=True))
    assert project.post().status == 1
    assert len(host.inline()) == 3 and len(host.summaries()) == 1
    assert not any(request.method == "DELETE" for request in host.requests)


def test_one_bad_position_costs_only_its_own_comment(project, host, monkeypatch):
    project.open(*THREE)
    whole = host.diff
    monkeypatch.setattr(host, "diff", lambda path: [line for line in whole(path) if line.new_line != 33])
    for _ in range(2):
        assert project.post().status == 1
        assert project.places() == [("pay.py", 32), ("pay.py", 34)]
        assert f"#### [`pay.py:33`]({host.root}/shop/orders/blob/{host.head}/pay.py#L33)" in project.summary()


@pytest.mark.parametrize("host", ["gitlab"], indirect=True)
def test_a_half_failed_run_ends_with_3_and_the_next_adds_the_rest(project, host):
    project.open(*THREE)
    host.faults.append(Fault("POST .*/discussions", 500, times=2))
    outcome = project.post()
    assert (outcome.status, len(outcome.found), len(host.inline())) == (3, 3, 2)
    assert "HTTP 500" in outcome.stderr
    assert project.post().status == 1
    assert project.places() == [("pay.py", 32), ("pay.py", 33), ("pay.py", 34)]


@pytest.mark.parametrize("call", ["GET .*/pulls/7$", "GET .*/info/refs"])
def test_a_failure_to_get_the_change_is_no_report(project, host, pauses, call):
    project.open()
    host.faults.append(Fault(call, 500))
    outcome = project.post()
    assert (outcome.status, outcome.stdout) == (2, "")
    assert "success" not in dict(host.statuses).values()


@pytest.mark.parametrize("call", ["GET .*/comments", "POST .*/issues/7/comments", "POST .*/statuses"])
def test_a_clean_review_that_cannot_be_posted_is_printed_and_ends_with_3(project, host, call):
    project.open("order.send()")
    host.faults.append(Fault(call, 403))
    outcome = project.post()
    assert (outcome.status, outcome.found) == (3, [])
    assert "HTTP 403" in outcome.stderr


def test_optional_calls_may_fail(project, host):
    host.bot = "reviewer[bot]"
    host.faults += [Fault("GET .*/user$", 403), Fault("graphql", 404), Fault("reactions", 404)]
    project.open(*THREE)
    project.post()
    host.thumb(host.inline()[0], "maintainer", True)
    project.push({"pay.py": code(*THREE[:2])})
    outcome = project.post()
    assert outcome.status == 1 and "0 new comments, 1 resolved" in outcome.stderr
    assert len(host.summaries()) == 1


def test_a_token_that_may_not_ask_who_it_is_never_guesses(project, host):
    host.bot = "reviewer[bot]"
    host.faults += [Fault("GET .*/user$", 403), Fault("statuses", 403)]
    project.open("print('a')")
    for _ in range(2):
        project.post()
    host.faults.append(Fault("graphql", 403))
    assert "REDLINE_FORGE_ACCOUNT" in project.post().stderr
    assert len(host.notes) == 2


def test_a_new_target_leaves_the_status_to_the_next_review(project, host, model_server):
    project.open("print('a')")

    def retarget(request):
        host.target = "release"
        host.statuses.append((host.head, "success"))
        return {"findings": []}

    model_server.script = retarget
    assert "superseded" in project.post().stderr
    assert (host.notes, host.verdict()) == ([], "passed")


def test_a_rate_limit_is_waited_out_and_a_long_one_is_an_error(project, host, pauses):
    project.open("print('a')")
    used_up = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 1019}
    host.faults += [
        Fault(ADDING, 429, 1, headers={"Retry-After": 7}),
        Fault("GET .*/user", 403, 1, headers=used_up),
    ]
    assert project.post().status == 1
    assert project.post().status == 1
    assert (pauses, len(host.inline())) == ([7, 20], 1)
    host.faults.append(Fault("GET", 429, 1, message="You have exceeded a secondary rate limit"))
    assert (project.post().status, pauses[2:]) == (1, [60])
    project.push({"pay.py": code("print('a')", "print('b')")})
    host.faults.append(Fault(ADDING, 422, 1, message="was submitted too quickly"))
    assert (project.post().status, pauses[3:], len(host.inline())) == (1, [60], 2)
    host.faults.append(Fault("GET", 403, headers=used_up | {"X-RateLimit-Reset": 4000}))
    assert "try again in 3001 s" in project.post().stderr


def test_a_newer_push_supersedes_a_running_review(project, host, model_server):
    project.open("print('a')")
    old_head = host.head

    def push_meanwhile(request):
        project.push({"pay.py": code()})
        return {"findings": []}

    model_server.script = push_meanwhile
    assert "superseded" in project.post().stderr
    assert host.notes == [] and host.statuses[-1] == (old_head, "error")


def test_copies_that_two_simultaneous_reviews_left_are_removed(project, host):
    project.open("print('a')")
    project.post()
    first = list(host.notes)
    for note in first:
        host.add(body=note.body, path=note.path, new_line=note.new_line)
    project.post()
    assert host.notes == first


def test_a_push_is_judged_with_what_came_before_and_rewording_repeats_nothing(
    project, host, model_server, home
):
    project.open("order.total -= order.discount")
    model_server.script = reviewer(finding("order.total -= order.discount", message="It can go negative."))
    project.post()
    model_server.requests.clear()
    project.push({"ship.py": "def ship(parcel):\n    return parcel.weight * 2\n"})
    assert "0 new comments, 0 resolved" in project.post().stderr
    assert all(code in model_server.requests[0].prompt for code in ("parcel.weight", "discount"))

    for file in (home / "cache").glob("answers-*"):
        file.unlink()
    model_server.script = reviewer(
        finding("order.total -= order.discount", "security", message="Free goods.")
    )
    assert "0 new comments, 0 resolved" in project.post().stderr
    assert "0 new comments, 0 resolved" in project.post("--no-model").stderr


def test_a_rename_repeats_nothing_but_the_same_line_elsewhere_is_new(project, host):
    project.open("print('a')")
    project.post()
    project.push({"pay.py": None, "charge.py": code("print('a')", function="charge")})
    assert "0 new comments, 0 resolved" in project.post().stderr
    project.push({"charge.py": None, "pay.py": code() + "def refund():\n    print('a')\n"})
    assert "1 new comment, 1 resolved" in project.post().stderr


def test_a_finding_that_comes_back_reopens_its_thread(project, host):
    project.open("print('a')")
    for statements in (["print('a')"], [], ["print('a')"]):
        project.push({"pay.py": code(*statements)})
        project.post()
    (note,) = host.inline()
    assert "Resolved" not in note.body and "**Critical:**" in note.body and not note.is_resolved


@every_stand_in
def test_a_suggestion_covers_the_whole_fix_and_holds_no_mask(project, host):
    key = "AKIA" + "Q7XK2M9PLW4ZR8TB"
    project.open("print(\n        'a'\n    )", f"print('{key}')")
    project.post()
    whole, *others = sorted(host.inline(), key=lambda note: note.new_line)
    fence = {"github": "suggestion", "gitlab": "suggestion:-0+2", "gitee": "python"}[host.kind]
    assert whole.body.endswith(f"```{fence}\n    log('a')\n```")
    assert (whole.start_line, whole.new_line) == ((32, 34) if host.kind == "github" else (None, 32))
    assert others and not any("```suggestion" in note.body for note in others)
    assert not any(key.encode() in request.data for request in host.requests)


def test_findings_off_the_diff_or_past_the_limit_go_in_the_summary(project, host, home, monkeypatch):
    monkeypatch.delenv("REDLINE_FORGE")
    monkeypatch.delenv("REDLINE_FORGE_URL")
    table = f'kind = "github"\nurl = "{host.root}"\ntoken_env = "REDLINE_FORGE_TOKEN"\nmax_comments = 2\n'
    (home / "config.toml").write_text(f"[forges.work]\n{table}")
    project.start()
    many = code(*(f"print({number})" for number in range(600)))
    project.push({"pay.py": many, "wide.py": "print('a')\n".encode("utf-16")})
    for _ in range(2):
        assert project.post().status == 1
        assert len(host.inline()) == 2
    assert "601 findings" in project.summary() and "more, in the full report" in project.summary()


def test_a_file_that_the_forge_shows_as_binary_has_its_finding_in_the_summary(project, host):
    project.start()
    project.push(
        {"wide.py": "print('a')\n".encode("utf-16"), "pay.py": code("sleep(1)").replace("\n", "\r\n")}
    )
    project.post()
    assert project.places() == [("pay.py", 32)]
    assert "#### [`wide.py:1`]" in project.summary()


def test_no_suggestion_replaces_a_file_that_the_forge_takes_for_one_line(project, host):
    project.start()
    project.push({"old_mac.py": b"print('a')\rTOTAL = 1\r"})
    project.post()
    (note,) = host.inline()
    assert "log('a')" in note.body and "```suggestion" not in note.body


def test_a_file_too_large_to_review_is_no_pass(project, host):
    project.start()
    project.push({"huge.py": "print('a')\n" * 800_000})
    assert (project.post().status, host.verdict()) == (3, "incomplete")
    assert "`huge.py` failed" in project.summary()


def test_evidence_links_to_its_lines(project, host):
    project.start()
    view = "import os\nfrom flask import request\ndef run():\n    n = request.args['n']\n    os.system(n)\n"
    project.push({"web/订单 (new).py": view})
    project.post()
    url = f"{host.root}/shop/orders/blob/{host.head}/web/%E8%AE%A2%E5%8D%95%20%28new%29.py#L4"
    assert f"1. [`订单 (new).py:4`]({url})" in host.inline()[0].body


def test_a_merged_pull_request_is_still_what_it_added(project, host):
    project.start()
    host.merged_from = project.repo.git("rev-parse", "HEAD")
    project.push({"pay.py": code("print('a')"), ".redline/rules/no-print.md": None})
    project.repo.git("branch", "-f", "main", "feature")
    host.push_target(project.repo)
    assert project.review().found == [("no-print", "pay.py", 32)]


def test_a_broken_rule_on_the_target_leaves_no_pending_status(project, host):
    project.start({".redline/config.toml": "packs = ["})
    project.push({"pay.py": code("print('a')")})
    assert project.post().status == 2
    assert host.verdict() == "incomplete"

"""The figures, and runs that stop early."""

import json
import os
import signal
import subprocess
import sys

import pytest

from tests.support.callers import through_files
from tests.support.model_server import Fault, Reply, finding, reviewer

SHARED_DEFAULT = """\
=== alerts.py
+def notify(copies=[]):
^ bug: The list is shared.
+    copies.append(1)
"""
SKIPPED_PAGE = """\
=== pages.py
+def offset(page):
+    size = 25
+    return page * size
^ bug: Pages count from 1.
"""
CLEAN = """\
=== sums.py
+def total(prices):
+    return sum(prices)
"""


@pytest.fixture
def three(cases):
    return cases(alerts=SHARED_DEFAULT, pages=SKIPPED_PAGE, sums=CLEAN)


@pytest.fixture
def evaluate(redline, three):
    return lambda *arguments: redline("eval", three, "--format", "json", *arguments)


def figures(score):
    return [score[name] for name in ("findings", "precision", "recall", "f1", "line_accuracy")]


def test_without_a_model_only_the_checks_are_scored(evaluate):
    result = evaluate()
    assert (result.status, list(result.json["scores"])) == (0, ["checks"])
    assert figures(result.json["scores"]["checks"]) == [1, 1, 0.5, 0.6667, 1]


def test_all_rows_come_from_one_set_of_answers(evaluate, model_server):
    finder = reviewer(finding("size = 25"), finding("return sum(prices)"))

    def script(request):
        if request.is_verification:
            return {"reason": "Scripted.", "valid": "sums.py" not in request.prompt}
        return finder(request)

    model_server.script = script
    result = evaluate().json
    scores = result["scores"]
    assert figures(scores["model"]) == [2, 0.5, 0.5, 0.5, 0]
    assert figures(scores["model_verified"]) == [1, 1, 0.5, 0.6667, 0]
    assert figures(scores["both"]) == [3, 0.6667, 1, 0.8, 0.5]
    assert figures(scores["both_verified"]) == [2, 1, 1, 1, 0.5]
    assert [scores[mode]["clean_cases_passed"] for mode in ("both", "both_verified")] == [0, 1]
    assert [scores[mode]["cost"]["calls"] for mode in scores] == [0, 3, 5, 3, 5]
    assert len(model_server.requests) == 5 and not result["advice"]["advisory"]

    again = evaluate().json["scores"]
    assert len(model_server.requests) == 5
    assert again["model_verified"] == scores["model_verified"]


def test_a_finding_of_another_kind_or_a_second_one_is_wrong(evaluate, model_server):
    model_server.script = reviewer(
        finding("return page * size", rule="performance"),
        finding("def notify(copies=[]):", message="The default is shared."),
        finding("copies.append(1)", message="One is the wrong recipient."),
    )
    assert figures(evaluate().json["scores"]["model"])[:3] == [3, 0.3333, 0.5]


def test_poor_precision_brings_the_advice_to_mark_the_model_advisory(redline, three, model_server):
    model_server.script = reviewer(finding("return page * size"), finding("return sum(prices)"))
    printed = redline("eval", three).stdout
    assert "`advisory = true`" in printed and "1 of 2 were right" in printed


def test_a_failed_review_misses_its_faults_and_passes_no_clean_case(evaluate, model_server):
    model_server.script = lambda request: "Looks good to me."
    result = evaluate()
    model = result.json["scores"]["model_verified"]
    assert (result.status, model["failed_cases"], model["recall"], model["clean_cases_passed"]) == (
        3,
        3,
        0,
        0,
    )


def test_one_failed_file_costs_no_row_the_findings_in_the_others(cases, redline, model_server):
    finder = reviewer(finding("return page * size"))
    model_server.script = lambda request: "Hmm." if "sums.py" in request.prompt else finder(request)
    scores = redline("eval", cases(both=SKIPPED_PAGE + CLEAN), "--format", "json").json["scores"]
    del scores["checks"]
    assert [(score["correct"], score["failed_cases"]) for score in scores.values()] == [(1, 1)] * 4
    assert scores["both_verified"]["cost"]["calls"] == len(model_server.requests)


def test_a_dead_server_is_not_tried_on_the_whole_set(cases, redline, model_server):
    model_server.script = lambda request: Fault(401)
    result = redline("eval", "--format", "json")
    assert (result.status, len(result.json["cases"])) == (3, 3)
    assert set(result.json["unscored"].values()) == {"the model had stopped answering"}


def test_the_time_limit_keeps_the_cases_that_are_done(evaluate, model_server):
    result = evaluate("--minutes", "0")
    assert (result.status, len(result.json["cases"]), len(result.json["unscored"])) == (3, 1, 2)
    assert (evaluate().status, len(model_server.requests)) == (0, 3)


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_an_interrupted_run_reports_what_is_done_and_resumes(three, evaluate, model_server, interruption):
    def script(request):
        if len(model_server.requests) != 3:
            return {"findings": []}
        os.kill(process.pid, interruption)
        return Reply(delay=600)

    model_server.script = script
    command = [sys.executable, "-m", "redline", "eval", three, "--format", "json"]
    # A shell's background job ignores SIGINT, and its children would too.
    usual_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen(command, stdout=subprocess.PIPE)
    signal.signal(signal.SIGINT, usual_handler)
    partial = json.loads(process.communicate(timeout=300)[0])
    assert (process.returncode, len(partial["cases"])) == (3, 2)
    assert ["interrupted" in reason for reason in partial["unscored"].values()] == [True]
    assert (evaluate().status, len(model_server.requests)) == (0, 4)


def test_answers_from_elsewhere_are_scored(redline, three, evaluate, tmp_path):
    assert redline("eval", three, "--questions", "questions.json").status == 0
    exported = (tmp_path / "questions.json").read_text()
    assert "Pages count from 1" not in exported
    answers = {
        question["id"]: {"findings": [finding("return page * size")] * (question["paths"] == ["pages.py"])}
        for question in json.loads(exported)["questions"]
    }
    (tmp_path / "answers.json").write_text(json.dumps(answers))
    result = evaluate("--answers", "answers.json")
    assert (result.status, figures(result.json["scores"]["both"])) == (0, [2, 1, 1, 1, 1])

    answers.popitem()
    (tmp_path / "answers.json").write_text(json.dumps(answers))
    result = evaluate("--answers", "answers.json")
    assert (result.status, result.json["scores"]["model"]["failed_cases"]) == (3, 1)


def test_answers_in_rounds_fill_the_verified_rows(redline, three, evaluate, tmp_path):
    def answer(question):
        if question["kind"] == "verify":
            return {"verdicts": [{"number": 1, "valid": False}]}
        return {"findings": [finding("return page * size")] * (question["paths"] == ["pages.py"])}

    result, rounds = through_files(redline, tmp_path, answer, "eval", three, "--format", "json")
    assert (result.status, [each["kind"] for each in rounds[-1]]) == (0, ["verify"])
    found = {mode: score["findings"] for mode, score in result.json["scores"].items()}
    assert found == {"checks": 1, "model": 1, "model_verified": 0, "both": 2, "both_verified": 1}

    once = evaluate("--answers", tmp_path / "answers-0.json").json
    assert list(once["scores"]) == ["checks", "model", "both"] and "--questions" in once["notes"][-1]


def test_the_rules_of_the_current_project_are_under_test(three, repo, evaluate):
    repo.write({".redline/rules/no-sum.md": "---\nmatch: sum($A)\nlanguage: python\n---\nUse fsum.\n"})
    assert figures(evaluate().json["scores"]["checks"])[:2] == [2, 0.5]

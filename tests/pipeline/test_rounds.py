"""A review by the caller's model in several rounds, through files and over MCP."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.mcp_server.clients import in_process
from tests.support.callers import answered, over_mcp, through_files
from tests.support.gates import TOKEN
from tests.support.model_server import finding, model_server  # noqa: F401
from tests.support.services import require_program

FAULT = "return total / count"
CLAIM = {"findings": [finding(FAULT, severity="critical")]}
LOOK_UPS = [{"kind": "search", "target": "count"}, {"kind": "lines", "target": ".env:1-2"}]
REVIEW = ("review", "--format", "json")


@pytest.fixture(autouse=True)
def change(repo):
    files = {"notes.txt": "The count is zero for an empty cart.\n", ".env": "MODE=hidden\n"}
    repo.commit(files | {"cart.py": "def mean(total, count):\n    return 0\n"})
    repo.write({"cart.py": f"def mean(total, count):\n    {FAULT}\n"})


@pytest.fixture
def assistant(change):
    with in_process() as connection:
        yield connection


def careful(question, valid=True):
    """Looks up first, then claims, then verifies."""
    if question["kind"] == "verify":
        return {"verdicts": [{"number": 1, "valid": valid}]}
    return CLAIM if "empty cart" in question["prompt"] else {"findings": [], "look_ups": LOOK_UPS}


def first_questions(redline, file, *arguments):
    assert redline("review", "--questions", file, *arguments).status == 0
    return json.loads(file.read_text())


def look_ups_in_the_log(redline):
    calls = redline("audit", "--format", "json").json
    return sorted((call["tool"], call["outcome"]) for call in calls if call["tool"].startswith("look_up/"))


@pytest.mark.parametrize("valid", [True, False])
def test_a_finding_counts_once_it_is_verified(redline, tmp_path, valid):
    outcome, rounds = through_files(redline, tmp_path, lambda question: careful(question, valid), *REVIEW)
    assert (outcome.status, outcome.found) == ((1, [("bug", "cart.py", 2)]) if valid else (0, []))
    [first], [follow_up], *_, [last] = rounds
    assert (follow_up["follows"], follow_up["system"], last["kind"]) == (first["id"], "", "verify")
    assert "hidden" not in json.dumps(rounds)
    assert look_ups_in_the_log(redline) == [("look_up/lines", "refused"), ("look_up/search", "ok")]


def test_an_assistant_goes_through_the_same_rounds(redline, tmp_path, assistant):
    report, rounds = over_mcp(assistant, careful)
    assert look_ups_in_the_log(redline) == [("look_up/lines", "refused"), ("look_up/search", "ok")]
    assert (report["status"], report["open_questions"], report["findings"][0]["advisory"]) == (
        "complete",
        0,
        False,
    )
    assert rounds == through_files(redline, tmp_path, careful, *REVIEW)[1]


def test_the_look_ups_of_the_operators_model_are_audited_with_its_calls(redline, model_server):  # noqa: F811
    model_server.script = lambda request: careful(
        {"kind": "verify" if request.is_verification else "review", "prompt": request.prompt}
    )
    assert redline(*REVIEW).status == 1
    assert look_ups_in_the_log(redline) == [("look_up/lines", "refused"), ("look_up/search", "ok")]
    assert len({call["review"] for call in redline("audit", "--format", "json").json}) == 1


def test_a_stateless_caller_gets_all_of_the_text_each_time(redline, tmp_path):
    outcome, rounds = through_files(redline, tmp_path, careful, *REVIEW, "--stateless")
    assert outcome.status == 1
    assert all(each["system"] and FAULT in each["prompt"] and "follows" not in each for [each] in rounds)


def test_files_in_the_working_tree_change_no_question(repo, redline, tmp_path):
    _, outside = through_files(redline, tmp_path, careful, *REVIEW)
    outcome, inside = through_files(redline, repo.root, careful, *REVIEW)
    assert (outcome.status, inside) == (1, outside)
    given = [word for file in repo.root.glob("answers-*.json") for word in ("--answers", file)]
    assert redline(*REVIEW, *given).status == 1


def test_a_caller_that_answers_once_gets_an_advisory_finding_and_the_way_on(redline, tmp_path, assistant):
    asked = first_questions(redline, tmp_path / "questions.json")
    assert "also read and search it yourself" in asked["instructions"]
    answers = answered(asked["questions"], lambda question: CLAIM)
    (tmp_path / "answers.json").write_text(json.dumps({"answers": answers}))
    outcome = redline(*REVIEW, "--answers", tmp_path / "answers.json")
    assert (outcome.status, outcome.json["findings"][0]["advisory"]) == (0, True)
    assert any("add --questions FILE" in note for note in outcome.json["notes"])

    page = assistant.finished("prepare_review")
    assert "also read and search it yourself" in page["instructions"]
    report = assistant.finished("submit_review", review_id=page["review_id"], answers=answers)
    assert (report["status"], report["unanswered"], report["open_questions"]) == ("complete", [], 1)
    assert report["findings"] == outcome.json["findings"]
    [question] = assistant.result("prepare_review", review_id=page["review_id"])["questions"]
    assert question["kind"] == "verify"


def test_stopping_halfway_is_never_a_clean_review(repo, redline, tmp_path):
    questions, answers = tmp_path / "questions.json", tmp_path / "answers.json"
    answers.write_text(json.dumps(answered(first_questions(redline, questions)["questions"], careful)))
    halfway = redline(*REVIEW, "--answers", answers, "--questions", questions)
    assert (halfway.status, halfway.stdout) == (3, "")
    assert redline(*REVIEW, "--answers", answers).coverage["cart.py"]["status"] == "failed"
    repo.commit()
    committed = redline(*REVIEW, "--answers", answers)
    assert committed.status == 3 and "left the change" in committed.coverage["(answers)"]["reason"]


def test_an_unusable_answer_is_asked_for_again_and_a_later_one_mends_it(redline, tmp_path, assistant):
    def sloppy(question):
        return careful(question) if "problem" in question else "Looks fine."

    outcome, rounds = through_files(redline, tmp_path, sloppy, *REVIEW, "--stateless")
    assert (outcome.status, rounds[1][0]["id"]) == (1, rounds[0][0]["id"])


def test_a_window_sizes_the_questions_and_holds_for_later_rounds(repo, redline, tmp_path, assistant):
    repo.write({"rates.py": "".join(f"rate_{number} = compute(order, {number})\n" for number in range(600))})
    usual = first_questions(redline, tmp_path / "usual.json")["questions"]
    small = first_questions(redline, tmp_path / "small.json", "--context-window", 4096)["questions"]
    assert len(usual) == 1 < len(small)
    report, rounds = over_mcp(assistant, lambda question: {"findings": []}, context_window=4096)
    assert (report["status"], rounds[0]) == ("complete", small)


def test_answers_that_are_handed_in_side_by_side_are_all_kept(repo, assistant):
    repo.write({"rates.py": "".join(f"rate_{number} = compute(order, {number})\n" for number in range(300))})
    page = assistant.finished("prepare_review", context_window=4096)
    answers = answered(page["questions"], lambda question: {"findings": []})
    assert len(answers) == page["total_questions"] > 1
    with ThreadPoolExecutor(len(answers)) as pool:
        list(
            pool.map(
                lambda one: assistant.finished("prepare_review", review_id=page["review_id"], answers=[one]),
                answers,
            )
        )
    assert assistant.finished("submit_review", review_id=page["review_id"])["status"] == "complete"


def test_a_secret_that_an_assistant_quotes_is_not_stored(assistant, home):
    claim = {"findings": [finding(FAULT, message=f"Unlike the call with {TOKEN}, this may fail.")]}
    report, _ = over_mcp(
        assistant, lambda question: careful(question) if question["kind"] == "verify" else claim
    )
    assert report["total"] == 1
    assert not [file for file in home.rglob("*") if file.is_file() and TOKEN.encode() in file.read_bytes()]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("--answers", "a.json", "--questions", "./a.json"), "would overwrite these answers"),
        (("--context-window", "4096"), "--context-window needs --questions"),
        (("--stateless",), "--stateless needs --questions"),
        (("--questions", "q.json", "--context-window", "100"), "2048"),
        (("--answers", "a.json", "--plan"), "different steps"),
    ],
)
def test_options_that_make_no_sense_are_refused(redline, arguments, complaint):
    outcome = redline("review", *arguments)
    assert outcome.status == 2 and complaint in outcome.stderr


@pytest.mark.service
def test_tests_whose_output_differs_each_time_run_once_for_all_rounds(repo, redline):
    require_program("bwrap")
    suite = "import os, unittest, cart\nclass T(unittest.TestCase):\n    def test_mean(self):\n"
    suite += "        self.assertEqual(cart.mean(4, 2), 0, os.urandom(3).hex())\n"
    repo.write({"test_cart.py": suite, ".redline/config.toml": '[tests]\nunit = "python3 -m unittest"\n'})
    repo.git("add", "test_cart.py", ".redline")
    repo.git("commit", "-qm", "Test the mean")
    outcome, rounds = through_files(redline, repo.root, careful, *REVIEW, "--test", "unit")
    assert "AssertionError" in rounds[0][0]["prompt"]
    assert (outcome.json["status"], outcome.found) == ("complete", [("failing-test", "cart.py", 2)])

"""A review by the caller's model."""

import json

import pytest
from jsonschema import validate

from redline.errors import RedlineError
from redline.review.model.delegation import read_answers
from tests.review_model.samples import AFTER, FAULTY_LINE, change, module
from tests.support.model_server import finding

CONFIRM_RULE = "---\nmatch: $A / $B\nconfirm: true\nseverity: critical\n---\nThe divisor may be zero.\n"


@pytest.fixture
def ask(redline, tmp_path):
    def export():
        assert redline("review", "--questions", tmp_path / "questions.json").status == 0
        return json.loads((tmp_path / "questions.json").read_text())["questions"]

    return export


@pytest.fixture
def submit(review, tmp_path):
    def hand_in(answers):
        entries = [{"id": question_id, "answer": answer} for question_id, answer in answers.items()]
        (tmp_path / "answers.json").write_text(json.dumps({"answers": entries}))
        return review("--answers", tmp_path / "answers.json")

    return hand_in


def test_answers_are_anchored_and_matches_confirmed(repo, ask, submit, monkeypatch):
    change(repo, **{".redline/rules/division.md": CONFIRM_RULE})
    monkeypatch.setenv("REDLINE_CONTEXT_WINDOW", "4096")
    general, narrow = ask()
    assert ask() == [general, narrow]
    monkeypatch.delenv("REDLINE_CONTEXT_WINDOW")
    claim = finding(FAULTY_LINE, path="cart.py", line=1, suggestion="", replacement="")
    answer, verdict = {"findings": [claim, claim | {"quote": "invented()"}]}, {"reason": "", "valid": True}
    validate(answer, general["schema"])
    validate(verdict, narrow["schema"])
    result = submit({general["id"]: f"```json\n{json.dumps(answer)}\n```", narrow["id"]: verdict})
    assert (result.status, sorted(result.found)) == (1, [("bug", "cart.py", 3), ("division", "cart.py", 3)])


@pytest.mark.parametrize("answer", ["left out", None, "Fine.", {}, {"findings": "none"}])
def test_a_question_without_a_usable_answer_fails_its_files(repo, ask, submit, answer, monkeypatch):
    monkeypatch.setenv("REDLINE_CONTEXT_WINDOW", "8192")
    repo.write({"a.py": module("a", 30, 12), "z.py": module("z", 30, 12)})
    *others, last = ask()
    answers = {question["id"]: {"findings": []} for question in others}
    result = submit(answers if answer == "left out" else answers | {last["id"]: answer})
    assert (result.status, result.coverage["a.py"]["status"]) == (3, "reviewed")
    assert last["id"] in result.coverage["z.py"]["reason"]


def test_an_answer_about_older_code_does_not_count(repo, ask, submit):
    change(repo)
    [question] = ask()
    repo.write({"cart.py": AFTER.replace("/ count", "/ 0")})
    result = submit({question["id"]: []})
    assert result.status == 3 and "changed since" in result.coverage["cart.py"]["reason"]


@pytest.mark.parametrize(
    "text",
    [
        '{"answers": [{"id": "q", "answer": {"findings": []}}]}',
        '```json\n[{"id": "q", "answer": {"findings": []}}]\n```\n',
        '{"answers": {"q": {"findings": []}}}',
        '{"q": {"findings": []}}',
    ],
)
def test_an_answers_file_in_any_usual_form(text):
    assert read_answers(text, "a.json") == {"q": {"findings": []}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n"answers": [,]}', "a.json:2: not valid JSON"),
        ("7", "holds no answers"),
        ('[{"answer": []}]', "answer 1 has no `id`"),
        ('[{"id": "q", "answer": [1]}, {"id": "q", "answer": []}]', "two answers"),
        ('{"q": [1], "q": []}', "given twice"),
    ],
)
def test_a_bad_answers_file_is_explained(text, message):
    with pytest.raises(RedlineError, match=message):
        read_answers(text, "a.json")


def test_the_files_may_be_saved_in_the_work_tree(repo, redline, review):
    change(repo)
    redline("review", "--questions", "asked.json")
    [question] = json.loads((repo.root / "asked.json").read_text())["questions"]
    repo.write({"answers.json": json.dumps({question["id"]: [finding(FAULTY_LINE)]})})
    result = review("--answers", "answers.json")
    assert (result.status, result.found) == (0, [("bug", "cart.py", 3)])
    assert result.coverage["asked.json"]["status"] == "skipped"

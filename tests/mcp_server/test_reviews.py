"""generate_review, and the review by the caller's model."""

import json

from tests.mcp_server.clients import FAULTY, PROSE_RULE, in_process
from tests.support.gates import TOKEN
from tests.support.model_server import finding, reviewer

PRICE = "price = 0.1 + 0.2"
NOTHING = {"findings": []}


def all_questions(assistant, **subject):
    page = assistant.finished("prepare_review", **subject)
    pages = [page]
    while page["next_offset"]:
        page = assistant.result("prepare_review", review_id=page["review_id"], offset=page["next_offset"])
        pages.append(page)
    return pages, [question for page in pages for question in page["questions"]]


def answered(questions, answer=NOTHING):
    return [{"id": question["id"], "answer": answer} for question in questions]


def test_the_result_is_the_json_report_of_the_command(repo, assistant, redline):
    repo.write({"app.py": FAULTY})
    result = assistant.finished("generate_review")
    report = redline("review", "--format", "json").json
    assert json.loads(assistant.text(f"redline://reports/{result['report_id']}")) == report
    assert report["findings"] and report.keys() <= result.keys()
    assert all(result[key] == report[key] for key in report.keys() - {"rules"})
    assert result["rules"] == [rule for rule in report["rules"] if rule["status"] == "broken"]
    assert not result["more"]


def test_each_kind_of_change_is_told_apart(repo, assistant):
    repo.git("switch", "-qc", "work")
    repo.commit({"first.py": FAULTY})
    repo.commit({"second.py": FAULTY})
    repo.write({"staged.py": FAULTY, "loose.py": FAULTY})
    repo.git("add", "staged.py")

    def reviewed(**subject):
        return {entry["path"] for entry in assistant.finished("generate_review", **subject)["coverage"]}

    assert reviewed() == {"staged.py", "loose.py"}
    assert reviewed(staged=True) == {"staged.py"}
    assert reviewed(commit="HEAD") == {"second.py"}
    assert reviewed(base="main") == {"first.py", "second.py"}
    assert "Uncommitted work is not part" in assistant.finished("generate_review", base="main")["notes"][0]


def test_trimming_hides_neither_the_count_nor_what_went_unchecked(repo, assistant):
    repo.commit({".redline/rules/money.md": PROSE_RULE.replace("**/*.py", "zone.py")})
    repo.write({f"app{number}.py": FAULTY for number in range(25)} | {"zone.py": PRICE})
    result = assistant.finished("generate_review")
    assert (result["status"], result["scores"]) == ("incomplete", None)
    assert (result["total"], len(result["findings"])) == (25, 20)
    assert (result["coverage"][0]["path"], result["coverage"][0]["status"]) == ("zone.py", "failed")
    assert "prepare_review" in result["notes"][0]
    rest = assistant.result("get_report", report_id=result["report_id"], offset=20)
    assert len({each["id"] for each in result["findings"] + rest["findings"]}) == 25
    assert assistant.finished("generate_review", no_model=True)["status"] == "complete"


def test_the_operators_model_judges_and_its_calls_are_recorded(repo, model_server, assistant, redline):
    model_server.script = reviewer(finding(PRICE, rule="bug", severity="critical"))
    repo.write({"shop.py": PRICE + "\n"})
    result = assistant.finished("generate_review")
    assert [(each["source"], each["line"]) for each in result["findings"]] == [("model", 1)]
    assert result["usage"]["calls"] == len(model_server.requests) == 2
    assert redline("audit", "--format", "json").stdout.count('"kind": "model"') == 2


def test_questions_come_whole_page_by_page_as_the_command_writes_them(repo, assistant, redline, tmp_path):
    lines = "".join(f"amount_{number} = compute_amount(order, {number})\n" for number in range(1800))
    repo.write({"big.py": lines, "other.py": lines.replace("order", "cart"), "app.py": FAULTY})
    repo.write({"keys.py": f'token = "{TOKEN}"\n'})
    pages, questions = all_questions(assistant)
    assert len(pages) > 2 and max(len(question["prompt"]) for question in questions) > 12_000
    assert pages[0]["total_findings"] == len(pages[0]["findings"]) == 2
    assert TOKEN not in json.dumps(pages)
    redline("review", "--questions", tmp_path / "questions.json")
    assert questions == json.loads((tmp_path / "questions.json").read_text())["questions"]

    review_id = pages[0]["review_id"]
    partial = assistant.finished("submit_review", review_id=review_id, answers=answered(questions[1:]))
    assert (partial["status"], partial["unanswered"]) == ("incomplete", [questions[0]["id"]])
    whole = assistant.finished("submit_review", review_id=review_id, answers=answered(questions))
    assert (whole["status"], whole["total"], whole["unanswered"]) == ("complete", 2, [])


def test_another_process_anchors_the_answers_although_the_branch_has_moved(repo, assistant):
    repo.git("switch", "-qc", "work")
    repo.commit({"shop.py": f"count = 1\n{PRICE}\n"})
    (page,), questions = all_questions(assistant, base="main")
    repo.commit({"shop.py": "count = 2\n"})
    claims = {"findings": [finding(PRICE, rule="bug"), finding("invented_line()", rule="bug")]}
    with in_process() as other:
        report = other.finished(
            "submit_review", review_id=page["review_id"], answers=answered(questions, claims)
        )
    assert (report["status"], report["title"]) == ("complete", "main...HEAD")
    assert [(each["path"], each["line"], each["advisory"]) for each in report["findings"]] == [
        ("shop.py", 2, True)
    ]


def test_work_that_changed_or_was_committed_meanwhile_is_not_called_clean(repo, assistant):
    repo.write({"shop.py": PRICE + "\n"})
    (page,), questions = all_questions(assistant)
    submission = {"review_id": page["review_id"], "answers": answered(questions)}
    repo.write({"shop.py": "price = 3\n"})
    assert assistant.finished("submit_review", **submission)["status"] == "incomplete"
    repo.commit()
    assert assistant.finished("submit_review", **submission)["status"] == "incomplete"


def test_a_wrong_review_id_or_a_bad_answer_is_explained(repo, assistant):
    repo.write({"shop.py": PRICE + "\n"})
    (page,), questions = all_questions(assistant)
    review_id = page["review_id"]
    assert "no review `none`" in assistant.error("submit_review", review_id="none", answers=[])
    assert "leave it out" in assistant.error("prepare_review", review_id=review_id, commit="HEAD")
    assert "past the last" in assistant.error("prepare_review", review_id=review_id, offset=9)
    report = assistant.finished("submit_review", review_id=review_id, answers=answered(questions, "fine"))
    assert report["status"] == "incomplete" and "no usable answer" in report["coverage"][0]["reason"]


def test_a_list_of_answers_may_come_as_json_text(repo, assistant):
    repo.write({"app.py": f"{PRICE}\n"})
    [page], questions = all_questions(assistant)
    answers = json.dumps(answered(questions))
    assert (
        assistant.finished("submit_review", review_id=page["review_id"], answers=answers)["status"]
        == "complete"
    )
    assert "Expected `array`" in assistant.error("submit_review", review_id=page["review_id"], answers="[{")

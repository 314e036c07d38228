"""A caller's model that answers round after round, through files or over MCP.

`answer` is a function from a question, as it is exported, to its answer.
"""

import json


def through_files(redline, directory, answer, *arguments):
    """Returns the last run of the command, and the questions of each round."""
    questions, given, rounds = directory / "questions.json", [], []
    for number in range(10):
        outcome = redline(*arguments, *given, "--questions", questions)
        assert outcome.status != 2, outcome.stderr
        asked = json.loads(questions.read_text())["questions"]
        if not asked:
            return outcome, rounds
        rounds.append(asked)
        (directory / f"answers-{number}.json").write_text(json.dumps({"answers": answered(asked, answer)}))
        given += ["--answers", directory / f"answers-{number}.json"]
    raise AssertionError("the questions did not end")


def over_mcp(assistant, answer, repository=None, **subject):
    """Returns the result of submit_review, and the questions of each round."""
    named, rounds = {"repository": repository} if repository else {}, []
    page = assistant.finished("prepare_review", **named, **subject)
    named["review_id"] = page["review_id"]
    while asked := page["questions"]:
        while page["next_offset"]:
            page = assistant.result("prepare_review", **named, offset=page["next_offset"])
            asked += page["questions"]
        rounds.append(asked)
        assert len(rounds) < 10
        page = assistant.finished("prepare_review", **named, answers=answered(asked, answer))
    return assistant.finished("submit_review", **named), rounds


def answered(questions, answer):
    return [{"id": question["id"], "answer": answer(question)} for question in questions]

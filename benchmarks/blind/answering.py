"""Passing Redline's questions to the answering party as plain text, one round at a time."""

import json
import os
import subprocess
from pathlib import Path


def step(work: Path, run: str, case: str, redline: str, window: str) -> None:
    """Hands in the answers so far. Writes the next questions, or the findings when none is left."""
    directory = work / "runs" / run / case
    (directory / "answers").mkdir(parents=True, exist_ok=True)
    settings = {"REDLINE_HOME": str(directory / "home"), "REDLINE_CONTEXT_WINDOW": window}

    def review(*arguments: str | Path) -> None:
        command = [redline, "review", "--base", "base", "--format", "json", *arguments]
        done = subprocess.run(
            command, cwd=work / "checkouts" / case, env=os.environ | settings, capture_output=True, text=True
        )
        if done.returncode not in (0, 1, 3):
            raise SystemExit(done.stderr)

    answers = {file.stem: json.loads(file.read_text()) for file in (directory / "answers").glob("*.json")}
    given = directory / "answers.json"
    given.write_text(json.dumps(answers))
    # A Redline that asks only once refuses to take answers and write questions in one call.
    if not answers or "`follows`" in json.loads((directory / "questions.json").read_text())["instructions"]:
        review("--questions", directory / "questions.json", *(["--answers", given] if answers else []))
    questions = json.loads((directory / "questions.json").read_text())["questions"]
    if unanswered := [question for question in questions if question["id"] not in answers]:
        for question in unanswered:
            file = directory / "questions" / f"{question['id']}.md"
            file.parent.mkdir(exist_ok=True)
            file.write_text(_as_text(question))
            print(f"Read {file} and write its answer to {directory}/answers/{question['id']}.json")
        return
    review("--answers", given, "--output", directory / "report.json")
    findings = json.loads((directory / "report.json").read_text())["findings"]
    fields = ("path", "line", "message")
    kept = [{name: each[name] for name in fields} for each in findings if each["source"] == "model"]
    (directory / "findings.json").write_text(json.dumps(kept, indent=1, ensure_ascii=False))
    print("No question is left.")


def _as_text(question: dict) -> str:
    follows = f"This continues question {question['follows']}." if question.get("follows") else ""
    schema = f"Answer in JSON, by this schema: {json.dumps(question['schema'], separators=(',', ':'))}"
    return "\n\n".join(filter(None, (follows, question.get("system"), question["prompt"], schema))) + "\n"


def text_read(work: Path, run: str, case: str) -> int:
    """The characters of all questions, instructions and schemas included."""
    return sum(len(file.read_text()) for file in (work / "runs" / run / case / "questions").glob("*.md"))

"""`--questions` and `--answers`, for `review`, `scan` and `eval`."""

from pathlib import Path
from typing import Any

from msgspec.structs import replace

from redline.cli.options import Exchange
from redline.cli.output import say, write_result
from redline.i18n import trn
from redline.llm.prompting import render_prompt
from redline.report.json import format_json
from redline.review.model.delegation import QuestionSet, read_answers
from redline.review.question_files import NONE_OPEN
from redline.text import counted, read_text


def given_answers(exchange: Exchange) -> dict[str, Any]:
    """A later file may mend an answer of an earlier one."""
    answers: dict[str, Any] = {}
    for file in exchange.answers:
        answers |= read_answers(read_text(file), str(file))
    return answers


def write_questions(exported: QuestionSet, file: Path) -> None:
    if not exported.questions:
        write_result(format_json(replace(exported, instructions=NONE_OPEN)), file)
        return
    instructions = f"{exported.instructions}\n{render_prompt('redline.cli', 'answers_file')}"
    write_result(format_json(replace(exported, instructions=instructions)), file)
    count = counted(len(exported.questions), "question")
    say(f"Wrote {count} to {file}. To go on, run this again and add the answers with --answers FILE.")


def how_to_go_on(open_questions: int) -> str:
    """For a result that was asked for while questions are open."""
    return trn(
        "{count} question remained open. To go on, add --questions FILE to this command.",
        "{count} questions remained open. To go on, add --questions FILE to this command.",
        open_questions,
    )

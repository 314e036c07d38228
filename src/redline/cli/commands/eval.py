"""`redline eval`"""

import signal
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec import structs

from redline.cli import options
from redline.cli.app import INCOMPLETE
from redline.cli.output import print_json, progress_bar, say
from redline.cli.verbose import VerboseOption
from redline.cli.workspace import open_workspace
from redline.llm.choice import choose_models

if TYPE_CHECKING:
    from redline.evaluation.case import CaseSet
    from redline.evaluation.trials import Reviewer

app = typer.Typer(add_completion=False)


@app.command("eval")
def evaluate(
    directory: Annotated[
        Path | None,
        typer.Argument(help="Case files, or a set in AACR-Bench's format. By default, the shipped set."),
    ] = None,
    repositories: Annotated[
        Path | None, typer.Option(metavar="DIRECTORY", help="Clones of an AACR-Bench set's repositories.")
    ] = None,
    format: options.FormatOption = "text",
    model: options.ModelOption = None,
    no_model: options.NoModelOption = False,
    rule: options.RuleOption = None,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Score only this many cases.")] = None,
    minutes: Annotated[
        float | None, typer.Option(min=0, metavar="N", help="Start no case after this long.")
    ] = None,
    questions: options.QuestionsOption = None,
    answers: options.AnswersOption = None,
    context_window: options.WindowOption = None,
    stateless: options.StatelessOption = False,
    verbose: VerboseOption = 0,
) -> None:
    """Score the model and the rules on labelled changes."""
    from redline.cli.evaluation_table import print_evaluation
    from redline.cli.question_files import given_answers
    from redline.evaluation import running
    from redline.evaluation.loading import load_cases
    from redline.evaluation.trials import Reviewer

    exchange = options.Exchange(
        questions=questions, answers=answers or [], window=context_window, is_stateless=stateless
    )
    judges = {"--model": model, "--no-model": no_model, **exchange.option}
    options.at_most_one(judges, "name different judges")
    cases = load_cases(directory, repositories)
    cases = structs.replace(cases, cases=cases.cases[:limit])
    workspace = open_workspace()
    is_project = any((workspace.root / name).exists() for name in (".git", ".redline"))
    if is_project:
        cases.notes.append(f"The rules and settings are those of {workspace.root}.")
    models = None if no_model or questions or answers else choose_models(workspace.operator, model)
    reviewer = Reviewer(
        team_files=workspace.snapshot() if is_project else None,
        selected_rules=tuple(rule or ()),
        environment=workspace.environment("eval", verbose),
        models=models,
        answers=given_answers(exchange) if answers else None,
    )
    if questions and (_write_questions(cases, reviewer, exchange, questions) or not answers):
        raise typer.Exit(INCOMPLETE if answers else 0)
    # `timeout` and CI runners end a job with SIGTERM; an hour's scores should survive that as they do Ctrl-C.
    usual_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with progress_bar() as progress:
            evaluation = running.evaluate(cases, reviewer, inf if minutes is None else 60 * minutes, progress)
    finally:
        signal.signal(signal.SIGTERM, usual_handler)
    if answers and "both_verified" not in evaluation.scores:
        evaluation.notes.append("Questions remained open. To go on, add --questions FILE to this command.")
    if format == "json":
        print_json(evaluation)
    else:
        print_evaluation(evaluation)
    raise typer.Exit(0 if evaluation.status == "complete" else INCOMPLETE)


def _write_questions(cases: "CaseSet", reviewer: "Reviewer", exchange: options.Exchange, file: Path) -> bool:
    """False when none is open. The instructions offer no repository, since a case's labels lie beside it."""
    from redline.cli.question_files import write_questions
    from redline.evaluation.running import open_questions
    from redline.review.model.delegation import export_questions

    unscored: dict[str, str] = {}
    questions = open_questions(cases, reviewer, exchange.window, unscored)
    for name, reason in unscored.items():
        say(f"{name} is left out: {reason}")
    write_questions(export_questions(questions, exchange.is_stateless), file)
    return bool(questions)

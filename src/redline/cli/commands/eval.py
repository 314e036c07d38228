"""`redline eval`"""

import signal
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec import structs

from redline.cli import options
from redline.cli.app import INCOMPLETE
from redline.cli.output import print_json, progress_bar, say, write_result
from redline.cli.verbose import VerboseOption
from redline.cli.workspace import open_workspace
from redline.llm.choice import choose_models, window_from_environment
from redline.report.json import format_json
from redline.text import counted, read_text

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
    answers: Annotated[Path | None, typer.Option(help="Score these answers to --questions.")] = None,
    verbose: VerboseOption = 0,
) -> None:
    """Score the model and the rules on labelled changes."""
    from redline.cli.evaluation_table import print_evaluation
    from redline.evaluation import running
    from redline.evaluation.loading import load_cases
    from redline.evaluation.trials import Reviewer
    from redline.review.model.delegation import read_answers

    judges = {"--model": model, "--no-model": no_model, "--questions": questions, "--answers": answers}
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
        answers=read_answers(read_text(answers), str(answers)) if answers else None,
    )
    if questions:
        _write_questions(cases, reviewer, questions)
        return
    # `timeout` and CI runners end a job with SIGTERM; an hour's scores should survive that as they do Ctrl-C.
    usual_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with progress_bar() as progress:
            evaluation = running.evaluate(cases, reviewer, inf if minutes is None else 60 * minutes, progress)
    finally:
        signal.signal(signal.SIGTERM, usual_handler)
    if format == "json":
        print_json(evaluation)
    else:
        print_evaluation(evaluation)
    raise typer.Exit(0 if evaluation.status == "complete" else INCOMPLETE)


def _write_questions(cases: "CaseSet", reviewer: "Reviewer", file: Path) -> None:
    from redline.evaluation.running import collect_questions

    unscored: dict[str, str] = {}
    exported = collect_questions(cases, reviewer, window_from_environment(), unscored)
    write_result(format_json(exported), file)
    for name, reason in unscored.items():
        say(f"{name} is left out: {reason}")
    count = counted(len(exported.questions), "question")
    say(f"Wrote {count} to {file}. For the scores, run this again with --answers FILE instead.")

"""`redline scan`"""

from pathlib import Path

import typer

from redline.cli import options
from redline.cli.reviewing import run_review
from redline.cli.verbose import VerboseOption
from redline.cli.workspace import open_workspace
from redline.git.sources import scan_change

app = typer.Typer(add_completion=False)


@app.command()
def scan(
    paths: options.PathsArgument = None,
    format: options.ReportFormatOption = None,
    output: options.OutputOption = None,
    model: options.ModelOption = None,
    no_model: options.NoModelOption = False,
    rule: options.RuleOption = None,
    link: options.LinkOption = None,
    imports: options.ImportOption = None,
    fail_on: options.FailOnOption = "critical",
    plan: options.PlanOption = False,
    fix: options.FixOption = False,
    questions: options.QuestionsOption = None,
    answers: options.AnswersOption = None,
    context_window: options.WindowOption = None,
    stateless: options.StatelessOption = False,
    notify: options.NotifyOption = False,
    verbose: VerboseOption = 0,
) -> None:
    """Review whole files. Needs no git, and uses no model unless --model is given."""
    given = options.Options(
        format=format or options.format_of(output, is_plan=plan),
        output=output,
        model=model,
        no_model=no_model or model is None,
        rules=rule or [],
        links=link or [],
        fail_on=fail_on,
        plan=plan,
        fix=fix,
        exchange=options.Exchange(
            questions=questions, answers=answers or [], window=context_window, is_stateless=stateless
        ),
        verbosity=verbose,
        imports=imports or [],
        notify=notify,
    )
    places = paths or [Path.cwd()]
    workspace = open_workspace(*places)
    run_review(workspace, lambda: scan_change(workspace.root, [place.resolve() for place in places]), given)

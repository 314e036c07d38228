"""`redline baseline`"""

from pathlib import Path

import typer

from redline.cli.app import INCOMPLETE
from redline.cli.options import LinkOption, ModelOption, PathsArgument, RuleOption
from redline.cli.output import progress_bar, say
from redline.cli.workspace import open_workspace
from redline.git.sources import scan_change
from redline.text import counted

app = typer.Typer(add_completion=False)


@app.command()
def baseline(
    paths: PathsArgument = None,
    model: ModelOption = None,
    rule: RuleOption = None,
    link: LinkOption = None,
) -> None:
    """Accept what a scan finds today, so that later scans report only what is new."""
    from redline.llm.choice import choose_models
    from redline.review.accepting import write_baseline
    from redline.review.links import linked_directories
    from redline.review.request import ReviewRequest
    from redline.review.session import Session
    from redline.review.suppression import BASELINE_PATH

    places = paths or [Path.cwd()]
    workspace = open_workspace(*places)
    models = choose_models(workspace.operator, model) if model else None
    with progress_bar() as progress:
        request = ReviewRequest(
            change=scan_change(workspace.root, [place.resolve() for place in places]),
            selected_rules=tuple(rule or ()),
            links=linked_directories(workspace.root, link or ()),
            no_model=models is None,
            use_baseline=False,
            progress=progress,
        )
        session = Session(request, workspace.environment("baseline"))
        session.ask(models)
    report = session.report()
    size = write_baseline(workspace.root, session.prepared, report)
    print(f"Wrote {counted(size, 'finding')} to {BASELINE_PATH}. Commit it.")
    for entry in report.coverage:
        if entry.status == "failed":
            say(f"{entry.path} was not checked: {entry.reason}")
    raise typer.Exit(INCOMPLETE if report.status == "incomplete" else 0)

"""What `review` and `scan` share: running a session, and writing its report."""

import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NoReturn

import typer
from msgspec import structs

from redline.cli.app import INCOMPLETE
from redline.cli.options import Exchange, Options
from redline.cli.output import progress_bar, say, shows_colour, write_result
from redline.cli.workspace import Workspace
from redline.findings import Report
from redline.git.change import Change
from redline.git.titles import is_of_uncommitted_work
from redline.i18n import tr, use_language
from redline.llm.choice import Models, choose_models
from redline.progress import Progress
from redline.report.json import format_json
from redline.review.links import linked_directories, no_links, unread_links
from redline.review.request import Environment, ReviewRequest
from redline.review.session import Session
from redline.text import counted


def run_review(workspace: Workspace, load_change: Callable[[], Change], options: Options) -> NoReturn:
    """Does what the options ask, and ends the command."""
    if options.notify:
        from redline.cli.notices import notify_robots, robots_to_notify

        robots = robots_to_notify(workspace, options)
    report = write_review(workspace, load_change, options)
    if options.notify:
        notify_robots(robots, report, options, workspace.root.name)
    raise typer.Exit(report.exit_status(options.fail_on))


def write_review(
    workspace: Workspace,
    load_change: Callable[[], Change],
    options: Options,
    finish: Callable[[Session], Report] = Session.report,
) -> Report:
    """Writes the report and returns it. A plan or a list of questions ends the command instead."""
    exchange = options.exchange
    is_delegated = bool(exchange.questions or exchange.answers)
    models = None if options.no_model or is_delegated else choose_models(workspace.operator, options.model)
    environment = _environment(workspace, options, is_verbose=models is not None)
    if options.fix:
        _apply_fixes(workspace, load_change(), options, environment)
    with progress_bar() as progress:
        session = Session(_review_request(workspace, load_change(), options, progress), environment)
        if not options.plan:
            session.ask(models)
    if options.plan:
        _show_plan(session, models, options)
        raise typer.Exit
    if is_delegated:
        _step(session, exchange)
    report = finish(session)
    workspace.remember(report)
    write_result(_render(workspace, report, session.prepared.change, options), options.output)
    if options.output or (report.status == "incomplete" and not sys.stdout.isatty()):
        say(report.summary)
    if not report.coverage and is_of_uncommitted_work(report) and options.format == "text":
        with use_language(report.language):
            say(
                tr(
                    "To review committed work, pass --commit HEAD or --base REF. `redline scan` takes "
                    "whole files."
                )
            )
    return report


def _environment(workspace: Workspace, options: Options, is_verbose: bool) -> Environment:
    environment = workspace.environment("review", options.verbosity if is_verbose else 0)
    if options.pull_request is None:
        return environment
    return structs.replace(environment, links=no_links if options.links else unread_links)


def _review_request(
    workspace: Workspace, change: Change, options: Options, progress: Progress
) -> ReviewRequest:
    for file in (options.output, *options.imports) if change.origin == "working tree" else ():
        change = _without_file(change, workspace.root, file)
    return ReviewRequest(
        change=change,
        selected_rules=tuple(options.rules),
        skills=tuple(options.skills),
        links=linked_directories(workspace.root, options.links),
        imports=tuple(options.imports),
        test_scopes=() if options.plan else tuple(options.test_scopes),
        no_model=options.no_model,
        is_resumed=bool(options.exchange.answers),
        progress=progress,
    )


def _without_file(change: Change, root: Path, output: Path | None) -> Change:
    """A report, ours of the last run or another tool's, is no part of the work."""
    if output is None or not output.resolve().is_relative_to(root):
        return change
    path = output.resolve().relative_to(root).as_posix()
    files = tuple(file for file in change.files if file.path != path or file.status != "added")
    head = change.head if len(files) == len(change.files) else change.head.updated({path: None})
    return structs.replace(change, head=head, files=files)


def _show_plan(session: Session, models: Models | None, options: Options) -> None:
    from redline.cli.plan_text import render_plan
    from redline.review.model.planning import plan

    planned = plan(session.prepared, models)
    write_result(format_json(planned) if options.format == "json" else render_plan(planned), options.output)


def _step(session: Session, exchange: Exchange) -> None:
    """Returns when the report is due, and ends the command when the caller has questions to answer."""
    from redline.cli import question_files

    questions = session.step(question_files.given_answers(exchange), exchange.window)
    if exchange.questions is None:
        with use_language(session.language):
            session.prepared.notes += [question_files.how_to_go_on(len(questions))] if questions else []
        return
    exported = session.export(questions, whole=exchange.is_stateless)
    question_files.write_questions(exported, exchange.questions)
    if not exchange.answers:
        if not questions:
            say("There is nothing to ask. For the report, run this again with --no-model instead.")
        raise typer.Exit
    if questions:
        # A script that stops here has no report, and must not take that for a clean one.
        raise typer.Exit(INCOMPLETE)


def _apply_fixes(workspace: Workspace, change: Change, options: Options, environment: Environment) -> None:
    from redline.review.fixes import apply_fixes

    with progress_bar() as progress:
        request = _review_request(workspace, change, options, progress)
        session = Session(structs.replace(request, test_scopes=()), environment)
    fixes = apply_fixes(workspace.root, session.prepared, session.report().findings)
    for path, reason in fixes.skipped.items():
        say(f"{path} was not fixed: {reason}")
    files = counted(len({finding.path for finding in fixes.fixed}), "file")
    say(f"Fixed {counted(len(fixes.fixed), 'finding')} in {files}.")


def _render(workspace: Workspace, report: Report, change: Change, options: Options) -> str:
    if options.format == "html":
        from redline.report import html
        from redline.report.diff import masked_diff

        return html.render(report, masked_diff(change, report.findings, workspace.operator.tools.unreadable))
    if options.format == "text":
        from redline.report.text import render

        return render(report, options.output is None and shows_colour())
    rendered: str = import_module(f"redline.report.{options.format}").render(report)
    return rendered

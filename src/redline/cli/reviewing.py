"""What `review` and `scan` share: the way from a change to a report and an exit status."""

import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NoReturn

import typer
from msgspec import structs

from redline.cli.options import Request
from redline.cli.output import progress_bar, say, shows_colour, write_result
from redline.cli.verbose import review_recorder
from redline.cli.workspace import Workspace
from redline.config.operator import OperatorSettings
from redline.config.repository import RepositorySettings
from redline.findings import Report
from redline.git.change import Change
from redline.git.sources import UNCOMMITTED_WORK
from redline.llm.choice import Models, choose_models, window_from_environment
from redline.report.json import format_json
from redline.review.links import load_links
from redline.review.pipeline import finish, prepare
from redline.review.stages import Judgement, Prepared, Progress, ReviewOptions
from redline.text import counted, read_text

Finish = Callable[[Prepared, Judgement | None], Report]


def run_review(workspace: Workspace, load_change: Callable[[], Change], request: Request) -> NoReturn:
    """Does what the request asks, and ends the command."""
    if request.notify:
        from redline.cli.notices import robots_to_tell, tell_robots

        robots = robots_to_tell(workspace, request)
    report = write_review(workspace, load_change, request)
    if request.notify:
        tell_robots(robots, report, request, workspace.root.name)
    raise typer.Exit(report.exit_status(request.fail_on))


def write_review(
    workspace: Workspace, load_change: Callable[[], Change], request: Request, finish: Finish = finish
) -> Report:
    """Writes the report and returns it. A plan or a list of questions ends the command instead."""
    uses_own_model = not (request.no_model or request.answers)
    models = choose_models(workspace.operator, request.model) if uses_own_model else None
    if request.fix:
        _apply_fixes(workspace, load_change(), request)
    with progress_bar() as progress:
        prepared = _prepare(workspace, load_change(), request, progress)
        is_review = not (request.plan or request.questions)
        report = finish(prepared, _judge(workspace, prepared, models, request)) if is_review else None
    if report is None:
        _show_questions(prepared, models, request)
        raise typer.Exit
    workspace.remember(report)
    write_result(_render(workspace, report, prepared.change, request), request.output)
    if request.output or (report.status == "incomplete" and not sys.stdout.isatty()):
        say(report.summary)
    if not report.coverage and report.title == UNCOMMITTED_WORK and request.format == "text":
        say("To review committed work, pass --commit HEAD or --base REF. `redline scan` takes whole files.")
    return report


def _prepare(workspace: Workspace, change: Change, request: Request, progress: Progress) -> Prepared:
    if request.pull_request is None:
        links = workspace.links(change.policy, request.links)
        for file in (request.output, *request.imports):
            change = _without_file(change, workspace.root, file)
    else:
        # The current directory may have nothing to do with the pull request, nor may its links.
        links = load_links(
            workspace.root, RepositorySettings(), workspace.home, OperatorSettings(), request.links
        )
    options = ReviewOptions(
        selected_rules=tuple(request.rules),
        links=links,
        cache_directory=workspace.home.cache_directory,
        no_model=request.no_model,
        unreadable=workspace.operator.tools.unreadable,
        progress=progress,
    )
    for skill in request.skills:
        from redline.review.skill_rules import rules_of_skill

        rules = rules_of_skill(skill, change.policy, workspace.home)
        options = structs.replace(options, extra_rules=options.extra_rules + rules)
    prepared = prepare(change, options)
    if request.imports:
        from redline.review.imported import add_imported

        add_imported(prepared, request.imports, workspace.root)
    for scope in () if request.plan else request.test_scopes:
        from redline.review.failing_tests import add_failing_tests

        add_failing_tests(prepared, scope, workspace.operator.sandbox, checkout=workspace.root)
    return prepared


def _without_file(change: Change, root: Path, output: Path | None) -> Change:
    """A report, ours of the last run or another tool's, is no part of the work."""
    if output is None or not output.resolve().is_relative_to(root):
        return change
    path = output.resolve().relative_to(root).as_posix()
    files = tuple(file for file in change.files if file.path != path or file.status != "added")
    return structs.replace(change, files=files)


def _judge(
    workspace: Workspace, prepared: Prepared, models: Models | None, request: Request
) -> Judgement | None:
    if request.answers:
        from redline.review.model.delegation import read_answers
        from redline.review.model.papers import judge_from_answers

        return judge_from_answers(prepared, read_answers(read_text(request.answers), str(request.answers)))
    if models is None:
        return None
    from redline.review.model.judging import judge

    return judge(prepared, models, review_recorder(workspace, request.verbosity))


def _show_questions(prepared: Prepared, models: Models | None, request: Request) -> None:
    if request.questions is None:
        from redline.cli.plan_text import render_plan
        from redline.review.model.planning import plan

        planned = plan(prepared, models)
        write_result(
            format_json(planned) if request.format == "json" else render_plan(planned), request.output
        )
        return
    from redline.review.model.delegation import export_questions
    from redline.review.model.inquiry import Inquiry

    exported = export_questions(Inquiry(prepared, None, window_from_environment()).step({}))
    write_result(format_json(exported), request.questions)
    count = counted(len(exported.questions), "question")
    say(f"Wrote {count} to {request.questions}. For the report, run this again with --answers FILE instead.")


def _apply_fixes(workspace: Workspace, change: Change, request: Request) -> None:
    from redline.review.fixes import apply_fixes

    with progress_bar() as progress:
        prepared = _prepare(workspace, change, structs.replace(request, test_scopes=[]), progress)
    fixes = apply_fixes(workspace.root, prepared, finish(prepared).findings)
    for path, reason in fixes.skipped.items():
        say(f"{path} was not fixed: {reason}")
    files = counted(len({finding.path for finding in fixes.fixed}), "file")
    say(f"Fixed {counted(len(fixes.fixed), 'finding')} in {files}.")


def _render(workspace: Workspace, report: Report, change: Change, request: Request) -> str:
    if request.format == "html":
        from redline.report import html
        from redline.report.diff import masked_diff

        return html.render(report, masked_diff(change, report.findings, workspace.operator.tools.unreadable))
    if request.format == "text":
        from redline.report.text import render

        return render(report, request.output is None and shows_colour())
    rendered: str = import_module(f"redline.report.{request.format}").render(report)
    return rendered

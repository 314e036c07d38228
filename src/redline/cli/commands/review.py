"""`redline review`"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from redline.cli import options
from redline.cli.verbose import VerboseOption
from redline.cli.workspace import open_workspace
from redline.errors import RedlineError
from redline.git import sources
from redline.git.change import Change
from redline.git.repository import Repository
from redline.text import read_limited

app = typer.Typer(add_completion=False)

_CHANGE = "What to review (by default, uncommitted work)"


@app.command(context_settings={"allow_extra_args": True})
def review(
    context: typer.Context,
    staged: Annotated[
        bool, typer.Option("--staged", help="What is staged.", rich_help_panel=_CHANGE)
    ] = False,
    base: Annotated[
        str | None,
        typer.Option(metavar="REF", help="What was added since the merge base.", rich_help_panel=_CHANGE),
    ] = None,
    head: Annotated[
        str | None, typer.Option(metavar="REF", help="With --base; by default HEAD.", rich_help_panel=_CHANGE)
    ] = None,
    commit: Annotated[
        str | None, typer.Option(metavar="REV", help="One commit.", rich_help_panel=_CHANGE)
    ] = None,
    patch: Annotated[
        Path | None, typer.Option(help="A patch against HEAD; - for standard input.", rich_help_panel=_CHANGE)
    ] = None,
    pr: Annotated[
        str | None, typer.Option(metavar="URL", help="A pull or merge request.", rich_help_panel=_CHANGE)
    ] = None,
    post: Annotated[bool, typer.Option("--post", help="With --pr: publish comments and a status.")] = False,
    format: options.ReportFormatOption = None,
    output: options.OutputOption = None,
    model: options.ModelOption = None,
    no_model: options.NoModelOption = False,
    rule: options.RuleOption = None,
    link: options.LinkOption = None,
    imports: options.ImportOption = None,
    fail_on: options.FailOnOption = "critical",
    test: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SCOPE", help="Report the unit, integration or e2e tests that the change breaks."
        ),
    ] = None,
    skill: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Hold the change to this skill's clauses too.")
    ] = None,
    plan: options.PlanOption = False,
    fix: options.FixOption = False,
    questions: options.QuestionsOption = None,
    answers: options.AnswersOption = None,
    context_window: options.WindowOption = None,
    stateless: options.StatelessOption = False,
    notify: options.NotifyOption = False,
    verbose: VerboseOption = 0,
) -> None:
    """Review a change: uncommitted work, a branch, a commit, a patch or a pull request."""
    if context.args:
        raise RedlineError(f"`redline review` takes no arguments. {_what_was_meant(context.args[0])}")
    given = options.Options(
        format=format or options.format_of(output, is_plan=plan),
        output=output,
        model=model,
        no_model=no_model,
        rules=rule or [],
        links=link or [],
        fail_on=fail_on,
        plan=plan,
        fix=fix,
        exchange=options.Exchange(
            questions=questions, answers=answers or [], window=context_window, is_stateless=stateless
        ),
        verbosity=verbose,
        skills=skill or [],
        test_scopes=test or [],
        imports=imports or [],
        notify=notify,
        pull_request=pr,
        post=post,
    )
    choices: dict[str, object] = {"--staged": staged, "--base": base, "--commit": commit, "--patch": patch}
    choices["--pr"] = pr
    options.at_most_one(choices, "name different changes")
    options.at_most_one({"--fix": fix, **choices}, "do not go together, since --fix edits uncommitted work")
    if head is not None and base is None:
        raise RedlineError("--head needs --base")
    workspace = open_workspace()
    if pr is not None:
        from redline.cli.pull_requests import run_pull_request_review

        run_pull_request_review(workspace, pr, given)
    load_change = partial(_chosen_change, workspace.repository(), staged, base, head, commit, patch)
    with ThreadPoolExecutor(1) as pool:
        # Git works while the pipeline is imported. `--fix` loads twice, and a patch may wait for its input.
        loaded = load_change if fix or patch else pool.submit(load_change).result
        from redline.cli.reviewing import run_review
    run_review(workspace, loaded, given)


def _what_was_meant(argument: str) -> str:
    if "://" in argument:
        return "For a pull request, write `--pr URL`."
    if argument.endswith((".patch", ".diff")):
        return f"For a patch, write `--patch {argument}`."
    if os.path.exists(argument):
        return f"For whole files, run `redline scan {argument}`."
    return "Write `--commit REV` for one commit, or `--base REF` for all that was added since."


def _chosen_change(
    repository: Repository,
    staged: bool,
    base: str | None,
    head: str | None,
    commit: str | None,
    patch: Path | None,
) -> Change:
    if base is not None:
        return sources.range_change(repository, base, "HEAD" if head is None else head)
    if commit is not None:
        return sources.commit_change(repository, commit)
    if patch is not None:
        return sources.patch_change(repository, _read_patch(patch), patch.name)
    return sources.staged_change(repository) if staged else sources.uncommitted_change(repository)


def _read_patch(patch: Path) -> bytes:
    from redline.git.patch import MAX_PATCH_BYTES

    if patch == Path("-"):
        return sys.stdin.buffer.read(MAX_PATCH_BYTES + 1)
    return read_limited(patch, MAX_PATCH_BYTES)

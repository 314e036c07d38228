"""`redline fix`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from redline.cli import agent_setup, delivery
from redline.cli.app import INCOMPLETE
from redline.cli.options import FormatOption, ModelOption, RuleOption
from redline.cli.output import print_json, say
from redline.cli.verbose import VerboseOption
from redline.cli.workspace import Workspace, open_workspace
from redline.errors import RedlineError, did_you_mean
from redline.findings import SHORTEST_ID_PREFIX, Finding
from redline.git import sources
from redline.git.directory import paths_below, relative_path
from redline.git.titles import is_of_uncommitted_work
from redline.text import counted, printable

if TYPE_CHECKING:
    from redline.agents.fixer import Fix
    from redline.agents.proof import Source

app = typer.Typer(add_completion=False)

_LABELS = {"proved": "proved", "unproved": "not proved", "rejected": "not proved, and dropped"}


@app.command()
def fix(
    what: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ID|RULE|PATH]...",
            help="Finding ids, rule ids, or paths to scan. By default, the findings in uncommitted work.",
        ),
    ] = None,
    base: Annotated[
        str | None, typer.Option(metavar="REF", help="Findings since the merge base instead.")
    ] = None,
    apply: delivery.ApplyOption = False,
    commit: delivery.CommitOption = False,
    branch: delivery.BranchOption = None,
    force: Annotated[
        bool, typer.Option("--force", help="Let --apply and --commit take unproved fixes.")
    ] = False,
    checks_only: Annotated[
        bool, typer.Option("--checks-only", help="Find the findings without the model.")
    ] = False,
    limit: Annotated[int, typer.Option(min=1, help="The most findings to work on, the gravest first.")] = 10,
    test: delivery.ScopeOption = "unit",
    no_tests: delivery.NoTestsOption = False,
    rule: RuleOption = None,
    model: ModelOption = None,
    max_steps: agent_setup.MaxStepsOption = None,
    format: FormatOption = "text",
    verbose: VerboseOption = 0,
) -> None:
    """Have an agent fix a review's findings, and prove each fix."""
    from msgspec.structs import asdict

    from redline.agents.fixer import Fixer
    from redline.agents.proof import Prover
    from redline.tools.diffs import diff_of

    setup = agent_setup.set_up("fix", open_workspace(), model, max_steps, verbose)
    places = [Path(name).resolve() for name in what or () if Path(name).exists()]
    names = [name for name in what or () if not Path(name).exists()]
    destination = delivery.Delivery(setup.workspace, apply, commit, branch)
    source = _source(setup.workspace, base, places, names)
    with setup.coder(scope=None if no_tests else test, plans=False, rules=rule) as coder:
        # Like `redline scan`, whole files are not put to the model.
        prover = Prover(coder.scratch, coder.verifier, source, "never" if checks_only or places else "always")
        report = prover.review.report
        if report.status == "incomplete":
            say(f"warning: {report.summary}")
        chosen = _chosen(report.findings, names)
        fixes = Fixer(coder, prover).fix(chosen[:limit])
    change = coder.scratch.change()
    diff = diff_of(change)
    kept = [fix for fix in fixes if fix.status != "rejected"]
    if format == "text":
        _print_fixes(fixes, len(chosen), report.summary)
        delivery.print_diff(diff)
    is_fit = force or all(fix.status == "proved" or fix.verdict.lacks_only_tests for fix in kept)
    handover = destination.hand_over(
        change, _message(kept), may_apply=is_fit, may_commit=is_fit, may_ask=format == "text"
    )
    if format == "json":
        print_json({"fixes": fixes, "left": chosen[limit:], "diff": diff} | asdict(handover))
    has_failed = any(run.status == "model_failed" for fix in fixes for run in fix.runs)
    if handover.problem or has_failed or report.status == "incomplete":
        raise typer.Exit(INCOMPLETE)
    raise typer.Exit(0 if sum(fix.status == "proved" for fix in fixes) == len(chosen) else 1)


def _source(workspace: Workspace, base: str | None, places: list[Path], names: list[str]) -> "Source":
    from redline.agents.proof import continuing, scanning

    if base is not None and places:
        raise RedlineError("--base names a change, and a path a scan; pass one of them")
    snapshot = workspace.snapshot()
    paths = []
    for place in places:
        is_inside = place.is_relative_to(workspace.root)
        below = paths_below(snapshot, relative_path(workspace.root, place)) if is_inside else []
        if not below:
            raise RedlineError("holds no file of this repository, or git ignores it", str(place))
        paths += below
    last = workspace.last_report() if names and base is None and not places else None
    if last and not is_of_uncommitted_work(last):
        # An id from a scan, or from the review of a commit, is looked for in the files that it names.
        meant = [finding for finding in last.findings if any(_has_id(finding, name) for name in names)]
        paths = [
            path for finding in meant for path in (finding.path, *(step.path for step in finding.evidence))
        ]
        paths = [path for path in paths if path in snapshot]
    if paths:
        return scanning(paths, snapshot)
    repository = workspace.repository()
    change = (
        sources.uncommitted_change(repository) if base is None else sources.range_change(repository, base)
    )
    return continuing(change, snapshot)


def _chosen(findings: list[Finding], names: list[str]) -> list[Finding]:
    if not names:
        return [finding for finding in findings if not finding.advisory]
    for name in names:
        if not any(_is_meant(finding, name) for finding in findings):
            known = [known for finding in findings for known in (finding.id, finding.rule)]
            raise RedlineError(
                f"`{name}` is no path, and no finding has that id or rule.{did_you_mean(name, known)}"
            )
    return [finding for finding in findings if any(_is_meant(finding, name) for name in names)]


def _is_meant(finding: Finding, name: str) -> bool:
    return finding.rule == name or _has_id(finding, name)


def _has_id(finding: Finding, name: str) -> bool:
    return len(name) >= SHORTEST_ID_PREFIX and finding.id.startswith(name)


def _print_fixes(fixes: list["Fix"], total: int, summary: str) -> None:
    from redline.agents.verification import describe_finding

    if not fixes:
        print(printable(f"Nothing to fix. {summary}"))
        return
    for fix in fixes:
        print(
            printable(f"{_LABELS[fix.status]}: {describe_finding(fix.finding)}"),
            *delivery.verdict_lines(fix.verdict),
            sep="\n",
        )
    proved = sum(fix.status == "proved" for fix in fixes)
    left = f" {total - len(fixes)} more were left for --limit." if total > len(fixes) else ""
    print(f"\n{proved} of {counted(len(fixes), 'finding')} fixed with proof.{left}\n")


def _message(fixes: list["Fix"]) -> str:
    rules = ", ".join(dict.fromkeys(fix.finding.rule for fix in fixes))
    lines = [f"- {fix.finding.path}:{fix.finding.line} {fix.finding.message} ({fix.status})" for fix in fixes]
    return "\n".join([f"Fix {rules}", "", *lines])

"""`redline dismiss`"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

import typer
from msgspec.structs import replace

from redline.cli.workspace import Workspace, open_workspace
from redline.errors import RedlineError
from redline.findings import SHORTEST_ID_PREFIX, Finding, Report
from redline.git.change import Change
from redline.git.snapshot import Snapshot
from redline.text import printable

app = typer.Typer(add_completion=False)


@app.command()
def dismiss(
    identifier: Annotated[str, typer.Argument(metavar="ID", help="A finding's id, or the start of it.")],
    why: Annotated[
        str, typer.Option("--why", help="Why it is no fault. The model's verifier learns from it.")
    ],
) -> None:
    """Record that a finding is no fault, so that it is not reported again."""
    from redline.review import accepting
    from redline.review.suppression import DISMISSALS_PATH

    prefix = identifier.strip().lower()
    if len(prefix) < SHORTEST_ID_PREFIX:
        raise RedlineError(f"give at least {SHORTEST_ID_PREFIX} characters of the finding's id")
    if not why.strip():
        raise RedlineError("--why needs a reason")
    workspace = open_workspace()
    snapshot = workspace.snapshot()
    matches = (_starting_with(prefix, report.findings) for report in _reports(workspace, snapshot))
    found = next(filter(None, matches), [])
    if not found:
        how = "Run the review that reports it, then dismiss it."
        raise RedlineError(
            f"no open finding of the last review or of a scan has the id `{identifier}`. {how}"
        )
    if len(found) > 1:
        raise RedlineError(f"`{identifier}` starts several ids: {', '.join(finding.id for finding in found)}")
    finding = found[0]
    accepting.dismiss(workspace.root, snapshot, finding, why.strip())
    place = printable(f"{finding.rule} at {finding.path}:{finding.line}")
    print(f"Dismissed {finding.id}, {place}. Commit {DISMISSALS_PATH} to share that.")


def _reports(workspace: Workspace, snapshot: Snapshot) -> Iterator[Report]:
    """Where an id may come from, the cheapest first: the last command, an editor or assistant, or CI."""
    if last := workspace.last_report():
        yield last

    from redline.git.sources import uncommitted_change, whole_files
    from redline.review.links import no_links
    from redline.review.request import ReviewRequest
    from redline.review.session import review

    environment = replace(workspace.environment("dismiss"), links=no_links)
    # Most findings need no other repository, so one that is missing or not trusted is left out.
    with suppress(RedlineError):
        environment = replace(environment, links=workspace.links(snapshot))

    def checked(change: Change) -> Report:
        return review(ReviewRequest(change=change, no_model=True, use_baseline=False), environment)

    # A directory without git has no uncommitted work.
    with suppress(RedlineError):
        yield checked(uncommitted_change(workspace.repository()))
    yield checked(whole_files(snapshot, title="scan"))


def _starting_with(prefix: str, findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.id.startswith(prefix)]

"""`redline run`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from redline.cli import delivery
from redline.cli.app import INCOMPLETE
from redline.cli.options import FormatOption, ModelOption
from redline.cli.output import print_json, say
from redline.cli.verbose import VerboseLog, VerboseOption
from redline.cli.workspace import Workspace, open_workspace
from redline.errors import RedlineError
from redline.text import MAX_FILE_BYTES, TOO_LARGE, counted, decode, printable

if TYPE_CHECKING:
    from redline.tools.gate import Gate
    from redline.workflows.workflow import Workflow

app = typer.Typer(add_completion=False)


@app.command()
def run(
    name: Annotated[str | None, typer.Argument(metavar="NAME_OR_FILE", help="A workflow or a skill.")] = None,
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[INPUT]", help="What it works on; - for standard input.")
    ] = None,
    table: Annotated[str | None, typer.Option(metavar="ID", help="One of a file's Spring tables.")] = None,
    base: Annotated[
        str | None,
        typer.Option(metavar="REF", help="The change is what HEAD adds to REF, not uncommitted work."),
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Check the file, and run nothing.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="List the workflows.")] = False,
    apply: delivery.ApplyOption = False,
    commit: delivery.CommitOption = False,
    force: Annotated[bool, typer.Option("--force", help="Hand over edits that fell short.")] = False,
    model: ModelOption = None,
    format: FormatOption = "text",
    verbose: VerboseOption = 0,
) -> None:
    """Run a workflow or a skill."""
    from msgspec.structs import asdict

    from redline.llm.choice import choose_models
    from redline.tools.workspace import ScratchWorkspace
    from redline.workflows.bindings import edits_files
    from redline.workflows.running import run_workflow

    workspace = open_workspace()
    gate = _gate(workspace, base)
    if listing:
        _list(gate, format)
        return
    if name is None:
        raise RedlineError("name a workflow, its file or a skill; `redline run --list` shows the workflows")
    workflow = _load(name, table, gate)
    if check:
        say(f"{workflow.path} is sound: {counted(len(workflow.steps), 'step')}.")
        return
    destination = delivery.Delivery(workspace, apply, commit, None) if edits_files(workflow) else None
    if destination:
        gate = gate.narrowed(workspace=ScratchWorkspace(gate.workspace))
    elif apply or commit:
        raise RedlineError(f"`{workflow.name}` edits no files, so there is nothing for --apply or --commit")
    models = choose_models(workspace.operator, model)
    result = run_workflow(workflow, _read_input(words or []), gate, models, VerboseLog(verbose))
    if format == "text":
        print(printable(result.output))
        delivery.print_diff(result.diff)
    for label, messages in (("note", result.notes), ("not met", result.unmet), ("error", result.problems)):
        for message in messages:
            say(f"{label}: {message}")
    handover = delivery.Handover()
    if destination:
        is_fit = force or result.exit_status == 0
        message = f"Apply the edits of {workflow.name}"
        handover = destination.hand_over(
            gate.workspace.change(), message, may_apply=is_fit, may_commit=is_fit, may_ask=format == "text"
        )
    if format == "json":
        print_json(asdict(result) | (asdict(handover) if destination else {}))
    raise typer.Exit(INCOMPLETE if handover.problem else result.exit_status)


def _gate(workspace: Workspace, base: str | None) -> "Gate":
    from redline.tools.builtin import builtin_tools
    from redline.tools.caller import local_caller
    from redline.tools.gate import Gate
    from redline.tools.workspace import CommitWorkspace, DirectoryWorkspace

    root, cache = workspace.root, workspace.home.cache_directory
    files = CommitWorkspace(root, "HEAD", cache, base=base) if base else DirectoryWorkspace(root, cache)
    files.links = workspace.links(files.policy())
    return Gate(builtin_tools(), files, local_caller(), workspace.home, workspace.operator)


def _load(name: str, table: str | None, gate: "Gate") -> "Workflow":
    from redline.workflows.files import SUFFIXES, named_file
    from redline.workflows.loading import load_file, load_named

    if name.lower().endswith(SUFFIXES) or Path(name).name != name:
        return load_file(named_file(Path(name), gate.workspace.root), gate, table)
    return load_named(name, gate, table)


def _read_input(words: list[str]) -> str:
    if words != ["-"]:
        return " ".join(words).encode(errors="backslashreplace").decode()
    data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    document = decode(data) if len(data) <= MAX_FILE_BYTES else None
    if document is None:
        raise RedlineError(f"standard input is not text, or is {TOO_LARGE}")
    return document.text


def _list(gate: "Gate", format: str) -> None:
    from redline.workflows.loading import list_workflows

    known = list_workflows(gate)
    for problem in known.problems:
        say(f"warning: {problem}")
    if format == "json":
        print_json(known.workflows)
        return
    width = max(len(workflow.name) for workflow in known.workflows)
    for workflow in known.workflows:
        description = " ".join(workflow.description.split())
        print(printable(f"{workflow.name:{width}}  {workflow.origin:8}  {description}"))

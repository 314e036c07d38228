"""`redline code`"""

from typing import Annotated

import typer

from redline.cli import agent_setup, delivery
from redline.cli.app import INCOMPLETE
from redline.cli.options import FormatOption, ModelOption, RuleOption
from redline.cli.output import print_json
from redline.cli.verbose import VerboseOption
from redline.cli.workspace import open_workspace
from redline.errors import RedlineError
from redline.text import printable

app = typer.Typer(add_completion=False)


@app.command()
def code(
    task: Annotated[list[str], typer.Argument(help="What to do.")],
    apply: delivery.ApplyOption = False,
    commit: delivery.CommitOption = False,
    branch: delivery.BranchOption = None,
    force: Annotated[
        bool, typer.Option("--force", help="Let --apply write a result that has faults.")
    ] = False,
    test: delivery.ScopeOption = "unit",
    no_tests: delivery.NoTestsOption = False,
    rule: RuleOption = None,
    plan: agent_setup.PlanOption = False,
    conversation: agent_setup.ConversationOption = None,
    model: ModelOption = None,
    max_steps: agent_setup.MaxStepsOption = None,
    format: FormatOption = "text",
    verbose: VerboseOption = 0,
) -> None:
    """Have an agent change the code in a scratch copy, test it, review it, and show the diff."""
    from msgspec.structs import asdict

    from redline.tools.diffs import diff_of

    request = " ".join(task).strip()
    if not request:
        raise RedlineError("the task is empty")
    setup = agent_setup.set_up("code", open_workspace(), model, max_steps, verbose)
    destination = delivery.Delivery(setup.workspace, apply, commit, branch)
    with setup.coder(
        scope=None if no_tests else test, plans=plan, rules=rule, conversation=conversation
    ) as coder:
        work = coder.write_code(request, agent_setup.open_conversation(coder.gate, conversation))
    change, verdict, last_run = coder.scratch.change(), work.verdict, work.runs[-1]
    status = work.status
    diff = diff_of(change)
    if format == "text":
        answer = [printable(last_run.answer), ""] if last_run.answer else []
        print(*answer, f"Result: {status}", *delivery.verdict_lines(verdict), "", sep="\n")
        delivery.print_diff(diff)
    may_apply = force or not (verdict.faults or last_run.problem)
    handover = destination.hand_over(
        change, request, may_apply=may_apply, may_commit=True, may_ask=format == "text"
    )
    if format == "json":
        head = {"status": status, "answer": last_run.answer, "diff": diff, "attempts": work.runs}
        print_json(head | asdict(verdict) | asdict(handover))
    if handover.problem or last_run.problem or status == "unverified":
        raise typer.Exit(INCOMPLETE)
    raise typer.Exit(1 if verdict.faults else 0)

"""The `run_tests` tool."""

from functools import partial
from typing import Annotated, Literal

from msgspec import Meta, Struct

from redline.sandbox.suites import Scope, command_for, run_suite
from redline.tools.access import VisibleFiles
from redline.tools.context import ToolContext
from redline.tools.tool import Parameters, Result, tool


class ScopeParameters(Parameters, frozen=True, kw_only=True):
    scope: Scope = "unit"


class FailingTest(Struct):
    name: str
    message: str


class SuiteRun(Result, kw_only=True):
    status: Literal["passed", "failed", "error"]
    problem: str
    """Why there is no verdict, when the status is `error`."""
    is_broken: Annotated[bool, Meta(description="The command itself failed, as when the build breaks.")]
    passed: int
    failed: int
    skipped: int
    failures: list[FailingTest]
    seconds: float
    log: str


@tool("execute", logs=("log",))
def run_tests(context: ToolContext, wanted: ScopeParameters) -> SuiteRun:
    """Run the project's tests in a sandbox. Returns the counts, the failing tests and the end of the log."""
    workspace = context.workspace
    files = VisibleFiles(context).public()
    # A change may bring a project its first tests.
    command = command_for(wanted.scope, workspace.repository_settings(), workspace.policy(), files)
    # Reporting progress is how a call learns that it was cancelled.
    watch = partial(context.progress, f"Running the {wanted.scope} tests", 0, 1)
    watch()
    result = run_suite(
        command, files, context.settings.sandbox, workspace.checkout, watch, workspace.known_secrets
    )
    return SuiteRun(
        status=result.status,
        problem=result.problem,
        is_broken=result.is_broken,
        passed=result.passed,
        failed=result.failed,
        skipped=result.skipped,
        failures=[FailingTest(failure.name, failure.message) for failure in result.failures],
        seconds=result.execution.seconds,
        log="\n".join([result.execution.output, *result.execution.notes]),
    )

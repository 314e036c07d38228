"""A test run as a job."""

from redline.errors import RedlineError
from redline.sandbox.suites import Scope
from redline.server.jobs.context import JobContext, JobKind
from redline.server.queue.jobs import JobRequest, Revision


class SuiteRequest(JobRequest, frozen=True, kw_only=True):
    """The tests of `revision`, by default of the default branch, whose settings name the command."""

    revision: Revision | None = None
    scope: Scope = "unit"

    @property
    def subject(self) -> str:
        return f"{self.scope} tests of {self.revision or 'the default branch'}"


def _run(context: JobContext, wanted: SuiteRequest) -> object:
    gate = context.gate(wanted.revision, base="HEAD")
    context.begin(f"Running the {wanted.scope} tests")
    call = gate.call("run_tests", {"scope": wanted.scope}, context.progress)
    if call.outcome != "ok":
        raise RedlineError(call.text)
    return call.result


TESTS = JobKind(
    name="tests",
    given=SuiteRequest,
    authorise=lambda principal, _: principal.require_tool("run_tests"),
    run=_run,
)

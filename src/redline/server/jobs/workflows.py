"""A workflow or a skill as a job."""

from typing import Annotated

from msgspec import Meta

from redline.agents.events import Event, Round
from redline.llm.choice import choose_models
from redline.server.jobs.context import JobContext, JobKind
from redline.server.queue.jobs import JobRequest, Revision
from redline.workflows.loading import load_named
from redline.workflows.results import WorkflowResult
from redline.workflows.running import run_workflow


class WorkflowRequest(JobRequest, frozen=True, kw_only=True):
    """With `base`, the change is what `revision` adds to it, and the workflow and rules are `base`'s."""

    name: Annotated[str, Meta(min_length=1, max_length=200)]
    input: str = ""
    revision: Revision | None = None
    base: Revision | None = None

    @property
    def may_hold_secrets(self) -> bool:
        return bool(self.input)

    @property
    def subject(self) -> str:
        return f"{self.name} on {self.revision}" if self.revision else self.name


def _run(context: JobContext, wanted: WorkflowRequest) -> WorkflowResult:
    def observe(event: Event) -> None:
        if isinstance(event, Round):
            context.progress(event.agent, event.number, 0)
        else:
            context.check()

    gate = context.gate(wanted.revision, wanted.base)
    workflow = load_named(wanted.name, gate)
    return run_workflow(workflow, wanted.input, gate, choose_models(gate.settings), observe)


WORKFLOW = JobKind(
    name="workflow",
    given=WorkflowRequest,
    authorise=lambda principal, _: principal.require("workflows"),
    run=_run,
)

"""The calls that a worker makes as durable jobs. A worker imports this, so it needs nothing of the SDK."""

from typing import Any

from redline.errors import RedlineError
from redline.server.jobs.context import JobContext, JobKind
from redline.server.queue.jobs import JobRequest
from redline.server.team_reviews import TeamReviews
from redline.tools.change_reviews import change_review_tools
from redline.tools.delegated_reviews import delegated_review_tools

KIND_PREFIX = "mcp:"
CONVERSATION = "mcp"

_MAKING_A_REPORT = ("generate_review", "submit_review")


class CallRequest(JobRequest, frozen=True, kw_only=True):
    arguments: dict[str, Any]

    @property
    def subject(self) -> str:
        names = ("base", "head", "commit", "pull_request")
        return ", ".join(f"{name} {self.arguments[name]}" for name in names if self.arguments.get(name))


def _kind(tool: str) -> JobKind[CallRequest]:
    def run(context: JobContext, wanted: CallRequest) -> dict[str, Any]:
        services, principal = context.services, context.principal
        host = TeamReviews(services, principal, context.repository.name)
        gate = services.gate_on(
            services.workspaces.open(principal, context.repository, None, None, max_age=0),
            principal.caller(CONVERSATION, review=context.id if tool in _MAKING_A_REPORT else ""),
            tools=[*change_review_tools(host), *delegated_review_tools(host)],
            interrupt=context.check,
            is_paid=True,
        )
        call = gate.call(tool, wanted.arguments, context.progress)
        if call.outcome != "ok":
            raise RedlineError(call.text)
        return {"result": call.result, "text": call.text}

    return JobKind(
        name=KIND_PREFIX + tool,
        given=CallRequest,
        authorise=lambda principal, _: principal.require_tool(tool),
        run=run,
    )


DURABLE_CALLS = {tool: _kind(tool) for tool in (*_MAKING_A_REPORT, "prepare_review", "run_tests")}

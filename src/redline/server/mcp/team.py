"""What one caller can reach on the team server. It lasts one request; all state is in the database."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from redline.errors import RedlineError
from redline.progress import Progress
from redline.server.errors import NotFoundError
from redline.server.jobs.tool_calls import CONVERSATION, DURABLE_CALLS, KIND_PREFIX, CallRequest
from redline.server.mcp.access import Access, Call, served_tools
from redline.server.mcp.threads import ThreadCall
from redline.server.principal import Principal
from redline.server.services import Services
from redline.server.team_reviews import TeamReviews
from redline.server.web import problem_of
from redline.tools.gate import Gate, ToolCall
from redline.tools.jobs import POLL_SECONDS, Job, State, Step, Work
from redline.tools.redaction import redact
from redline.tools.validation import parse_arguments


class _StoredCall:
    """A job in the database, which any replica can follow."""

    def __init__(self, services: Services, principal: Principal, job_id: str) -> None:
        self._jobs = services.jobs
        self._principal = principal
        self._id = job_id

    def wait(self, seconds: float) -> Job:
        job = self._jobs.wait(self._principal, self._id, seconds)
        state: State = "done" if job.status == "succeeded" else job.status
        return Job(
            tool=job.kind.removeprefix(KIND_PREFIX),
            state=state,
            progress=Step(job.stage, job.done, job.total) if job.stage else None,
            **(job.result or {"text": job.error}),
        )

    def cancel(self) -> None:
        self._jobs.cancel(self._principal, self._id)

    def publish(self) -> str:
        return self._id


class TeamAccess(Access):
    def __init__(self, services: Services, principal: Principal) -> None:
        self._services = services
        self._principal = principal

    def repositories(self) -> list[str]:
        return self._names

    def gate(self, repository: str | None) -> Gate:
        tools = served_tools(self.host(repository), self)
        if repository is None:
            return self._services.bare_gate(self._principal, tools=tools, conversation=CONVERSATION)
        return self._services.gate(self._principal, repository, tools=tools, conversation=CONVERSATION)

    def host(self, repository: str | None) -> TeamReviews:
        return TeamReviews(self._services, self._principal, repository)

    def take_turn(self) -> None:
        self._services.limits.wait_for_turn(self._principal)

    def explain(self, error: RedlineError) -> str:
        return problem_of(error).error

    def find(self, job_id: str) -> Work | None:
        """Only the caller's own, also for one who may audit the others'."""
        try:
            job = self._services.jobs.get(self._principal, job_id)
        except NotFoundError:
            return None
        is_own = job.user == self._principal.user and job.kind.startswith(KIND_PREFIX)
        return _StoredCall(self._services, self._principal, job_id) if is_own else None

    def start(self, repository: str | None, tool: str, arguments: Mapping[str, Any], veto: str = "") -> Call:
        is_later_page = (
            tool == "prepare_review" and arguments.get("review_id") and not arguments.get("answers")
        )
        if repository and tool in DURABLE_CALLS and not is_later_page:
            try:
                return self._submit(repository, tool, arguments)
            except RedlineError as error:
                repository, veto = None, self.explain(error)

        def run(progress: Progress) -> ToolCall:
            try:
                return self.gate(repository).call(tool, arguments, progress, veto=veto)
            except RedlineError as error:
                raise RedlineError(self.explain(error)) from error

        return ThreadCall(tool, run, self._publish)

    @cached_property
    def _names(self) -> list[str]:
        return [repository.name for repository in self._services.repositories.visible_to(self._principal)]

    def _submit(self, repository: str, tool: str, arguments: Mapping[str, Any]) -> Call:
        given = parse_arguments(arguments, self._services.settings.tools.max_argument_bytes)
        self.take_turn()
        # They are stored until the job has run, and an answer may quote a secret.
        request = CallRequest(repository=repository, arguments=redact(given))
        job = self._services.jobs.submit(self._principal, DURABLE_CALLS[tool], request)
        return _StoredCall(self._services, self._principal, job.id)

    def _publish(self, call: ThreadCall) -> str:
        """The call goes on in this process, since its input may be a snippet with secrets."""

        def relay(progress: Progress) -> dict[str, Any]:
            try:
                while not (job := call.wait(POLL_SECONDS)).has_ended:
                    step = job.progress or Step("Running", 0, 1)
                    progress(step.stage, step.done, step.total)
            finally:
                call.cancel()
            if job.state != "done":
                raise RedlineError(job.text)
            return {"result": job.result, "text": job.text}

        return self._services.jobs.run_here(self._principal, KIND_PREFIX + call.wait(0).tool, relay).id

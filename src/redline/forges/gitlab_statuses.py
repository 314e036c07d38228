"""Where a status goes on GitLab.

GitLab has no required statuses. It lets a merge request merge when its head pipeline has succeeded, and a
status is a job of some pipeline. One that finds no pipeline gets an `external` pipeline of its own, which can
become the head pipeline. So a status must join CI's pipeline, and a green one must never replace it.
"""

import time
from collections.abc import Callable

from msgspec import Struct, structs

from redline.forges.client import Client, ForgeError
from redline.forges.forge import STATUS_NAME, Status
from redline.i18n import tr

_STATES = {"running": "running", "passed": "success", "findings": "failed", "incomplete": "canceled"}
# GitLab makes a push's pipeline in the background, at about the time when it sends the webhook.
_PAUSES_FOR_A_PIPELINE = (0.5, 1, 2, 4, 8, 16)


class Pipeline(Struct):
    id: int
    sha: str = ""
    ref: str = ""
    source: str = ""
    status: str = ""
    project_id: int | None = None
    started_at: str | None = ""

    @property
    def is_external(self) -> bool:
        return self.source == "external"

    @property
    def ended_unstarted(self) -> bool:
        """After `[skip ci]` or with a broken configuration it has no jobs, so ours alone would decide it."""
        return self.status in ("failed", "skipped") and self.started_at is None


class PipelineFacts(Struct, kw_only=True):
    """The part of a merge request that tells of its pipelines."""

    source_branch: str = ""
    sha: str | None = None
    project_id: int | None = None
    head_pipeline: Pipeline | None = None


class _Commit(Struct):
    parent_ids: list[str]


class _Posted(Struct):
    pipeline_id: int | None = None


class Statuses:
    def __init__(
        self, client: Client, project_path: str, request_path: str, read_request: Callable[[], PipelineFacts]
    ) -> None:
        self._client = client
        self._project_path = project_path
        self._request_path = request_path
        self._read_request = read_request
        self._pauses = iter(_PAUSES_FOR_A_PIPELINE)
        self._running_in: Pipeline | None = None

    def set(self, head: str, status: Status) -> None:
        request = self._read_request()
        while (is_missing := self._lacks_pipeline(request, head)) and (pause := next(self._pauses, None)):
            time.sleep(pause)
            request = self._read_request()
        pipeline = self._joinable(request, head)
        is_superseded = request.sha not in (None, head)
        earlier, self._running_in = self._running_in, None
        # It would wait for us for ever. It comes first, since older GitLabs make the last one the head.
        if earlier and (is_superseded or pipeline is None or earlier.id != pipeline.id):
            self._add(request, head, status, earlier)
        ci_has_not_run = is_missing or (pipeline is not None and pipeline.ended_unstarted)
        if is_superseded or (ci_has_not_run and status.verdict in ("running", "passed")):
            return
        pipeline = self._add(request, head, status, pipeline)
        if status.verdict == "running":
            self._running_in = pipeline

    def _joinable(self, request: PipelineFacts, head: str) -> Pipeline | None:
        pipeline = request.head_pipeline
        if pipeline and pipeline.project_id == request.project_id and self._tests(pipeline, head):
            return pipeline
        return None

    def _tests(self, pipeline: Pipeline, head: str) -> bool:
        """Merged results and merge trains run on a commit that merges the head into the target."""
        if pipeline.sha == head or not pipeline.ref.startswith("refs/merge-requests/"):
            return pipeline.sha == head
        commit = self._client.get(f"{self._project_path}/repository/commits/{pipeline.sha}", _Commit)
        return commit.parent_ids[1:] == [head]

    def _lacks_pipeline(self, request: PipelineFacts, head: str) -> bool:
        """Whether CI is to be expected for this commit, and has not begun."""
        latest = request.head_pipeline
        if request.sha not in (None, head) or self._joinable(request, head):
            return False
        if latest and not latest.is_external:
            # A fork's pipeline takes no status from us, and none of this project can replace it.
            return latest.project_id == request.project_id
        path = f"{self._project_path}/pipelines?source=merge_request_event&per_page=1"
        try:
            return bool(self._client.get(path, list[Pipeline]))
        except ForgeError as error:
            # The project has CI turned off.
            if error.is_denial:
                return False
            raise

    def _would_hide_ci(self, pipeline: Pipeline | None, head: str) -> bool:
        if pipeline is None or not pipeline.is_external:
            return False
        listed = self._client.get_all(f"{self._request_path}/pipelines", Pipeline)
        own = (each for each in listed if each.project_id == pipeline.project_id and not each.is_external)
        ci = next((each for each in own if self._tests(each, head)), None)
        return ci is not None and ci.status != "success"

    def _add(
        self, request: PipelineFacts, head: str, status: Status, pipeline: Pipeline | None
    ) -> Pipeline | None:
        """Returns the pipeline that GitLab has put the status in."""
        if status.verdict == "passed" and self._would_hide_ci(pipeline, head):
            description = tr("Passed, but this pipeline is not CI's, which has not succeeded")
            status = structs.replace(status, verdict="incomplete", description=description)
        state = _STATES[status.verdict]
        body: dict[str, object] = {"state": state, "name": STATUS_NAME, "description": status.description}
        # No branch of this project holds a fork's commit, so GitLab could not find the name itself.
        body |= {"pipeline_id": pipeline.id} if pipeline else {"ref": request.source_branch}
        if status.url:
            body["target_url"] = status.url
        commit = pipeline.sha if pipeline else head
        try:
            response = self._client.send("POST", f"{self._project_path}/statuses/{commit}", body)
        except ForgeError as error:
            is_so_already = "Cannot transition" in error.message and f"from :{state}" in error.message
            if not is_so_already:
                raise
            return pipeline
        if pipeline is None and (made := self._client.read(response, _Posted).pipeline_id):
            return Pipeline(made, head, source="external", project_id=request.project_id)
        return pipeline

"""How GitLab files a commit status, and picks the pipeline that decides a merge.

After its `CreateCommitStatusService`, `PipelinesForMergeRequestFinder` and `CheckCiStatusService`.
"""

from dataclasses import dataclass, field

from tests.forges.stand_in import RefusedError

PROJECT, FORK = 3, 4
BRANCH = "feature"


@dataclass
class Pipeline:
    id: int
    sha: str
    ref: str
    source: str
    jobs: dict = field(default_factory=dict)
    source_sha: str | None = None
    project_id: int = PROJECT
    without_jobs: str = "failed"

    @property
    def status(self):
        states = ("running", "failed", "canceled", "success")
        return next((state for state in states if state in self.jobs.values()), self.without_jobs)

    def listed(self):
        return {name: getattr(self, name) for name in ("id", "sha", "ref", "source", "status", "project_id")}

    def detailed(self):
        return self.listed() | {"started_at": "2026-01-05T09:00:00.000Z" if self.jobs else None}


class Pipelines:
    is_old = False
    """Older versions make the head pipeline whichever of the source branch last got a status."""
    source_project = PROJECT

    def __init__(self):
        self.all = []
        self.head = None

    def of_request(self):
        own = [
            each
            for each in self.all
            if each.source == "merge_request_event"
            or (each.project_id, each.ref) == (self.source_project, BRANCH)
        ]
        return sorted(own, key=lambda each: (each.source != "merge_request_event", -each.id))

    def create(self, head, **fields):
        self.all.append(Pipeline(len(self.all) + 1, **fields))
        current = (each for each in self.of_request() if head in (each.sha, each.source_sha))
        self.head = next(current, self.head)
        return self.all[-1]

    def allow_merging(self, head):
        """With "Pipelines must succeed"."""
        return (
            bool(self.head)
            and head in (self.head.sha, self.head.source_sha)
            and self.head.status == "success"
        )

    def add_status(self, head, sha, given):
        matching = [
            each
            for each in self.all
            if (each.project_id, each.sha) == (PROJECT, sha)
            and given.get("ref", each.ref) == each.ref
            and given.get("pipeline_id", each.id) == each.id
        ]
        if not matching and "ref" not in given and self.source_project == FORK:
            raise RefusedError(404, "404 References for commit Not Found")
        if not matching and "pipeline_id" in given and not self.is_old:
            raise RefusedError(404, "404 Pipeline for pipeline_id, sha and ref Not Found")
        ref = given.get("ref", BRANCH)
        pipeline = matching[-1] if matching else self.create(head, sha=sha, ref=ref, source="external")
        if given["state"] == "running" == pipeline.jobs.get(given["name"]):
            raise RefusedError(400, "Cannot transition status via :run from :running")
        pipeline.jobs[given["name"]] = given["state"]
        if self.is_old and (pipeline.sha, pipeline.ref, self.source_project) == (head, BRANCH, PROJECT):
            self.head = pipeline
        return pipeline

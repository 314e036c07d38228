"""The kinds of job that a worker can run."""

from typing import Any

from redline.server.jobs.context import JobKind
from redline.server.jobs.pull_requests import PULL_REQUEST
from redline.server.jobs.reviewing import REVIEW
from redline.server.jobs.testing import TESTS
from redline.server.jobs.tool_calls import DURABLE_CALLS
from redline.server.jobs.workflows import WORKFLOW

KINDS: list[JobKind[Any]] = [REVIEW, TESTS, WORKFLOW, PULL_REQUEST, *DURABLE_CALLS.values()]

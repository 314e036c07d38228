"""Calls that run in a thread of this process."""

import logging
import secrets
import threading
from collections.abc import Callable

from msgspec.structs import replace

from redline.errors import RedlineError
from redline.progress import Progress
from redline.secrets import mask
from redline.tools.gate import ToolCall
from redline.tools.jobs import Job, Step, Work

_MAX_ENDED_JOBS = 100

_log = logging.getLogger(__name__)


class ThreadCall:
    """Cancelling it stops the tool when that next tells its progress."""

    def __init__(
        self, tool: str, run: Callable[[Progress], ToolCall], publish: Callable[["ThreadCall"], str]
    ) -> None:
        self._job = Job(tool=tool, state="running")
        self._publish = publish
        self._lock = threading.Lock()
        self._ended = threading.Event()
        # A daemon, so that a model's slow answer does not keep the process after its client has gone.
        threading.Thread(target=self._run, args=(run,), name=f"call of {tool[:50]}", daemon=True).start()

    def wait(self, seconds: float) -> Job:
        self._ended.wait(seconds)
        return self._job

    def cancel(self) -> None:
        self._update(replace(self._job, state="cancelled"))

    def publish(self) -> str:
        return self._publish(self)

    def _run(self, run: Callable[[Progress], ToolCall]) -> None:
        try:
            ended = job_of(run(self._report))
        except RedlineError as error:
            ended = replace(self._job, state="failed", text=mask(str(error)))
        except Exception:
            _log.exception("A call could not be made")
            ended = replace(self._job, state="failed", text="the server failed unexpectedly; see its log")
        self._update(ended)

    def _report(self, stage: str, done: int, total: int) -> None:
        if self._ended.is_set():
            raise RedlineError("the call was cancelled")
        self._update(replace(self._job, progress=Step(stage, done, total)))

    def _update(self, job: Job) -> None:
        with self._lock:
            if not self._job.has_ended:
                self._job = job
            if job.has_ended:
                self._ended.set()


class ThreadJobs:
    """The jobs of a process that has one user. They end with it."""

    def __init__(self) -> None:
        self._calls: dict[str, ThreadCall] = {}
        self._lock = threading.Lock()

    def find(self, job_id: str) -> Work | None:
        return self._calls.get(job_id)

    def add(self, call: ThreadCall) -> str:
        job_id = secrets.token_hex(6)
        with self._lock:
            ended = [known for known, other in self._calls.items() if other.wait(0).has_ended]
            for known in ended[:-_MAX_ENDED_JOBS]:
                del self._calls[known]
            self._calls[job_id] = call
        return job_id

    def cancel_all(self) -> None:
        with self._lock:
            for call in self._calls.values():
                call.cancel()


def job_of(call: ToolCall) -> Job:
    return Job(
        tool=call.tool, state="done" if call.outcome == "ok" else "failed", result=call.result, text=call.text
    )

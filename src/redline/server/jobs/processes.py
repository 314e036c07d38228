"""The child processes in which a worker runs its jobs.

A review computes for seconds on end. In the server's own interpreter it would hold the lock that every
request needs, and the memory that it took would never go back to the system.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import suppress

from msgspec import Struct

from redline.config.home import Home
from redline.config.operator import OperatorSettings

# Windows stops a process with SIGBREAK, which no other system has.
STOP_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGBREAK")]

# More jobs at a time than this can only be waiting for a model, so they share the processes.
_MOST_PROCESSES = max(4, os.cpu_count() or 1)
_SECONDS_IDLE = 300
_NICENESS = 10


class Assignment(Struct, frozen=True, kw_only=True):
    job_id: str
    kind: str
    principal: str
    repository: str
    given: str
    """Decrypted, since only the worker may still know the key."""


class Outcome(Struct, frozen=True, kw_only=True):
    job_id: str
    result: object = None
    problem: str | None = None
    is_temporary: bool = False
    """The problem is no fault of the job, which is to be tried again."""
    megabytes: float = 0
    """The memory of the process after the job."""


def _lower_priority(process_id: int) -> None:
    """Requests go first when the cores are busy. The child could do this only after its slow imports."""
    if sys.platform != "win32" and hasattr(os, "setpriority"):
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, process_id, os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS)


class _Process:
    def __init__(self, home: Home, settings: OperatorSettings) -> None:
        self.jobs = 0
        self.idle_since = time.monotonic()
        self.takes_jobs = True
        # Without -P, a file in the current directory could stand in for a module.
        command = [sys.executable, "-P", "-m", "redline", "worker", "--job-process"]
        self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        _lower_priority(self._child.pid)
        self._awaited: dict[str, Future[Outcome]] = {}
        self._lock = threading.Lock()
        self._has_ended = False
        self._send((home, settings))
        threading.Thread(target=self._receive, daemon=True).start()

    def run(self, assignment: Assignment) -> Outcome:
        outcome: Future[Outcome] = Future()
        with self._lock:
            if self._has_ended:
                return self._lost(assignment.job_id)
            # A worker that was taken for dead can be handed a job that it is still running.
            if self._awaited.setdefault(assignment.job_id, outcome) is outcome:
                self._send(assignment)
            outcome = self._awaited[assignment.job_id]
        return outcome.result()

    def close(self) -> None:
        """The child ends when its input does, and so also when this process is killed."""
        assert self._child.stdin
        with suppress(OSError):
            self._child.stdin.close()

    def _send(self, message: object) -> None:
        assert self._child.stdin
        # If the child is dead, `_receive` says so.
        with suppress(OSError):
            pickle.dump(message, self._child.stdin)
            self._child.stdin.flush()

    def _receive(self) -> None:
        assert self._child.stdout
        with self._child.stdout, suppress(EOFError, pickle.UnpicklingError):
            while True:
                outcome: Outcome = pickle.load(self._child.stdout)
                with self._lock:
                    self._awaited.pop(outcome.job_id).set_result(outcome)
        self.takes_jobs = False
        self._child.wait()
        with self._lock:
            self._has_ended = True
            for job_id, awaited in self._awaited.items():
                awaited.set_result(self._lost(job_id))

    def _lost(self, job_id: str) -> Outcome:
        problem = f"its process ended with status {self._child.returncode}"
        return Outcome(job_id=job_id, problem=problem, is_temporary=True)


class JobProcesses:
    """Started when needed, and kept for their imports and rules until they idle or grow too large."""

    def __init__(self, home: Home, settings: OperatorSettings) -> None:
        self._home = home
        self._settings = settings
        self._processes: list[_Process] = []
        self._lock = threading.Lock()

    def run(self, assignment: Assignment) -> Outcome:
        with self._lock:
            process = self._least_busy()
            process.jobs += 1
        outcome = process.run(assignment)
        with self._lock:
            process.jobs -= 1
            process.idle_since = time.monotonic()
            if outcome.megabytes > self._settings.server.job_process_megabytes:
                process.takes_jobs = False
        self.close_unused()
        return outcome

    def close_unused(self) -> None:
        with self._lock:
            for process in list(self._processes):
                is_stale = time.monotonic() - process.idle_since > _SECONDS_IDLE
                if not process.jobs and (is_stale or not process.takes_jobs):
                    self._processes.remove(process)
                    process.close()

    def _least_busy(self) -> _Process:
        usable = [process for process in self._processes if process.takes_jobs]
        if len(usable) < _MOST_PROCESSES and all(process.jobs for process in usable):
            self._processes.append(_Process(self._home, self._settings))
            return self._processes[-1]
        return min(usable, key=lambda process: process.jobs)

"""The main loop of a job process. It reads assignments on standard input, and writes outcomes."""

import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from typing import BinaryIO

import msgspec
import psutil

from redline.errors import RedlineError
from redline.server.jobs.context import JobContext
from redline.server.jobs.kinds import KINDS
from redline.server.jobs.processes import STOP_SIGNALS, Assignment, Outcome
from redline.server.logs import start_logging
from redline.server.principal import Principal
from redline.server.queue.jobs import explain
from redline.server.services import Services
from redline.store.database import StoreError


def run_assignments() -> None:
    # The worker decides when jobs stop. A handler, unlike SIG_IGN, is not inherited by git and tests.
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    assignments, outcomes = _take_pipes()
    start_logging()
    running: set[str] = set()
    answering = threading.Lock()

    def perform(assignment: Assignment) -> None:
        outcome = _outcome_of(services, assignment)
        megabytes = psutil.Process().memory_info().rss / 2**20
        with answering, suppress(OSError):
            running.discard(assignment.job_id)
            pickle.dump(msgspec.structs.replace(outcome, megabytes=megabytes), outcomes)
            outcomes.flush()

    with suppress(EOFError, pickle.UnpicklingError):
        services = Services(*pickle.load(assignments))
        while True:
            assignment: Assignment = pickle.load(assignments)
            running.add(assignment.job_id)
            threading.Thread(target=perform, args=[assignment], daemon=True).start()
    if running:
        # The worker is gone, and others will take these jobs over. Python would wait for their threads.
        os._exit(0)


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Away from the standard streams, where a tool's `print` or a subprocess would garble them."""
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(sys.stderr.fileno(), 1)
    return pipes


def _outcome_of(services: Services, assignment: Assignment) -> Outcome:
    try:
        return Outcome(job_id=assignment.job_id, result=msgspec.to_builtins(_run(services, assignment)))
    except StoreError as error:
        return Outcome(job_id=assignment.job_id, problem=str(error), is_temporary=True)
    # Also a panic in a compiled library, or a tool's `sys.exit`: the worker waits for an outcome.
    except BaseException as error:
        return Outcome(job_id=assignment.job_id, problem=explain(error))


def _run(services: Services, assignment: Assignment) -> object:
    kind = next((kind for kind in KINDS if kind.name == assignment.kind), None)
    if kind is None:
        raise RedlineError(f"this worker knows no job of the kind `{assignment.kind}`; upgrade it")
    principal = services.authentication.renewed(msgspec.json.decode(assignment.principal, type=Principal))
    given = msgspec.json.decode(assignment.given, type=kind.given)
    kind.authorise(principal, given)
    repository = services.repositories.choose(principal, assignment.repository)
    return kind.run(JobContext(services, assignment.job_id, principal, repository), given)

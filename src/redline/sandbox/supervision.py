"""Running a sandbox's process, and ending it at the first limit that it passes."""

import errno
import subprocess
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO

from msgspec import Struct

from redline.config.sandbox import SandboxSettings
from redline.sandbox.job import Limit

_POLL_SECONDS = 0.1
_MAX_REPORT_BYTES = 64 * 1024 * 1024
# Bubblewrap, its init process and the driver.
_OWN_PROCESSES = 3


class Ended(Struct, frozen=True):
    status: int
    stdout: bytes
    stderr: bytes
    limit: Limit | None
    seconds: float


def supervise(
    command: list[str],
    feed: Callable[[IO[bytes]], None],
    settings: SandboxSettings,
    memory_mb: int | None,
    watch: Callable[[], None] | None = None,
) -> Ended:
    """`memory_mb` is None where a container engine watches memory and processes itself."""
    started = time.monotonic()
    overflow = threading.Event()
    limit: Limit | None = None
    pipe = subprocess.PIPE
    # Bubblewrap's own process is visible from inside, and so is its environment.
    environment: dict[str, str] | None = None if memory_mb is None else {}
    with (
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment) as process,
        ThreadPoolExecutor(3) as threads,
    ):
        assert process.stdin and process.stdout and process.stderr
        feeding = threads.submit(_feed, feed, process)
        stdout = threads.submit(_drain, process.stdout, _MAX_REPORT_BYTES, overflow)
        stderr = threads.submit(_drain, process.stderr, settings.max_output_bytes, overflow)
        try:
            while limit is None and not overflow.is_set() and not _has_ended(process):
                if watch:
                    watch()
                if time.monotonic() - started > settings.timeout_seconds:
                    limit = "time"
                elif memory_mb is not None:
                    limit = _passed_limit(process.pid, settings.max_processes, memory_mb)
        finally:
            # The sandbox's init dies with it, and the kernel then kills every process in the namespace.
            process.kill()
    feeding.result()
    limit = limit or ("output" if overflow.is_set() else None)
    return Ended(process.returncode, stdout.result(), stderr.result(), limit, time.monotonic() - started)


def _has_ended(process: subprocess.Popen[bytes]) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(_POLL_SECONDS)
    return process.returncode is not None


def _feed(feed: Callable[[IO[bytes]], None], process: subprocess.Popen[bytes]) -> None:
    assert process.stdin
    try:
        feed(process.stdin)
    except BaseException as error:
        # A sandbox that stops reading has failed, and its own complaint says why. Windows says EINVAL.
        if not (isinstance(error, OSError) and error.errno in (errno.EPIPE, errno.EINVAL)):
            process.kill()
            raise
    finally:
        with suppress(OSError):
            process.stdin.close()


def _drain(stream: IO[bytes], most: int, overflow: threading.Event) -> bytes:
    kept = stream.read(most)
    if stream.read(1):
        overflow.set()
    # The end of the stream shows that the last process holding it is gone.
    while stream.read(65536):
        pass
    return kept


def _passed_limit(root: int, max_processes: int, memory_mb: int) -> Limit | None:
    """Resource limits hold for one process only, so the tree's sums are watched from outside."""
    tree = _descendants(root)
    if len(tree) > max_processes + _OWN_PROCESSES:
        return "processes"
    most = memory_mb * 1024
    # The first sum is cheap, but counts the pages that forks share once for each of them.
    resident = {process: _kilobytes(process, "status", b"VmRSS:") for process in tree}
    if sum(resident.values()) <= most:
        return None
    # A process can hide its share from other users, and is then charged in full.
    shares = (_kilobytes(process, "smaps_rollup", b"Pss:") or resident[process] for process in tree)
    return "memory" if sum(shares) > most else None


def _descendants(root: int) -> list[int]:
    children = defaultdict(list)
    for directory in Path("/proc").iterdir():
        if directory.name.isdigit() and (status := _read_process_file(int(directory.name), "stat")):
            parent = status.rpartition(b")")[2].split()[1]
            children[int(parent)].append(int(directory.name))
    tree = [root]
    for process in tree:
        tree += children.pop(process, [])
    return tree


def _kilobytes(process: int, file: str, label: bytes) -> int:
    rest = _read_process_file(process, file).partition(b"\n" + label)[2]
    return int(rest.split()[0]) if rest else 0


def _read_process_file(process: int, name: str) -> bytes:
    """Empty for a process that ended meanwhile."""
    try:
        return Path(f"/proc/{process}/{name}").read_bytes()
    except OSError:
        return b""
